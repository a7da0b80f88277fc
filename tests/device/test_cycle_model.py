"""Each rule of the timing tables, on a few assembled instructions."""

import io

import pytest
from elftools.elf.elffile import ELFFile

from edgeq import reference
from edgeq.device.emulator.cycles import CycleModel
from edgeq.device.emulator.port import EmulatedPort
from edgeq.device.emulator.stalls import Cache, FlashTiming, Stalls
from edgeq.device.emulator.virtual_board import VirtualBoard
from edgeq.device.ports import SETTINGS
from edgeq.device.runtime import BoardRuntime
from edgeq.hardware.board import load_board
from edgeq.network import Conv, Window, sums_tensor
from edgeq.plan.planner import plan
from edgeq.targets.sessions import Session
from edgeq.toolchain import run_zig
from testkit.boards import emulated_runtime, firmware_for, small_case
from testkit.networks import Case, Maker


def model_of(cpu, source, folder):
    (folder / "a.s").write_text(f".syntax unified\n.thumb\n{source}\n")
    run_zig(["clang", "--target=arm-none-eabi", f"-mcpu={cpu}", "-c", "a.s"], folder)
    code = ELFFile(io.BytesIO((folder / "a.o").read_bytes())).get_section_by_name(".text").data()
    return CycleModel(cpu, lambda address, size: code[address : address + size]), len(code)


@pytest.mark.parametrize(
    ("source", "cycles"),
    [
        ("adds r0, r1; smlad r2, r3, r4, r2", 2),
        ("udiv r0, r1, r2", 7),
        ("ldr r0, [r1]; ldrb r2, [r1, #4]; ldr r3, [r1, r4]", 4),
        ("ldr r0, [r1]; ldr r2, [r0]", 4),
        ("adds r1, #4; ldr r0, [r1]", 4),
        ("cmp r1, #4; ldr r0, [r1]", 3),
        ("str r0, [r1, #4]; str r0, [r1, r2]", 3),
        ("ldrd r0, r1, [r2]", 3),
        ("ldm r0!, {r1-r4}; push {r4, lr}", 8),
    ],
)
def test_cortex_m4(tmp_path, source, cycles):
    model, size = model_of("cortex-m4", source, tmp_path)
    model.on_block(None, 0, size, None)
    assert (model.instructions, model.cycles) == (source.count(";") + 1, cycles)
    model.on_block(None, 0, size, None)
    assert model.cycles == 2 * cycles + 2, "going back to the start is a taken branch"


@pytest.mark.parametrize(
    ("source", "cycles"),
    [
        ("adds r0, r1; muls r2, r3", 2),
        ("ldr r0, [r1]; ldr r2, [r1, #4]; strb r0, [r1]", 6),
        ("ldm r0!, {r1-r3}; push {r4, lr}", 7),
        ("pop {r4, pc}", 4),
        ("dsb; bx lr", 4),
    ],
)
def test_cortex_m0plus(tmp_path, source, cycles):
    model, size = model_of("cortex-m0plus", source, tmp_path)
    model.on_block(None, 0, size, None)
    assert model.cycles == cycles
    model.on_block(None, 0, size, None)
    assert model.cycles == 2 * cycles + 1, "going back to the start is a taken branch"


def stalls_of(source, blocks, folder, timing=None):
    """The stalls of running each block of (address, size), with no wait states unless given."""
    model, _ = model_of("cortex-m4", source, folder)
    model.stalls = Stalls(timing or FlashTiming(16, 0, Cache(1, 1), Cache(1, 1), False), 0, 4096)
    for block in blocks:
        model.on_block(None, *block, None)
    return model.stalls.cycles


@pytest.mark.parametrize(
    ("source", "block", "stalls"),
    [
        ("nop.w; nop.w; nop.w", (0, 12), 0),
        ("nop; nop.w; nop.w", (0, 10), 0),
        ("nop; nop.w; nop.w; nop.w", (0, 14), 1),
        ("nop; nop.w", (2, 4), 1),
        ("ldr pc, [r0]", (0, 4), 1),
        ("ldr.w r1, [r0]; ldr pc, [r0]", (0, 8), 2),
    ],
)
def test_the_pipelines_stalls(tmp_path, source, block, stalls):
    assert stalls_of(source, [block], tmp_path) == stalls


@pytest.mark.parametrize(
    ("lines", "prefetches", "stalls"), [(4, False, 3 * 5), (2, False, 6 * 5), (4, True, 5 + 2 * 2)]
)
def test_a_loop_of_three_lines_waits_again_if_the_cache_is_smaller(
    tmp_path, lines, prefetches, stalls
):
    timing = FlashTiming(16, 5, Cache(1, lines), Cache(1, 1), prefetches)
    assert stalls_of("nop.w;" * 20, [(32, 48)] * 2, tmp_path, timing) == stalls


def test_a_cache_drops_the_least_recently_used_line_of_a_set():
    cache = Cache(sets=2, ways=2)
    assert [line for line in (0, 2, 1, 0, 4, 0, 2, 1) if cache.misses(line)] == [0, 2, 1, 4, 2]


@pytest.mark.slow
def test_more_wait_states_raise_the_estimate_and_not_the_cycles():
    case, costs = small_case(1, 600), []
    for name in "nucleo-f401re", "nucleo-f446re":
        board, flash = load_board(name), firmware_for(case.image, name).flash
        port = EmulatedPort(VirtualBoard.running(board, flash, True, True), **SETTINGS)
        runtime = BoardRuntime(port, board, case.image)
        Session(case.plan, runtime).write_input(case.samples[0])
        costs.append(runtime.run())
    slow, fast = costs
    assert slow.cycles == fast.cycles < slow.estimated_cycles < fast.estimated_cycles
    weight_lines = (len(case.image.data) - 1024) // 16
    assert fast.estimated_cycles - slow.estimated_cycles > (5 - 2) * weight_lines > 0


@pytest.mark.slow
def test_systick_counts_across_its_24_bit_wraps():
    maker = Maker(3, (48, 64, 8), high=255)
    weights = maker.weights((16, 3, 3, 8), 8)
    maker.add(Conv, (maker.input,), sums_tensor(48, 64, weights, 255), weights, Window(3, 3), 0)
    maker.threshold()
    case = Case(plan(maker.network()), maker.samples)
    runtime = emulated_runtime(case.image, "pico", timed=True)
    session = Session(case.plan, runtime)
    session.write_input(case.samples[0])
    model = runtime._agent.port.board._running._model
    before, cost = model.cycles, runtime.run()
    assert cost.cycles > 2**24
    assert cost.cycles == pytest.approx(model.cycles - before, abs=20_000)
    assert (session.read_output() == reference.run(case.plan.network, case.samples[0])).all()
