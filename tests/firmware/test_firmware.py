"""The files of a build, against tools that we did not write."""

import io
import json
import shutil
import sys

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import edgeq
from edgeq.csource import RUNTIME_DIR
from edgeq.device.ports import open_port
from edgeq.device.runtime import BoardRuntime
from edgeq.firmware import link
from edgeq.firmware.flash_files import boot2_crc, flash_segments, seal_boot2, to_bin, to_hex, to_uf2
from edgeq.hardware.board import load_board
from edgeq.plan.image import Image
from edgeq.targets.build_folder import read_build
from edgeq.toolchain import run_zig
from testkit.boards import small_case
from testkit.graphs import Builder
from testkit.programs import ROOT, check_call, on_qemu, require

pytestmark = pytest.mark.slow
STM32 = load_board("stm32")


def test_building_twice_gives_identical_bytes(example_build, tmp_path):
    again = edgeq.build(board="stm32", output=tmp_path / "ünï code")
    assert {"firmware.elf", "firmware.bin", "firmware.hex", "model.eqb"} < set(again.files)
    for name in set(again.files) - {"report.html"}:  # to which other tests add a bench
        assert (again.folder / name).read_bytes() == (example_build.folder / name).read_bytes()


def test_bin_and_hex_equal_objcopys(example_build, tmp_path):
    objcopy, folder = require("arm-none-eabi-objcopy"), example_build.folder
    flash = (folder / "firmware.bin").read_bytes()
    check_call(objcopy, "-O", "binary", "--gap-fill=0xff", folder / "firmware.elf", tmp_path / "a")
    assert (tmp_path / "a").read_bytes() == flash
    assert (folder / "firmware.hex").read_bytes() == to_hex(STM32.family.flash_start, flash)
    (tmp_path / "long.hex").write_bytes(to_hex(STM32.family.flash_start, flash * 3))
    check_call(objcopy, "-I", "ihex", "-O", "binary", tmp_path / "long.hex", tmp_path / "b")
    assert (tmp_path / "b").read_bytes() == flash * 3


@pytest.mark.parametrize("usart", [1, 2])
def test_the_same_bin_answers_under_qemu(example_build, usart):
    with on_qemu("netduinoplus2", example_build.folder / "firmware.bin", usart - 1) as url:
        result = edgeq.bench(example_build.folder, port=url)
        outputs = edgeq.run(on="stm32", port=url).outputs
    assert (result.verified, result.timing, result.clock_hz) == (True, "simulated", 16_000_000)
    assert (outputs == edgeq.run(on="reference").outputs).all()


def prepare_link(build, folder, board=STM32):
    image = Image((build.folder / "model.eqb").read_bytes())
    link.write_link_inputs(board, image, folder)
    return image, link.firmware_sources(board)


def test_the_cycle_model_agrees_with_the_baselines_meter(example_build, cycle_meter, tmp_path):
    image, sources = prepare_link(example_build, tmp_path)
    flags = link.board_flags(STM32, image)
    objects = link.compile_objects(flags, [*sources, ROOT / "testkit/c/metered.c"], tmp_path)
    options = "-n", "--gc-sections", "--undefined=metered_open", "--undefined=metered_run"
    run_zig(["ld.lld", "-T", link.LINKER_SCRIPT, *options, *objects, "-o", "m.elf"], tmp_path)
    arguments = [tmp_path / "m.elf", "metered_run", "--setup", "metered_open"]
    theirs = json.loads(check_call(sys.executable, cycle_meter, *arguments))
    ours = edgeq.bench(example_build.folder, port="emu")
    assert ours.cycles == pytest.approx(theirs["cycles"], rel=0.01)
    assert ours.instructions == pytest.approx(theirs["instructions"], rel=0.01)


