"""What the engine's planner takes and refuses. No simulator is needed."""

import itertools

import pytest

import edgeq
from edgeq.fpga import sources
from edgeq.fpga.format import CONSTANTS, FIELDS
from edgeq.hardware.board import load_fpga_board
from edgeq.hardware.fpga_board import FPGA_DIR
from testkit.graphs import Builder


def test_the_fields_of_a_pass_fill_it_without_overlap():
    assert list(itertools.chain(*FIELDS.values())) == list(range(CONSTANTS["PASS_BITS_DOUBLE"]))


@pytest.mark.parametrize(
    ("model", "board", "seconds"),
    [
        ("vgg28", "icebreaker", 2e-3),
        ("vgg28", "ulx3s-25f", 0.25e-3),
        ("vgg28", "ulx3s-85f", 0.12e-3),
        ("cnv_w1a2", "ulx3s-85f", 0.5e-3),
    ],
)
def test_a_benchmark_is_planned_within_its_time(seeded_model, model, board, seconds):
    info = edgeq.info(seeded_model(model), board=board)
    assert info.fits and info.seconds <= seconds


def test_every_layer_that_it_cannot_run_is_named(tmp_path):
    graph = Builder(4, 8, 8)
    x = graph.quant("x")
    x = graph.op("Conv", x, graph.weights(4, 1, 3, 3), group=4, name="depthwise")
    x = graph.conv(graph.quant(x), 4, 4, dilations=[2, 2], name="dilated")
    x = graph.conv(graph.quant(x, bits=4, name="four bits"), 4, 4, (1, 1))
    path = graph.save(tmp_path / "m.onnx", x)
    info = edgeq.info(path, board="icebreaker")
    assert not info.fits and info.cycles is None
    named = ["'depthwise': it has groups", "'dilated': it is dilated", "more than 2 bits"]
    assert all(text in problem for text, problem in zip(named, info.problems, strict=True))
    with pytest.raises(edgeq.EdgeqError, match=r"does not fit icebreaker.*'dilated'"):
        edgeq.build(path, board="icebreaker", output=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("shape", "outputs", "kernel", "bits", "problem"),
    [
        ((464, 4, 4), 2, (3, 3), 1, "needs 261 rows of the weight memory"),
        ((8, 1, 8192), 2, (1, 1), 4, "65,536 taps that the engine counts to"),
        ((1, 1, 5000), 2, (1, 1), 1, "too large for the engine's counters"),
        ((1, 100, 100), 32, (1, 1), 1, "of one bank"),
        ((4096, 1, 1), 1024, (1, 1), 1, "more of the flash"),
        ((8192, 1, 1), 2, (1, 1), 8, "its sums can reach"),
    ],
)
def test_a_layer_that_is_too_large_says_what_is_short(
    tmp_path, shape, outputs, kernel, bits, problem
):
    graph = Builder(*shape)
    sums = graph.conv(graph.quant("x", bits=max(bits, 2)), shape[0], outputs, kernel, bits)
    info = edgeq.info(graph.save(tmp_path / "m.onnx", graph.quant(sums)), board="icebreaker")
    assert not info.fits and problem in info.problems[0]


def test_options_for_microcontrollers_are_refused(tmp_path):
    with pytest.raises(edgeq.EdgeqError, match="--ram has no use"):
        edgeq.info(board="icebreaker", ram=50_000)
    with pytest.raises(edgeq.EdgeqError, match="--tuning has no use"):
        edgeq.build(board="icebreaker", output=tmp_path, tuning=tmp_path / "t.json")
    with pytest.raises(edgeq.EdgeqError, match="--shape or a --profile has no use"):
        edgeq.run(edgeq.load(shapes=[(1, 28, 28), (1, 29, 29)]), on="icebreaker", port="emu")
    with pytest.raises(edgeq.EdgeqError, match="this is for microcontrollers"):
        edgeq.tune(board="icebreaker", port="emu", output=tmp_path / "t.json")
    with pytest.raises(edgeq.EdgeqError, match="Leave out --no-bitstream"):
        edgeq.build(board="pico", output=tmp_path, bitstream=False)
    with pytest.raises(edgeq.EdgeqError, match="this is for FPGAs"):
        load_fpga_board("pico")


def test_an_ecp5s_clock_never_needs_a_slow_phase_detector(tmp_path):
    text = (FPGA_DIR / "ulx3s-25f.toml").read_text()
    (tmp_path / "mine.toml").write_text(text.replace("clock_mhz = 137.5", "clock_mhz = 60"))
    with pytest.raises(edgeq.EdgeqError, match=r"cannot make\. Use 62\.5"):
        load_fpga_board(tmp_path / "mine.toml")


def test_only_the_logic_identifies_the_engine(monkeypatch):
    def crc_with(old, new):
        files = sources.shipped("engine")
        assert old in files["eq_loop.v"]
        files["eq_loop.v"] = files["eq_loop.v"].replace(old, new)
        monkeypatch.setattr(sources, "_logic", lambda: files)
        return sources.engine_crc(load_fpga_board("icebreaker"))

    plain = crc_with(b"\n", b"\n")
    assert crc_with(b"\n", b"  // a remark\r\n") == plain
    assert crc_with(b"posedge", b"negedge") != plain
