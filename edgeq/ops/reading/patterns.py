"""Finds the one op that an exporter has spelled out as many.

Exporters differ in how they spell each, so a candidate is told by what it computes: the ops between
its input and its output are run on a few values.
"""

import itertools
from dataclasses import replace

import numpy as np

from edgeq.ops.chain import Chain
from edgeq.ops.curves import CURVES
from edgeq.ops.grids import Floats
from edgeq.ops.moves import Concat, Take, View
from edgeq.ops.reading.context import Reading
from edgeq.ops.taps import Taps
from edgeq.ops.types import Blend, Combine, Elementwise, GraphOp, Quantize, Rearrange, Reduce, Sum

_FAR = np.geomspace(8, 1e6, 40)
_PROBES = np.concatenate([-_FAR, np.linspace(-8, 8, 641), _FAR])
_LONGEST_CURVE = 16
"""The most ops that spell a curve. The tanh form of GELU takes ten."""


def simplified(state: Reading, ops: list[GraphOp]) -> list[GraphOp]:
    """A node's ops, or others with the same output."""
    for recognise in (_as_a_curve, _as_a_pool, _as_one_take) if len(ops) == 1 else ():
        if found := recognise(state, ops[0]):
            return [found]
    return _before_the_border(state, ops)


def _as_a_curve(state: Reading, op: GraphOp) -> Elementwise | None:
    """A product of functions of one tensor, if it is a known curve times a factor. So
    x * Sigmoid(x) takes one table, and no quantizers between its parts."""
    if not (isinstance(op, Combine) and op.kind == "product"):
        return None
    inside: list[Elementwise | Sum | Combine] = [op]
    sources = set(op.inputs)
    for earlier in reversed(state.producers.values()):
        if len(sources) == 1 or len(inside) > _LONGEST_CURVE:
            break
        if earlier.output in sources:
            if not isinstance(earlier, Elementwise | Sum | Combine) or _varies(earlier):
                return None
            inside.append(earlier)
            sources = sources - {earlier.output} | set(earlier.inputs)
    source = sources.pop()
    if sources or state.shape_of(source) != op.shape:
        return None
    values: dict[str, Floats] = {source: _PROBES}
    for part in reversed(inside):
        values[part.output] = part.run(*(values[name] for name in part.inputs)).ravel()
    for name, (curve, _) in CURVES.items():
        expected = curve(_PROBES)
        factor = float(np.float32(values[op.output][-1] / expected[-1]))
        if factor and np.allclose(values[op.output] / factor, expected, rtol=1e-6, atol=1e-6):
            chain = Chain.of((name, 1)).then("mul", factor)
            return Elementwise(op.name, (source,), op.output, op.shape, chain)
    return None


def _varies(op: Elementwise | Sum | Combine) -> bool:
    """Whether it treats its elements differently."""
    return isinstance(op, Elementwise) and any(x.size > 1 for _, x in op.chain.functions)


def _as_a_pool(state: Reading, op: GraphOp) -> Blend | None:
    """An adaptive average pool with uneven windows. ONNX has no operator for it, so PyTorch gathers
    each window, masks what is beyond it, adds the rest up and divides."""
    if not isinstance(op, Elementwise | Reduce) or len(op.shape) not in (2, 3):
        return None
    inside = _back_to_the_windows(state, op)
    while inside:
        source = inside[-1].inputs[0]
        shape = state.shape_of(source)
        if (
            len(shape) == len(op.shape)
            and shape[0] == op.shape[0]
            and source not in state.batch_axes
        ):
            taps = tuple(map(Taps.adaptive, shape[1:], op.shape[1:]))
            pool = Blend(op.name, (source,), op.output, op.shape, (2, 3)[: len(taps)], taps)
            values: dict[str, Floats] = {source: np.random.default_rng(0).normal(size=(1, *shape))}
            for part in reversed(inside):
                values[part.output] = part.run(*(values[name] for name in part.inputs))
            if np.allclose(values[op.output], pool.run(values[source]), rtol=0, atol=1e-5):
                return pool
        view = state.producers.get(source)
        if not (isinstance(view, Rearrange) and isinstance(view.move, View)):
            break
        inside.append(view)
    return None


def _back_to_the_windows(
    state: Reading, op: Elementwise | Reduce
) -> list[Elementwise | Sum | Rearrange | Reduce]:
    """The linear ops from `op` back to a Gather with a table of indices, which alone feeds them."""
    inside: list[Elementwise | Sum | Rearrange | Reduce] = []
    sources = {op.output}
    for earlier in itertools.chain([op], reversed(state.producers.values())):
        if earlier.output not in sources:
            continue
        if not (
            isinstance(earlier, Sum | Rearrange)
            or (isinstance(earlier, Elementwise) and earlier.chain.is_affine)
            or (isinstance(earlier, Reduce) and earlier.kind != "amax")
        ):
            break
        inside.append(earlier)
        sources = sources - {earlier.output} | set(earlier.inputs)
        move = earlier.move if isinstance(earlier, Rearrange) else None
        if isinstance(move, Take) and move.indices.ndim > 1:
            return inside if len(sources) == 1 else []
    return []


def _as_one_take(state: Reading, op: GraphOp) -> Rearrange | None:
    """A Concat of pieces of one tensor. Keras 2 upsamples a series so, step by step."""
    if not (isinstance(op, Rearrange) and isinstance(op.move, Concat)):
        return None
    sources, indices = set(), []
    for piece in map(state.producers.get, op.inputs):
        if not (isinstance(piece, Rearrange) and isinstance(piece.move, Take)):
            return None
        if piece.move.axis != op.move.axis or piece.move.indices.ndim != 1:
            return None
        sources.add(piece.inputs[0])
        indices.append(piece.move.indices)
    if len(sources) > 1:
        return None
    source, move = sources.pop(), Take(op.move.axis, np.concatenate(indices))
    return Rearrange.of(op.name, (source,), op.output, move, [state.shape_of(source)])


def _before_the_border(state: Reading, ops: list[GraphOp]) -> list[GraphOp]:
    """Functions and quantizers go in front of the cut that ends a transposed convolution, so that
    codes are copied and not 32-bit sums."""
    name = ops[0].inputs[0] if ops else ""
    if name not in state.borders or len(state.readers[name]) > 1 or name in state.graph.outputs:
        return ops
    cut = state.producers[name]
    assert isinstance(cut, Rearrange)
    moved: list[GraphOp] = []
    source, shape = cut.inputs[0], cut.input_shapes[0]
    for op in ops:
        if not isinstance(op, Elementwise | Quantize):
            return ops
        constants = (
            op.quantizer.constants()
            if isinstance(op, Quantize)
            else [operand for _, operand in op.chain.functions]
        )
        if any(size > 1 for x in constants for size in x.shape[1 - len(shape) :]):
            return ops
        moved.append(replace(op, inputs=(source,), output=f"\0uncut {op.output}", shape=shape))
        source = moved[-1].output
    state.borders.add(ops[-1].output)
    return [*moved, replace(cut, inputs=(source,), output=ops[-1].output)]
