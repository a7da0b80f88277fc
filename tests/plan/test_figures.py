"""The kernels meet their targets, and no figure grows unnoticed."""

import json

import pytest

import edgeq
from edgeq.api.model import compiled
from testkit import benchmarks
from testkit.programs import require
from tools import figures
from tools.meter import GCC, Meter

RECORDED = json.loads(figures.RECORD.read_text())


@pytest.fixture(scope="module")
def meter():
    return Meter()


@pytest.mark.slow
@pytest.mark.parametrize("name", figures.ROWS)
def test_no_target_is_missed_and_no_figure_has_grown(name):
    require(GCC)
    found = figures.measure_all([name], with_gcc=True)
    assert [*figures.missed_targets(found), *figures.growth(found)] == []


@pytest.mark.parametrize(
    ("key", "allowed"), [("cycles", 0), ("arena_bytes", 0), ("code_bytes", 300)]
)
def test_growth_is_reported(key, allowed):
    def problems(more):
        vgg = RECORDED["vgg28"]
        return list(figures.growth({"vgg28": vgg | {key: vgg[key] + more}}))

    assert not problems(allowed)
    (problem,) = problems(2 * allowed + 1)
    assert problem.startswith(f"vgg28: {key} grew")


def test_a_missed_target_is_reported():
    (problem,) = figures.missed_targets({"dense_1024_256": {"cycles": 560, "macs": 1000}})
    assert "0.5600 cycles per MAC" in problem


def test_the_page_shows_the_recorded_figures():
    page = figures.PAGE.read_text()
    assert RECORDED.keys() == figures.ROWS.keys()
    for name, row in RECORDED.items():
        assert f"| {name} | {row['cycles']:,} |" in page


@pytest.mark.parametrize(
    ("name", "macs"),
    [
        ("vgg28", 20_101_248),
        ("cnv_w1a2", 59_461_376),
        ("tfc_w1a2", 59_008),
        ("dscnn_int8", 2_656_768),
        ("resnet8_int8", 12_501_632),
        ("vww_int8", 7_489_664),
        ("toycar_int8", 264_192),
    ],
)
def test_a_seeded_network_has_the_work_of_its_original(seeded_model, name, macs):
    assert sum(layer.macs for layer in edgeq.info(seeded_model(name)).layers) == macs


@pytest.mark.slow
@pytest.mark.parametrize("name", benchmarks.MODELS)
def test_a_seeded_models_outputs_depend_on_its_inputs(seeded_model, name):
    model = edgeq.load(seeded_model(name))
    samples = model.random_inputs(2)
    first, second = model.run([samples[0], samples[1] / 2])  # averages of noise are all alike
    assert (first != second).mean() > 0.25


@pytest.mark.slow
def test_the_meter_counts_as_the_emulated_board_does(meter, example_build):
    plan = meter.plan(compiled(None).network)
    cycles = edgeq.bench(example_build.folder, port="emu").cycles
    assert meter.measure(plan).cycles == pytest.approx(cycles, rel=0.005)
    assert sum(step.total() for step in meter.profile(plan)) == pytest.approx(cycles, rel=0.005)


@pytest.mark.parametrize(
    ("name", "original"),
    [
        ("conv3x3_16x16x64_64_w4a4", "bench/conv3x3_16x16x64_64_w4a4.onnx"),
        ("depthwise3x3_16x16x64", "bench/depthwise3x3_16x16x64.onnx"),
        ("vgg28", "bench/vgg28.onnx"),
        ("cnv_w1a2", "trained/CNV_1W2A.onnx"),
        ("tfc_w1a2", "trained/TFC_1W2A.onnx"),
        ("resnet_w1a2", "exported/resnet_w1a2_dynamo.onnx"),
        ("fcn_w1a2", "exported/fcn_w1a2_dynamo.onnx"),
        ("dscnn_int8", "float/mlperf_dscnn_int8.tflite"),
        ("resnet8_int8", "float/mlperf_resnet8_int8.tflite"),
        ("toycar_int8", "zoo/mlperf_toycar_int8.tflite"),
    ],
)
def test_a_seeded_model_costs_what_its_original_does(corpus, meter, name, original):
    plan = meter.plan(compiled(corpus / original).network)
    assert plan.arena_bytes == RECORDED[name]["arena_bytes"]
    assert meter.measure(plan).cycles == pytest.approx(RECORDED[name]["cycles"], rel=0.03)
