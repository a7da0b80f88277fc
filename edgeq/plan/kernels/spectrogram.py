"""The kernel of a sound's front end."""

import math
from collections.abc import Iterator

import numpy as np

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.network import Integers, Spectrogram
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.costs import by_core, finish_cycles
from edgeq.plan.kernels.packing import pack_finish
from edgeq.plan.kernels.variant import Variant
from edgeq.plan.layout import ceil_div, round_up

_GROUP = 8
"""The kernel multiplies so many bands by the basis at a time."""


def variants(operation: Operation, core: KernelCosts) -> Iterator[Variant]:
    if not isinstance(layer := operation.layer, Spectrogram):
        return
    window, fft, bands = layer.window, len(layer.twiddles), len(layer.filters)
    spans = [_span(row) for row in layer.filters]
    filters = [row[at:][: 2 * pairs] for row, (at, pairs) in zip(layer.filters, spans, strict=True)]
    basis = np.pad(layer.basis, [(0, 0), (0, -bands % _GROUP)])
    halves = np.concatenate([_twiddles(layer).ravel(), basis.ravel(), *filters]).astype("<i2")
    weights = _points(layer) + halves.tobytes()
    finish, records = pack_finish(operation)
    params = FORMAT.pack(
        "eq_spectrogram_params",
        window=window.width,
        hop=window.stride_x,
        fft=fft,
        bands=bands,
        has_basis=int(len(layer.basis) > 0),
        is_power=int(layer.is_power),
        normalize=FORMAT[f"NORMALIZE_{layer.normalize.upper()}"],
        samples=layer.peak_samples,
        floor=layer.floor[0],
        floor_shift=layer.floor[1],
        finish=finish,
    )
    frame = (
        fft * (int(math.log2(fft)) // 2 - 1) * by_core(core, 8.3, 27)
        + fft * by_core(core, 18.5, 62)
        + window.width * (by_core(core, 14, 22) if layer.inputs else 0)
        + sum(map(len, filters))
        * (by_core(core, 14, 70) if layer.is_power else by_core(core, 5, 20))
        + bands * by_core(core, 60, 150)
        + basis.size * by_core(core, 3, 9)
    )
    yield Variant(
        "spectrogram",
        lambda: params + records + np.array(spans, "<u2").tobytes(),
        layer.output.shape[1] * frame + layer.peak_samples * by_core(core, 4, 24),
        finish_cycles(operation, core),
        4 * (fft + 2 + ceil_div(window.width, 2) + round_up(bands, _GROUP) // 2),
        lambda: weights,
    )


def _span(weights: Integers) -> tuple[int, int]:
    """The first bin of a band, and its pairs of bins."""
    if not len(used := np.flatnonzero(weights)):
        return 0, 0
    pairs = int(used[-1] - used[0]) // 2 + 1
    return min(int(used[0]), len(weights) - 2 * pairs), pairs


def _points(layer: Spectrogram) -> bytes:
    """The eq_fft_points, in bit-reversed order. Those beyond the window read its start."""
    size = len(layer.twiddles) // 2
    order = np.arange(size).reshape([2] * int(math.log2(size))).T.ravel()
    tapers = np.pad(layer.taper, (0, 2 * size - len(layer.taper))).astype("<i2").view("<u4")
    offsets = np.where(2 * order < len(layer.taper), 4 * order, 0)
    return np.stack([offsets, tapers[order]], axis=1).astype("<u4").tobytes()


def _twiddles(layer: Spectrogram) -> Integers:
    """Those of each joining pass, and then those of the split."""
    fft = len(layer.twiddles)
    spans = [2**bits for bits in range(int(math.log2(fft)) % 2 + 1, int(math.log2(fft)) - 2, 2)]
    turns = [np.outer(np.arange(span), [1, 3, 2]).ravel() * (fft // (4 * span)) for span in spans]
    return layer.twiddles.take(np.concatenate([*turns, np.arange(fft // 4 + 1)]), axis=0)
