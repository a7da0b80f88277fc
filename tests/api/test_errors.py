"""Bad input gets one message, with its cause and the next step."""

import io
import re
import zipfile

import numpy as np
import onnx
import pytest

import edgeq
from edgeq.api.model import EXAMPLE_MODEL
from edgeq.data.array_files import to_npy
from edgeq.files import write_files
from testkit.graphs import Builder

EXAMPLE = EXAMPLE_MODEL.read_bytes()
IMAGES = np.zeros((2, 1, 28, 28), np.float32)


def refused(pattern):
    return pytest.raises(edgeq.EdgeqError, match=re.compile(pattern, re.DOTALL))


def zipped():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("data.pkl", "x")
    return file.getvalue()


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (None, "does not exist"),
        (b"", "is empty"),
        (EXAMPLE[:2], "cut short"),
        (EXAMPLE[: len(EXAMPLE) // 2], "cut short"),
        (b"<html>Not found</html>", "not an ONNX or TFLite file"),
        (b"\x1c\0\0\0TFL3 and more", "TFLite file that is cut short"),
        (zipped(), "PyTorch checkpoint"),
        (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_that_are_not_models(tmp_path, contents, message):
    if contents is not None:
        (tmp_path / "net.onnx").write_bytes(contents)
    with refused(f"net.onnx.*{message}"):
        edgeq.load(tmp_path / "net.onnx")


def test_a_name_that_is_too_long(tmp_path):
    with refused("Cannot read the model"):
        edgeq.load("x" * 300)
    with refused("no build"):
        edgeq.bench("x" * 300)
    with refused("Cannot write"):
        edgeq.run(output=tmp_path / ("x" * 300 + ".npy"))


def test_a_folder_as_the_model(tmp_path):
    with refused("is a folder"):
        edgeq.load(tmp_path)


def test_missing_external_weights(tmp_path):
    model = onnx.load(EXAMPLE_MODEL)
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="m.data")
    (tmp_path / "m.data").unlink()
    with refused("keeps its weights in 'm.data'"):
        edgeq.load(tmp_path / "m.onnx")


def test_unsupported_nodes_are_all_listed_by_name(tmp_path):
    g = Builder(4, 8, 8)
    x = g.op("LRN", g.conv(g.quant("x"), 4, 4, name="fine"), name="norm")
    x = g.conv(g.quant(x, name="innocent"), 4, 4, bits=12, name="wide")
    x = g.op("Sqrt", g.op("Div", x, x, name="ratio"), name="root")
    x = g.op("Resize", x, "", [1.0, 1, 2, 2], mode="cubic", name="smooth")
    x = g.op("Relu", x, domain="com.example", name="custom")
    with refused("6 nodes") as caught:
        edgeq.load(g.save(tmp_path / "m.onnx", g.op("Softmax", x)))
    lines = re.findall(r"^  '(.*?)' \(.*\): .*\. (.*\.)$", str(caught.value), re.MULTILINE)
    assert [name for name, _ in lines] == ["norm", "wide", "ratio", "root", "smooth", "custom"]
    assert lines[0][1] == "Use BatchNormalization."


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (lambda g: g.conv(g.quant("x"), 3, 2), "do not fit its input"),
        (lambda g: g.conv(g.quant("x"), 2, 2, (5, 5)), "larger than its 4 x 4 input"),
        (lambda g: g.conv(g.quant("x"), 2, 2, bits=12), "wider than 8 bits"),
        (lambda g: g.dense(g.quant("x"), 5, 2), "do not fit its input"),
        (lambda g: g.conv(g.op("LogSoftmax", "x"), 2, 2), "only at the output"),
        (lambda g: g.op("Trunc", "x", 1.0, 0.0, 8.0, 4.0), "input is not quantized"),
        (lambda g: g.op("Round", "x"), "Put a Clip"),
        (lambda g: g.op("BipolarQuant", g.op("Relu", g.quant("x")), 1.0), "sign of a Relu"),
        (lambda g: g.op("Concat", "x", "x", axis=0), "batch axis"),
        (lambda g: g.op("ReduceMean", "x"), "over the batch"),
        (lambda g: g.op("Add", g.quant("x"), "x"), "Branch after"),
        (lambda g: g.quant("x", 24), "wider than 16 bits"),
        (lambda g: g.quant("x", 1, narrow=1), "single value"),
        (lambda g: g.quant("x", scale=np.inf), "scale is inf"),
        (lambda g: g.quant("x", scale=0.0), "scale is 0"),
        (lambda g: g.quant("x", mode="STOCHASTIC"), "rounding mode"),
        (lambda g: g.op("Mul", g.quant("x"), np.nan), "not finite"),
        (lambda g: g.op("Div", g.quant("x"), 0.0), "divides by zero"),
        (lambda g: g.quant(g.quant("x"), scale=np.arange(1, 17.0).reshape(4, 4)), "pixel to pixel"),
        (lambda g: g.op("Reshape", g.quant("x"), np.array([2, 16])), "batch axis"),
        (
            lambda g: g.op("Reshape", g.quant("x"), np.array([1, 5])),
            r"\(1 x 2 x 4 x 4; \[1, 5\]\)\. Check",
        ),
        (lambda g: g.op("Relu", 1.0), "does not depend on its input"),
        (lambda g: g.op("Relu", "nowhere"), "which nothing computes"),
        (lambda g: g.op("Relu", "t0"), "cycle"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_graphs_that_cannot_run(tmp_path, graph, message):
    g = Builder(2, 4, 4)
    with refused(message):
        edgeq.load(g.save(tmp_path / "m.onnx", graph(g)))


def test_several_inputs(tmp_path):
    g = Builder(3)
    model = g.model(g.op("Add", "x", "y"))
    model.graph.input.append(onnx.helper.make_tensor_value_info("y", 1, [1, 3]))
    onnx.save(model, tmp_path / "m.onnx")
    with refused(r"2 inputs \['x', 'y'\]"):
        edgeq.load(tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        (IMAGES[0], r"shape \(1, 28, 28\).*takes \(N, 1, 28, 28\).*x\[None\]"),
        (IMAGES.transpose(0, 2, 3, 1), "channels first"),
        (IMAGES.reshape(2, -1), "reshape"),
        (IMAGES[..., :20], "Resize"),
        (IMAGES[:0], "no samples"),
        (IMAGES + np.array([0, np.nan]).reshape(2, 1, 1, 1), "NaN.*sample 1"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_bad_samples(inputs, message):
    with refused(message):
        edgeq.run(inputs=inputs)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"1,2,3\n", "not a NumPy or IDX file"),
        (to_npy(IMAGES)[:200], "cut short"),
        (to_npy(np.array([{}])), "Python objects"),
        (zipped(), "ZIP archive"),
    ],
    ids=["text", "truncated", "pickle", "zip"],
)
def test_bad_sample_files(tmp_path, contents, message):
    (tmp_path / "x.npy").write_bytes(contents)
    with refused(f"x.npy.*{message}"):
        edgeq.run(inputs=tmp_path / "x.npy")


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([1], "2 samples"),
        (2 * np.eye(2, 10), "one-hot"),
        ([0, 10], "label 10 for sample 1"),
        ([0.5, 1], "label 0.5"),
        (["cat", "dog"], "label 'cat'"),
    ],
)
def test_bad_labels(labels, message):
    with refused(message):
        edgeq.evaluate(data=(IMAGES, labels))


