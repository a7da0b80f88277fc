"""The quantizer on other people's float models. tools/quantize_accuracy.py has the longer runs."""

import numpy as np
import onnx
import pytest

import edgeq
from testkit.float_models import distances, float_kernels, on_host, on_qonnx

pytestmark = pytest.mark.filterwarnings("ignore::edgeq.errors.EdgeqWarning")


@pytest.mark.parametrize(
    "name",
    [
        "alibaba_kws.onnx",
        "float_cnn_dynamo.onnx",
        "float_cnn_legacy_dynbatch.onnx",
        "mlperf_dscnn_float32.tflite",
        "mlperf_resnet8_float.tflite",
        "onnxzoo_mnist.onnx",
    ],
)
def test_each_is_written_as_standard_qonnx_in_integers(corpus, tmp_path, name):
    path, output = corpus / "float" / name, tmp_path / "small.onnx"
    golden = np.load(path.with_suffix(".golden.npz"))
    samples, outputs = golden["inputs"][:24], golden["outputs"][:24]
    edgeq.quantize(path, samples, output=output, precision="int8", validation=samples)
    assert np.abs(edgeq.load(output).run(samples) - outputs).mean() < 0.02 * np.abs(outputs).max()
    edgeq.quantize(path, samples, output=output)
    onnx.checker.check_model(output, full_check=True)
    assert not float_kernels(output)
    assert np.median(distances(on_qonnx(output, samples[:3]), on_host(output, samples[:3]))) < 1e-5


def test_max_drop_keeps_its_word_on_samples_that_it_never_saw(corpus, tmp_path):
    path, arrays = corpus / "float/alibaba_kws.onnx", np.load(corpus / "data/keywords.npz")
    known, unseen = zip(*(np.split(arrays[key], 2) for key in ("inputs", "labels")), strict=True)
    result = edgeq.quantize(path, known, output=tmp_path / "a.onnx", max_drop=2)
    before, after = (edgeq.evaluate(model, unseen).accuracy for model in (path, result.output))
    assert after >= before - 0.02
    assert result.weight_bytes <= result.float_weight_bytes / 4
