"""Layers that run a few rows at a time give the same integers, in less RAM."""

import json

import pytest

import edgeq
from edgeq.hardware.cores import AVX2_CORE, DEFAULT_CORE
from edgeq.host.runtime import HostRuntime
from edgeq.network import Conv, Gather, Pairwise, Pool, SumPool
from edgeq.plan.fusion import Input
from edgeq.plan.planner import plan
from testkit.boards import emulated_runtime
from testkit.networks import Case, Maker, cascaded_case
from testkit.programs import check_call, require
from testkit.seeded_layers import Codes, SeededNetwork


@pytest.mark.slow
def test_random_cascades_on_the_host():
    links = []
    for seed in range(60):
        case = cascaded_case(seed, AVX2_CORE if seed % 7 == 0 else DEFAULT_CORE)
        case.check(HostRuntime(case.image))
        links += [link for cascade in case.plan.cascades for link in cascade.links]
    assert {type(x.operation.layer) for x in links} >= {
        Input,
        Conv,
        Pool,
        SumPool,
        Gather,
        Pairwise,
    }
    assert {x.cutter.axis for x in links} == {0, 1}
    assert any(x.operation.added for x in links)
    assert any(x.operation.pool for x in links)
    assert any(reach.repeat > 1 for x in links for reach in x.cutter.reaches)


@pytest.fixture(scope="module")
def wide_start(tmp_path_factory):
    """A network whose first maps are far larger than the rest."""
    net, codes = SeededNetwork(2, 32, 12), Codes(8)
    x = net.activate(net.conv(net.input(codes), 16, 8), codes)
    x = net.activate(net.conv(x, 16, 8, groups=16), codes)
    x = net.activate(net.conv(x, 4, 8, stride=2), codes)
    path = tmp_path_factory.mktemp("cascades") / "net.onnx"
    path.write_bytes(net.model(x).SerializeToString())
    return path


def test_only_a_limit_brings_cascades_and_each_layer_keeps_its_line(wide_start):
    whole, cascaded = edgeq.info(wide_start), edgeq.info(wide_start, ram=6144)
    assert not any(layer.cascade for layer in whole.layers)
    assert cascaded.arena_bytes <= 6144 < 2 * 32 * 12 * 16 <= whole.arena_bytes
    assert [(x.number, x.macs) for x in cascaded.layers] == [
        (x.number, x.macs) for x in whole.layers
    ]
    assert [x.cascade for x in cascaded.layers if x.macs] == [1, 1, 1]
    assert sum(x.cycles for x in cascaded.layers) == cascaded.cycles > whole.cycles


def test_each_choice_that_info_lists_gives_the_plan_that_it_shows(wide_start):
    choices = edgeq.info(wide_start).ram_choices
    assert [x.has_cascades for x in (choices[0], choices[-1])] == [False, True]
    for choice in choices:
        info = edgeq.info(wide_start, ram=choice.ram)
        assert (info.arena_bytes, info.cycles) == (choice.arena_bytes, choice.cycles)
    with pytest.raises(edgeq.EdgeqError, match=f"at least {choices[-1].ram:,} bytes"):
        edgeq.info(wide_start, ram=choices[-1].ram // 2)


@pytest.mark.slow
def test_a_cascade_is_tuned_built_timed_and_verified(wide_start, tmp_path):
    model = edgeq.load(wide_start, ram=6144)
    tuning = edgeq.tune(model, board="stm32", port="emu", output=tmp_path / "tuning.json").file
    built = edgeq.build(wide_start, board="stm32", output=tmp_path / "out", ram=6144, tuning=tuning)
    timed = edgeq.bench(built.folder, port="emu")
    report = json.loads((built.folder / "report.json").read_text())
    assert timed.verified
    assert [x.macs for x in timed.layers if x.kernel == "loop"] == [timed.macs]
    assert timed.cycles == pytest.approx(report["cycles"], rel=0.15)
    assert f"{timed.layers[0].cycles:,} cycles" in (built.folder / "report.html").read_text()
    assert edgeq.verify(model, model.random_inputs(1), on="stm32", port="emu").verified


@pytest.mark.slow
def test_an_export_that_takes_its_input_by_rows_passes_its_self_test(wide_start, tmp_path):
    edgeq.export(
        wide_start,
        format="c",
        name="net",
        ram=edgeq.info(wide_start).ram_choices[-1].ram,
        output=tmp_path,
    )
    assert (tmp_path / "eq_input_rows.c").exists()
    check_call(require("gcc"), "-DEQ_EXAMPLE=1", *tmp_path.glob("*.c"), "-o", tmp_path / "net")
    check_call(tmp_path / "net")


@pytest.mark.slow
@pytest.mark.parametrize(("board", "core"), [("stm32", "cortex-m4"), ("pico", "cortex-m0plus")])
@pytest.mark.parametrize(
    ("kernel", "high", "bits"), [("conv_table", 3, 1), ("depthwise_direct", 255, 8)]
)
def test_the_deepest_calls_leave_room_on_the_stack(board, core, kernel, high, bits):
    """Those are a loop's, of an add, of a convolution, of the affine op for a doubtful sum."""
    maker = Maker(0, (64, 16, 16), high)
    if high == 3:
        maker.same_conv(16, 1, 1)
    branch, maker.last = maker.last, maker.input
    maker.same_conv(16, bits, is_depthwise="depthwise" in kernel)
    if high == 255:
        maker.affine(high=255)
    maker.add_codes(branch, high, is_uniform=high == 255)
    maker.same_conv(4, bits, 1, 2)
    maker.threshold(levels=3)
    case = Case(plan(maker.network(), 16 * 1024, core), maker.samples[:1])
    (step,) = [x for x in case.plan.steps if x.operation.added]
    assert step.link
    assert step.variant.kernel == kernel
    case.check(runtime := emulated_runtime(case.image, board))
    runtime.write_input(bytes(maker.input.size))
    peak = runtime.run().peak_stack
    assert peak < 2304 - 128, "the linker script gives the stack 2,304 bytes"
