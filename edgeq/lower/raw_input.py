"""Puts a model's stored scaling in front of its Network, so that a board takes raw data."""

from dataclasses import replace

import numpy as np

from edgeq.features import FULL_SCALE
from edgeq.lower.coding import InputCoding
from edgeq.lower.context import Lowering
from edgeq.lower.forms import float_map
from edgeq.lower.quantizing import codes_of
from edgeq.lower.values import Activation, channels_first
from edgeq.network import Layer, Lookup, Network, Spectrogram, Tensor
from edgeq.ops.chain import Chain
from edgeq.ops.grids import Floats
from edgeq.ops.problems import UnsupportedError
from edgeq.preprocessing import Preprocessing

_NAME = "input scaling"


def with_raw_input(
    state: Lowering, network: Network, coding: InputCoding, scaling: Preprocessing
) -> tuple[Network, InputCoding]:
    kind = np.dtype(scaling.raw_type)
    if any(isinstance(layer, Spectrogram) for layer in network.layers):
        if (kind.name, *scaling.mean, *scaling.std) != ("int16", 0, FULL_SCALE):
            raise UnsupportedError(
                "its front end takes 16-bit PCM as it is. Leave out --mean, --std and --raw-type."
            )
        return network, replace(coding, preprocessing=scaling, raw_is_code=True)
    if kind.kind == "f":
        raw, low = Tensor.floats(network.input.shape), 0
    else:
        levels, low = 256**kind.itemsize - 1, int(np.iinfo(kind.name).min)
        raw = Tensor(network.input.shape, 0, levels, is_codes=levels == 255)
    layers = _scaling_layers(state, raw, low, network.input, coding, scaling)
    coding = replace(coding, preprocessing=scaling, raw_is_code=not layers)
    if not layers:
        return replace(network, input_low=low), coding
    layers[-1] = replace(layers[-1], output=network.input)
    return replace(network, input=raw, input_low=low, layers=(*layers, *network.layers)), coding


def _scaling_layers(
    state: Lowering,
    raw: Tensor,
    low: int,
    taken: Tensor,
    coding: InputCoding,
    scaling: Preprocessing,
) -> list[Layer]:
    """The layers from `raw` to a tensor like `taken`. There are none if both hold the same."""

    def by_channel(by_element: Floats) -> Floats:
        pixels = np.broadcast_to(by_element, coding.order.size)[coding.order.reshape(-1, channels)]
        if (pixels != pixels[0]).any():
            raise UnsupportedError(
                "it scales its input differently from pixel to pixel, which a board cannot do for "
                "raw data. Quantize it from floats, with no --mean or --std."
            )
        return np.array(pixels[0])

    channels = raw.channels
    mean, std = (by_channel(values.ravel()) for values in scaling.scaling(coding.shape))
    chain = Chain().then("add", low).then("add", -mean).then("div", std)
    chain += coding.chain.with_operands(by_channel)
    value = Activation.of(raw, chain, channels_first(raw.shape, 3))
    state.made = {}
    if coding.quantizer is None:
        if chain.functions or not raw.is_float:
            float_map(state, _NAME, value, Tensor.floats(raw.shape))
        return list(state.made.values())
    quantizer = coding.quantizer.spread_by(by_channel)
    if not (raw.is_codes and taken.is_codes):
        codes_of(state, _NAME, value, quantizer)
        return list(state.made.values())
    # In float32, as the source graph computes, so that its ties fall the same way.
    every = np.arange(256, dtype=np.float32)[:, None].repeat(channels, axis=1)
    codes = quantizer.integers(chain(every)) - quantizer.low
    if taken.high == 255 and (codes == every).all():
        return []
    return [Lookup(_NAME, (raw,), taken, np.ascontiguousarray(codes.T, np.uint8))]
