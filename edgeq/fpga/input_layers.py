"""The layers from a model's raw input to its first codes, which run in front of the engine."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from edgeq import reference
from edgeq.errors import EdgeqError
from edgeq.network import Affine, FloatMap, Layer, Lookup, Network, Tensor, Threshold, Values

_FLOAT_INFINITY = 0x7F80_0000
_FLOAT_PROBES = 4096


def input_layers(network: Network) -> tuple[Layer, ...]:
    """A table on an input of codes, or the element-wise layers that make codes of a wider one."""
    if network.input.is_codes:
        return tuple(layer for layer in network.layers[:1] if isinstance(layer, Lookup))
    for count, layer in enumerate(network.layers, 1):
        if not isinstance(layer, Affine | Threshold | FloatMap):
            break
        if layer.output.is_codes:
            return network.layers[:count]
    return ()


def input_table(network: Network) -> Lookup | None:
    """The input layer that the exported Verilog can apply itself, if there is one."""
    return next((layer for layer in input_layers(network) if isinstance(layer, Lookup)), None)


def engine_input(network: Network) -> Tensor:
    """The tensor that the engine takes."""
    layers = input_layers(network)
    return layers[-1].output if layers else network.input


def behind_input_layers(network: Network) -> Network:
    """The rest of the network, which takes the codes that its input layers make."""
    rest = network.layers[len(input_layers(network)) :]
    return replace(network, input=engine_input(network), input_low=0, layers=rest)


def input_codes(network: Network, pixels: Values) -> Values:
    """The engine's codes for any number of raw pixels. Both are (pixel, channel)."""
    layers = input_layers(network)
    shape = 1, len(pixels), network.input.channels
    tensors = {t: replace(t, shape=shape) for t in (network.input, *(x.output for x in layers))}
    resized = tuple(
        replace(x, inputs=tuple(tensors[t] for t in x.inputs), output=tensors[x.output])
        for x in layers
    )
    front = Network(tensors[network.input], network.input_low, resized, ())
    codes: Values = reference.trace(front, pixels)[tensors[engine_input(network)]][0]
    return codes


def _floats_in_order(ranks: NDArray[np.int64]) -> Values:
    """Numbers the floats so that neighbours differ by one, with zero at rank 0."""
    magnitudes = np.abs(ranks).astype(np.int32).view(np.float32)
    return np.where(ranks < 0, -magnitudes, magnitudes)


def input_thresholds(network: Network) -> Values:
    """The least raw value that gives each code above 0, as (code, channel).

    A code that no value reaches has a threshold past the input's range.
    """
    raw, top = network.input, engine_input(network).high
    first, end = network.input_low, network.input_low + raw.high + 1
    if raw.is_float:
        first, end = 1 - _FLOAT_INFINITY, _FLOAT_INFINITY

    def values(ranks: NDArray[np.int64]) -> Values:
        return _floats_in_order(ranks) if raw.is_float else ranks.astype(np.int32)

    wanted = np.arange(1, top + 1)[:, None]
    low, high = (np.full((top, raw.channels), x, np.int64) for x in (first, end))
    while (is_open := low < high).any():
        middle = np.minimum((low + high) // 2, end - 1)
        with np.errstate(over="ignore"):
            reaches = input_codes(network, values(middle)) >= wanted
        low = np.where(is_open & ~reaches, middle + 1, low)
        high = np.where(is_open & reaches, middle, high)

    # The search holds only if the codes rise with the raw value, so that is checked.
    spread = np.linspace(first, end - 1, _FLOAT_PROBES if raw.is_float else end - first)
    ranks = spread.round().astype(np.int64)[:, None].repeat(raw.channels, axis=1)
    ranks = np.concatenate([ranks, low - 1, low]).clip(first, end - 1)
    counts = [np.searchsorted(*pair, side="right") for pair in zip(low.T, ranks.T, strict=True)]
    with np.errstate(over="ignore"):
        if not np.array_equal(np.transpose(counts), input_codes(network, values(ranks))):
            raise EdgeqError(
                "This model's input codes do not rise with its raw values, so the Verilog export "
                "cannot state its scaling. Use `edgeq build`, or quantize it from scaled data."
            )
    return values(low)