def test_unknown_boards_and_targets():
    with refused("Unknown board 'STM23'. Did you mean 'stm32'"):
        edgeq.build(board="STM23")
    with refused("Unknown target 'gpu'.*host, reference"):
        edgeq.run(on="gpu")
    with refused("A port is for a board"):
        edgeq.run(port="emu")


def test_too_much_flash_names_the_excess_and_the_layer(tmp_path):
    g = Builder(1024)
    x = g.quant(g.dense(g.quant("x"), 1024, 600, bits=8, name="huge"))
    path = g.save(tmp_path / "m.onnx", g.dense(x, 600, 10, name="small"))
    info = edgeq.info(path, board="stm32")
    assert (info.fits, info.flash_limit) == (False, 524_288)
    assert info.flash_bytes > 1024 * 600
    with refused(f"{info.flash_bytes - info.flash_limit:,} bytes more flash.*'huge'"):
        edgeq.build(path, board="stm32", output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_too_much_ram_names_the_excess_and_the_layer(tmp_path):
    g = Builder(1, 96, 96)
    x = g.quant(g.conv(g.quant("x", 8), 1, 64, name="wide"))
    x = g.dense(g.op("Flatten", x), 94 * 94 * 64, 1, name="last")  # which no cascade can hold
    path = g.save(tmp_path / "m.onnx", x)
    info = edgeq.info(path, board="stm32")
    assert info.ram_limit == 98_304
    assert info.ram_bytes > 94 * 94 * 64 // 4
    with refused(f"{info.ram_bytes - info.ram_limit:,} bytes more RAM.*'last'"):
        edgeq.verify(path, on="stm32", port="emu")


def test_an_input_is_never_overwritten(tmp_path):
    path = tmp_path / "x.npy"
    np.save(path, IMAGES)
    with refused("would overwrite an input"):
        edgeq.run(inputs=path, output=tmp_path / "." / "x.npy")
    np.testing.assert_array_equal(np.load(path), IMAGES)


def test_a_failed_write_leaves_the_old_files_whole(tmp_path):
    (tmp_path / "a").write_bytes(b"old")
    with refused("Cannot write"):
        write_files({tmp_path / "a": b"new", tmp_path / "a" / "b": b"new"})
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"old")]