@pytest.mark.parametrize("name", ["stm32", "nucleo-l476rg", "microbit-v2", "pico"])
def test_arm_gcc_builds_working_firmware_too(example_build, tmp_path, name):
    compiler, board = require("arm-none-eabi-gcc"), load_board(name)
    image, sources = prepare_link(example_build, tmp_path, board)
    flags = [
        *link.board_flags(board, image),
        "-nostdlib",
        "-T",
        link.LINKER_SCRIPT,
        "-Wl,-n,--gc-sections",
    ]
    # GCC also calls helpers of its own on the Cortex-M0+.
    check_call(compiler, *flags, *sources, *["-lgcc"] * (name == "pico"), "-o", "elf", cwd=tmp_path)
    elf, build = (tmp_path / "elf").read_bytes(), read_build(example_build.folder)
    flash = to_bin(flash_segments(seal_boot2(elf) if name == "pico" else elf))
    runtime = BoardRuntime(open_port("emu", board, lambda: flash, timed=False), board, build.image)
    runtime.write_input(build.inputs[0].tobytes())
    runtime.run()
    assert runtime.read_output() == build.outputs[0].tobytes()


def test_cut_objects_in_the_cache_are_compiled_again(tmp_path, monkeypatch):
    image = small_case(1).image
    monkeypatch.setenv("EDGEQ_CACHE", str(tmp_path))
    monkeypatch.setattr(link, "runtime_sources", lambda: [RUNTIME_DIR / "eq_crc.c"])
    flags = link.board_flags(STM32, image)
    link._runtime_objects(flags, tmp_path)
    whole, (entry,) = (tmp_path / "eq_crc.o").read_bytes(), tmp_path.glob("objects-*")
    packed = entry.read_bytes()
    entry.write_bytes(packed[:-30])
    (tmp_path / "eq_crc.o").unlink()
    assert link._runtime_objects(flags, tmp_path) == ["eq_crc.o"]
    assert ((tmp_path / "eq_crc.o").read_bytes(), entry.stat().st_size) == (whole, len(packed))


def test_the_boot2_crc_is_crc32_mpeg2():
    assert boot2_crc(b"123456789") == 0x0376E6E7


def test_a_uf2_block_field_by_field():
    family = load_board("pico").family.uf2_family
    blocks = np.frombuffer(to_uf2(0x10000000, bytes(range(256)) + b"ab", family), "<u4").reshape(
        2, 128
    )
    header = [0x0A324655, 0x9E5D5157, 0x2000, 0x10000100, 256, 1, 2, 0xE48BFF56]
    assert blocks[1, :9].tolist() == [*header, 0xFFFF6261]
    assert blocks[:, -1].tolist() == [0x0AB16F30] * 2


def test_a_rebuild_for_another_board_leaves_no_stale_firmware(example_build, tmp_path):
    folder = shutil.copytree(example_build.folder, tmp_path / "build")
    built = edgeq.build(board="pico", output=folder)
    assert sorted(path.name for path in folder.glob("[!.]*")) == sorted(built.files)


def test_float_kernels_are_only_in_firmware_that_uses_them(example_build, tmp_path):
    g = Builder(4)
    model = g.save(tmp_path / "m.onnx", g.op("MatMul", "x", g.random.normal(size=(4, 3))))
    with_floats = edgeq.build(model, board="stm32", output=tmp_path)
    assert edgeq.bench(tmp_path, port="emu").verified
    assert b"eq_kernel_conv_float" in (with_floats.folder / "firmware.elf").read_bytes()
    plain = ELFFile(io.BytesIO((example_build.folder / "firmware.elf").read_bytes()))
    symbols = [s.name for s in plain.get_section_by_name(".symtab").iter_symbols() if s["st_size"]]
    assert not [name for name in symbols if "float" in name or "aeabi_f" in name]


@pytest.mark.slow
def test_the_newest_kernels_that_a_model_does_not_need_make_way(monkeypatch):
    image, sizes = small_case(1).image, []
    for code_bytes in 96 * 1024, 38 * 1024:
        monkeypatch.setitem(vars(STM32.family), "code_bytes", code_bytes)
        elf = ELFFile(io.BytesIO(link.link_firmware(STM32, image)))
        symbols = {
            s.name for s in elf.get_section_by_name(".symtab").iter_symbols() if s["st_size"]
        }
        has = [f"eq_kernel_{name}" in symbols for name in link.wanted_kernels(image)]
        assert has == sorted(has, reverse=True)
        sizes.append(sum(has))
    assert len(has) == sizes[0] > sizes[1] > len(image.kernels)
