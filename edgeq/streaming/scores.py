"""A model's outputs as each class's probability, in the integers of export/eq_events.c."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from edgeq.lower import Lowered, OutputCoding
from edgeq.network import Values
from edgeq.ops import Elementwise, Rank, Rearrange, Softmax
from edgeq.tasks import Classify, Task, UnknownTask
from edgeq.tasks.facts import ModelFacts, is_probability

CERTAIN = 2**15
"""The score of a probability of 1."""
FLOAT_UNIT, FLOAT_LIMIT = 2**16, 32767
"""A float output is first kept within the limit, and cut to a whole number of 1 / unit."""
_POINT, _GUARD = 16, 24
_LARGEST_VALUE = 2**20
Scores = NDArray[np.int64]
Kind = Literal["softmax", "sigmoid", "plain"]


@dataclass(frozen=True)
class Scoring:
    """(an output's integer x `multiplier` + `bias`) / 2^24 has 16 bits below the point. It is the
    probability itself if that is "plain", and otherwise its logit, to the base 2."""

    output: OutputCoding
    kind: Kind
    multiplier: int
    bias: int

    @property
    def count(self) -> int:
        return self.output.index.size

    def scores(self, outputs: list[Values]) -> Scores:
        """(decision, class), from each output as (decision, element)."""
        values = outputs[self.output.number][:, self.output.index.ravel()]
        if values.dtype.kind == "f":
            values = np.nan_to_num(values, nan=-FLOAT_LIMIT).clip(-FLOAT_LIMIT, FLOAT_LIMIT)
            values = values * np.float32(FLOAT_UNIT)
        fixed = values.astype(np.int64) * self.multiplier + self.bias >> _GUARD
        if self.kind == "plain":
            return np.asarray(fixed.clip(0, 2 * CERTAIN) >> 1)
        if self.kind == "sigmoid":
            top = np.maximum(fixed, 0)
            powers = _half_to_the(top - fixed)
            return np.asarray(powers * CERTAIN // (powers + _half_to_the(top)))
        powers = _half_to_the(fixed.max(axis=1, keepdims=True) - fixed)
        return np.asarray(powers * CERTAIN // powers.sum(axis=1, keepdims=True))


def _half_to_the(power: Scores) -> Scores:
    """2^-power as a score. A cubic takes the fraction, to within 0.02%."""
    whole, fraction = np.minimum(power >> _POINT, 16), power & 0xFFFF
    series = 15112 - (2569 * fraction >> _POINT)
    series = 45311 - (series * fraction >> _POINT)
    return np.asarray(65536 - (series * fraction >> _POINT) >> whole + 1)


def _kind(output: OutputCoding, gives_probabilities: bool) -> Kind | None:
    """None where the nodes behind the Network do more than one of the kinds can."""
    if any(isinstance(op, Rearrange) and op.index is not None for op in output.tail):
        return None
    match next((op for op in output.tail if not isinstance(op, Rearrange)), None):
        case None:
            return "plain" if gives_probabilities else "softmax"
        case Softmax() as op if math.prod(op.shape[x - 1] for x in op.axes) == output.index.size:
            return "softmax"
        case Rank():
            return "softmax"
        case Elementwise() as op if [x.kind for x in op.chain.functions] == ["sigmoid"]:
            return "sigmoid"
    return None


def scoring_of(lowered: Lowered, task: Task, facts: ModelFacts) -> Scoring | None:
    """That of a classifier, or of a model whose one output is one probability. Others have none."""
    name = task.output if isinstance(task, Classify) else lowered.outputs[0].name
    output = next(x for x in lowered.outputs if x.name == name)
    gives_probabilities = is_probability(facts.last_operator(output.name))
    is_one = isinstance(task, UnknownTask) and output.index.size == 1 and gives_probabilities
    if not (isinstance(task, Classify) or is_one) or not (
        kind := _kind(output, gives_probabilities)
    ):
        return None
    tensor = lowered.network.outputs[output.number]
    largest = FLOAT_LIMIT if tensor.is_float else max(tensor.high, -tensor.low)
    if largest * abs(output.scale) + abs(output.offset) > _LARGEST_VALUE:
        return None
    gain = 2 ** (_POINT + _GUARD) * (1 if kind == "plain" else math.log2(math.e))
    scale = output.scale / (FLOAT_UNIT if tensor.is_float else 1)
    return Scoring(output, kind, round(scale * gain), round(output.offset * gain))
