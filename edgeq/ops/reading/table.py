"""The supported operators. docs/operators.md is generated from this table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from edgeq.frontend.graph import Node
from edgeq.ops.reading import constants, elementwise, layers, moving, outputs, quantizing, views
from edgeq.ops.reading.context import Reading, Result

Handler = Callable[[Reading, Node], Result]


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
        _row("Gemm MatMul", layers.dense, "constant weights"),
        _row("MaxPool AveragePool", layers.pool, "no dilation"),
        _row("GlobalAveragePool GlobalMaxPool ReduceMean ReduceMax ReduceSum", layers.reduce),
    ],
    "Element-wise": [
        _row(
            "Add Sub Mul Div",
            elementwise.arithmetic,
            "with a constant for each channel; Add and Sub also of two branches",
        ),
        _row("Max Min", elementwise.extreme, "with a constant"),
        _row("Sum", elementwise.branches),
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
    ],
    "Moving": [
        _row("Concat", moving.concat, "the scales may differ"),
        _row("Split", moving.split),
        _row("Gather", moving.gather, "constant indices"),
        _row("Slice", moving.slice_),
        _row("Pad", moving.pad, "constant, reflect, edge and wrap"),
        _row("Resize Upsample", moving.resize, "nearest"),
        _row("DepthToSpace SpaceToDepth", views.shuffle),
    ],
    "Layout": [
        _row("Flatten", views.flatten),
        _row("Reshape", views.reshape, "the batch stays first"),
        _row("Transpose", views.transpose),
        _row("Squeeze", views.squeeze, "the batch stays first"),
        _row("Unsqueeze", views.unsqueeze),
        _row("Identity", views.identity),
        _row("Dropout", views.dropout),
        _row("Cast", views.cast, "to a float type; ArgMax's result also to integers"),
        _row("Shape", constants.shape),
        _row("Constant", constants.constant),
    ],
    "At the output": [
        _row("Softmax LogSoftmax", outputs.softmax, "on the host"),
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
}
