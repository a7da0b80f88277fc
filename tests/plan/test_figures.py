"""The kernels meet their targets, and no figure grows unnoticed."""

import importlib
import json
import sys

import pytest

import edgeq
from testkit.programs import ROOT, check_call, require


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    return importlib.import_module


def test_no_target_is_missed_and_no_figure_has_grown(corpus):
    require("arm-none-eabi-gcc")
    assert "| vgg28 |" in check_call(sys.executable, ROOT / "tools/figures.py", corpus, "--check")


@pytest.mark.parametrize("key", ["cycles", "code_bytes", "arena_bytes"])
def test_growth_of_over_two_percent_is_reported(tool, key):
    figures = tool("figures")
    recorded = json.loads(figures.RECORD.read_text())

    def grown(factor):
        vgg = recorded["vgg28"]
        return list(figures.growth(recorded, {"vgg28": vgg | {key: int(vgg[key] * factor)}}))

    assert not grown(1.019)
    (problem,) = grown(1.021)
    assert problem.startswith(f"vgg28: {key} grew")


def test_the_meter_counts_as_the_emulated_board_does(tool, example_build):
    meter = tool("meter").Meter()
    ours = meter.measure(meter.plan(edgeq.load()._lowered.network))
    board = edgeq.bench(example_build.folder, port="emu")
    assert ours.cycles == pytest.approx(board.cycles, rel=0.005)
