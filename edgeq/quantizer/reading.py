"""Makes the Net of a float or int8 Graph."""

from dataclasses import replace
from typing import assert_never

import numpy as np

from edgeq.errors import EdgeqError
from edgeq.frontend.graph import Graph
from edgeq.lower.constants import MOST_PLAIN_STEPS, common_units
from edgeq.ops import (
    Blend,
    Combine,
    Elementwise,
    Features,
    FloatOp,
    InnerSoftmax,
    Linear,
    Op,
    Pooling,
    Rank,
    Rearrange,
    Reduce,
    Softmax,
    Stepped,
    Sum,
)
from edgeq.ops.grids import TINY, Floats
from edgeq.ops.precision import Precision
from edgeq.ops.reading import read_ops, report
from edgeq.quantizer.dequantizing import without_quantizers
from edgeq.quantizer.net import Net, TailOp


def read_net(graph: Graph, title: str) -> Net:
    """`graph` is known to lower. `title` names the model in errors."""
    found = read_ops(graph)
    report(graph, title, found.problems)
    used = {*graph.outputs, *(name for op in found.ops for name in op.inputs)}
    ops: list[Op] = []
    tail: list[TailOp] = []
    before_tail: dict[str, str] = {}
    for op in without_quantizers([x for x in found.ops if x.output in used], graph.outputs, title):
        source = before_tail.get(op.inputs[0])
        match op:
            case Softmax() | Rank():
                tail.append(op)
                before_tail[op.output] = source or op.inputs[0]
            case Elementwise() | Rearrange() if source:
                tail.append(op)
                before_tail[op.output] = source
            case Linear():
                weights, bias = op.weights.astype(np.float32), op.bias.astype(np.float32)
                ops.append(replace(op, weights=weights, bias=bias, scale=None))
            case Stepped() if source:
                raise EdgeqError(
                    f"The model {title} rounds its scores, at {op.name!r}. End it before."
                )
            case Stepped() | Features():
                ops.append(op)
            case Elementwise():
                ops.append(_compacted(op))
            case Sum() | Combine() | Blend() | Rearrange() | Pooling() | Reduce() | InnerSoftmax():
                ops.append(op)
            case _:
                assert_never(op)
    outputs = tuple(before_tail.get(name, name) for name in graph.outputs)
    net = Net(
        graph.input,
        graph.input_shape[1:],
        tuple(ops),
        outputs,
        tuple(tail),
        graph.outputs,
        batch=graph.input_shape[0],
        aliases=found.aliases,
    )
    if not net.layers:
        raise EdgeqError(
            f"The model {title} has no convolution or dense layer to quantize. Run it as it is."
        )
    net = _with_folded_scaling(net)
    if any(isinstance(op, Stepped) for op in net.ops):
        return net.with_ops(_as_trained(op) if isinstance(op, Linear) else op for op in net.ops)
    return net


def _as_trained(layer: Linear) -> Linear:
    """A layer that Larq trained with narrow weights gets their scale, and so keeps them."""
    rows = layer.weights.reshape(len(layer.bias), -1)
    if (units := common_units(rows, MOST_PLAIN_STEPS)) is None:
        return layer
    sizes = np.rint(np.abs(rows) / units[:, None])[is_used := rows.any(axis=1)]
    bits = 1 if (sizes == 1).all() else int(sizes.max()).bit_length() + 1
    scale = np.where(is_used, units, TINY).astype(np.float32)
    return replace(layer, scale=scale, precision=Precision(bits, 8))


def _compacted(op: Elementwise) -> FloatOp:
    """Gives each operand a sample's axes, with a size of one wherever it does not vary."""

    def compact(operand: Floats) -> Floats:
        operand = operand.reshape(((1,) * len(op.shape) + operand.shape)[-len(op.shape) :])
        for axis in range(operand.ndim):
            first = operand.take([0], axis)
            operand = first if (operand == first).all() else operand
        return operand

    return replace(op, chain=op.chain.with_operands(compact if op.shape else np.squeeze))


def _with_folded_scaling(net: Net) -> Net:
    """Bias nodes and batch norms go into the layer before them."""
    readers = net.reader_counts()
    made: dict[str, Op] = {}
    for op in net.ops:
        layer = made.get(op.inputs[0])
        if isinstance(op, Elementwise) and isinstance(layer, Linear) and readers[layer.output] == 1:
            op = _folded(layer, op) or op
            if isinstance(op, Linear):
                del made[layer.output]
        made[op.output] = op
    return net.with_ops(made.values())


def _folded(layer: Linear, scaling: Elementwise) -> Linear | None:
    chain, axis = scaling.chain, 0 if layer.sweep else -1
    if not chain.is_affine or any(x.size > x.shape[axis] for _, x in chain.functions):
        return None
    line = chain.with_operands(np.ravel).line(len(layer.bias))
    weights = (layer.weights * line.gain.reshape(layer.groups, -1, 1)).astype(np.float32)
    bias = (layer.bias * line.gain + line.offset).astype(np.float32)
    return replace(layer, output=scaling.output, weights=weights, bias=bias)
