"""TFLite operators, against LiteRT's reference kernels."""

import numpy as np
import pytest

import edgeq
from testkit.float_models import float_kernels, on_host, on_qonnx
from testkit.tflite_files import (
    INPUT,
    RANDOM,
    RELU,
    RELU6,
    SAME,
    VALID,
    File,
    agrees,
    ints,
    litert_output,
    normal,
    schema,
)

STRIDES = {"strideH": 2, "strideW": 1}
POOL = {**STRIDES, "filterHeight": 3, "filterWidth": 2, "padding": SAME}
CASES = [
    (
        "CONV_2D",
        [normal(5, 3, 2, 4), normal(5)],
        (1, 3, 8, 5),
        "Conv2D",
        {**STRIDES, "padding": SAME, "fusedActivationFunction": RELU6},
    ),
    (
        "CONV_2D",
        [normal(6, 2, 3, 2), normal(6)],
        (1, 3, 4, 6),
        "Conv2D",
        {**STRIDES, "padding": VALID, "dilationWFactor": 2},
    ),
    (
        "DEPTHWISE_CONV_2D",
        [normal(1, 3, 3, 8), normal(8)],
        (1, 3, 8, 8),
        "DepthwiseConv2D",
        {**STRIDES, "padding": SAME, "depthMultiplier": 2},
    ),
    (
        "FULLY_CONNECTED",
        [normal(3, 192), -1],
        (1, 3),
        "FullyConnected",
        {"fusedActivationFunction": RELU},
    ),
    (
        "FULLY_CONNECTED",
        [normal(3, 4), normal(3)],
        (1, 6, 8, 3),
        "FullyConnected",
        {"keepNumDims": True},
    ),
    ("AVERAGE_POOL_2D", [], (1, 3, 8, 4), "Pool2D", POOL),
    ("MAX_POOL_2D", [], (1, 3, 8, 4), "Pool2D", POOL),
    ("MEAN", [ints(1, 2)], (1, 4), "Reducer", {}),
    ("REDUCE_MAX", [ints(2)], (1, 6, 1, 4), "Reducer", {"keepDims": True}),
    ("SUM", [ints(-1)], (1, 6, 8), "Reducer", {}),
    ("ADD", [0], INPUT, "Add", {"fusedActivationFunction": RELU}),
    *((kind, [normal(4)], INPUT, kind.title(), {}) for kind in ("ADD", "SUB", "MUL", "DIV")),
    *(
        (kind, [], INPUT, None, {})
        for kind in ("RELU", "RELU6", "RELU_N1_TO_1", "LOGISTIC", "TANH", "LOG_SOFTMAX")
    ),
    ("LEAKY_RELU", [], INPUT, "LeakyRelu", {"alpha": 0.3}),
    ("PRELU", [abs(normal(1, 1, 4))], INPUT, None, {}),
    ("CONCATENATION", [0], (1, 6, 8, 8), "Concatenation", {"axis": -1}),
    ("CONCATENATION", [0], (1, 12, 8, 4), "Concatenation", {"axis": 1}),
    ("PAD", [ints([0, 0], [1, 2], [0, 1], [1, 0])], (1, 9, 9, 5), None, {}),
    ("PADV2", [ints([0, 0], [1, 2], [0, 1], [0, 0]), np.array(1.5)], (1, 9, 9, 4), None, {}),
    ("MIRROR_PAD", [ints([0, 0], [1, 2], [2, 1], [0, 0])], (1, 9, 11, 4), "MirrorPad", {"mode": 0}),
    *(
        ("RESIZE_NEAREST_NEIGHBOR", [ints(12, 19)], (1, 12, 19, 4), "ResizeNearestNeighbor", fields)
        for fields in ({}, {"halfPixelCenters": True}, {"alignCorners": True})
    ),
    ("DEPTH_TO_SPACE", [], (1, 12, 16, 1), "DepthToSpace", {"blockSize": 2}),
    ("SPACE_TO_DEPTH", [], (1, 3, 4, 16), "SpaceToDepth", {"blockSize": 2}),
    (
        "SPLIT_V",
        [ints(1, -1), np.array(3)],
        [(1, 6, 8, 1), (1, 6, 8, 3)],
        "SplitV",
        {"numSplits": 2},
    ),
    ("SLICE", [ints(0, 1, 2, 1), ints(1, 3, -1, 2)], (1, 3, 6, 2), None, {}),
    (
        "STRIDED_SLICE",
        [ints(0, -1, 0, 1), ints(0, 0, 0, 3), ints(1, 1, -2, 1)],
        (1, 4, 2),
        "StridedSlice",
        {"beginMask": 5, "endMask": 5, "shrinkAxisMask": 2},
    ),
    ("RESHAPE", [ints(1, 12, 2, 8)], (1, 12, 2, 8), None, {}),
    ("TRANSPOSE", [ints(0, 2, 3, 1)], (1, 8, 4, 6), None, {}),
    *((kind, [], INPUT, None, {}) for kind in ("HARD_SWISH", "ELU", "ABS", "SQUARE")),
    ("GELU", [], INPUT, "Gelu", {"approximate": True}),
    ("MUL", [0], INPUT, "Mul", {}),
    ("MAXIMUM", [0], INPUT, None, {}),
    ("MINIMUM", [normal(8, 1)], INPUT, None, {}),
    ("PRELU", [normal(*INPUT[1:])], INPUT, None, {}),
    ("CONCATENATION", [normal(1, 6, 8, 2)], (1, 6, 8, 6), "Concatenation", {"axis": 3}),
    (
        "MIRROR_PAD",
        [ints([0, 0], [1, 3], [2, 0], [0, 0])],
        (1, 10, 10, 4),
        "MirrorPad",
        {"mode": 1},
    ),
    ("TILE", [ints(1, 2, 1, 3)], (1, 12, 8, 12), None, {}),
    ("GATHER", [ints(3, 0)], (1, 6, 2, 4), "Gather", {"axis": 2}),
    ("PACK", [0], (1, 6, 2, 8, 4), "Pack", {"axis": 2, "valuesCount": 2}),
    ("BATCH_MATMUL", [normal(3, 4)], (1, 6, 8, 3), "BatchMatMul", {"adjY": True}),
    (
        "STRIDED_SLICE",
        [ints(0, 0, -1), ints(0, 0, 0), ints(1, 1, 1)],
        (1, 6, 8, 1),
        "StridedSlice",
        {"ellipsisMask": 1, "newAxisMask": 2, "shrinkAxisMask": 4},
    ),
    *(
        ("RESIZE_BILINEAR", [ints(4, 19)], (1, 4, 19, 4), "ResizeBilinear", fields)
        for fields in ({}, {"halfPixelCenters": True}, {"alignCorners": True})
    ),
    ("SOFTMAX", [], INPUT, "Softmax", {"beta": 0.5}),
]


