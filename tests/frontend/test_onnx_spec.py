"""Corners of the ONNX and QONNX specifications: each gives their result, or a refusal."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

import edgeq
from edgeq.frontend.onnx_reader import OPSETS
from testkit.graphs import Builder

pytestmark = pytest.mark.filterwarnings("error::edgeq.errors.EdgeqWarning")


def ints(*values):
    return np.array(values, np.int64)


def on_onnxruntime(model):
    return onnxruntime.InferenceSession(model.SerializeToString())


@pytest.fixture
def saved(tmp_path):
    def save(g, output, opset=13):
        model = g.model(output)
        model.opset_import[0].version = opset
        model.graph.output[0].ClearField("type")
        onnx.save(model, tmp_path / "m.onnx")
        return tmp_path / "m.onnx"

    return save


def agrees(path, oracle=on_onnxruntime):
    model = edgeq.load(path)
    x = model.random_inputs(1)
    (expected,) = oracle(onnx.load(path)).run(None, {"x": x})
    actual = model.run(x)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def refuses(path, message):
    with pytest.raises(edgeq.EdgeqError, match=message):
        edgeq.load(path)


@pytest.mark.parametrize("mode", ["DCR", "CRD"])
def test_space_to_depth_has_two_orders(saved, mode):
    g = Builder(3, 4, 6)
    agrees(saved(g, g.op("SpaceToDepth", "x", blocksize=2, mode=mode), 28), ReferenceEvaluator)


@pytest.mark.parametrize("scales", [(0.6, 0.4), (1.5, 0.6)])
def test_resize_of_opset_10_rounds_up_to_shrink(saved, scales):
    g = Builder(2, 5, 7)
    agrees(saved(g, g.op("Resize", "x", [1, 1, *scales]), 10))


def test_a_backward_slice_from_before_the_start(saved):
    g = Builder(2, 6)
    agrees(saved(g, g.op("Slice", "x", ints(-99), ints(-(2**63)), ints(2), ints(-1))))


def test_an_empty_list_of_axes_is_none(saved):
    def with_no_axes(operator):
        g = Builder(3, 1, 4)
        y = g.op(operator, "x")
        g.nodes[-1].attribute.append(
            helper.make_attribute("axes", [], None, onnx.AttributeProto.INTS)
        )
        return saved(g, y, 11)

    refuses(with_no_axes("ReduceMean"), "reduces over the batch")
    assert edgeq.load(with_no_axes("Squeeze")).run(np.ones((1, 3, 1, 4), "f4")).shape == (1, 3, 4)


def test_opset_6_broadcasts_along_another_axis(saved):
    g = Builder(3, 3, 3)
    refuses(saved(g, g.op("Add", "x", [1, 2, 3], axis=1, broadcast=1), 6), "opset 6.*version_conv")


def test_an_opset_from_the_future_gets_a_warning(saved):
    g = Builder(3)
    y = g.op("Relu", "x")
    edgeq.load(saved(g, y, OPSETS[-1]))
    with pytest.warns(UserWarning, match=f"opset {OPSETS[-1] + 1}"):
        edgeq.load(saved(g, y, OPSETS[-1] + 1))


def test_a_squeeze_with_no_axes_is_fine_where_nothing_counts_them(saved):
    g = Builder(3, 1, 4)
    flat = g.op("Reshape", g.op("Relu", g.op("Squeeze", "x")), ints(1, -1))
    agrees(saved(g, g.op("Softmax", flat, axis=1)))


def test_a_quant_without_attributes_is_signed_and_not_narrow(saved):
    g = Builder(5)
    model = edgeq.load(saved(g, g.op("Quant", "x", 1.0, 0, 2)))
    assert model.run(np.float32([[-2.9, -1.5, -0.5, 0.6, 1.9]])).tolist() == [[-2, -2, 0, 1, 1]]


def test_places_may_be_cast_to_integers(saved):
    g = Builder(5, 3)
    places = g.op("Squeeze", g.op("ArgMax", "x", axis=1), ints(1))
    agrees(saved(g, g.op("Cast", places, to=TensorProto.UINT8)))


def test_4_bit_integers_and_bfloat16_keep_their_types(saved):
    """Before 1.19, the onnx package gave them as int8 and as uint16."""
    g = Builder(16)
    g.constants.append(helper.make_tensor("zero", TensorProto.INT4, [], [1]))
    g.constants.append(helper.make_tensor("gain", TensorProto.BFLOAT16, [], [1.5]))
    x = g.op("Mul", "x", g.op("Cast", "gain", to=TensorProto.FLOAT))
    x = g.op("DequantizeLinear", g.op("QuantizeLinear", x, 0.01, "zero"), 0.01, "zero")
    agrees(saved(g, x, 21), ReferenceEvaluator)


def softmax(g):
    return g.op("Softmax", "x")


def places(g):
    return g.op("ArgMax", "x", axis=1)


REFUSED = {
    "batch dropped at the output": (lambda g: g.op("Squeeze", softmax(g), ints(0)), "batch axis"),
    "batch moved at the output": (
        lambda g: g.op("Transpose", softmax(g), perm=[1, 0, 2, 3]),
        "batch axis",
    ),
    "batch made by a constant": (
        lambda g: g.op("Add", softmax(g), np.arange(2.0).reshape(2, 1, 1, 1)),
        "along the batch",
    ),
    "axis after a squeeze": (
        lambda g: g.op("Softmax", g.op("Relu", g.op("Squeeze", "x")), axis=1),
        "later node counts axes",
    ),
    "batch put back after a squeeze": (
        lambda g: g.op("Unsqueeze", g.op("Squeeze", g.op("GlobalMaxPool", "x")), ints(0)),
        "later node counts axes",
    ),
    "integer division": (lambda g: g.op("Div", places(g), ints(2)), "truncate or wrap"),
    "arithmetic in bytes": (
        lambda g: g.op("Sub", g.op("QuantizeLinear", "x", 0.1), np.uint8(3)),
        "truncate or wrap",
    ),
    "scores cast to integers": (
        lambda g: g.op("Cast", g.op("Mul", softmax(g), 100), to=TensorProto.INT32),
        "casts to int32",
    ),
    "places cast to truth": (lambda g: g.op("Cast", places(g), to=TensorProto.BOOL), "to bool"),
    "cast to 8-bit floats": (lambda g: g.op("Cast", "x", to=TensorProto.FLOAT8E5M2), "to float8"),
    "training by its outputs": (
        lambda g: g.op("BatchNormalization", "x", *np.ones((4, 3)), count=5)[0],
        "training mode",
    ),
    "infinite lower bound": (lambda g: g.op("Clip", "x", np.inf), "not finite"),
    "parts that fall short": (
        lambda g: g.op("Split", "x", ints(1, 2), axis=3, count=2)[1],
        "add up to 3",
    ),
    "unknown order": (lambda g: g.op("DepthToSpace", "x", blocksize=1, mode="RDC"), "DCR or CRD"),
    "truncation to a signed bit": (
        lambda g: g.op("Trunc", g.quant("x", 4, signed=1), 1, 0, 4, 8, 1, signed=1),
        "one signed bit",
    ),
}


@pytest.mark.parametrize(("graph", "message"), REFUSED.values(), ids=REFUSED)
def test_what_would_give_another_result_is_refused(saved, graph, message):
    g = Builder(3, 1, 4)
    refuses(saved(g, graph(g)), message)
