"""Each format, under its own tools. tests/ecosystems stands in for what they download."""

import json
import os
import re
import shutil
import sys
import tarfile

import numpy as np
import pytest

import edgeq
from testkit import sounds
from testkit.exports import float_model
from testkit.graphs import Builder
from testkit.programs import ROOT, check_call, require

pytestmark = pytest.mark.slow
ECOSYSTEMS = ROOT / "tests/ecosystems"
BOTH = """
int both()
{
    static EQ_ARENA(arena, EQ_LARGER(A_ARENA_BYTES, B_ARENA_BYTES));
    static EQ_ARENA(output, EQ_LARGER(A_OUTPUT_BYTES, B_OUTPUT_BYTES));
    static a_input_t a[A_INPUT_COUNT];
    static b_input_t b[B_INPUT_COUNT];
    return a_self_test(a, output, arena, sizeof arena) ||
           b_self_test(b, output, arena, sizeof arena);
}
"""
MAIN = f'#include "a.h"\n#include "b.h"\n{BOTH}\nint main() {{ return both(); }}\n'


@pytest.fixture
def export(tmp_path):
    g = Builder(4)
    a = g.save(tmp_path / "a.onnx", g.op("Add", g.quant("x", 8), g.random.normal(size=4)))
    models = {"a": a, "b": float_model(tmp_path / "b.onnx")}
    return lambda name, kind, folder: edgeq.export(models[name], format=kind, output=folder).folder


def cmake_build(source, build, *options):
    require("make")
    check_call(require("cmake"), "-S", source, "-B", build, "-Werror=dev", *options)
    check_call("cmake", "--build", build)


def test_cmake_alone_builds_and_tests_its_examples(export, tmp_path):
    folder = export("b", "cmake", tmp_path / "with space")
    cmake_build(folder, tmp_path / "build")
    assert "0 tests failed out of 1" in check_call("ctest", cwd=tmp_path / "build")


def test_cmake_as_two_subdirectories_of_a_cpp_project(export, tmp_path):
    require("g++")
    for name in "ab":
        export(name, "cmake", tmp_path / name)
    (tmp_path / "main.cpp").write_text(MAIN)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.13)\nproject(firmware CXX)\n"
        "add_subdirectory(a)\nadd_subdirectory(b)\nadd_executable(firmware main.cpp)\n"
        "target_link_libraries(firmware PRIVATE edgeq::a edgeq::b)\n"
    )
    cmake_build(tmp_path, tmp_path / "build", "-DEDGEQ_OPTIMIZATION=")
    check_call(tmp_path / "build/firmware")
    assert not list(tmp_path.glob("build/*/*_example"))


def arduino_run(sketch, libraries, build, **options):
    require("g++")
    build.mkdir()
    folders = ["-hardware", ECOSYSTEMS / "arduino", "-hardware", "/usr/share/arduino-builder"]
    folders += ["-tools", build, "-libraries", libraries, "-build-path", build]
    printed = check_call(require("arduino-builder"), *folders, "-fqbn", "test:host:host", sketch)
    assert "WARNING" not in printed
    return check_call(build / "program", **options)


def test_arduino_builds_the_example(export, tmp_path):
    folder = export("b", "arduino", tmp_path / "libraries/b")
    printed = arduino_run(
        folder / "examples/b_example/b_example.ino", folder.parent, tmp_path / "o"
    )
    assert re.fullmatch(r"b: the self-test passed\nb: the top class is \d, after 0 us\n", printed)


def test_the_keyword_examples_sketch_prints_what_it_hears(tmp_path):
    model = edgeq.load(sounds.pitch_model(tmp_path / "m.onnx"), front_end=sounds.FRONT_END)
    edgeq.export(model, format="arduino", name="words", output=tmp_path / "libraries/words")
    np.rint(32767 * sounds.recording(sounds.WORDS, 7)).astype("<i2").tofile(tmp_path / "pcm")
    sketch = ROOT / "examples/keywords/listen/listen.ino"
    with (tmp_path / "pcm").open("rb") as pcm:
        printed = arduino_run(sketch, tmp_path / "libraries", tmp_path / "o", stdin=pcm)
    assert printed.split() == [name for _, name in sounds.WORDS]