@pytest.mark.parametrize(
    ("kind", "inputs", "shape", "options", "fields"), CASES, ids=[c[0] for c in CASES]
)
def test_float_operators(tmp_path, kind, inputs, shape, options, fields):
    file = File()
    agrees(file.save(tmp_path / "m.tflite", file.op(kind, [0, *inputs], shape, options, **fields)))


@pytest.mark.parametrize(
    ("kind", "inputs", "shape", "options", "fields"), CASES, ids=[c[0] for c in CASES]
)
@pytest.mark.slow
def test_float_operators_are_quantized_to_standard_onnx(
    tmp_path, kind, inputs, shape, options, fields
):
    file, samples = File(), normal(16, *INPUT[1:]).astype(np.float32)
    x = file.op(
        "CONV_2D", [0, normal(4, 1, 1, 4), normal(4)], INPUT, "Conv2D", strideH=1, strideW=1
    )
    path = file.save(tmp_path / "m.tflite", file.op(kind, [x, *inputs], shape, options, **fields))
    same = edgeq.quantize(path, samples, output=tmp_path / "same.onnx", precision="fp32")
    (theirs,) = on_qonnx(same.output, samples[:1]).values()
    assert np.allclose(theirs, litert_output(path, samples[:1]), atol=1e-4)
    assert same.output_error is None if kind in ("ARG_MAX", "TOPK_V2") else same.output_error < 1e-5
    small = edgeq.quantize(path, samples, output=tmp_path / "small.onnx", precision="int8")
    assert not float_kernels(small.output)
    for name, theirs in on_qonnx(small.output, samples[:1]).items():
        assert np.allclose(theirs, on_host(small.output, samples[:1])[name], atol=1e-4)


