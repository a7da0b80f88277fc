"""The integers of a Spectrogram, in plain loops."""

import numpy as np
from numpy.typing import NDArray

from edgeq.jit import jitted
from edgeq.network import Spectrogram, Values

Longs = NDArray[np.int64]


def spectrogram(layer: Spectrogram, codes: Values) -> Values:
    pcm, window = codes.ravel().astype(np.int64) - 32768, layer.window
    peak = {"none": 32768, "peak": np.abs(pcm).max(), "max": pcm.max()}[layer.normalize]
    level = max(int(peak), 1) ** (1 + layer.is_power)
    floor = max(level * layer.floor[0] >> layer.floor[1], 1)
    twiddles, filters = layer.twiddles.astype(np.int64), layer.filters.astype(np.int64)
    rows = []
    for frame in range(layer.output.shape[1]):
        tapered = np.zeros(len(twiddles), np.int64)
        tapered[: window.width] = pcm[frame * window.stride_x :][: window.width] * layer.taper
        parts = _real_spectrum(_fft(tapered.reshape(-1, 2), twiddles), twiddles)
        if layer.is_power:
            bands = filters @ ((parts**2).sum(axis=1) + 512 >> 10)
        else:
            bands = (filters * _magnitudes(parts) >> 16).sum(axis=1) << 16
        logs = np.array([_log2(band + floor) - _log2(level) for band in bands])
        rows.append(layer.basis @ logs if len(layer.basis) else logs)
    return np.array([rows])


@jitted
def _turned(z: Longs, twiddle: Longs) -> Longs:
    """A quarter of z x (cosine - i sine). Each product is rounded down."""
    cosine, sine = twiddle
    real = (z[0] * cosine >> 16) + (z[1] * sine >> 16)
    return np.array([real, (z[1] * cosine >> 16) - (z[0] * sine >> 16)])


@jitted
def _times_minus_i(z: Longs) -> Longs:
    return np.array([z[1], -z[0]])


def _fft(z: Longs, twiddles: Longs) -> Longs:
    """The DFT of (real, imaginary) rows. It is exact for up to four, and divided by four at each
    joining of four parts."""
    if len(z) == 2:
        return np.array([z[0] + z[1], z[0] - z[1]])
    parts = z[:, None] if len(z) == 4 else np.array([_fft(z[i::4], twiddles) for i in range(4)])
    return _joined(np.ascontiguousarray(parts), twiddles)


@jitted
def _joined(parts: Longs, twiddles: Longs) -> Longs:
    count = parts.shape[1]
    joined, step = np.empty((4 * count, 2), np.int64), len(twiddles) // (4 * count)
    for k in range(count):
        terms = parts[:, k].copy()
        for i in range(4 if count > 1 else 0):
            terms[i] = _turned(terms[i], twiddles[i * k * step])
        a, b, c, d = terms[0], terms[1], terms[2], terms[3]
        joined[k] = a + c + (b + d)
        joined[k + count] = a - c + _times_minus_i(b - d)
        joined[k + 2 * count] = a + c - (b + d)
        joined[k + 3 * count] = a - c - _times_minus_i(b - d)
    return joined


@jitted
def _real_spectrum(z: Longs, twiddles: Longs) -> Longs:
    """Half the bins of the real samples whose pairs have the DFT `z`. The upper half of them come
    out conjugated, which no magnitude shows."""
    size = len(z)
    bins = np.empty((size + 1, 2), np.int64)
    for k in range(size // 2 + 1):
        mirror = z[-k] * np.array([1, -1])
        even = (z[k] + mirror) >> 2
        odd = _times_minus_i(_turned(z[k] - mirror, twiddles[k]))
        bins[k] = even + odd
        bins[size - k] = even - odd
    return bins


def _magnitudes(parts: Longs) -> Longs:
    """Half of each, within 1%: the greater of its projections on two directions of its octant."""
    x, y = _sizes(parts).T
    total, gap = x + y, _sizes(x - y)
    apart = _sizes((total * -1747 >> 16) + (gap * 4217 >> 16))
    return np.asarray((total * 21199 >> 16) + (gap * 8781 >> 16) + apart)


def _sizes(values: Longs) -> Longs:
    return np.where(values < 0, -1 - values, values)


def _log2(value: int) -> int:
    """512 times the logarithm, from the place of the top bit and a cubic in the next 15."""
    top = int(value).bit_length() - 1
    part = (int(value) << 15 >> top) - 2**15
    bulge = (part * (2**15 - part) >> 15) * (13856 - (part * 5216 >> 15)) >> 15
    return 512 * top + (part + bulge >> 6)
