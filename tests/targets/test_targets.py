"""The one interface of all targets."""

import ast
from pathlib import Path

import pytest

import edgeq
from edgeq.api.model import compiled
from edgeq.compiler.costing import timed
from edgeq.targets import load_target
from testkit.graphs import Builder


@pytest.fixture
def small(tmp_path):
    g = Builder(16, 6, 6)
    x = g.quant(g.conv(g.quant("x"), 16, 16, name="first"))
    x = g.op("Flatten", g.quant(g.conv(x, 16, 16, name="second")))
    return compiled(g.save(tmp_path / "m.onnx", g.dense(x, 64, 4, name="last")))


@pytest.mark.parametrize(
    ("name", "timing"), [("host", "estimated"), ("pico", "estimated"), ("icebreaker", "planned")]
)
def test_every_target_numbers_the_layers_alike_and_gives_a_time(small, name, timing):
    info = load_target(name).describe(small)
    numbered = [(layer.number, layer.name) for layer in info.layers if layer.number]
    assert numbered == [(1, "first"), (2, "second"), (3, "last")]
    assert (info.timing, info.cycles > 0) == (timing, True)


@pytest.mark.parametrize("name", ["stm32", "icebreaker"])
def test_a_model_that_does_not_fit_is_described_but_not_timed(tmp_path, name):
    g = Builder(1024)
    model = compiled(g.save(tmp_path / "m.onnx", g.dense(g.quant("x"), 1024, 600, bits=8)))
    info = load_target(name).describe(model)
    assert (info.fits, bool(info.problems)) == (False, True)
    with pytest.raises(edgeq.EdgeqError, match=name):
        load_target(name).cycles(model)


@pytest.mark.slow
def test_the_cycles_without_a_folder_are_those_of_bench(small, tmp_path):
    built = edgeq.build(small.path, board="stm32", output=tmp_path / "out")
    bench = edgeq.bench(built.folder, port="emu")
    assert load_target("stm32").cycles(small) == bench.cycles
    assert built.cycles == pytest.approx(bench.cycles, rel=0.2)
    assert [x.number for x in bench.layers] == [x.number for x in built.layers]


@pytest.mark.parametrize("command", [edgeq.build, edgeq.emulate])
def test_the_host_refuses_what_needs_a_board(command):
    with pytest.raises(edgeq.EdgeqError, match=r"needs a board.*edgeq boards"):
        command(board="host")


def test_the_public_functions_know_no_kind_of_board():
    names = {
        alias.name
        for path in (Path(edgeq.__file__).parent / "api").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.ImportFrom)
        for alias in node.names
    }
    assert "load_target" in names
    assert not names & {"Board", "FpgaBoard", "McuTarget", "FpgaTarget"}


def test_instructions_never_pass_for_cycles(small, tmp_path):
    for target in map(load_target, ["pico2", "esp32-s3"]):
        info = timed(target, small)
        assert (info.timing, info.cycles) == ("estimated", target.cycles(small))
    with pytest.raises(edgeq.EdgeqError, match="counts instructions"):
        edgeq.tune(small.path, board="pico2", port="emu", output=tmp_path / "tuning.json")
