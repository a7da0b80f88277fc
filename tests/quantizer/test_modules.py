"""`quantize` and the Calibrator take a PyTorch module."""

import numpy as np
import pytest

import edgeq

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error")]
PIXELS = np.random.default_rng(0).integers(0, 256, (64, 8, 10, 3), np.uint8)
FLOATS = np.moveaxis(PIXELS, -1, 1).astype(np.float32) / 255


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def module(torch):
    torch.manual_seed(0)
    nn = torch.nn
    first = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.ReLU(), nn.Dropout(), nn.MaxPool2d(2)
    return nn.Sequential(*first, nn.Flatten(), nn.Linear(96, 4))


def assert_follows(torch, module, path):
    assert module.training and not module[1].running_mean.any()
    expected = module.eval()(torch.tensor(FLOATS)).numpy(force=True)
    assert np.abs(edgeq.load(path).run(FLOATS) - expected).max() < 0.03 * np.abs(expected).max()


@pytest.mark.parametrize("form", ["array", "tensor", "raw pictures", "generator", "loader"])
def test_the_shape_comes_from_the_data(torch, module, tmp_path, form):
    labelled = torch.utils.data.TensorDataset(torch.tensor(FLOATS), torch.arange(64) % 4)
    data = {
        "array": FLOATS,
        "tensor": torch.tensor(FLOATS),
        "raw pictures": edgeq.Data(PIXELS, std=255),
        "generator": (batch for batch in np.split(FLOATS, 4)),
        "loader": torch.utils.data.DataLoader(labelled, 16),
    }[form]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("edgeq.compiler.quantizing.result._POOR_ACCURACY", 0)  # the labels are random
        result = edgeq.quantize(module, data, output=tmp_path / "q.onnx", precision="int8")
    assert result.calibration_samples + result.samples == 64
    assert [layer.name for layer in result.layers] == ["/0/Conv", "/6/Gemm"]
    assert_follows(torch, module, result.output)


def test_the_calibrator_takes_one_with_its_shape(torch, module, tmp_path):
    with pytest.raises(edgeq.EdgeqError, match="shape="):
        edgeq.Calibrator(module)
    with pytest.raises(edgeq.EdgeqError, match="does not take samples of 3x9x20"):
        edgeq.Calibrator(module, shape=(3, 9, 20))
    calibrator = edgeq.Calibrator(module, shape=(3, 8, 10), precision="int8")
    calibrator.refine(FLOATS)
    assert_follows(torch, module, calibrator.export(tmp_path / "q.onnx").output)


def test_an_operator_that_cannot_run_is_named(torch, tmp_path):
    module = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Softsign(), torch.nn.Hardshrink())
    with pytest.raises(edgeq.EdgeqError, match=r"(?s)Sequential has \d+ node.*/2/"):
        edgeq.quantize(module, np.ones((9, 4), "f4"), output=tmp_path / "q.onnx")
