"""Other people's models, against golden outputs from qonnx's executor."""

import numpy as np
import pytest

import edgeq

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


@pytest.mark.parametrize("name", ["prelu_trained_f32.tflite", "torch_prelu_trained.onnx"])
def test_trained_slopes_of_either_sign(corpus, name):
    path = corpus / "field" / name
    golden = np.load(path.with_suffix(".golden.npz"))
    np.testing.assert_allclose(edgeq.load(path).run(golden["inputs"]), golden["outputs"], atol=1e-5)
