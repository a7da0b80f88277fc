"""Timing a layer's variants, which `edgeq tune` does."""

import pytest

import edgeq
from testkit.graphs import Builder

BOARD = 'chips = ["stm32f401xe"]\nclock_mhz = 84\nflash_kib = 512\nconsoles = ["usart2"]\n'


@pytest.mark.slow
def test_a_layer_is_timed_within_the_ram_that_its_model_fits(tmp_path):
    """The second layer's source, at a byte for each code, would fill the board's work memory."""
    graph = Builder(1, 10, 8)
    wide = graph.quant(graph.batch_norm(graph.conv(graph.quant("x"), 1, 64, (1, 1)), 64))
    last = graph.quant(graph.batch_norm(graph.conv(wide, 64, 2, (1, 1)), 2))
    model, board = graph.save(tmp_path / "m.onnx", last), tmp_path / "small.toml"
    board.write_text(BOARD + "ram_kib = 8")
    result = edgeq.tune(model, board=board, port="emu", output=tmp_path / "t.json")

    edgeq.build(model, board=board, output=tmp_path / "out")
    benched = edgeq.bench(tmp_path / "out", port="emu").layers[1:-1]
    timed = [layer.default_cycles for layer in result.layers]
    assert timed == pytest.approx([layer.cycles for layer in benched], rel=0.05)
