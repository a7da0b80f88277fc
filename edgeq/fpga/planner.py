"""Plans a Network for an engine: which weights stay resident, where all lies, and the cycles.

The lower bank starts with the input and the outputs of every second stage, and the upper bank ends
with those of the others. The program lies between them.
"""

from dataclasses import dataclass

import numpy as np

from edgeq import reference
from edgeq.errors import EdgeqError
from edgeq.fpga.format import UnfitError, pack_pass
from edgeq.fpga.input_layers import input_codes
from edgeq.fpga.passes import Block, StageCutter
from edgeq.fpga.stages import Stage, cannot_run, find_stages
from edgeq.fpga.storage import Storage, pack, storages_of
from edgeq.hardware.fpga_board import FpgaBoard
from edgeq.hardware.fpga_chips import Engine
from edgeq.network import Network, Values

_STAGING_CHOICES = 16


@dataclass(frozen=True)
class EngineStep:
    stage: Stage
    source: Storage
    target: Storage
    target_address: int
    address: int
    """The address of the step's first pass. Addresses count words of the main memory."""
    program: bytes
    weight_bytes: int
    cycles: int


@dataclass(frozen=True)
class EnginePlan:
    network: Network
    engine: Engine
    steps: list[EngineStep]
    resident: bytes
    """The weight memory's first rows."""
    area_words: tuple[int, int]
    """The words that the tensors take of each bank."""

    @property
    def cycles(self) -> int:
        return sum(step.cycles for step in self.steps)

    @property
    def program(self) -> bytes:
        return b"".join(step.program for step in self.steps)

    @property
    def words(self) -> int:
        """The words that the plan takes of the main memory."""
        return sum(self.area_words) + len(self.program) // self.engine.word_bytes

    def input_bytes(self, sample: Values) -> bytes:
        """A sample as the engine takes it."""
        pixels = sample.reshape(-1, self.network.input.channels)
        return pack(self.steps[0].source, input_codes(self.network, pixels))

    def expected_bytes(self, sample: Values) -> bytes:
        """The reference's output for a sample, as the engine gives it."""
        target = self.steps[-1].target
        return pack(target, reference.trace(self.network, sample)[target.tensor])


def _resident_rows(blocks: list[Block], room: int) -> dict[Block, int]:
    """The first row of each block that stays. Those with the most to load in a row come first."""
    places, used = {}, 0
    for block in sorted(blocks, key=lambda block: -block.rows.shape[1]):
        if used + len(block.rows) <= room:
            places[block] = used
            used += len(block.rows)
    return places


def _program(
    blocks: list[Block],
    places: dict[Block, int],
    common: dict[str, int],
    is_last: bool,
    engine: Engine,
) -> tuple[bytes, int]:
    """A stage's passes, and their cycles."""
    parts, cycles = [], 0
    for block in blocks:
        for one in block.passes:
            weights = b"" if block in places or one is not block.passes[0] else block.rows.tobytes()
            ends = one is blocks[-1].passes[-1]
            own = {
                "target": common["target"] + one.fields["target"],
                "row": places.get(block, engine.rows - len(block.rows)),
                "last_row_word": block.rows.shape[1] // engine.word_bytes - 1,
                "last_weight_word": len(weights) // engine.word_bytes - 1,
                "ends_step": ends,
                "ends_run": ends and is_last,
            }
            parts += [pack_pass(one.fields | common | own, engine), one.finish, weights]
            cycles += one.cycles + len(weights) // engine.word_bytes
    return b"".join(parts), cycles


def _assemble(
    network: Network,
    stages: list[Stage],
    storages: list[Storage],
    cut: list[list[Block]],
    staging: int,
) -> EnginePlan:
    """`staging` is the rows at the weight memory's end, into which passes load their weights."""
    engine = storages[0].engine
    sizes = [storage.words for storage in storages]
    areas = sizes[0] + max(sizes[2::2], default=0), max(sizes[1::2])
    places = _resident_rows([block for blocks in cut for block in blocks], engine.rows - staging)
    steps, address, source = [], areas[0], 0
    for i, (stage, blocks) in enumerate(zip(stages, cut, strict=True)):
        target = sizes[0] if i % 2 else engine.words - areas[1]
        common = {"source": source, "target": target}
        program, cycles = _program(blocks, places, common, i == len(stages) - 1, engine)
        weights = sum(block.rows.size for block in blocks)
        steps.append(
            EngineStep(
                stage, storages[i], storages[i + 1], target, address, program, weights, cycles
            )
        )
        address, source = address + len(program) // engine.word_bytes, target
    row_bytes = engine.row_words * engine.word_bytes
    resident = b"".join(
        np.pad(block.rows, [(0, 0), (0, row_bytes - block.rows.shape[1])]).tobytes()
        for block in places
    )
    return EnginePlan(network, engine, steps, resident, areas)


def _memory_problems(plan: EnginePlan) -> list[str]:
    engine = plan.engine
    size, largest = engine.word_bytes, max(plan.steps, key=lambda step: step.target.words)
    if max(plan.area_words) > engine.words // 2:
        what = f"the output of {largest.stage.conv.name!r}"
        if plan.steps[0].source.words > largest.target.words:
            what = "the input"
        return [
            f"Its tensors need {max(plan.area_words) * size:,} bytes of one bank of the engine's "
            f"memory, which has {engine.words // 2 * size:,}. The largest is {what}: use a "
            "smaller map or fewer channels there."
        ]
    if plan.words > engine.words:
        name = max(plan.steps, key=lambda step: step.weight_bytes).stage.conv.name
        return [
            f"It needs {(plan.words - engine.words) * size:,} bytes more of the engine's memory "
            f"than the {engine.words * size:,} there are. The largest layer is {name!r}: give it "
            "fewer channels or 1-bit weights."
        ]
    return []


def plan_engine(network: Network, engine: Engine) -> tuple[EnginePlan | None, list[str]]:
    """The fastest plan that fits, or else why there is none."""
    stages, problems = find_stages(network)
    if problems:
        return None, problems
    storages, cutters = storages_of(stages, engine), []
    for i, stage in enumerate(stages):
        try:
            cutters.append(StageCutter(stage, storages[i], storages[i + 1]))
        except UnfitError as error:
            problems.append(cannot_run(stage.conv.name, error))
    if problems:
        return None, problems

    least, unit = max(cutter.least_rows for cutter in cutters), engine.rows // _STAGING_CHOICES
    plans = []
    for staging in sorted({max(rows, least) for rows in range(unit, engine.rows + 1, unit)}):
        cut = [cutter.blocks(staging) for cutter in cutters]
        all_stay = sum(len(block.rows) for blocks in cut for block in blocks) <= engine.rows
        plans.append(_assemble(network, stages, storages, cut, 0 if all_stay else staging))
    best = min(plans, key=lambda plan: (max(plan.words, engine.words), plan.cycles))
    problems = _memory_problems(best)
    return None if problems else best, problems


def fitted_engine_plan(network: Network, board: FpgaBoard) -> EnginePlan:
    plan, problems = plan_engine(network, board.engine)
    if plan is None:
        raise EdgeqError(" ".join([f"The model does not fit {board.name}.", *problems]))
    return plan
