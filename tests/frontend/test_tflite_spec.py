"""Corners of TFLite's schema and kernels: each gives LiteRT's result, or a refusal."""

import numpy as np
import pytest

import edgeq
from testkit.tflite_files import INPUT, File, agrees, ints, normal, schema

BYTES = np.arange(4 * 192).reshape(4, 192) % 100
INT8 = {"dtype": np.int8, "scale": 0.1}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "m.tflite"


@pytest.mark.parametrize("unset", ["builtinCode", "deprecatedBuiltinCode"])
def test_either_field_may_hold_the_operators_code(path, unset):
    file = File()
    y = file.op("MUL", [0, normal(4)], INPUT, "Mul")
    setattr(file.model.operatorCodes[0], unset, 0)
    agrees(file.save(path, y))


@pytest.mark.parametrize(
    ("sizes", "aligns", "centres"),
    [
        ((74, 82), False, False),
        ((37, 41), False, True),
        ((1, 47), True, False),
        ((12, 19), True, True),
    ],
)
def test_resizing_picks_what_float32_does(path, sizes, aligns, centres):
    file, fields = File(), {"alignCorners": aligns, "halfPixelCenters": centres}
    arguments = [0, ints(*sizes)], (1, *sizes, 4), "ResizeNearestNeighbor"
    agrees(file.save(path, file.op("RESIZE_NEAREST_NEIGHBOR", *arguments, **fields)))


def test_a_size_that_varies_is_asked_for(path):
    file = File()
    y = file.op("RESHAPE", [0, ints(1, -1, 32)], (1, 1, 32))
    file.graph.tensors[0].shape, file.graph.tensors[0].shapeSignature = [1, 1, 8, 4], [-1, -1, 8, 4]
    file.graph.tensors[y].shapeSignature = [-1, -1, 32]
    file.save(path, y)
    with pytest.raises(edgeq.EdgeqError, match=r"\?x8x4.*--shape"):
        edgeq.load(path)
    x = normal(*INPUT).astype(np.float32)
    np.testing.assert_array_equal(edgeq.load(path, shapes=[INPUT[1:]]).run(x), x.reshape(1, 6, 32))


def test_outputs_may_share_a_name(path):
    file = File()
    outputs = file.op("RELU", [0], INPUT), file.op("RELU_N1_TO_1", [0], INPUT)
    for tensor in file.graph.tensors:
        tensor.name = "same"
    x = normal(*INPUT).astype(np.float32)
    first, second = edgeq.load(file.save(path, *outputs)).run(x).values()
    np.testing.assert_array_equal([first, second], [x.clip(0, None), x.clip(-1, 1)])


def dense(file, weights, bias=-1, source=0, **fields):
    return file.op("FULLY_CONNECTED", [source, weights, bias], (1, 4), "FullyConnected", **fields)


def in_blocks(file):
    weights = file.tensor(BYTES.shape, data=BYTES, **INT8)
    given = file.graph.tensors[weights].quantization
    given.detailsType = schema.QuantizationDetails.BlockwiseQuantization
    given.details = schema.BlockwiseQuantizationT()
    return dense(file, weights)


def with_unscaled_bias(file):
    weights, source = (
        file.tensor(BYTES.shape, data=BYTES, **INT8),
        file.op("QUANTIZE", [0], INPUT, output=INT8),
    )
    return dense(file, weights, ints(1, 2, 3, 4), source, output=INT8)


def divided_places(file):
    whole = {"output": {"dtype": np.int32}}
    places = file.op("ARG_MAX", [0, np.array(3)], INPUT[:3], **whole)
    return file.op("DIV", [places, ints(2)], INPUT[:3], "Div", **whole)


REFUSED = {
    "shuffled weights": (lambda f: dense(f, normal(4, 192), weightsFormat=1), "shuffled"),
    "fused tanh": (lambda f: dense(f, normal(4, 192), fusedActivationFunction=4), "is no ReLU"),
    "signed weights marked unsigned": (
        lambda f: dense(f, f.tensor(BYTES.shape, np.uint8, BYTES, 0.1)),
        "marked uint8",
    ),
    "blocks": (in_blocks, "in blocks"),
    "bias with no scale": (with_unscaled_bias, "no scale"),
    "integer division": (divided_places, "truncate"),
    "unknown rank": (lambda f: f.op("RELU", [0], ()), "no shape"),
    "unusual activations": (
        lambda f: f.op("QUANTIZE", [0], INPUT, output={"dtype": np.uint16, "scale": 0.1}),
        "unusual type",
    ),
    "output that nothing computes": (lambda f: f.tensor(INPUT), "input or output"),
}


@pytest.mark.parametrize(("graph", "message"), REFUSED.values(), ids=REFUSED)
def test_what_would_give_another_result_is_refused(path, graph, message):
    file = File()
    with pytest.raises(edgeq.EdgeqError, match=message):
        edgeq.load(file.save(path, graph(file)))
