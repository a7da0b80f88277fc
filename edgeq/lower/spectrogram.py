"""A sound's front end, as the tables of its integer layer."""

import math

import numpy as np

from edgeq.features import FULL_SCALE, FrontEnd
from edgeq.lower.context import Lowering
from edgeq.lower.values import Activation, FloatInput
from edgeq.network import Rounding, Spectrogram, Tensor, Window
from edgeq.ops import Chain, Features
from edgeq.ops.grids import Floats
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.quantizers import Quantizer

_TAPER_PEAK = 8064
"""This is a little under 2^13, which leaves the FFT room for its rounding."""
_POWER_FILTER_PEAK = 4096
_LOG_STEP = math.log(2) / 512
_LARGEST_LOG = 2**15 - 1


def lower_features(state: Lowering, op: Features) -> Activation:
    value = state.value(op)
    is_plain = isinstance(value, FloatInput) and not value.chain.functions
    if not is_plain or state.input or op.inputs[0] != state.graph.input:
        raise UnsupportedError("it must be the only node that reads the model's input.")
    (samples,) = state.sample_shape
    pcm = Tensor((1, samples, 1), 0, 2 * FULL_SCALE - 1)
    ends = -FULL_SCALE, FULL_SCALE - 1
    quantizer = Quantizer(np.array(1 / FULL_SCALE), np.zeros(()), *ends, Rounding.HALF_EVEN)
    state.set_input(op.name, pcm, Chain(), quantizer)
    layer, gain, offsets = spectrogram_of(op.name, op.front_end, pcm)
    chain = Chain().then("mul", gain).then("add", offsets)
    return Activation.of(state.emit(layer), chain, np.arange(layer.output.size).reshape(op.shape))


def spectrogram_of(name: str, front: FrontEnd, pcm: Tensor) -> tuple[Spectrogram, float, Floats]:
    """The layer, and the gain and each feature's offset that make its integers real."""
    filter_gain = _POWER_FILTER_PEAK / (front.filters.max() or 1)
    if front.exponent == 1:  # the magnitudes have a norm under 2^29, and a band has 31 bits
        norm = np.linalg.norm(front.filters, axis=0).max() or 1
        filter_gain = min((2**15 - 1) / (front.filters.max() or 1), 2**17 / norm)
    # Only the FFT's first pass does not divide, and the split into real bins halves.
    bin_gain = _TAPER_PEAK * (4 if int(math.log2(front.fft)) % 2 else 2) / front.fft
    band_gain = filter_gain * (bin_gain**2 / 2**10 if front.exponent == 2 else bin_gain / 2)
    fraction, exponent = math.frexp(front.floor * band_gain)
    shift = min(31 - exponent, 63)
    floor = int(math.ldexp(fraction, exponent + shift)), shift

    basis_gain = 1 / front.basis[0, 0]
    basis = np.zeros((0, front.bands))
    if front.dct:
        basis_gain = min(2**16 / np.abs(front.basis).sum(0).max(), 2**14 / front.basis.max()) / 2
        basis = np.rint(front.basis.T * basis_gain)
    sums = basis.sum(axis=1) if front.dct else np.ones(front.bands)
    limit = _LARGEST_LOG * int(np.abs(basis).sum(axis=1).max(initial=1))
    angles = 2 * np.pi * np.arange(front.fft) / front.fft
    layer = Spectrogram(
        name,
        (pcm,),
        Tensor((1, front.frames(pcm.size), front.features), -limit, limit),
        Window(1, front.window, 1, front.hop),
        np.rint(front.taper_values * _TAPER_PEAK).astype(np.int16),
        np.rint(np.stack([np.cos(angles), np.sin(angles)], axis=1) * 2**14).astype(np.int16),
        np.rint(front.filters.T * filter_gain).astype(np.int16),
        basis.astype(np.int16),
        front.exponent == 2,
        front.normalize,
        0 if front.normalize == "none" else pcm.size,
        floor,
    )
    return layer, _LOG_STEP / basis_gain, -math.log(band_gain) * sums / basis_gain
