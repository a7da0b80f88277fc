"""Each rule of the timing tables, on a few assembled instructions."""

import io

import pytest
from elftools.elf.elffile import ELFFile

from edgeq import reference
from edgeq.device.emulator.cycles import CycleModel
from edgeq.network import Conv, Window, sums_tensor
from edgeq.plan.planner import plan
from edgeq.targets.sessions import Session
from edgeq.toolchain import run_zig
from testkit.boards import emulated_runtime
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
