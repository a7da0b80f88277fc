"""Plans a Network for an engine: the fastest program that fits its memories."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace

from edgeq import reference
from edgeq.errors import EdgeqError
from edgeq.fpga.banks import Banks, place_tensors
from edgeq.fpga.format import UnfitError
from edgeq.fpga.fusion import find_stages
from edgeq.fpga.input_layers import engine_input, input_codes
from edgeq.fpga.loading import blocks_to_page, staged, with_prefetches
from edgeq.fpga.passes import StageCutter
from edgeq.fpga.program import SEGMENT_HEADER_BYTES, Program
from edgeq.fpga.stages import Stage, cannot_run
from edgeq.fpga.storage import Storage, pack, storages_of
from edgeq.hardware.fpga_board import SLOT_BITS, FpgaBoard
from edgeq.hardware.fpga_chips import Engine
from edgeq.network import Network, Tensor, Values

_STAGING_CHOICES = 16
_IMAGE_OVERHEAD = 256
"""The most bytes of an image's header, its trailer, and the headers of its unpaged segments."""


@dataclass(frozen=True)
class EngineStep:
    stage: Stage
    sources: list[Storage]
    target: Storage
    target_address: int
    address: int
    """The address of the step's first pass. Addresses count words of the main memory."""
    weight_bytes: int
    is_paged: bool
    """Whether it reads weights from the flash."""
    cycles: int


@dataclass(frozen=True)
class EnginePlan:
    network: Network
    engine: Engine
    source: Storage
    steps: list[EngineStep]
    program: Program

    @property
    def cycles(self) -> int:
        return sum(step.cycles for step in self.steps)

    @property
    def outputs(self) -> list[EngineStep]:
        """The step that makes each output. These follow each other in the memory."""
        steps = {step.stage.output: step for step in self.steps}
        return [steps[tensor] for tensor in self.network.outputs]

    def input_bytes(self, sample: Values) -> bytes:
        """A sample as the engine takes it."""
        pixels = sample.reshape(-1, self.network.input.channels)
        return pack(self.source, input_codes(self.network, pixels))

    def expected_bytes(self, sample: Values) -> bytes:
        """The reference's outputs for a sample, as the engine gives them."""
        values = reference.trace(self.network, sample)
        return b"".join(pack(step.target, values[step.stage.output]) for step in self.outputs)


def _programs(
    cutters: dict[Tensor, StageCutter], banks: Banks, engine: Engine, has_flash: bool
) -> Iterator[Program]:
    """The programs for each number of staging rows that is worth a try."""
    least = max(cutter.least_rows for cutter in cutters.values())
    unit = engine.rows // _STAGING_CHOICES
    for staging in sorted({max(rows, least) for rows in range(unit, engine.rows + 1, unit)}):
        cut = {tensor: cutter.blocks(staging) for tensor, cutter in cutters.items()}
        blocks = [block for own in cut.values() for block in own]
        all_stay = sum(len(block.rows) for block in blocks) <= engine.rows
        program = Program(engine, banks, cut, staged(blocks, 0 if all_stay else staging, engine))
        yield program
        if engine.is_double:
            yield replace(program, loading=with_prefetches(program.loading, blocks, banks, engine))
        if has_flash and program.words > engine.words:
            lacking = sum(banks.words) + sum(program.step_words(2)) - engine.words
            paged = blocks_to_page(program.loading, blocks, lacking * engine.word_bytes)
            yield replace(program, loading=replace(program.loading, paged=paged))


def _image_bytes(program: Program) -> int:
    """The most that a program's image can take."""
    engine, rows = program.engine, sum(len(block.rows) for block in program.loading.resident)
    words = program.words - sum(program.banks.words) + rows * engine.row_words
    paged = sum(SEGMENT_HEADER_BYTES + len(segment) for segment in program.paged_segments())
    return _IMAGE_OVERHEAD + words * engine.word_bytes + paged


def _lacking_bytes(program: Program) -> tuple[int, int]:
    """The bytes that the main memory lacks, and those that the flash does."""
    memory = (program.words - program.engine.words) * program.engine.word_bytes
    return max(memory, 0), max(_image_bytes(program) - (1 << SLOT_BITS), 0)


