"""Models beyond the limits, and damaged ones, are refused with a message."""

import os
import sys

import numpy as np
import onnx
import pytest

import edgeq
from edgeq import limits
from edgeq.api.model import EXAMPLE_MODEL
from testkit.graphs import Builder
from testkit.mutants import mutant, outcome_of
from testkit.programs import call

CAPPED = """
import resource, sys, edgeq
resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
for path in sys.argv[1:]:
    try:
        edgeq.info(path)
    except edgeq.EdgeqError as error:
        print(str(error).replace("\\n", " "))
"""


def zeros(g, *shape):
    return g.op("ConstantOfShape", np.array(shape))


def repeated(add_node, count, x):
    for _ in range(count):
        x = add_node(x)
    return x


def beyond_the_limits():
    def model(shape, graph, batch=1):
        g = Builder(*shape, batch=batch)
        return g.model(graph(g))

    elements = f"limit of {limits.TENSOR_ELEMENTS:,} elements"
    constant = f"limit of {limits.CONSTANT_ELEMENTS:,} elements"
    yield "20,001 nodes", model([1], lambda g: repeated(lambda x: g.op("Relu", x), 20_001, "x"))
    yield elements, model([64, 4096, 4096], lambda g: g.quant("x"))
    yield elements, model([8], lambda g: g.op("Tile", "x", np.array([1, 2**40])))
    yield constant, model([1], lambda g: g.op("Add", "x", g.op("Exp", zeros(g, 2**20, 2**20))))
    outer = lambda g: g.op("Mul", zeros(g, 2**20, 1), zeros(g, 2**20))  # noqa: E731
    yield constant, model([1], lambda g: g.op("Add", "x", outer(g)))
    doubled = lambda g, x: repeated(lambda x: g.op("Concat", x, x, axis=1), 40, x)  # noqa: E731
    yield constant, model([1], lambda g: g.op("Add", "x", doubled(g, zeros(g, 1, 1))))
    picks = np.zeros(2**12, np.int64)
    yield elements, model([1, 2**19], lambda g: g.op("Gather", g.quant("x"), picks, axis=1))
    turned = lambda g: repeated(lambda x: g.op("Transpose", x, perm=[0, 2, 1]), 99, "x")  # noqa: E731
    yield "elements in all", model([2048, 2048], turned)
    window = {"kernel_shape": [500, 500]}
    yield "operations", model([1, 1000, 1000], lambda g: g.op("MaxPool", g.quant("x"), **window))


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
@pytest.mark.slow
def test_beyond_the_limits_under_a_cap_of_2_gib(tmp_path):
    expected = {tmp_path / "large.onnx": "limit of 128 MiB", "/dev/zero": "limit of 128 MiB"}
    with (tmp_path / "large.onnx").open("wb") as file:
        file.truncate(2**36)
    for number, (message, model) in enumerate(beyond_the_limits()):
        onnx.save(model, tmp_path / f"{number}.onnx")
        expected[tmp_path / f"{number}.onnx"] = message
    done = call(sys.executable, "-c", CAPPED, *expected, timeout=200)
    assert done.stderr == ""
    for message, line in zip(expected.values(), done.stdout.splitlines(), strict=True):
        assert message in line


@pytest.mark.parametrize("way", ["up", "absolute", "link", "linked folder", "pipe", "inside"])
def test_external_data_is_read_only_from_the_models_folder(tmp_path, way):
    folder, g = tmp_path / "model", Builder(2)
    (folder / "sub").mkdir(parents=True)
    for place in tmp_path / "weights", folder / "sub/weights":
        place.write_bytes(np.float32([9, 1, 2]).tobytes())
    (folder / "link").symlink_to(tmp_path / "weights")
    (folder / "out").symlink_to(tmp_path)
    os.mkfifo(folder / "pipe")
    places = {"up": "sub/../../weights", "absolute": str(tmp_path / "weights")}
    places |= {"linked folder": "out/weights", "inside": "sub/weights"}
    model = g.model(g.op("Add", "x", np.zeros(2)))
    onnx.external_data_helper.set_external_data(model.graph.initializer[0], "weights", 4, 8)
    model.graph.initializer[0].external_data[0].value = places.get(way, way)
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    if way == "inside":
        assert edgeq.load(folder / "m.onnx").run(np.zeros((1, 2))).tolist() == [[1, 2]]
    else:
        with pytest.raises(edgeq.EdgeqError, match="outside the model's folder"):
            edgeq.load(folder / "m.onnx")


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


@pytest.mark.parametrize("name", ["inputs", "labels", "classes"])
def test_nothing_is_unpickled(tmp_path, name):
    arrays = {"inputs": np.zeros((1, 1, 28, 28)), "labels": [0]}
    np.savez(tmp_path / "d.npz", **arrays | {name: np.array([Trap(tmp_path / "sprung")])})
    with pytest.raises(edgeq.EdgeqError, match="Python objects"):
        edgeq.evaluate(data=tmp_path / "d.npz")
    assert not (tmp_path / "sprung").exists()


@pytest.mark.slow
def test_mutants_of_the_example_work_or_are_refused(tmp_path):
    outcomes = {outcome_of(mutant(EXAMPLE_MODEL, seed, tmp_path)) for seed in range(30)}
    assert outcomes == {"worked", "refused"}


def test_mutants_of_the_corpus_work_or_are_refused(corpus, tmp_path):
    sources = [*corpus.glob("cases/*.onnx"), *corpus.glob("float/*dscnn*.tflite")]
    outcomes = {outcome_of(mutant(x, seed, tmp_path)) for x in sources for seed in range(8)}
    assert outcomes == {"worked", "refused"}


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_the_most_weights_that_2_mib_of_flash_hold_load_within_2_gib(tmp_path):
    g = Builder(2**14)
    path = g.save(tmp_path / "m.onnx", g.dense(g.quant("x"), 2**14, 2**10))
    done = call(sys.executable, "-c", CAPPED, path, timeout=200)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_scale_for_each_channel_does_not_count_as_a_further_axis(tmp_path):
    g = Builder(64, 1, 1)
    weights = np.ones((640, 64, 1, 1), np.int8)
    weights = g.op("DequantizeLinear", weights, np.ones(640), np.zeros(640, np.int8), axis=0)
    path = g.save(tmp_path / "m.onnx", g.op("Conv", g.quant("x"), weights))
    assert edgeq.load(path).run(np.ones((1, 64, 1, 1))).ravel().tolist() == [64] * 640
