"""Turns a plan's steps into the records of an image. A cascade becomes one step of loops."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from edgeq.csource import FORMAT
from edgeq.network import Tensor
from edgeq.plan.cascades import Link
from edgeq.plan.fusion import Input
from edgeq.plan.kernels import Variant
from edgeq.plan.planner import Step
from edgeq.plan.records import Loop, Operand, StepRecord
from edgeq.plan.rows import Cut, inside

Numbers = dict[Tensor, int]


def step_record(steps: Sequence[Step], numbers: Numbers) -> StepRecord:
    """The record of one runtime step. `numbers` has each tensor's."""
    last = steps[-1]
    output = Operand(numbers[last.operation.output])
    if last.link:
        return StepRecord("loop", (), output, loops=_Loops(steps, numbers).loops())
    inputs = tuple(Operand(numbers[tensor]) for tensor in last.operation.inputs)
    return _call(last, last.variant, last.params, last.weights, inputs, output)


def _call(
    step: Step,
    variant: Variant,
    params: bytes,
    weights: bytes,
    inputs: tuple[Operand, ...],
    output: Operand,
) -> StepRecord:
    return StepRecord(
        variant.caller or variant.kernel,
        inputs,
        output,
        params,
        weights,
        step.scratch_offset,
        variant.scratch_bytes,
        called=variant.kernel if variant.caller else "",
    )


@dataclass(frozen=True)
class _Turn:
    """What one link does at a tick. Neighbouring ticks with equal turns share a loop."""

    cut: Cut | None
    skipped: int
    """The rows of this tick that lie before the map."""
    slides: bool


class _Loops:
    def __init__(self, steps: Sequence[Step], numbers: Numbers) -> None:
        self._steps = [(step, step.link) for step in steps if step.link]
        self._numbers, self._axis = numbers, self._steps[0][1].cutter.axis
        self._rings = {step.operation.output: link for step, link in self._steps[:-1]}

    def loops(self) -> tuple[Loop, ...]:
        first = min(link.ticks.start for _, link in self._steps)
        ticks = range(first, self._steps[-1][1].ticks.stop)
        groups = [(turns, list(same)) for turns, same in itertools.groupby(ticks, self._turns)]
        loops = (Loop(len(same), self._records(turns, same[0])) for turns, same in groups)
        return tuple(loop for loop in loops if loop.steps)

    def _turns(self, tick: int) -> tuple[_Turn, ...]:
        def turn(link: Link) -> _Turn:
            rows, moved = link.rows_at(tick), tick * len(link.made)
            old = range(link.held.start + moved, link.made.start + moved)
            slides = bool(inside(old, link.operation.output, self._axis))
            if not rows:
                return _Turn(None, 0, slides)
            return _Turn(link.cutter.cut(rows), rows.start - old.stop, slides)

        return tuple(turn(link) for _, link in self._steps)

    def _operand(self, tensor: Tensor, slot: int, rows: int, advance: int = 0) -> Operand:
        height, width = (1, rows) if self._axis else (rows, tensor.shape[1])
        pixels = 1 if self._axis else width
        return Operand(self._numbers[tensor], height, width, slot * pixels, advance * pixels)

    def _part(self, tensor: Tensor, rows: range, tick: int, pace: int) -> Operand:
        """Some rows of a tensor at a tick. They stay in place in a ring, and else move on."""
        if ring := self._rings.get(tensor):
            return self._operand(tensor, rows.start - ring.held.start - tick * pace, len(rows))
        return self._operand(tensor, rows.start, len(rows), pace)

    def _records(self, turns: tuple[_Turn, ...], tick: int) -> tuple[StepRecord, ...]:
        records = []
        for (step, link), turn in zip(self._steps, turns, strict=True):
            output, pace = step.operation.output, len(link.made)
            if turn.slides:
                kept, start = (self._operand(output, at, link.carried) for at in (pace, 0))
                records.append(StepRecord("copy", (kept,), start))
            if turn.cut:
                records.append(self._record(step, link, step.variants[turn.cut], tick))
        return tuple(records)

    def _record(self, step: Step, link: Link, variant: Variant, tick: int) -> StepRecord:
        operation, rows, pace = step.operation, link.rows_at(tick), len(link.made)
        inputs = tuple(
            self._part(
                x, inside(to.under(rows), x, self._axis), tick, pace * to.stride // to.repeat
            )
            for x, to in zip(operation.inputs, link.cutter.reaches, strict=True)
        )
        output = self._part(operation.output, rows, tick, pace)
        is_usual = variant is step.variant
        blocks = (step.params, step.weights) if is_usual else (variant.params(), variant.weights())
        record = _call(step, variant, *blocks, inputs, output)
        if not isinstance(operation.layer, Input):
            return record
        row = operation.output.size // operation.output.shape[self._axis]
        params = FORMAT.pack(
            "eq_input_rows_params", input=record.params, first=rows.start * row, advance=pace * row
        )
        return replace(record, kernel="input_rows", params=params)