def test_arduino_links_two_libraries(export, tmp_path):
    for name in "ab":
        export(name, "arduino", tmp_path / "libraries" / name)
    sketch = tmp_path / "both/both.ino"
    sketch.parent.mkdir()
    sketch.write_text(
        f"#include <a.h>\n#include <b.h>\n{BOTH}\n"
        "void setup() { Serial.println(both()); }\nvoid loop() {}\n"
    )
    assert arduino_run(sketch, tmp_path / "libraries", tmp_path / "o") == "0\n"


def test_arduinos_properties_follow_its_specification(export, tmp_path):
    for name in "ab":
        folder = export(name, "arduino", tmp_path / "models")
    lines = (folder / "library.properties").read_text().splitlines()
    fields = dict(line.split("=", 1) for line in lines)
    required = "name", "version", "author", "maintainer", "sentence", "paragraph", "url"
    assert all(fields[name] for name in required)
    assert re.fullmatch(r"\d+\.\d+\.\d+", fields["version"])
    assert fields["includes"] == "a.h,b.h"


@pytest.fixture
def pio(tmp_path):
    """PlatformIO, with all that it would download in place, and with nothing to report."""
    dependencies = pytest.importorskip("platformio.dependencies")
    pytest.importorskip("SCons")
    require("g++")
    core = shutil.copytree(ECOSYSTEMS / "platformio", tmp_path / "core")
    scons = {
        "type": "tool",
        "name": "tool-scons",
        "version": dependencies.get_core_dependencies()["tool-scons"].lstrip("~^"),
        "spec": {"owner": "platformio", "name": "tool-scons"},
    }
    for name in "package.json", ".piopm":
        (core / "packages/tool-scons" / name).write_text(json.dumps(scons))
    settings = {"SETTING_ENABLE_TELEMETRY": "no", "DISABLE_UPGRADE_CHECK": "true", "CORE_DIR": core}
    environment = os.environ | {f"PLATFORMIO_{key}": str(x) for key, x in settings.items()}
    command = sys.executable, "-m", "platformio"
    return lambda *words, cwd: check_call(*command, *words, cwd=cwd, env=environment)


def test_platformio_packs_the_library_and_builds_its_example(export, pio, tmp_path):
    folder = export("b", "platformio", tmp_path / "b")
    pio("pkg", "pack", "-o", tmp_path / "b.tar.gz", cwd=folder)
    with tarfile.open(tmp_path / "b.tar.gz") as package:
        assert {"library.json", "src/b.c", "src/edgeq.h"} < set(package.getnames())
    example = folder / "examples/b_example"
    pio("run", "-j1", cwd=example)
    assert "the self-test passed" in check_call(example / ".pio/build/native/program")


def test_platformio_finds_two_libraries_of_a_project(export, pio, tmp_path):
    for name in "ab":
        export(name, "platformio", tmp_path / "lib" / name)
    (tmp_path / "src").mkdir()
    (tmp_path / "src/main.cpp").write_text(MAIN)
    (tmp_path / "platformio.ini").write_text("[env:native]\nplatform = native\n")
    printed = pio("run", "-j1", "-v", cwd=tmp_path)
    (command,) = [line for line in printed.splitlines() if line.endswith("src/a.c")]
    assert "-O2" in command
    assert "-Os" not in command
    check_call(tmp_path / ".pio/build/native/program")


def test_zephyrs_module_configures_and_builds(export, tmp_path):
    kconfiglib, yaml = pytest.importorskip("kconfiglib"), pytest.importorskip("yaml")
    for name in "ab":
        folder = export(name, "zephyr", tmp_path / "module")
    module = yaml.safe_load((folder / "zephyr/module.yml").read_text())
    assert module.keys() == {"name", "build", "samples"}
    assert (folder / module["build"]["cmake"] / "CMakeLists.txt").is_file()
    sample = folder / module["samples"][0] / "b"

    configuration = kconfiglib.Kconfig(str(folder / module["build"]["kconfig"]))
    configuration.load_config(str(sample / "prj.conf"))
    assert not configuration.warnings
    configuration.write_config(str(tmp_path / "config"))
    options = [f"-DZephyr_DIR={ECOSYSTEMS / 'zephyr'}", f"-DKCONFIG={tmp_path / 'config'}"]
    cmake_build(sample, tmp_path / "build", *options)
    (test,) = yaml.safe_load((sample / "sample.yaml").read_text())["tests"].values()
    assert re.search(*test["harness_config"]["regex"], check_call(tmp_path / "build/firmware"))
    assert b"a_run" not in (tmp_path / "build/firmware").read_bytes()
