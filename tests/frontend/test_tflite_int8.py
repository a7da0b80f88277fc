"""Int8 TFLite operators give the integers of LiteRT's reference kernels, or the stated bound."""

import numpy as np
import pytest

import edgeq
from edgeq.host.runtime import HostRuntime
from edgeq.plan.image import Image
from testkit.float_models import float_kernels
from testkit.tflite_files import RELU, RELU6, SAME, File, ints, litert_output

pytestmark = pytest.mark.filterwarnings("ignore:.* is clipped")
MAP = (1, 16, 16, 8)


class Int8File(File):
    """Its tensors have seeded scales and zero points."""

    def __init__(self, seed, shape=MAP, dtype=np.int8):
        self.random, self.dtype = np.random.default_rng(seed), dtype
        self.lowest = np.iinfo(dtype).min
        super().__init__(shape, **self.grid(0.02))

    def grid(self, scale):
        zero = int(self.random.integers(100, 156)) + self.lowest
        return {"dtype": self.dtype, "scale": scale * self.random.uniform(0.6, 1.6), "zero": zero}

    def grid_of(self, tensor):
        given = self.graph.tensors[tensor].quantization
        return {"dtype": self.dtype, "scale": given.scale[0], "zero": given.zeroPoint[0]}

    def constant(self, *shape, scale=0.02):
        data = self.random.integers(0, 256, shape) + self.lowest
        return self.tensor(shape, data=data, **self.grid(scale))

    def weights_and_bias(self, shape, axis=0, per_channel=True):
        count, unit = shape[axis], self.graph.tensors[0].quantization.scale[0]
        if self.dtype == np.int8:
            scales = self.random.uniform(0.002, 0.004, count if per_channel else 1)
            data = self.random.integers(-127, 128, shape)
            weights = self.tensor(shape, np.int8, data, scales, axis=axis)
        else:
            weights = self.constant(*shape, scale=0.003)
        scales = np.array(self.graph.tensors[weights].quantization.scale) * unit
        bias = self.random.integers(-9999, 9999, count)
        return weights, self.tensor((count,), np.int32, bias, scales)

    def steps_apart(self, path, output, samples=1, given=None):
        """The most codes by which edgeq and LiteRT differ."""
        source, result = (self.graph.tensors[x].quantization for x in (0, output))
        model, worst = edgeq.load(self.save(path, output)), 0
        for _ in range(samples):
            codes = self.random.integers(0, 256, self.graph.tensors[0].shape) + self.lowest
            codes = codes if given is None else given.astype(int)
            x = ((codes - source.zeroPoint[0]) * source.scale[0]).astype(np.float32)
            ours = np.rint(model.run(x) / result.scale[0] + result.zeroPoint[0])
            theirs = litert_output(path, codes.astype(self.dtype))
            assert len(np.unique(theirs)) > 4
            worst = max(worst, np.abs(ours - theirs).max())
        assert edgeq.verify(model, x).verified
        return worst


def conv(file, gain=0.05):
    inputs = [0, *file.weights_and_bias((12, 3, 3, 8))]
    fields = {"strideH": 1, "strideW": 1, "padding": SAME, "fusedActivationFunction": RELU6}
    return file.op("CONV_2D", inputs, (1, 16, 16, 12), "Conv2D", file.grid(gain), **fields)


def depthwise(file):
    inputs = [0, *file.weights_and_bias((1, 3, 3, 8), axis=3)]
    fields = {"strideH": 1, "strideW": 1, "padding": SAME, "depthMultiplier": 1}
    return file.op("DEPTHWISE_CONV_2D", inputs, MAP, "DepthwiseConv2D", file.grid(0.02), **fields)


def dense(file, per_channel=True):
    inputs = [0, *file.weights_and_bias((40, 8), per_channel=per_channel)]
    arguments = (1, 16, 16, 40), "FullyConnected", file.grid(0.02)
    return file.op("FULLY_CONNECTED", inputs, *arguments, keepNumDims=True)


def with_a_branch(kind, shape=MAP):
    def graph(file):
        other = file.op("TRANSPOSE", [0, ints(0, 2, 1, 3)], shape, output=file.grid_of(0))
        inputs = [0, file.op("QUANTIZE", [other], shape, output=file.grid(0.02))]
        return file.op(kind, inputs, shape, kind.title(), file.grid(0.03))

    return graph


def with_a_constant(kind, order=1):
    def graph(file):
        inputs, fused = [0, file.constant(8)][::order], {"fusedActivationFunction": RELU}
        return file.op(kind, inputs, MAP, kind.title(), file.grid(0.03), **fused)

    return graph


def mean(file):
    return file.op("MEAN", [0, ints(1)], (1, 16, 8), "Reducer", file.grid(0.008))


def transposed(file):
    weights, bias = file.weights_and_bias((5, 3, 4, 8))
    inputs, fields = [ints(1, 32, 32, 5), weights, 0, bias], {"strideH": 2, "strideW": 2}
    output = file.grid(0.03)
    return file.op("TRANSPOSE_CONV", inputs, (1, 32, 32, 5), "TransposeConv", output, **fields)


def resized(**fields):
    def graph(file):
        inputs, shape = [0, ints(37, 11)], (1, 37, 11, 8)
        return file.op(
            "RESIZE_BILINEAR", inputs, shape, "ResizeBilinear", file.grid_of(0), **fields
        )

    return graph


