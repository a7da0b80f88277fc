"""Takes the activation quantizers out of an int8 model, so that it can be quantized afresh."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from edgeq.errors import EdgeqError
from edgeq.ops import (
    AssignVariable,
    Chain,
    Combine,
    Elementwise,
    FloatOp,
    GraphOp,
    InnerSoftmax,
    Linear,
    Quantize,
    Rank,
    ReadVariable,
    Softmax,
    Stepped,
    Sum,
    Truncate,
)
from edgeq.ops.quantizers import Quantizer

RealOp = FloatOp | Stepped | Softmax | Rank

_FEWEST_LEVELS = 254
"""A narrower quantizer shaped the training, so the model would be another without it."""


def without_quantizers(ops: Sequence[GraphOp], outputs: Sequence[str], title: str) -> list[RealOp]:
    """The same ops on real values. The weights stay as they were rounded."""
    quantizers: dict[str, Quantize] = {}
    sums: set[str] = set()
    """The tensors that no activation has bounded since a layer or an add."""
    same: dict[str, str] = {}
    kept: list[RealOp] = []
    for op in _checked(ops, title):
        op = replace(op, inputs=tuple(same.get(name, name) for name in op.inputs))
        source = quantizers.get(op.inputs[0])
        if isinstance(op, Quantize) and not isinstance(op, Stepped):
            quantizers[op.output] = op
            chain = _clamp(op, sums).then("div", op.quantizer.scale).then("add", op.quantizer.zero)
            op = Elementwise(op.name, op.inputs, op.output, op.shape, chain)
        elif source and isinstance(op, Elementwise) and _undoes(op.chain, source.quantizer):
            op = replace(op, inputs=source.inputs, chain=_clamp(source, sums))
            if not op.chain.functions and op.output not in outputs:
                same[op.output] = op.inputs[0]
                continue
        if isinstance(op, Linear | Sum | Combine) or (
            op.inputs[0] in sums and not _bounds_below(op)
        ):
            sums.add(op.output)
        kept.append(op)
    used = {*outputs, *(name for op in kept for name in op.inputs)}
    return [op for op in kept if op.output in used]


def _checked(ops: Iterable[GraphOp], title: str) -> Iterator[RealOp | Quantize]:
    for op in ops:
        if isinstance(op, ReadVariable | AssignVariable):
            raise EdgeqError(
                f"The model {title} keeps state, and quantize takes models without. Run it as it "
                "is, or give the model over a whole window: `--stream` makes a stream of that."
            )
        is_narrow = isinstance(op, Quantize) and (
            op.quantizer.rounding is None or op.quantizer.high - op.quantizer.low < _FEWEST_LEVELS
        )
        if (is_narrow and not isinstance(op, Stepped)) or isinstance(op, Truncate):
            raise EdgeqError(
                f"The model {title} is already quantized to under 8 bits, at {op.name!r}. Run it "
                "as it is, or give the float or int8 model that it was made from."
            )
        yield op


def _clamp(op: Quantize, sums: set[str]) -> Chain:
    """Converters drop a Relu or Relu6 where the quantizer behind it starts at zero anyway."""
    low, high = op.quantizer.span()
    if op.inputs[0] not in sums or np.any(low):
        return Chain()
    return Chain.of(("max", 0), ("min", high))


def _undoes(chain: Chain, quantizer: Quantizer) -> bool:
    """Whether `chain` turns the quantizer's integers back into the values that they stand for."""
    ends = [np.asarray(float(x)) for x in (quantizer.low, quantizer.high)]
    return chain.is_affine and all(map(np.allclose, map(chain, ends), quantizer.span()))


def _bounds_below(op: GraphOp) -> bool:
    if isinstance(op, Elementwise):
        return bool(np.min(op.chain.bounds(np.array(-np.inf), np.array(np.inf))[0]) >= 0)
    return isinstance(op, Softmax | InnerSoftmax | Rank | Stepped)
