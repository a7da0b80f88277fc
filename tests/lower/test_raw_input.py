"""A model that stores its scaling takes raw data, and computes what the source graph does."""

import numpy as np
import onnx
import pytest

import edgeq
from edgeq.api.model import compiled
from edgeq.preprocessing import PREPROCESSING_KEY, Preprocessing
from testkit.graphs import Builder, oracle

pytestmark = pytest.mark.filterwarnings("ignore:.* is clipped")  # the inputs saturate on purpose
IMAGENET = {"mean": (123.675, 116.28, 103.53), "std": (58.4, 57.1, 57.4)}


def saved(path, metadata, **quantizer):
    g = Builder(3, 5, 6)
    x = g.quant("x", **quantizer) if quantizer else "x"
    model = g.model(g.conv(x, 3, 4, bits=4, pads=[1, 1, 1, 1]))
    onnx.helper.set_model_props(model, metadata)
    onnx.save(model, path)
    return path


@pytest.mark.parametrize(
    ("scaling", "quantizer", "kernels"),
    [
        (Preprocessing("uint8", std=(255,)), {"bits": 8, "scale": 1 / 255}, []),
        (Preprocessing("uint8", (128,), (64,)), {"bits": 8, "scale": 1 / 64, "signed": 1}, []),
        (Preprocessing("uint8", **IMAGENET), {"bits": 8, "scale": 0.02, "signed": 1}, ["lookup"]),
        (Preprocessing("uint8", (127.5,), (127.5,)), {"bits": 8, "scale": 1 / 127.5}, ["lookup"]),
        (Preprocessing("int8", std=(40,)), {"bits": 2, "signed": 1}, ["lookup"]),
        (
            Preprocessing("int16", (3,), (8192,)),
            {"bits": 8, "scale": 2**-5, "zero": 99},
            ["add"],
        ),
        (Preprocessing("uint16", std=(16384,)), {"bits": 2}, ["threshold"]),
        (Preprocessing("float32", std=(128,)), {"bits": 8}, ["map_float", "add"]),
        (Preprocessing("uint8", **IMAGENET), {}, ["map_float", "conv_float"]),
    ],
)
def test_raw_data_gives_the_source_graphs_result(tmp_path, scaling, quantizer, kernels):
    model = edgeq.load(saved(tmp_path / "m.onnx", scaling.metadata(), **quantizer))
    network = compiled(model).lowered.network
    assert [layer.kernel for layer in edgeq.info(model).layers[1:-2]] == kernels
    assert network.input_dtype == scaling.raw_type

    kind = "int16" if scaling.raw_type == "float32" else scaling.raw_type
    raw = np.random.default_rng(0).integers(np.iinfo(kind).min, np.iinfo(kind).max, (3, 5, 6, 3))
    reals = scaling.reals(raw.transpose(0, 3, 1, 2))
    np.testing.assert_array_equal(compiled(model).lowered.input.encode(reals), raw)
    between = np.concatenate([reals, reals * 1.1 + 0.003])
    (name,) = model.output_shapes
    expected = np.concatenate([values[name] for values in oracle(model.path, between)])
    for on in "host", "reference":
        np.testing.assert_allclose(model.run(raw, on=on), expected[:3], atol=1e-4)
        np.testing.assert_allclose(model.run(between, on=on), expected, atol=1e-4)


@pytest.mark.slow
def test_a_board_takes_raw_data_and_refuses_floats_that_have_no_raw_form(tmp_path):
    metadata = Preprocessing("uint8", **IMAGENET).metadata()
    model = edgeq.load(saved(tmp_path / "m.onnx", metadata, bits=8, scale=0.02, signed=1))
    x = model.random_inputs(2)
    np.testing.assert_array_equal(model.run(x, on="stm32", port="emu"), model.run(x))
    with pytest.raises(edgeq.EdgeqError, match="no raw value gives"):
        model.run(x + 0.005, on="stm32", port="emu")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[", "damaged"),
        ('{"version": 3}', "newer edgeq"),
        ('{"version": 1, "mean": 3}', "damaged"),
        ('{"version": 1, "raw_type": "uint8", "std": [1, 2]}', "2 stds"),
    ],
)
def test_bad_metadata(tmp_path, text, message):
    with pytest.raises(edgeq.EdgeqError, match=message):
        edgeq.load(saved(tmp_path / "m.onnx", {PREPROCESSING_KEY: text}, bits=8))
