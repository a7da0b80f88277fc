"""The iCEBreaker's bitstream, from a cold cache. It takes minutes, so it has a file of its own."""

import json
import os

import pytest

import edgeq
from edgeq.fpga import synthesis
from edgeq.hardware.board import load_fpga_board
from testkit.engine_networks import needs_extra
from testkit.graphs import Builder

pytestmark = [needs_extra, pytest.mark.slow]
ICE40_SYNC_WORD, UP5K_BYTES = bytes.fromhex("7eaa997e"), 104_000


def test_the_bitstream_meets_its_clock_and_serves_the_next_model(tmp_path, monkeypatch):
    monkeypatch.setenv("EDGEQ_CACHE", str(tmp_path / "cache é"))
    first = edgeq.build(board="icebreaker", output=tmp_path / "first")
    bitstream = (first.folder / "firmware.bin").read_bytes()
    assert ICE40_SYNC_WORD in bitstream[:64] and len(bitstream) > UP5K_BYTES
    report = json.loads((first.folder / "report.json").read_text())
    assert report["fmax_hz"] >= report["clock_hz"]
    assert report["logic"]["DSP blocks"] == {"used": 8, "available": 8}
    assert report["memories"]["SPRAMs"]["used"] == 4

    monkeypatch.delattr(synthesis, "run_tool")
    graph = Builder(1, 4, 4)
    other = graph.save(tmp_path / "other.onnx", graph.conv(graph.quant("x"), 1, 2))
    second = edgeq.build(other, board="icebreaker", output=tmp_path / "second")
    assert (second.folder / "firmware.bin").read_bytes() == bitstream
    assert second.model_hash != first.model_hash


def test_a_cut_cache_entry_is_made_again(tmp_path, monkeypatch):
    usage = {"LUTs": synthesis.Usage(1, 2)}
    made = [synthesis.Bitstream(data, synthesis.Figures(usage, {}, 7)) for data in (b"\xff", b"2")]
    waiting, board = list(made), load_fpga_board("icebreaker")
    monkeypatch.setenv("EDGEQ_CACHE", str(tmp_path))
    monkeypatch.setattr(synthesis, "_make", lambda _: waiting.pop(0))
    assert [synthesis.bitstream_for(board) for _ in range(2)] == [made[0], made[0]]
    os.truncate(next(tmp_path.glob("bitstream-*")), 20)
    assert synthesis.bitstream_for(board) == made[1]


def test_a_missed_clock_is_an_error(tmp_path, monkeypatch):
    def slow_tools(tool, arguments, folder):
        (folder / "timing.json").write_text(json.dumps({"fmax": {"clk": {"achieved": 41.25}}}))

    monkeypatch.setenv("EDGEQ_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(synthesis, "run_tool", slow_tools)
    with pytest.raises(edgeq.EdgeqError, match=r"misses its clock.*41\.2 MHz"):
        edgeq.build(board="icebreaker", output=tmp_path / "out")
    assert not (tmp_path / "out").exists() and not list(tmp_path.glob("cache/bitstream-*"))