def unary(kind, *slopes, options=None, grid=None, **fields):
    def graph(file):
        inputs = [0, *(file.constant(*shape, scale=0.005) for shape in slopes)]
        output = grid and {"dtype": file.dtype, "scale": grid[0], "zero": grid[1] + file.lowest}
        return file.op(kind, inputs, MAP, options, output or file.grid(0.02), **fields)

    return graph


WITHIN_ONE_CODE = {
    "hard-swish": unary("HARD_SWISH"),
    "logistic": unary("LOGISTIC", grid=(1 / 256, 0)),
    "tanh": unary("TANH", grid=(1 / 128, 128)),
    "leaky": unary("LEAKY_RELU", options="LeakyRelu", alpha=0.3),
    "prelu": unary("PRELU", (1, 1, 8)),
    "prelu for each element": unary("PRELU", MAP[1:]),
    "relu6": unary("RELU6"),
    "multiply by a constant": with_a_constant("MUL"),
}
EXACT = {
    "conv": conv,
    "depthwise": depthwise,
    "dense": dense,
    "dense with one scale": lambda file: dense(file, per_channel=False),
    "add": with_a_branch("ADD"),
    "sub": with_a_branch("SUB"),
    "add a constant": with_a_constant("ADD"),
    "subtract from a constant": with_a_constant("SUB", order=-1),
    "mean": mean,
    "quantize": unary("QUANTIZE"),
    "multiply": with_a_branch("MUL"),
    "transposed": transposed,
}


@pytest.mark.parametrize("dtype", [np.int8, np.uint8])
@pytest.mark.parametrize("graph", EXACT.values(), ids=EXACT)
def test_operators_that_equal_litert(tmp_path, graph, dtype):
    file = Int8File(0, dtype=dtype)
    assert file.steps_apart(tmp_path / "m.tflite", graph(file), samples=4) == 0


@pytest.mark.parametrize("fields", [{}, {"halfPixelCenters": True}, {"alignCorners": True}])
def test_bilinear_resizing_equals_litert(tmp_path, fields):
    file = Int8File(0)
    assert file.steps_apart(tmp_path / "m.tflite", resized(**fields)(file)) == 0


@pytest.mark.parametrize("graph", WITHIN_ONE_CODE.values(), ids=WITHIN_ONE_CODE)
def test_the_other_operators_are_within_one_code(tmp_path, graph):
    file = Int8File(0)
    assert file.steps_apart(tmp_path / "m.tflite", graph(file)) <= 1
    assert not float_kernels(tmp_path / "m.tflite")


def test_silu_is_one_table_that_equals_its_two_operators(tmp_path):
    file, path = Int8File(0), tmp_path / "m.tflite"
    gate = WITHIN_ONE_CODE["logistic"](file)
    assert file.steps_apart(path, file.op("MUL", [gate, 0], MAP, "Mul", file.grid(0.01))) == 0
    assert [layer.kernel for layer in edgeq.info(path).layers[1:-1]] == ["lookup_shared"]


def test_a_sum_that_no_two_multipliers_fit_takes_three_steps(tmp_path, monkeypatch):
    monkeypatch.setattr("edgeq.lower.litert._fitted", lambda *arguments: None)
    file = Int8File(0)
    assert file.steps_apart(tmp_path / "m.tflite", EXACT["sub"](file), samples=4) == 0


def test_a_sum_equals_litert_on_every_pair_of_codes(tmp_path):
    for seed in range(6):
        file = Int8File(seed, (1, 256, 256, 1))
        rows = np.arange(-128, 128, dtype=np.int8).repeat(256).reshape(1, 256, 256, 1)
        output = with_a_branch("ADD", rows.shape)(file)
        assert file.steps_apart(tmp_path / "m.tflite", output, given=rows) == 0


@pytest.mark.slow
def test_an_export_takes_raw_pixels_and_names_its_classes(tmp_path):
    file = Int8File(0, (1, 2, 2, 3))
    inputs = [0, *file.weights_and_bias((3, 12))]
    scores = file.op("FULLY_CONNECTED", inputs, (1, 3), "FullyConnected", file.grid(0.02))
    path, folder = file.save(tmp_path / "m.tflite", scores), tmp_path / "c"
    scaling = {"mean": [120, 110, 100], "std": 58}
    edgeq.export(path, format="c", output=folder, classes=["cat", "dog", "owl"], **scaling)
    assert '"owl"' in (folder / "m_coding.c").read_text()
    assert "typedef uint8_t m_input_t" in (folder / "m.h").read_text()

    pixels = file.random.integers(0, 256, (1, 2, 2, 3), np.uint8)
    runtime = HostRuntime(Image((folder / "m_image.eqb").read_bytes()))
    runtime.write_input(pixels.tobytes())
    runtime.run()
    grid = file.grid_of(scores)
    codes = edgeq.run(path, edgeq.Data(pixels, **scaling)).outputs / grid["scale"] + grid["zero"]
    assert list(runtime.read_output()[:3]) == np.rint(codes[0] + 128).tolist()
    with pytest.raises(edgeq.EdgeqError, match="scores 3 classes"):
        edgeq.export(path, format="c", output=folder, classes=["cat", "dog"])
