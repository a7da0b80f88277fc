"""Names the layers of a Network for which an engine has no unit."""

from edgeq.fpga.stages import MOST_LEVELS, cannot_run
from edgeq.hardware.fpga_chips import Engine
from edgeq.network import (
    Affine,
    Conv,
    FloatConv,
    FloatMap,
    Gather,
    Layer,
    Network,
    Pool,
    Recall,
    Spectrogram,
    Store,
    SumPool,
    Tensor,
    Threshold,
)

_OR_AN_ECP5 = "or a board with an ECP5, such as ulx3s-85f."


def _is_global(pool: SumPool) -> bool:
    height, width, _ = pool.inputs[0].shape
    window = pool.window
    covers = window.height - window.pad_top >= height and window.width - window.pad_left >= width
    factors = [*pool.row_factors, *pool.column_factors]
    return covers and factors == [1, 1]


def _problem(layer: Layer) -> str | None:
    if isinstance(layer, Recall | Store):
        return "it keeps state. Use the model over a whole window, or a microcontroller."
    if isinstance(layer, FloatConv | FloatMap) or layer.output.is_float:
        return "it is in float. Quantize its input and its weights."
    match layer:
        case Threshold() if layer.thresholds.shape[1] > MOST_LEVELS:
            return "its output has more than 2 bits. Use a 2-bit quantizer."
        case Affine() if len(layer.inputs) > 2:
            return (
                "it adds more than two scales at once. Put a 2-bit quantizer behind each add, and "
                "behind a Concat of more than two quantizers."
            )
        case SumPool() if not _is_global(layer):
            return "it averages a part of the map. Use a max-pool, or a global average."
        case Spectrogram():
            return "it has no front end. Give it features, or use a microcontroller."
        case Conv() | Threshold() | SumPool() | Pool() | Affine() | Gather():
            return None
    return f"it has no unit for a layer of the kind {type(layer).__name__}. Leave the layer out."


def _problem_in_a_chain(layer: Layer, before: Tensor) -> str | None:
    if layer.inputs != (before,):
        return f"it is part of a branch. Use a plain chain of layers, {_OR_AN_ECP5}"
    match layer:
        case Conv() if layer.groups > 1:
            return f"it has groups. Use a plain convolution, {_OR_AN_ECP5}"
        case Conv() if (layer.window.dilation_y, layer.window.dilation_x) != (1, 1):
            return f"it is dilated. Use a plain convolution, {_OR_AN_ECP5}"
        case Gather():
            return f"it moves values about. Use a model without it, {_OR_AN_ECP5}"
    return None


def unsupported(network: Network, engine: Engine) -> list[str]:
    """A problem for each layer that the engine cannot run, whatever its size."""
    problems, before = [], network.input
    for layer in network.layers:
        problem = _problem(layer)
        if not engine.runs_graphs:
            problem = problem or _problem_in_a_chain(layer, before)
        if problem:
            problems.append(cannot_run(layer.name, problem))
        before = layer.output
    outputs = network.outputs
    if network.input in outputs or len(set(outputs)) < len(outputs):
        problems.append("The engine needs a layer of its own for each output. Remove the others.")
    elif not engine.runs_graphs and outputs != (before,):
        problems.append(f"The engine gives one output. Use a model with one, {_OR_AN_ECP5}")
    return list(dict.fromkeys(problems))