def _bank_problems(banks: Banks, stages: list[Stage], storages: dict[Tensor, Storage]) -> list[str]:
    largest = max(storages.values(), key=lambda storage: storage.words)
    size, room = largest.engine.word_bytes, largest.engine.words // 2
    if max(banks.words) <= room:
        return []
    names = [f"the output of {x.name!r}" for x in stages if x.output is largest.tensor]
    return [
        f"Its tensors need {max(banks.words) * size:,} bytes of one bank of the engine's memory, "
        f"which has {room * size:,}. The largest is {[*names, 'the input'][0]}: use a smaller map "
        "or fewer channels there."
    ]


def _size_problems(plan: EnginePlan) -> list[str]:
    (memory, flash), program = _lacking_bytes(plan.program), plan.program
    name = max(plan.steps, key=lambda step: step.weight_bytes).stage.name
    advice = f"The largest layer is {name!r}: give it fewer channels or 1-bit weights."
    if memory and program.loading.paged:
        advice = "That is with its weights in the flash. Use smaller maps, or fewer channels."
    if memory:
        room = plan.engine.memory_bytes
        lack = f"{memory:,} bytes more of the engine's memory than the {room:,} there are"
    else:
        lack = f"{flash:,} bytes more of the flash than the {1 << SLOT_BITS:,} that a model has"
    return [f"It needs {lack}. {advice}"] if memory or flash else []


def _plan(
    network: Network, engine: Engine, units: Engine, has_flash: bool
) -> tuple[EnginePlan | None, list[str]]:
    """A plan for `engine` whose passes use only the units that `units` has."""
    stages, problems = find_stages(network, units)
    if problems:
        return None, problems
    source, cutters = engine_input(network), {}
    storages = storages_of(source, stages, units)
    banks = place_tensors(source, network, stages, storages)
    if problems := _bank_problems(banks, stages, storages):
        return None, problems
    for stage in stages:
        try:
            cutters[stage.output] = StageCutter(stage, storages, banks.of)
        except UnfitError as error:
            problems.append(cannot_run(stage.name, error))
    if problems:
        return None, problems

    program = min(
        _programs(cutters, banks, engine, has_flash),
        key=lambda program: (_lacking_bytes(program), sum(program.step_cycles())),
    )
    addresses = itertools.accumulate(program.step_words(program.version), initial=program.address)
    steps = [
        EngineStep(
            stage=stage,
            sources=[storages[tensor] for tensor in stage.sources],
            target=storages[stage.output],
            target_address=banks.addresses[stage.output],
            address=address,
            weight_bytes=sum(block.rows.size for block in program.blocks[stage.output]),
            is_paged=any(x in program.loading.paged for x in program.blocks[stage.output]),
            cycles=cycles,
        )
        for stage, address, cycles in zip(stages, addresses, program.step_cycles(), strict=False)
    ]
    plan = EnginePlan(network, engine, storages[source], steps, program)
    problems = _size_problems(plan)
    return None if problems else plan, problems


def plan_engine(
    network: Network, engine: Engine, has_flash: bool = True
) -> tuple[EnginePlan | None, list[str]]:
    """The fastest plan that fits, or else why there is none.

    The units for graphs make each pass longer, so a chain is also planned without them.
    """
    choices = dict.fromkeys([replace(engine, runs_graphs=0, is_double=0), engine])
    results = [_plan(network, engine, units, has_flash) for units in choices]
    plans = [plan for plan, _ in results if plan]
    return (min(plans, key=lambda plan: plan.cycles), []) if plans else results[-1]


def fitted_engine_plan(network: Network, board: FpgaBoard, has_flash: bool = True) -> EnginePlan:
    plan, problems = plan_engine(network, board.engine, has_flash)
    if plan is None:
        if not has_flash and plan_engine(network, board.engine)[0]:
            problems.append("`edgeq build` can leave some weights in the board's flash.")
        raise EdgeqError(" ".join([f"The model does not fit {board.name}.", *problems]))
    return plan
