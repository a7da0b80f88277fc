"""The engine's Verilog against the reference: the same integers, in the predicted cycles."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edgeq.api.compare import first_mismatch
from edgeq.api.model import compiled
from edgeq.fpga.sources import shipped, system_files, verilog_names
from edgeq.hardware.board import load_fpga_board
from edgeq.hardware.fpga_board import fpga_board_names
from testkit.engine_networks import (
    EngineMaker,
    GraphMaker,
    check_engine,
    needs_verilator,
    random_engine_network,
    simulated,
)
from testkit.graphs import Builder
from testkit.programs import check_call

pytestmark = [needs_verilator, pytest.mark.slow]
ICEBREAKER, ULX3S = load_fpga_board("icebreaker"), load_fpga_board("ulx3s-85f")
EXAMPLES = Path(__file__).parents[2] / "examples"


def check_model(path, board):
    model = compiled(path)
    samples = model.lowered.input.encode(model.random_inputs(1))
    return check_engine(model.network, samples, board)


@pytest.mark.parametrize("name", fpga_board_names())
def test_the_verilog_is_free_of_warnings(name, tmp_path):
    files = system_files(load_fpga_board(name), is_real=True) | shipped("streams")
    for file, data in files.items():
        (tmp_path / file).write_bytes(data)
    lint = ["verilator", "--lint-only", "-Wall", "--default-language", "1364-2005"]
    for top in ("eq_system", "eq_engine", "eq_input"):
        check_call(*lint, "--top-module", top, *verilog_names(files), cwd=tmp_path)


def test_random_networks():
    for seed in range(40):
        check_engine(*random_engine_network(seed, ICEBREAKER.engine), ICEBREAKER)


def test_the_bundled_example():
    check_model(None, ICEBREAKER)


@pytest.mark.parametrize(
    "name",
    ["trained/TFC_1W2A", "exported/vgg_w1a2_legacy", "exported/conv1d_w1a2_legacy"],
)
def test_other_peoples_models(corpus, name):
    check_model(corpus / f"{name}.onnx", ICEBREAKER)


def test_the_benchmark_model(seeded_model):
    check_model(seeded_model("vgg28"), ICEBREAKER)


def test_the_keyword_model():
    check_model(EXAMPLES / "keywords/mfcc.onnx", ICEBREAKER)


def test_a_model_with_weights_in_the_flash():
    plan = check_model(EXAMPLES / "cifar10/model.onnx", ICEBREAKER)
    assert any(step.is_paged for step in plan.steps)


def test_random_chains_on_the_double_engine():
    for seed in range(100, 104):
        check_engine(*random_engine_network(seed, ULX3S.engine), ULX3S)


@pytest.mark.parametrize(
    ("name", "seeds"), [("ulx3s-25f", range(14)), ("ulx3s-85f", range(20, 26))]
)
def test_random_graphs(name, seeds):
    board, kernels = load_fpga_board(name), set()
    for seed in seeds:
        network, samples = random_engine_network(seed, board.engine, GraphMaker, 8_000)
        kernels |= {step.stage.kernel for step in check_engine(network, samples[:1], board).steps}
    assert {"engine_add", "engine_depthwise", "engine_move"} <= kernels


@pytest.mark.parametrize("name", ["resnet", "dwsep", "fcn"])
def test_other_peoples_graphs(corpus, name):
    check_model(corpus / f"exported/{name}_w1a2_dynamo.onnx", ULX3S)


def test_weights_are_prefetched_and_a_repeated_step_is_not_run_again():
    maker = EngineMaker(0, (4, 4, 256), 3)
    for _ in range(2):
        maker.same_conv(160, 1)
        maker.codes()
    plan = check_engine(maker.network(), maker.samples[:1], ULX3S)
    assert plan.program.loading.prefetches

    session = simulated(maker.network(), ULX3S)
    port = session.runtime._agent.port
    send = port.write
    port.write = lambda frame: send(frame) and send(frame)
    assert first_mismatch(session, maker.samples[0]) is None


@pytest.mark.parametrize("board", [ICEBREAKER, ULX3S], ids=lambda board: board.name)
def test_a_map_with_more_taps_than_the_walker_counts(board):
    maker = EngineMaker(1, (50, 44, 3), 3)
    maker.same_conv(32, 1, side=1)
    maker.codes()
    maker.same_conv(2, 8, side=2, stride=7)
    maker.codes()
    plan = check_engine(maker.network(), maker.samples[:1], board)
    (block,) = plan.program.blocks[maker.last]
    assert len({one.fields["source"] for one in block.passes}) > 1


def test_an_average_whose_sums_pass_a_byte_is_one_stage(tmp_path):
    graph = Builder(3, 12, 12)
    codes = graph.quant(graph.batch_norm(graph.conv(graph.quant("x"), 3, 5), 5))
    mean = graph.op("Flatten", graph.op("GlobalAveragePool", codes))
    scores = graph.op("Mul", graph.dense(mean, 5, 4, bits=8), [0.3, 0.7, 1.1, 1.3])
    assert len(check_model(graph.save(tmp_path / "m.onnx", scores), ICEBREAKER).steps) == 2


def test_a_wrong_weight_is_noticed():
    model = compiled(None)
    network, (sample,) = model.network, model.lowered.input.encode(model.random_inputs(1))
    first, *rest = network.layers
    weights = np.concatenate([-first.weights[:1], first.weights[1:]])
    other = simulated(replace(network, layers=(replace(first, weights=weights), *rest)), ICEBREAKER)
    mismatch = first_mismatch(replace(other, plan=replace(other.plan, network=network)), sample)
    assert (mismatch.layer, mismatch.position[2]) == (first.name, 0)
