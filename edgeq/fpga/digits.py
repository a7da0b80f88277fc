"""Undoes the split of a wide average into two bytes.

The Network sums each byte of a wide input apart. The engine adds up an average and the layer behind
it in one go, so it needs them as that one layer again.
"""

from dataclasses import replace

import numpy as np

from edgeq import reference
from edgeq.network import Affine, Conv, Layer, Network, SumPool, Tensor

_BASE = 256


def _every_value(source: Tensor, layers: list[Affine]) -> list[np.ndarray]:
    """Every value of `source`, and then what each layer makes of those values."""
    shape = (1, source.high - source.low + 1, source.channels)
    tensors = {t: replace(t, shape=shape) for t in (source, *(layer.output for layer in layers))}
    widened = tuple(
        replace(x, inputs=tuple(tensors[t] for t in x.inputs), output=tensors[x.output])
        for x in layers
    )
    values = np.broadcast_to(np.arange(source.low, source.high + 1)[:, None], shape)
    return list(reference.trace(Network(tensors[source], 0, widened, ()), values).values())


def _adds_digits(affine: Affine) -> bool:
    gains = affine.multipliers << np.array(affine.input_shifts)
    is_exact = (gains == np.outer(1 << affine.shift, [1, _BASE])).all() and not affine.bias.any()
    has_range = (affine.low <= affine.output.low).all() and (
        affine.high >= affine.output.high
    ).all()
    return bool(is_exact and has_range and not affine.offset and not affine.guard.any())


def _joined(layers: list[Layer]) -> Conv | None:
    """The one layer that does the work of the five behind an average."""
    match layers:
        case [
            SumPool() as pool,
            Affine() as up,
            Affine() as down,
            Conv() as a,
            Conv() as b,
            Affine() as add,
        ]:
            sums = pool.output
            wiring = [up.inputs, down.inputs, a.inputs, b.inputs, add.inputs]
            expected = [
                (sums,),
                (sums, up.output),
                (down.output,),
                (up.output,),
                (a.output, b.output),
            ]
            is_same = a.is_dense and b.is_dense and np.array_equal(a.weights, b.weights)
            if wiring == expected and is_same and _adds_digits(add):
                whole, high, low = _every_value(sums, [up, down])
                if np.array_equal(whole, _BASE * high + low):
                    return replace(a, inputs=(sums,), output=add.output)
    return None


def with_digits_joined(layers: list[Layer]) -> list[Layer]:
    for i in range(len(layers)):
        if conv := _joined(layers[i : i + 6]):
            return [*layers[: i + 1], conv, *with_digits_joined(layers[i + 6 :])]
    return layers
