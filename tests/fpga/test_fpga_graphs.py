"""How graphs are planned for an ECP5's engine, and which are refused. No simulator is needed."""

import itertools

import numpy as np
import pytest

import edgeq
from edgeq.fpga.joins import small_rule
from testkit.graphs import Builder

BOARD = "ulx3s-85f"


def test_small_factors_give_the_codes_of_the_large_gains_for_all_sums():
    random = np.random.default_rng(0)
    for _ in range(300):
        gains = random.integers(-(2**40), 2**40, 2) >> random.choice([0, 0, 5, 38, 41], 2)
        ranges = np.sort(random.integers(-40, 40, (2, 2)))
        sums = np.array(list(itertools.product(*(range(low, high + 1) for low, high in ranges))))
        levels = np.sort(random.choice(sums @ gains, 3) + random.integers(-1, 2, 3))
        factors, thresholds = small_rule(gains, levels, ranges)
        np.testing.assert_array_equal(
            (sums @ factors)[:, None] >= thresholds, (sums @ gains)[:, None] >= levels
        )
        assert np.abs(factors).max() <= 160


def branches(graph, *scales):
    x = graph.quant("x")
    return [graph.quant(graph.conv(x, 4, 4, (1, 1)), scale=scale) for scale in scales]


def concat_of_sums(graph):
    x = graph.quant("x")
    both = graph.op("Concat", graph.conv(x, 4, 4, (1, 1)), graph.conv(x, 4, 3, (1, 1)), axis=1)
    return graph.quant(graph.batch_norm(both, 7))


def concat_of_three_scales(graph):
    return graph.op("Concat", *branches(graph, 1.0, 0.7, 0.3), axis=1)


def pool_before_the_quantizer(graph):
    x = graph.quant("x")
    total = graph.op("Add", graph.conv(x, 4, 4, (1, 1)), x)
    return graph.quant(graph.op("MaxPool", total, kernel_shape=[2, 2], strides=[2, 2]))


@pytest.mark.parametrize(
    ("make", "kernel"),
    [
        (concat_of_sums, "engine_move"),
        (lambda graph: graph.quant(concat_of_three_scales(graph)), "engine_move"),
        (pool_before_the_quantizer, "engine_add"),
    ],
)
def test_a_quantizer_may_come_late(tmp_path, make, kernel):
    graph = Builder(4, 6, 6)
    info = edgeq.info(graph.save(tmp_path / "m.onnx", make(graph)), board=BOARD)
    assert info.problems == () and kernel in [layer.kernel for layer in info.layers]


@pytest.mark.parametrize(
    ("make", "problem"),
    [
        (
            lambda graph: graph.quant(graph.conv(concat_of_three_scales(graph), 12, 2)),
            "more than two scales",
        ),
        (lambda graph: graph.op("Add", *branches(graph, 1.0, 0.7)), "wider than 2 bits"),
        (
            lambda graph: graph.conv(
                graph.op("Transpose", *branches(graph, 1.0), perm=[0, 1, 3, 2]), 4, 2
            ),
            "mixes rows, columns and channels",
        ),
    ],
)
def test_a_graph_beyond_the_engine_is_told_what_to_change(tmp_path, make, problem):
    graph = Builder(4, 6, 6)
    info = edgeq.info(graph.save(tmp_path / "m.onnx", make(graph)), board=BOARD)
    assert not info.fits and problem in info.problems[0]


def test_an_export_has_no_flash_for_its_weights(tmp_path):
    graph = Builder(2048, 1, 1)
    path = graph.save(
        tmp_path / "m.onnx", graph.quant(graph.conv(graph.quant("x"), 2048, 512, (1, 1)))
    )
    info = edgeq.info(path, board="icebreaker")
    assert info.layers[0].kernel == "engine_w1a2_paged" and "from the flash" in info.notes[-1]
    with pytest.raises(edgeq.EdgeqError, match=r"more of the engine's memory.*`edgeq build` can"):
        edgeq.export(path, format="verilog", output=tmp_path / "out")
