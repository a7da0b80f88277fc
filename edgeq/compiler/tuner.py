"""The tuner's search: times the variants of each step on a board, and keeps the best."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from edgeq.compiler.batches import Progress
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.planning import device_of, fitted_plan
from edgeq.device.stopwatch import Stopwatch
from edgeq.errors import EdgeqError
from edgeq.files import PathLike, write_files
from edgeq.hardware.board import Board
from edgeq.plan.kernels import Variant, variants_of
from edgeq.plan.planner import Step, io_buffer_bytes
from edgeq.plan.tuning import (
    Choice,
    Entry,
    Tuning,
    is_tunable,
    layer_key,
    merged,
    read_tuning,
    tuning_file,
    variant_for,
)

_MOST_CANDIDATES = 16
"""How many of the cost model's best variants are timed. Those with the least scratch are too."""


@dataclass(frozen=True)
class TunedLayer:
    name: str
    variants: int
    """How many variants were timed. It is 0 where the file had an entry already."""
    default_cycles: int | None
    """The cycles of the variant that the cost model chose."""
    fastest: Choice
    least_scratch: Choice
    number: int | None = None
    """The layer's number, as in `info`."""


@dataclass(frozen=True)
class TuneResult:
    board: str
    file: Path
    entries: int
    """The number of entries in the whole file."""
    timing: str | None
    """How the cycles were found, as for `bench`. None if nothing had to be measured."""
    layers: tuple[TunedLayer, ...]


def _candidates(step: Step, core: str, room: int, everything: bool) -> list[Variant]:
    """The cost model's own choice comes first."""
    own = step.variant
    variants = sorted(variants_of(step.call, core), key=lambda variant: variant.cycles)
    variants = [x for x in variants if x.scratch_bytes <= max(room, own.scratch_bytes)]
    least = min(variant.scratch_bytes for variant in variants)
    chosen = [x for i, x in enumerate(variants) if everything or i < _MOST_CANDIDATES]
    chosen += [x for x in variants[len(chosen) :] if x.scratch_bytes == least]
    return [own, *(x for x in chosen if (x.kernel, x.settings) != (own.kernel, own.settings))]


def _entry(variants: list[Variant], cycles: list[int], timing: str) -> Entry:
    choices = [
        Choice(variant.kernel, variant.settings, count, variant.scratch_bytes)
        for variant, count in zip(variants, cycles, strict=True)
    ]
    return Entry(
        timing,
        fastest=min(choices, key=lambda x: (x.cycles, x.scratch_bytes)),
        least_scratch=min(choices, key=lambda x: (x.scratch_bytes, x.cycles)),
    )


def tune_model(
    model: CompiledModel,
    target: Board,
    port: str | None,
    path: Path,
    *,
    merge: Sequence[PathLike],
    reset: bool,
    everything: bool,
    progress: Progress | None,
) -> TuneResult:
    """The public `tune` explains the arguments."""
    if model.planning.tuning:
        raise EdgeqError("A tuning file is what tune writes. Name it with -o, or with --merge.")
    known: Tuning = read_tuning(path) if not reset and path.exists() else {}
    for other in merge:
        known = merged(known, read_tuning(Path(other)))

    core, device = target.core.name, device_of(target)
    rooms: dict[str, tuple[Step, int]] = {}
    for network, _ in model.profile.plans:
        plan, _ = fitted_plan(network, target, model.planning)
        limit = min(target.work_room - io_buffer_bytes(network), model.planning.ram or 2**32)
        for step in plan.steps:
            if is_tunable(step, core):
                room = limit - step.live_bytes + step.scratch_bytes
                rooms.setdefault(layer_key(step.call), (step, room))

    layers, timing = [], None
    with ExitStack() as opened:
        stopwatch = Stopwatch(target, port, opened)
        for key, (step, room) in rooms.items():
            cycles: list[int] = []
            if not _is_current(known.get((device, key)), step, core, stopwatch):
                own, *others = _candidates(step, core, room, everything)
                variants = [own, *filter(stopwatch.can_run, others)]
                cycles, timing = stopwatch.time(step.call, variants)
                known[device, key] = _entry(variants, cycles, timing)
            entry = known[device, key]
            name, default = step.operation.layer.name, cycles[0] if cycles else None
            number = model.lowered.layer_numbers.get(name)
            layers.append(
                TunedLayer(name, len(cycles), default, entry.fastest, entry.least_scratch, number)
            )
            if progress:
                progress(len(layers), len(rooms))
    write_files({path: tuning_file(known)})
    return TuneResult(target.name, path, len(known), timing, tuple(layers))


def _is_current(entry: Entry | None, step: Step, core: str, stopwatch: Stopwatch) -> bool:
    if entry is None or variant_for(entry.fastest, variants_of(step.call, core)) is None:
        return False
    return entry.timing == "measured" or stopwatch.is_emulated
