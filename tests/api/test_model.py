"""A loaded model stays the model that it was, and says when data does not suit it."""

import pickle

import numpy as np
import onnx
import pytest

import edgeq
from testkit.graphs import Builder

pytestmark = pytest.mark.filterwarnings("error::edgeq.EdgeqWarning")


def save(path, seed=0, bits=8):
    g = Builder(16, seed=seed)
    return g.save(path, g.dense(g.quant("x", bits, scale=1 / (2**bits - 1)), 16, 4))


def test_a_model_never_reads_its_file_again(tmp_path):
    model = edgeq.load(path := save(tmp_path / "m.onnx"))
    own = edgeq.info(model).model_hash
    assert edgeq.info(save(path, seed=1)).model_hash != own
    assert edgeq.info(model, ram=60_000).model_hash == own
    path.unlink()
    assert edgeq.export(model, format="c", output=tmp_path / "out", ram=60_000).model_hash == own


def test_a_model_that_has_run_is_pickled_without_its_file(tmp_path):
    model = edgeq.load(save(tmp_path / "m.onnx"), ram=60_000)
    expected = model.run(x := model.random_inputs(3))
    model.path.unlink()
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model.run))(x), expected)


@pytest.mark.parametrize("given", [onnx.ModelProto(), b"\x08\x08", 7, np.zeros(3)], ids=type)
@pytest.mark.parametrize("function", [edgeq.load, edgeq.info])
def test_anything_but_a_path_is_refused_by_its_type(function, given):
    with pytest.raises(edgeq.EdgeqError, match=f"'{type(given).__name__}'.*takes the path"):
        function(given)


@pytest.mark.parametrize("bits", [2, 8])
@pytest.mark.parametrize("function", [edgeq.run, edgeq.verify, edgeq.Model.run])
def test_a_notable_share_of_clipped_values_gets_a_warning(tmp_path, function, bits):
    model = edgeq.load(save(tmp_path / "m.onnx", bits=bits))
    fitting = np.tile(np.linspace(-0.05, 1.05, 16), (4, 1))
    function(model, fitting)
    fitting[0, 0] = 1000
    function(model, fitting)
    for wrong in 255 * fitting, 2 * fitting - 1:
        with pytest.warns(edgeq.EdgeqWarning, match=r"clipped: about \d+%.*range of 0 to 1\."):
            function(model, wrong)


def test_eval_warns_of_float_pixels_for_a_model_that_takes_raw_ones(tmp_path):
    g = Builder(4)
    source = g.save(tmp_path / "f.onnx", g.op("Gemm", "x", np.eye(4)))
    labels = np.arange(32) % 4
    pixels = (np.eye(4)[labels] * 230 + 20).astype(np.uint8)
    data, model = edgeq.Data(pixels, labels, std=255), tmp_path / "q.onnx"
    edgeq.quantize(source, data, output=model, precision="int8")
    assert edgeq.evaluate(model, (pixels, labels)).accuracy == 1
    with pytest.warns(edgeq.EdgeqWarning, match="about 100% .* from 20 to 250"):
        edgeq.evaluate(model, (pixels.astype(np.float32), labels))
