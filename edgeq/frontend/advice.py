"""What to use in place of an operator that is not supported."""

from fnmatch import fnmatchcase

INSTEAD = {
    "FloatQuant": "Quantize to integers, with Quant.",
    "LSTM GRU RNN Loop Scan WHILE *_SEQUENCE_LSTM *_SEQUENCE_RNN SVDF": (
        "Recurrent layers and loops do not run. Use 1-D convolutions over a window of time."
    ),
    "LayerNormalization InstanceNormalization GroupNormalization LRN": "Use BatchNormalization.",
    "*DynamicQuantize* *MatMulInteger* ConvInteger *QLinear* *QGemm": (
        "Dynamic quantization and QOperator models do not run. Quantize statically, to "
        "QuantizeLinear and DequantizeLinear pairs."
    ),
    "ai.onnx.ml.*": (
        "scikit-learn's operators do not run. Train a network on the same data, with `edgeq train`."
    ),
    "Lce*": "It is Larq Compute Engine's own. Convert the model with tf.lite.TFLiteConverter.",
    "Log Sqrt Reciprocal": "Apply it before or after the model.",
}
"""The advice by patterns of the operators' names."""


def advice_for(operator: str) -> str:
    """Case and underscores do not count, so TFLite's SQRT is ONNX's Sqrt."""
    key = operator.replace("_", "").lower()
    for patterns, text in INSTEAD.items():
        if any(fnmatchcase(key, pattern) for pattern in patterns.replace("_", "").lower().split()):
            return text
    return "Replace it with those in docs/operators.md, or run it outside the model."
