"""Sign and Round, which are what Larq's quantizers come down to in a converted model."""

from dataclasses import replace

import numpy as np

from edgeq.frontend.graph import Node
from edgeq.network import Rounding
from edgeq.ops.chain import Chain
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.quantizers import Quantizer, Staircase
from edgeq.ops.reading.context import Reading, Result, head
from edgeq.ops.reading.elementwise import functions_before
from edgeq.ops.reading.quantizing import followed_by
from edgeq.ops.types import Elementwise, Rearrange, Stepped

_ONE, _ZERO = np.ones(()), np.zeros(())
_LEAST_POSITIVE = np.array(np.finfo(np.float32).tiny, np.float64)
_THREE_SIGNS = Staircase(_ONE, _ZERO, 0, 2, None, thresholds=(_ZERO, _LEAST_POSITIVE))
_MOST_LEVELS = 2**16 - 1


def sign(state: Reading, node: Node) -> Result:
    """Larq writes Sign(Sign(x) + 0.1), so that zero gives +1, and its step as Sign(Relu(x))."""
    shape = state.op_shape(node)
    source, functions = functions_before(state, node.inputs[0], 2)
    first = state.producers.get(source)
    if isinstance(first, Stepped) and first.kind == "ternary" and functions:
        shifted = Chain(tuple(functions))(np.arange(3.0).reshape(3, *[1] * (len(shape) + 1)))
        if (np.sign(shifted).T == [-1, 1, 1]).all():
            bipolar = Quantizer(_ONE, _ZERO, -1, 1, None)
            return [Stepped(node.name, first.inputs, node.outputs[0], shape, bipolar, "bipolar")]
    if _range_of(state, node.inputs[0])[0] >= 0:
        step = replace(_THREE_SIGNS, high=1, thresholds=(_LEAST_POSITIVE,))
        return [Stepped(*head(node), shape, step, "step")]
    signs = Stepped(*head(node), shape, _THREE_SIGNS, "ternary")
    return followed_by(node, signs, Chain.of(("add", -1)))


def round_(state: Reading, node: Node) -> Result:
    shape, (low, high) = state.op_shape(node), np.rint(_range_of(state, node.inputs[0]))
    if not high - low <= _MOST_LEVELS:
        raise UnsupportedError(
            "nothing keeps its input within 16 bits. Put a Clip in front of it, or use Quant."
        )
    quantizer = Quantizer(_ONE, _ZERO, int(low), int(max(high, low + 1)), Rounding.HALF_EVEN)
    return [Stepped(*head(node), shape, quantizer, "round")]


def _range_of(state: Reading, name: str) -> tuple[float, float]:
    """The range that the functions before a tensor keep it in."""
    chain = Chain()
    while True:
        op = state.producers.get(name)
        if isinstance(op, Elementwise):
            chain = op.chain + chain
        elif not (isinstance(op, Rearrange) and len(op.inputs) == 1 and op.fill is None):
            break
        name = op.inputs[0]
    low, high = np.array(-np.inf), np.array(np.inf)
    for function in chain.functions:
        lows, highs = Chain((function,)).bounds(low, high)
        low, high = np.array(lows.min()), np.array(highs.max())
    return float(low), float(high)
