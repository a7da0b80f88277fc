"""Groups a Network's layers into stages: what the engine does between two tensors in its memory.

A stage is a convolution, with a global average before or behind it, and then either thresholds and
a max-pool, or scores. Those are the network's output, or one pixel of 8-bit codes.
"""

from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from edgeq.fpga.digits import with_digits_joined
from edgeq.fpga.format import UnfitError
from edgeq.fpga.input_layers import behind_input_layers
from edgeq.network import (
    Affine,
    Conv,
    Flags,
    FloatConv,
    FloatMap,
    Layer,
    Network,
    Pool,
    Recall,
    Spectrogram,
    Store,
    SumPool,
    Tensor,
    Threshold,
    Window,
    sums_tensor,
)

Kind = TypeVar("Kind", bound=Layer)
_MOST_LEVELS = 3


@dataclass(frozen=True)
class Stage:
    conv: Conv
    """The convolution on the source. A channel whose threshold negates has negated weights."""
    output: Tensor
    macs: int
    is_averaged: bool
    """Whether the sums of all windows are added up."""
    excess: NDArray[np.int64]
    """The amount by which each channel's sum exceeds the value that `finish` expects."""
    finish: Threshold | Affine | None
    pool: Pool | None
    minimum: Flags
    """The channels whose pool takes the least code."""

    @property
    def source(self) -> Tensor:
        return self.conv.inputs[0]

    @property
    def is_wide(self) -> bool:
        """Whether the stage needs the multipliers."""
        return not (self.conv.is_binary and self.source.bits == 2)

    @property
    def kernel(self) -> str:
        return "engine_w8" if self.is_wide else "engine_w1a2"

    @property
    def makes_codes(self) -> bool:
        return isinstance(self.finish, Threshold)


def cannot_run(name: str, cause: object) -> str:
    return f"The engine cannot run {name!r}: {cause}"


def _layer_problem(layer: Layer, before: Tensor) -> str | None:
    if isinstance(layer, Recall | Store):
        return "it keeps state. Use the model over a whole window, or a microcontroller."
    if isinstance(layer, FloatConv | FloatMap) or layer.output.is_float:
        return "it is in float. Quantize its input and its weights."
    if layer.inputs != (before,):
        return "it is part of a branch. Use a plain chain of layers."
    match layer:
        case Conv() if layer.groups > 1:
            return "it has groups. Use a plain convolution."
        case Conv() if (layer.window.dilation_y, layer.window.dilation_x) != (1, 1):
            return "it is dilated. Use a plain convolution."
        case Threshold() if layer.thresholds.shape[1] > _MOST_LEVELS:
            return "its output has more than 2 bits. Use a 2-bit quantizer."
        case SumPool() if not _is_global(layer):
            return "it averages a part of the map. Use a max-pool, or a global average."
        case Spectrogram():
            return "it has no front end. Give it features, or use a microcontroller."
        case Conv() | Threshold() | SumPool() | Pool() | Affine():
            return None
    return f"it has no unit for a layer of the kind {type(layer).__name__}. Leave the layer out."


def _is_global(pool: SumPool) -> bool:
    height, width, _ = pool.inputs[0].shape
    window = pool.window
    covers = window.height - window.pad_top >= height and window.width - window.pad_left >= width
    factors = [*pool.row_factors, *pool.column_factors]
    return covers and factors == [1, 1]


def _pointwise(name: str, source: Tensor, weights: NDArray[np.int16]) -> Conv:
    sums = sums_tensor(source.shape[0], source.shape[1], weights, source.high)
    return Conv(name, (source,), sums, weights, Window(1, 1))


def _identity(name: str, source: Tensor) -> Conv:
    return _pointwise(name, source, np.eye(source.channels, dtype=np.int16)[:, None, None, :])


def _recoding(name: str, codes: Tensor) -> Threshold:
    """A threshold layer that gives the same codes again."""
    levels = np.tile(np.arange(1, _MOST_LEVELS + 1), (codes.channels, 1))
    return Threshold(name, (codes,), codes, levels, np.zeros(codes.channels, np.bool_))


def _take_stage(layers: list[Layer]) -> Stage:
    """Makes a stage of one or more layers, which it removes from the front of `layers`."""

    def take(kind: type[Kind]) -> Kind | None:
        if layers and isinstance(layer := layers[0], kind):
            taken.append(layers.pop(0))
            return layer
        return None

    taken: list[Layer] = []
    name, source = layers[0].name, layers[0].inputs[0]
    first_average, given = take(SumPool), take(Conv)
    average = first_average or take(SumPool)
    early_pool = None if average else take(Pool)
    finish: Threshold | Affine | None = take(Threshold) or take(Affine)
    is_codes = isinstance(finish, Threshold)
    pool = early_pool or (take(Pool) if is_codes and not average else None)
    output = taken[-1].output
    if pool and not finish and output.bits == 2:
        finish, is_codes = _recoding(name, output), True
    if not source.is_codes:
        raise UnfitError("its input is not a quantizer's codes. Put one of 2 bits in front of it.")
    is_vector_of_bytes = output.bits == 8 and output.shape[:2] == (1, 1)
    if not is_codes and (pool or (layers and not is_vector_of_bytes)):
        raise UnfitError("its output is wider than 2 bits. Put a 2-bit quantizer behind it.")

    conv = given or _identity(name, source)
    if first_average and given:
        if not given.is_dense:
            raise UnfitError("it pads an average. Use a dense layer there.")
        conv = _pointwise(given.name, source, given.weights)
    excess = np.zeros(output.channels, np.int64)
    if average:
        gain = conv.weights.sum(axis=(1, 2, 3), dtype=np.int64) if first_average else 1
        excess += average.zero * conv.output.shape[0] * conv.output.shape[1] * gain
    negate = finish.negate if isinstance(finish, Threshold) else np.zeros(len(excess), np.bool_)
    signs = np.where(negate, -1, 1)
    weights = conv.weights * signs[:, None, None, None]
    if not -128 <= weights.min() <= weights.max() <= 127:
        raise UnfitError("its weights do not fit a signed byte. Use a narrow-range quantizer.")
    minimum = (pool.minimum ^ (negate & bool(early_pool))) if pool else np.zeros_like(negate)
    return Stage(
        conv=replace(conv, weights=weights),
        output=output,
        macs=given.macs if given else 0,
        is_averaged=average is not None,
        excess=excess * signs,
        finish=finish,
        pool=pool,
        minimum=minimum,
    )


def find_stages(network: Network) -> tuple[list[Stage], list[str]]:
    """The stages, or else a problem for each layer that the engine cannot run."""
    network = behind_input_layers(network)
    layers = with_digits_joined(list(network.layers))
    problems, before = [], network.input
    for layer in layers:
        if problem := _layer_problem(layer, before):
            problems.append(cannot_run(layer.name, problem))
        before = layer.output
    if not layers or network.outputs != (before,):
        problems.append("The engine needs a chain of layers with one output, at its end.")
    if problems:
        return [], list(dict.fromkeys(problems))
    stages = []
    while layers:
        name = layers[0].name
        try:
            stages.append(_take_stage(layers))
        except UnfitError as error:
            problems.append(cannot_run(name, error))
    return ([], problems) if problems else (stages, [])
