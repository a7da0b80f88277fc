"""The supported operators. docs/operators.md is generated from this table."""

from collections.abc import Mapping
from dataclasses import dataclass

from edgeq.features import OPERATOR
from edgeq.ops.reading import (
    channels_last,
    constants,
    elementwise,
    layers,
    moving,
    outputs,
    pairs,
    quantizing,
    resizing,
    sound,
    steps,
    transposed,
    variables,
    views,
)
from edgeq.ops.reading.context import Handler


@dataclass(frozen=True)
class Support:
    """One row of the page."""

    handlers: Mapping[str, Handler]
    limits: str = ""


def _row(operators: str, handler: Handler, limits: str = "") -> Support:
    return Support(dict.fromkeys(operators.split(), handler), limits)


SUPPORTED = {
    "Quantizers": [
        _row(
            "Quant IntQuant BipolarQuant",
            quantizing.quant,
            "weights of 1 to 8 bits, activations of 1 to 16; every rounding mode",
        ),
        _row("Sign", steps.sign, "with [Larq's](models.md#from-larq) sign of zero too"),
        _row("Round", steps.round_, "behind a Clip, as in DoReFa"),
        _row("Trunc", quantizing.trunc, "both versions"),
        _row("MultiThreshold", quantizing.multi_threshold, "up to 255 thresholds"),
        _row(
            "QuantizeLinear",
            quantizing.quantize_linear,
            "integers of up to 16 bits; a Clip after it narrows it",
        ),
        _row(
            "DequantizeLinear", quantizing.dequantize_linear, "one scale, or one for each channel"
        ),
    ],
    "Layers": [
        _row("Conv", layers.conv, "1-D and 2-D; any kernel, stride, padding, dilation and groups"),
        _row("ConvTranspose", transposed.conv_transpose, "the same"),
        _row("Gemm MatMul", layers.dense, "constant weights; also over a sequence"),
        _row("MaxPool AveragePool", layers.pool, "no dilation"),
        Support(channels_last.HANDLERS, "QONNX's channels-last forms"),
        _row("GlobalAveragePool GlobalMaxPool ReduceMean ReduceMax ReduceSum", layers.reduce),
        _row(OPERATOR, sound.spectrogram, "edgeq's own [front end](sound.md), on the input"),
    ],
    "Element-wise": [
        _row(
            "Add Sub Mul Div",
            pairs.arithmetic,
            "with any constant; all but Div also of two branches",
        ),
        _row("Max Min", pairs.extreme, "the same"),
        _row("Sum", pairs.branches),
        _row("Pow", pairs.power, "squares and cubes"),
        _row("Where", elementwise.where, "between a branch and a constant, by a constant mask"),
        _row("BatchNormalization", elementwise.batch_norm),
        Support(
            {
                "Relu": elementwise.plain("max", 0),
                "Clip": elementwise.clip,
                "LeakyRelu": elementwise.leaky_relu,
                "PRelu": elementwise.prelu,
                "Sigmoid": elementwise.plain("sigmoid", 1),
                "Tanh": elementwise.plain("tanh", 1),
                "HardSigmoid": elementwise.hard_sigmoid,
                "Neg": elementwise.plain("mul", -1),
            },
            "any slope",
        ),
        Support(
            {
                "HardSwish": elementwise.plain("hard_swish", 1),
                "Swish": elementwise.swish,
                "Gelu": elementwise.gelu,
                "Mish": elementwise.plain("mish", 1),
                **dict.fromkeys(["Elu", "Selu", "Celu"], elementwise.elu),
                "Softplus": elementwise.plain("softplus", 1),
                "Erf": elementwise.plain("erf", 1),
                "Exp": elementwise.plain("exp", 1),
                "Abs": elementwise.plain("leaky", -1),
            },
            "also where the exporter spells one out, as in x * Sigmoid(x)",
        ),
        _row("Log", elementwise.log, "of Exp plus one, which is Softplus"),
    ],
    "Moving": [
        _row("Concat", moving.concat, "the scales may differ, and parts may be constants"),
        _row("Split", moving.split),
        Support(
            {"Gather": moving.gather, "GatherND": moving.gather_nd},
            "constant indices; also PyTorch's uneven adaptive average pool",
        ),
        _row("Compress", moving.compress, "a constant condition, along one axis"),
        _row("Slice", moving.slice_),
        _row("Pad", moving.pad, "constant, reflect, edge and wrap; and TFLite's symmetric"),
        Support({"Tile": moving.tile, "Expand": moving.expand}),
        _row("Resize Upsample", resizing.resize, "nearest; or linear along one or two axes"),
        _row("DepthToSpace SpaceToDepth", views.shuffle),
    ],
    "Layout": [
        _row("Flatten", views.flatten),
        _row("Reshape", views.reshape),
        _row("Transpose", views.transpose),
        _row("Squeeze", views.squeeze),
        _row("Unsqueeze", views.unsqueeze),
        _row("Identity", views.identity),
        _row("Dropout", views.dropout),
        _row("Cast", views.cast, "to a float type; ArgMax's result also to integers"),
        _row("Shape", constants.shape),
        _row("Constant", constants.constant),
    ],
    "At the output": [
        _row("Softmax LogSoftmax", outputs.softmax, "on the host; Softmax also inside, in float"),
        _row("ArgMax", outputs.arg_max, "on the host"),
        _row("TopK", outputs.top_k, "on the host"),
    ],
}
"""The headings only group the page's rows. No code depends on them."""
HANDLERS = {
    operator: handler
    for group in SUPPORTED.values()
    for support in group
    for operator, handler in support.handlers.items()
} | {"READ_VARIABLE": variables.read, "ASSIGN_VARIABLE": variables.assign}
