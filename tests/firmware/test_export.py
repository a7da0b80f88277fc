"""What an exported header offers: its self-test, sections, updates, shapes and names."""

import ctypes
import json
import re
from functools import partial

import numpy as np
import onnx
import pytest

import edgeq
from edgeq import reference
from edgeq.api.model import compiled
from edgeq.cli.commands.export import print_result
from edgeq.compiler import planning
from edgeq.csource import API
from edgeq.firmware.export import runtime
from edgeq.frontend.graph import CLASSES_KEY
from edgeq.plan.image import Image, write_image, write_plans
from edgeq.plan.planner import plan
from testkit.compilers import (
    WARNINGS,
    compile_into,
    elf_of,
    gcc_for,
    symbols_of,
)
from testkit.exports import (
    pointer,
    sample_of,
    shared_library,
    two_models,
    version_1_model,
)
from testkit.graphs import Builder
from testkit.programs import ROOT, call, check_call, require

pytestmark = pytest.mark.slow
WRONG_ANSWER, OTHER_MODEL = -1, -2


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return two_models(tmp_path_factory.mktemp("models"))


def build_example(folder, *options):
    check_call(require("gcc"), *WARNINGS, *options, *folder.glob("*.c"), "-o", folder / "example")
    return call(folder / "example")


def test_the_self_test_fails_for_a_wrong_kernel_and_for_a_damaged_image(models, tmp_path):
    edgeq.export(models["b"], format="c", output=tmp_path)
    assert build_example(tmp_path).returncode == 0
    for name, old, new, status in [
        ("eq_map_float.c", "value + operand", "value - operand", WRONG_ANSWER),
        ("b_image.c", "0x00000000,", "0x00000001,", API["ERR_CRC"]),
    ]:
        (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
        done = build_example(tmp_path)
        assert done.returncode == 1
        assert done.stdout == f"b: the self-test failed with status {status}\n"


def test_sections_come_from_the_command_line_or_from_a_header(models, tmp_path):
    result = edgeq.export(models["b"], format="c", output=tmp_path)
    (tmp_path / "edgeq_config.h").write_text('#define B_WEIGHTS_SECTION ".qspi"\n')
    assert build_example(tmp_path, '-DEQ_ARENA_SECTION=".ccmram"').returncode == 0
    elf = elf_of(tmp_path / "example")
    assert elf.get_section_by_name(".qspi").data() == (tmp_path / "b_image.eqb").read_bytes()
    assert elf.get_section_by_name(".ccmram")["sh_size"] == result.arena_bytes


def test_the_example_is_empty_on_a_board(models, tmp_path):
    edgeq.export(models["b"], format="c", output=tmp_path)
    command = [require("arm-none-eabi-gcc"), "-mcpu=cortex-m4"]
    (made,) = compile_into(tmp_path / "objects", command, [tmp_path / "b_example.c"])
    assert "main" not in [symbol.name for symbol in symbols_of(made)]


def run_on(network, integers, function, *first_arguments):
    """The function's status. After a success, its output is the reference's."""
    arena, output = np.zeros(1 << 16, np.uint32), np.zeros(network.output_offsets[-1], np.uint8)
    buffers = pointer(integers), pointer(output), pointer(arena), ctypes.c_size_t(arena.nbytes)
    status = function(*first_arguments, *buffers)
    assert status or (output == reference.run(network, integers)).all()
    return status


@pytest.mark.parametrize("all_kernels", [False, True])
def test_an_update_is_opened_at_run_time(tmp_path, all_kernels):
    def image_of(name, inputs=8, signed=0, bits=16, last=lambda g, x: x):
        g = Builder(inputs, seed=len(name))
        x = g.dense(g.quant("x", 8, signed=signed), inputs, 4, bits=8)
        path = g.save(tmp_path / f"{name}.onnx", g.quant(last(g, x), bits, 4.0, signed=1))
        edgeq.export(path, format="c", all_kernels=all_kernels, output=tmp_path / name)
        return path, np.fromfile(tmp_path / name / f"{name}_image.eqb", np.uint8)

    def status_of(image):
        return library.net_open(opened, pointer(image), ctypes.c_size_t(image.size))

    image_of("net")
    library, opened = shared_library(tmp_path / "net", "*.c"), ctypes.create_string_buffer(64)
    retrained = image_of("retrained")
    with_floats = image_of(
        "floats", last=lambda g, x: g.op("MatMul", x, np.eye(4) + g.random.random((4, 4)) / 9)
    )
    for path, image in [retrained, with_floats] if all_kernels else [retrained]:
        assert status_of(image) == 0
        eq_run = library[f"eq_run_{runtime.shipped_runtime().digest}"]
        assert run_on(compiled(path).network, sample_of(path)[1][0], eq_run, opened) == 0
    assert status_of(with_floats[1]) == (0 if all_kernels else API["ERR_KERNEL"])
    assert status_of(image_of("longer", inputs=9)[1]) == OTHER_MODEL
    assert status_of(image_of("signed", signed=1)[1]) == OTHER_MODEL
    assert status_of(image_of("bytes", bits=8)[1]) == OTHER_MODEL
    assert status_of(retrained[1][:-4]) == API["ERR_TRUNCATED"]
    newer = np.frombuffer(write_image(plan(compiled(retrained[0]).network), 2).data, np.uint8)
    assert status_of(newer) == (0 if all_kernels else API["ERR_VERSION"])
    assert (tmp_path / "net/eq_loader_2.c").exists() == all_kernels


def test_a_model_in_version_2_brings_its_loader_and_takes_either_version(tmp_path, monkeypatch):
    path, folder = version_1_model(tmp_path / "net.onnx"), tmp_path / "export"
    network = compiled(path).network
    monkeypatch.setattr(planning, "write_plans", partial(write_plans, version=2))
    edgeq.export(path, format="c", output=folder)
    assert Image((folder / "net_image.eqb").read_bytes()).version == 2
    assert not (folder / "eq_loop.c").exists()
    library, opened = shared_library(folder, "*.c"), ctypes.create_string_buffer(64)
    assert library.main() == 0
    eq_run = library[f"eq_run_{runtime.shipped_runtime().digest}"]
    for version in 1, 2:
        image = np.frombuffer(write_image(plan(network), version).data, np.uint8)
        assert library.net_open(opened, pointer(image), ctypes.c_size_t(image.size)) == 0
        assert run_on(network, sample_of(path)[1][0], eq_run, opened) == 0


def test_several_shapes(tmp_path):
    g = Builder(3, 8, 8)
    path = g.save(tmp_path / "net.onnx", g.conv(g.quant("x"), 3, 8))
    shapes = [(3, 4, 9), (3, 8, 5)]
    edgeq.export(path, format="c", shapes=shapes, profile="range+optimal", output=tmp_path)
    header = (tmp_path / "net.h").read_text()
    assert "height 8 down to 4, width 9 down to 5\n" in header
    assert "NET_INPUT_BYTES 120\n" in header
    assert "NET_MAX_INPUT_BYTES 216\n" in header
    library = shared_library(tmp_path, "*.c")
    assert library.main() == 0
    network = compiled(edgeq.load(path, shapes=[(3, 6, 7)])).network
    integers = g.random.integers(0, 4, (6, 7, 3), np.uint8)
    assert run_on(network, integers, library.net_run_shape, 6, 7) == 0
    assert run_on(network, integers, library.net_run_shape, 3, 7) == API["ERR_SHAPE"]


def test_names_stay_text(tmp_path):
    names = ['*/ #error "x', "a\\", "??/\n%s%n", "/* \u202e über", "{{ 7 * 7 }}", "\x011"]
    g = Builder(4)
    graph = g.model(g.dense(g.quant("x"), 4, len(names)))
    graph.graph.node[-1].output[0] = graph.graph.output[0].name = names[0] + names[2]
    onnx.helper.set_model_props(graph, {CLASSES_KEY: json.dumps(names)})
    onnx.save(graph, tmp_path / "3 ñets??).onnx")
    assert edgeq.export(tmp_path / "3 ñets??).onnx", format="c", output=tmp_path).name == (
        "model_3_nets"
    )
    stored = (ctypes.c_char_p * len(names)).in_dll(
        shared_library(tmp_path, "*.c"), "model_3_nets_class_names"
    )
    assert [name.decode() for name in stored] == names
    assert build_example(tmp_path, "-std=c99").returncode == 0


def test_a_file_name_that_is_no_c_name(tmp_path, capsys):
    g = Builder(4)
    path = g.save(tmp_path / "2-awkward names.onnx", g.dense(g.quant("x"), 4, 3))
    print_result(edgeq.export(path, format="c", output=tmp_path))
    assert "include model_2_awkward_names.h" in capsys.readouterr().out
    assert build_example(tmp_path, "-std=c99").returncode == 0


def test_the_manuals_functions_compile(models, tmp_path):
    edgeq.export(models["a"], format="c", name="net", output=tmp_path)
    blocks = re.findall(r"```c\n(#include.*?)```", (ROOT / "docs/integration.md").read_text(), re.S)
    assert len(blocks) == 2
    (tmp_path / "manual.c").write_text("".join(blocks))
    compile_into(tmp_path / "objects", [*gcc_for("host"), "-std=c99"], [tmp_path / "manual.c"])
