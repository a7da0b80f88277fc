"""Runs a Network in plain loops over unpacked values. It shares no code with packing."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from edgeq.network import (
    Affine,
    Constant,
    Conv,
    FloatConv,
    FloatMap,
    FloatSoftmax,
    Gather,
    Layer,
    Lookup,
    Mean,
    Network,
    Pairwise,
    Pool,
    Recall,
    Resample,
    Spectrogram,
    Store,
    SumPool,
    Tensor,
    Threshold,
    Values,
)
from edgeq.reference import kernels
from edgeq.reference.floats import float_map, float_order, softmax
from edgeq.reference.spectrogram import spectrogram

State = dict[int, Values]
"""The variables by number. An empty one is the initial state, and each run updates it."""


def _dtype(tensor: Tensor) -> type[np.float32 | np.int32]:
    return np.float32 if tensor.is_float else np.int32


def trace(network: Network, sample: Values, state: State | None = None) -> dict[Tensor, Values]:
    """Every tensor of the network, for one sample as the runtime takes it."""
    given = sample.reshape(network.input.shape).astype(_dtype(network.input), order="C")
    values: dict[Tensor, Values] = {network.input: given - network.input_low}
    before, after = dict(state or {}), {} if state is None else state
    for layer in network.layers:
        inputs = [values[tensor] for tensor in layer.inputs]
        if isinstance(layer, Recall):
            initial = layer.initial.astype(_dtype(layer.output), order="C")
            values[layer.output] = before.get(layer.variable, initial)
        elif isinstance(layer, Store):
            values[layer.output] = after[layer.variable] = inputs[0]
        else:
            values[layer.output] = _run_layer(layer, inputs)
    return values


def run(network: Network, sample: Values, state: State | None = None) -> NDArray[np.uint8]:
    """The bytes of the outputs, as the runtime gives them."""
    values = trace(network, sample, state)
    parts = [values[tensor].astype(tensor.dtype).tobytes() for tensor in network.outputs]
    return np.frombuffer(b"".join(parts), np.uint8)


def _run_layer(layer: Layer, inputs: list[Values]) -> Values:
    output: Values = np.empty(layer.output.shape, _dtype(layer.output))
    first = inputs[0] if inputs else output
    window = dataclasses.astuple(layer.window) if hasattr(layer, "window") else ()
    match layer:
        case Conv():
            weights = np.ascontiguousarray(layer.weights)
            kernels.conv(first, weights, window, layer.pad_code, np.int64(0), output)
        case FloatConv():
            weights = np.ascontiguousarray(layer.weights)
            kernels.conv(first, weights, window, np.float32(0), np.float32(0), output)
        case Pool() if layer.output.is_float:
            kernels.pool(float_order(first), window, layer.minimum, output.view(np.int32))
            return float_order(output).view(np.float32)
        case Pool():
            kernels.pool(first, window, layer.minimum, output)
        case SumPool():
            kernels.sum_pool(first - layer.zero, window, output)
            output *= np.outer(layer.row_factors, layer.column_factors)[..., None].astype(
                output.dtype
            )
        case Mean():
            pixels = first.shape[0] * first.shape[1]
            sums = (first.astype(np.int64) - layer.inputs[0].low).sum(axis=(0, 1))
            output[:] = ((sums << layer.shift) + pixels // 2) // pixels
        case Lookup():
            output[:] = layer.tables[np.arange(layer.output.channels), first]
        case Threshold():
            kernels.threshold(first, layer.thresholds, layer.negate, output)
        case Affine():
            terms = np.stack(inputs, axis=-1) << np.array(layer.input_shifts)
            scaling = layer.multipliers, layer.bias, layer.shift, layer.guard
            kernels.affine(terms, *scaling, layer.rounding, layer.low, layer.high, output)
            output += layer.offset
        case Gather():
            joined = np.concatenate([values.ravel() for values in inputs])
            output[:] = np.where(layer.index < 0, layer.fill, joined[layer.index])
        case Constant():
            output[:] = layer.values
        case Pairwise():
            combine = {"product": np.multiply, "max": np.maximum, "min": np.minimum}[layer.kind]
            with np.errstate(all="ignore"):  # adding zero turns a minus zero into a plain one
                output[:] = combine(first - layer.zeros[0], inputs[1] - layer.zeros[1]) + 0
        case Resample():
            output[:] = 0
            for rows, down in zip(layer.row_places.T, layer.row_weights.T, strict=True):
                columns = zip(layer.column_places.T, layer.column_weights.T, strict=True)
                for places, across in columns:
                    output += np.outer(down, across)[..., None] * first[rows][:, places]
        case Spectrogram():
            output[:] = spectrogram(layer, first)
        case FloatSoftmax():
            return softmax(first)
        case FloatMap():
            return float_map(layer, inputs)
        case _:
            raise TypeError(f"no reference kernel for {type(layer).__name__}")
    return output
