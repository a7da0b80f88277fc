"""Models that take raw data wider than a byte, which is scaled in front of the engine."""

import io

import numpy as np
import onnx
import pytest

import edgeq
from edgeq.api.model import compiled
from edgeq.fpga.export import verilog_files
from edgeq.hardware.board import load_fpga_board
from edgeq.preprocessing import Preprocessing
from testkit.engine_networks import needs_verilator
from testkit.graphs import Builder
from testkit.programs import check_call, require

pytestmark = pytest.mark.slow
BOARD = load_fpga_board("icebreaker")
MEAN, STD = (100, -300, 7), (64, 256, 8)
CASES = pytest.mark.parametrize(
    ("raw_type", "bits"), [("int16", 8), ("uint16", 2), ("float32", 8), ("float32", 2)]
)


def saved(folder, raw_type, bits, gain=None):
    """The model's input code is round((raw - MEAN) / STD), within its bits."""
    g = Builder(3, 1, 6)
    x = "x" if gain is None else g.op("Mul", "x", [gain])
    sums = g.conv(g.quant(x, bits=bits, scale=1), 3, 4, (1, 3), bits=4)
    model = g.model(g.conv(g.quant(g.batch_norm(sums, 4)), 4, 2, (1, 4)))
    onnx.helper.set_model_props(model, Preprocessing(raw_type, MEAN, STD).metadata())
    onnx.save(model, folder / "m.onnx")
    return folder / "m.onnx"


@needs_verilator
@CASES
def test_the_commands_take_raw_data(tmp_path, raw_type, bits):
    model = edgeq.load(saved(tmp_path, raw_type, bits))
    # Eighths are whole raw values in every channel, and from 1.25 up none is negative.
    reals = np.random.default_rng(0).integers(10, 25, (8, 3, 1, 6)).astype(np.float32) / 8
    expected = model.run(reals)
    assert len(np.unique(expected, axis=0)) > 1
    np.testing.assert_array_equal(model.run(reals, BOARD.name, port="emu"), expected)
    assert edgeq.verify(model, on=BOARD.name, port="emu", samples=2).verified
    built = edgeq.build(model, board=BOARD.name, output=tmp_path / "out", bitstream=False)
    assert f"leave out scaling the raw {raw_type} input" in " ".join(built.notes)
    assert edgeq.bench(built.folder, port="emu").verified


@CASES
def test_the_export_gives_the_thresholds_of_the_scaling(tmp_path, raw_type, bits):
    files = verilog_files(compiled(saved(tmp_path, raw_type, bits)).network, BOARD, "net")
    thresholds = np.loadtxt(io.BytesIO(files["net_scaling.csv"]), delimiter=",")
    halfway = (np.arange(1, 2**bits) - 0.5) * np.array(STD)[:, None] + np.array(MEAN)[:, None]
    if raw_type == "float32":
        np.testing.assert_allclose(thresholds, halfway, rtol=1e-6, atol=1e-4)
    else:
        # A value just halfway rounds to the even code.
        least = halfway + np.arange(1, 2**bits) % 2
        limits = np.iinfo(raw_type)
        np.testing.assert_array_equal(thresholds, least.clip(limits.min, limits.max + 1))
    assert f"takes raw {raw_type} values" in files["README.md"].decode()


def test_the_exports_bench_passes_on_codes(tmp_path):
    files = verilog_files(compiled(saved(tmp_path, "int16", 8)).network, BOARD, "net")
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    check_call(require("iverilog"), "-o", "bench", *tmp_path.glob("*.v"), cwd=tmp_path)
    assert check_call("vvp", "bench", cwd=tmp_path).startswith("PASS")


def test_the_export_refuses_codes_that_fall(tmp_path):
    network = compiled(saved(tmp_path, "int16", 8, gain=-1.0)).network
    with pytest.raises(edgeq.EdgeqError, match="do not rise"):
        verilog_files(network, BOARD, "net")
