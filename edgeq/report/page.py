"""report.html: one page that needs no other file, no network and no script."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jinja2

from edgeq import __version__, tasks
from edgeq.errors import printable
from edgeq.plan.layout import qwords
from edgeq.plan.planner import Plan

Fields = Mapping[str, Any]

_TEMPLATE_DIRS = Path(__file__).resolve().parent, Path(tasks.__file__).resolve().parent


def memory_map(plan: Plan) -> dict[str, Any]:
    """Which step feeds which, and each buffer's place in the arena and its steps."""
    made: dict[Any, int] = {}
    last, links = {}, []
    for number, step in enumerate(plan.steps):
        for tensor in step.operation.layer.inputs:
            links.append([made[tensor], number])
            last[tensor] = number
        made.setdefault(step.operation.output, number)
    spans = [(plan.offsets[x], 4 * qwords(x), at, last.get(x, at), False) for x, at in made.items()]
    spans += [
        (x.scratch_offset, x.variant.scratch_bytes, i, i, True) for i, x in enumerate(plan.steps)
    ]
    names = "offset", "bytes", "first", "last", "is_scratch"
    return {"links": links, "buffers": [dict(zip(names, x, strict=True)) for x in spans if x[1]]}


def _lanes(links: Sequence[Sequence[int]]) -> list[dict[str, int]]:
    """A link that skips steps runs in the first lane that is free, beside those that do not."""
    ends: list[int] = []
    routed = []
    for first, last in sorted(map(tuple, links)):
        lane = 0
        if last > first + 1:
            lane = 1 + next((i for i, end in enumerate(ends) if end <= first), len(ends))
            ends[lane - 1 : lane] = [last]
        routed.append({"first": first, "last": last, "lane": lane})
    return routed


def _size(count: float) -> str:
    return f"{count:,.0f} B" if count < 1024 else f"{count / 1024:,.1f} KiB"


def render_page(
    info: Fields,
    memory: Fields | None,
    bench: Fields | None,
    scores: Fields | None,
    training: Fields | None,
) -> bytes:
    """`info` and `bench` hold the fields of a ModelInfo and of a BenchResult."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATE_DIRS),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda x: printable(x) if type(x) is str else x,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(size=_size, number="{:,}".format, share="{:.2%}".format)
    chain = [[i, i + 1] for i in range(len(info["layers"]) - 1)]
    page = environment.get_template("page.html.jinja").render(
        info=info,
        memory=memory,
        bench=bench,
        scores=scores,
        training=training,
        links=_lanes(memory["links"] if memory else chain),
        version=__version__,
    )
    return page.encode()
