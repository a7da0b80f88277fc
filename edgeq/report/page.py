"""report.html: one page that needs no other file, no network and no script."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import jinja2

from edgeq import __version__, tasks
from edgeq.errors import printable
from edgeq.plan.buffers import lifetimes, tensor_buffers
from edgeq.plan.planner import Plan

Fields = Mapping[str, Any]

_TEMPLATE_DIRS = Path(__file__).resolve().parent, Path(tasks.__file__).resolve().parent


def memory_map(plan: Plan) -> dict[str, Any]:
    """Which step feeds which, and each buffer's place in the arena and its steps."""
    operations = [step.operation for step in plan.steps]
    lives, state = lifetimes(operations), plan.state.offsets
    buffers, _ = tensor_buffers(operations, plan.cascades, state)
    links = [
        [lives[x].first, i]
        for i, operation in enumerate(operations)
        for x in operation.inputs
        if x not in state
    ]
    spans = [
        (plan.offsets[tensor], x.size, x.first, x.last, False) for tensor, x in buffers.items()
    ]
    spans += [(x.scratch_offset, x.scratch_bytes, i, i, True) for i, x in enumerate(plan.steps)]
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


def _times(layers: Sequence[Fields], bench: Fields | None) -> list[Fields | None] | None:
    """Each layer's time, if `bench` has these layers. A cascade's stands at its last layer."""
    cascades = [layer.get("cascade") for layer in layers]
    ends = [not own or own != following for own, following in pairwise([*cascades, None])]
    if not bench or bench.get("unit") == "instructions" or len(bench["layers"]) != sum(ends):
        return None
    times = iter(bench["layers"])
    return [next(times) if is_end else None for is_end in ends]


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
        timed=_times(info["layers"], bench),
        scores=scores,
        training=training,
        links=_lanes(memory["links"] if memory else chain),
        version=__version__,
    )
    return page.encode()
