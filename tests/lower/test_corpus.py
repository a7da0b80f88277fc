"""Other people's models, against golden outputs from qonnx's executor."""

import numpy as np
import pytest

import edgeq
from testkit.graphs import outputs_by_name

FOLDERS = {"trained": 4, "exported": 11, "cases": 18, "bench": 9, "float": 9}
# TFLite quantizes a hybrid layer's input on the fly, so only the top class must agree.
TOP_CLASS_ONLY = ("mlperf_dscnn_float32",)
TOO_BIG_FOR_STM32 = ("fashion_float", "mlperf_resnet8_float")


@pytest.mark.parametrize("on", ["reference", "host", "stm32"])
@pytest.mark.parametrize("folder", FOLDERS)
def test_golden_outputs(corpus, folder, on):
    paths = sorted(
        path for path in (corpus / folder).iterdir() if path.suffix in (".onnx", ".tflite")
    )
    assert len(paths) >= FOLDERS[folder]
    for path in paths:
        golden, model = np.load(path.with_suffix(".golden.npz")), edgeq.load(path)
        if on == "stm32":
            if path.stem not in TOO_BIG_FOR_STM32:
                assert edgeq.verify(model, golden["inputs"][:1], on=on, port="emu").verified, path
            continue
        actual, expected = model.run(golden["inputs"], on), golden["outputs"]
        if path.stem in TOP_CLASS_ONLY:
            picked = np.take_along_axis(expected, actual.argmax(axis=1, keepdims=True), axis=1)
            assert (picked[:, 0] == expected.max(axis=1)).mean() >= 0.98, path
        else:
            tolerance = 1e-5 * max(1, np.abs(expected).max())
            np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=path.name)


@pytest.mark.parametrize("name", ["mlperf_dscnn_float32", "mlperf_dscnn_int8"])
def test_keyword_accuracy(corpus, name):
    result = edgeq.evaluate(corpus / f"float/{name}.tflite", corpus / "data/keywords.npz")
    assert result.accuracy >= 0.895


@pytest.mark.parametrize(
    ("name", "correct"), [("TFC_1W1A", 9296), ("TFC_1W2A", 9474), ("TFC_2W2A", 9660)]
)
def test_mnist_accuracy(corpus, name, correct):
    result = edgeq.evaluate(corpus / f"trained/{name}.onnx", corpus / "data/mnist_test.npz")
    assert (result.correct, result.samples) == (correct, 10_000)


def test_brevitas_export_of_an_infinite_scale_is_refused_with_its_cause(corpus):
    with pytest.raises(edgeq.EdgeqError, match=r"BipolarQuant.*scale is inf.*SignedBinaryWeight"):
        edgeq.load(corpus / "invalid/infinite_weight_scale.onnx")


def test_cnv_fits_stm32(seeded_model):
    assert edgeq.info(seeded_model("cnv_w1a2"), board="stm32").fits


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["field", "zoo"])
def test_what_exporters_really_write(corpus, folder):
    """Those with state are refused. The int8 ones may be off by what their golden allows."""
    paths = [x for x in (corpus / folder).iterdir() if x.suffix in (".onnx", ".tflite")]
    assert len(paths) >= 9
    for path in (x for x in sorted(paths) if "streaming" not in x.name):
        golden, model = np.load(path.with_suffix(".golden.npz")), edgeq.load(path)
        inputs, expected = golden["inputs"][:4], golden["outputs"][:4]
        actual = outputs_by_name(model, inputs, "host")
        actual = actual[str(golden.get("first_output", next(iter(actual))))]
        tolerance = golden.get("tolerance", 1e-5 * max(1, np.abs(expected).max()))
        np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance, err_msg=path.name)
        assert edgeq.verify(model, inputs[:1]).verified, path


@pytest.mark.parametrize("name", ["larq_sign", "larq_dorefa_w1a2"])
def test_larq_takes_the_binary_kernels(corpus, name):
    kernels = [layer.kernel for layer in edgeq.info(corpus / f"field/{name}.tflite").layers]
    assert kernels[-3:-1] == ["conv_table", "dense_sliced"]