@pytest.mark.parametrize(("padding", "sides"), [(SAME, (12, 8)), (SAME, (11, 8)), (VALID, (14, 9))])
def test_a_transposed_convolution(tmp_path, padding, sides):
    file, shape = File(), (1, *sides, 5)
    inputs = [ints(*shape), normal(5, 3, 2, 4), 0, normal(5)]
    y = file.op("TRANSPOSE_CONV", inputs, shape, "TransposeConv", padding=padding, **STRIDES)
    agrees(file.save(tmp_path / "m.tflite", y))


def test_a_dilated_convolution_as_the_converter_writes_it(tmp_path):
    file, blocks = File(), ints(2, 3)
    x = file.op("SPACE_TO_BATCH_ND", [0, blocks, ints([2, 2], [3, 4])], (6, 5, 5, 4))
    inputs, fields = [x, normal(5, 3, 3, 4), normal(5)], {"strideH": 1, "strideW": 1}
    x = file.op("CONV_2D", inputs, (6, 3, 3, 5), "Conv2D", padding=VALID, **fields)
    y = file.op("BATCH_TO_SPACE_ND", [x, blocks, ints([0, 0], [0, 1])], (1, 6, 8, 5))
    agrees(file.save(tmp_path / "m.tflite", y))
    pooled = file.op("MEAN", [x, ints(1, 2)], (6, 5), "Reducer")
    with pytest.raises(edgeq.EdgeqError, match="follows SPACE_TO_BATCH_ND"):
        edgeq.load(file.save(tmp_path / "m.tflite", pooled))


def test_a_dense_layer_over_a_sequence_whose_shapes_are_computed(tmp_path):
    file, whole = File((1, 7, 3)), {"output": {"dtype": np.int32}}
    sizes = file.op("SHAPE", [0], (3,), "Shape", outType=schema.TensorType.INT32, **whole)
    outer = file.op("GATHER", [sizes, ints(0, 1)], (2,), "Gather", **whole)
    count = file.op("REDUCE_PROD", [outer, ints(0)], (), "Reducer", **whole)
    flat = file.op("PACK", [count, np.array(3)], (2,), "Pack", valuesCount=2, **whole)
    rows = file.op("RESHAPE", [0, flat], (1, 1))
    sums = file.op("FULLY_CONNECTED", [rows, normal(5, 3), -1], (1, 5), "FullyConnected")
    again = file.op("CONCATENATION", [outer, ints(5)], (3,), "Concatenation", **whole)
    y = file.op("RESHAPE", [sums, again], (1, 7, 5))
    for tensor, signature in (rows, [-1, -1]), (sums, [-1, 5]), (y, [-1, 7, 5]):
        file.graph.tensors[tensor].shapeSignature = signature
    agrees(file.save(tmp_path / "m.tflite", y))


def test_split_and_arg_max(tmp_path):
    file = File()
    half = file.op("SPLIT", [np.array(2), 0], [(1, 6, 4, 4)] * 2, "Split", numSplits=2)
    options = {"output": {"dtype": np.int32}, "outputType": schema.TensorType.INT32}
    agrees(
        file.save(
            tmp_path / "m.tflite",
            file.op("ARG_MAX", [half, np.array(3)], (1, 6, 4), "ArgMax", **options),
        )
    )


