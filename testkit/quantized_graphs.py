"""Puts the float form of a random graph through the quantizer, and checks what comes out."""

import warnings

import numpy as np
import onnx

import edgeq
from testkit.float_models import FloatGrower, distances, float_kernels, on_host, on_qonnx
from testkit.graphs import oracle

SETTINGS = [
    {"precision": "w1a2"},
    {"precision": "int8", "ranges": "minmax"},
    {"precision": "w1a2", "scheme": "symmetric-s16", "ranges": "percentile"},
    {"precision": "w2a4", "scheme": "asymmetric-s8"},
    {"precision": "w1a2", "overrides": {1: "w1a2"}, "scheme": "symmetric-s8"},
    {"precision": "w1a2", "overrides": {1: "fp16"}},
    {"precision": "fp32"},
]


def check(seed, folder):
    """Returns "equal", or "boundary" where every difference between qonnx's executor and the C
    runtime starts on a float32 rounding boundary. Anything else fails an assertion."""
    source, output = FloatGrower(seed).save(folder / "float.onnx"), folder / "small.onnx"
    samples, settings = edgeq.load(source).random_inputs(24, seed), SETTINGS[seed % len(SETTINGS)]
    with warnings.catch_warnings(action="ignore"):
        result = edgeq.quantize(source, samples, output=output, validation=samples, **settings)
    onnx.checker.check_model(output, full_check=True)
    if not any(layer.precision.startswith("fp") for layer in result.layers):
        assert not float_kernels(output), f"seed {seed}: something runs in float"
    expected, actual = on_host(source, samples), on_host(output, samples)
    squares = [sum(np.sum((x - y * actual[k]) ** 2) for k, x in expected.items()) for y in (1, 0)]
    error = (squares[0] / (squares[1] + 1e-20)) ** 0.5
    assert abs(result.output_error - error) < 1e-4 * (1 + error), f"seed {seed}: misreported"
    limit = {"fp32": 1e-5, "int8": 0.1}.get(settings["precision"], np.inf)
    assert error < limit, f"seed {seed}: the outputs are off by {error}"
    return against_qonnx(output, samples[:4], f"seed {seed}")


def against_qonnx(path, samples, title):
    """Returns "equal", or "boundary" if each difference starts on a tie."""
    differ = distances(on_qonnx(path, samples), on_host(path, samples)) > 1e-4
    for sample in samples[differ]:
        assert _starts_on_a_boundary(path, sample), f"{title}: it differs from qonnx's"
    return "boundary" if differ.any() else "equal"


def _starts_on_a_boundary(path, sample):
    """Whether the first quantizer that differs does so only within float32's error of a tie."""
    (context,), model = oracle(path, [sample]), onnx.load(path)
    constants = {tensor.name for tensor in model.graph.initializer}
    nodes = [x for x in model.graph.node if x.op_type == "Quant" and x.input[0] not in constants]
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=node.output[0]) for node in nodes)
    onnx.save(model, path.with_name("inner.onnx"))
    ours = on_host(path.with_name("inner.onnx"), sample[None])
    for node in nodes:
        x, scale = (context[name].astype(np.float64) for name in node.input[:2])
        differs = np.abs(ours[node.output[0]] - context[node.output[0]]) > scale / 2
        if differs.any():
            return np.abs(x / scale % 1 - 0.5)[differs].max() * scale <= 4e-6 * np.abs(x).max()
    return False