def test_float16_weights_stay_halves(tmp_path):
    file = File()
    weights = file.op("DEQUANTIZE", [file.tensor((3, 192), np.float16, normal(3, 192))], (3, 192))
    model = agrees(
        file.save(
            tmp_path / "m.tflite",
            file.op("FULLY_CONNECTED", [0, weights, -1], (1, 3), "FullyConnected"),
        )
    )
    assert edgeq.info(model).weight_bytes == 3 * 192 * 2


@pytest.mark.filterwarnings("ignore:.* is clipped")
def test_int8_between_a_float_input_and_output_is_exact(tmp_path):
    file, scales = File(), RANDOM.uniform(0.002, 0.01, 4)
    x = file.op("QUANTIZE", [0], INPUT, output={"dtype": np.int8, "scale": 0.05, "zero": 11})
    weights = file.tensor(
        (1, 3, 3, 4), np.int8, RANDOM.integers(-127, 128, (1, 3, 3, 4)), scales, axis=3
    )
    bias = file.tensor((4,), np.int32, RANDOM.integers(-999, 999, 4), scales * 0.05)
    fields = {
        **STRIDES,
        "padding": SAME,
        "depthMultiplier": 1,
        "output": {"dtype": np.int8, "scale": 0.1, "zero": -20},
    }
    x = file.op("DEPTHWISE_CONV_2D", [x, weights, bias], (1, 3, 8, 4), "DepthwiseConv2D", **fields)
    model = agrees(file.save(tmp_path / "m.tflite", file.op("DEQUANTIZE", [x], (1, 3, 8, 4))))
    assert [layer.kernel for layer in edgeq.info(model).layers] == [
        "input",
        "depthwise_direct",
        "output",
    ]


def test_unsupported_operators_are_all_listed(tmp_path):
    file = File()
    x = file.op("RELU", [file.op("SQRT", [0], INPUT)], INPUT)
    x = file.op("SVDF", [file.op("DIV", [x, x], INPUT)], INPUT)
    with pytest.raises(
        edgeq.EdgeqError, match=r"(?s)3 nodes.*'tensor1' \(SQRT\).*Apply it.*'tensor3'.*Recurrent"
    ):
        edgeq.load(file.save(tmp_path / "m.tflite", x))


def test_a_file_that_is_cut_anywhere_gets_a_message(tmp_path):
    file = File()
    kind, inputs, shape, options, fields = CASES[0]
    path = file.save(tmp_path / "m.tflite", file.op(kind, [0, *inputs], shape, options, **fields))
    data = path.read_bytes()
    for length in range(8, len(data) - 8, 7):
        path.write_bytes(data[:length])
        with pytest.raises(edgeq.EdgeqError, match=r"m\.tflite"):
            edgeq.load(path)


def test_layers_have_short_names_and_the_files_own_still_work(tmp_path):
    file, options = File(), {"strideH": 1, "strideW": 1}
    x = file.op("CONV_2D", [0, normal(4, 1, 1, 4), normal(4)], INPUT, "Conv2D", **options)
    pooled = file.op("MAX_POOL_2D", [x], (1, 3, 8, 4), "Pool2D", **POOL)
    scores = file.op("FULLY_CONNECTED", [pooled, normal(3, 96)], (1, 3), "FullyConnected")
    path = file.save(tmp_path / "m.tflite", scores)
    layers = [(layer.number, layer.name) for layer in edgeq.info(path).layers]
    assert {(1, "conv_1"), (None, "max_pool_1"), (2, "dense_2")} <= set(layers)
    overrides, samples = {f"tensor{x}": "fp16", "dense_2": "fp32"}, normal(8, *INPUT[1:])
    result = edgeq.quantize(path, samples, output=tmp_path / "q.onnx", overrides=overrides)
    assert [layer.precision for layer in result.layers] == ["fp16", "fp32"]
