"""Exports compile and link under other people's compilers, and run here and on emulated cores."""

import re
import shutil

import pytest

import edgeq
from edgeq.firmware.export import formats, runtime
from testkit.compilers import (
    COMPILERS,
    CORES,
    WARNINGS,
    compile_into,
    gcc_for,
    link,
    run,
    symbols_of,
)
from testkit.exports import check_two_models, two_models
from testkit.programs import ROOT, call, check_call, require

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return two_models(tmp_path_factory.mktemp("models"))


# tools/export_matrix.py runs every compiler, target and level. GNU C lets GCC fuse floats.
@pytest.mark.parametrize(
    ("compiler", "target", "options"),
    [
        ("gcc", "host", "-std=c99 -O0"),
        ("gcc", "cortex-m0plus", "-std=c99 -Os"),
        ("gcc", "cortex-m4", "-std=c99 -O0"),
        ("gcc", "cortex-m7", "-std=gnu99 -O2"),
        ("clang", "cortex-m0plus", "-std=c99 -O0"),
        ("clang", "cortex-m4", "-std=c99 -O2"),
        ("clang", "cortex-m33", "-std=c99 -O0"),
        ("clang", "rv32imc", "-std=c99 -Os"),
    ],
)
def test_two_models_of_one_folder_share_an_arena(models, tmp_path, compiler, target, options):
    for path in check_two_models(models, compiler, target, options.split(), tmp_path):
        for symbol in symbols_of(path) if path.name.startswith(("eq_", "edgeq")) else ():
            binding = symbol["st_info"]["bind"]
            if symbol["st_shndx"] == "SHN_UNDEF":
                assert binding != "STB_WEAK", f"no library would give {path.name} {symbol.name}"
            elif binding != "STB_LOCAL":
                assert binding == "STB_WEAK", f"two folders would both define {symbol.name}"
                assert symbol.name.endswith(runtime.shipped_runtime().digest)


@pytest.mark.parametrize("target", ["host", *CORES])
def test_the_headers_are_cpp(models, tmp_path, target):
    for path in models.values():
        edgeq.export(path, format="c", output=tmp_path)
    (tmp_path / "user.cpp").write_text(
        '#include "a.h"\n#include "b.h"\nstatic EQ_ARENA(arena, A_ARENA_BYTES);\n'
        "int run(a_input_t *in, void *out) { return a_run(in, out, arena, sizeof arena); }\n"
    )
    for name, command in ("gcc", gcc_for(target, "g++")), ("clang", COMPILERS["clang"](target)):
        (made,) = compile_into(tmp_path / name, [*command, "-std=c++11"], [tmp_path / "user.cpp"])
        assert "a_run" in [symbol.name for symbol in symbols_of(made)]


def link_two_folders(models, folder, *checks):
    """Links as `cc a/*.c b/*.c main.c` does. Returns the names of the program's symbols."""
    sources = [*folder.glob("[ab]/*.c"), ROOT / "testkit/c/two_models.c"]
    places = [f"-I{place}" for place in (folder / "a", folder / "b", models["a"].parent)]
    check_call(require("gcc"), *WARNINGS, *checks, *places, *sources, "-o", folder / "program")
    assert check_call(folder / "program") == ""
    return [symbol.name for symbol in symbols_of(folder / "program")]


def test_two_folders_for_different_cores_share_one_runtime(models, tmp_path):
    for name, core in ("a", "cortex-m0plus"), ("b", "rv32imc"):
        edgeq.export(models[name], format="c", core=core, output=tmp_path / name)
    checks = "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    names = link_two_folders(models, tmp_path, *checks)
    assert sum(name.startswith("eq_run_step") for name in names) == 1


def test_folders_from_two_versions_keep_their_own_runtimes(models, tmp_path, monkeypatch):
    edgeq.export(models["a"], format="c", output=tmp_path / "a")
    files = dict(runtime.shipped_runtime()._originals)
    assert "const eq_step *step;" in files["eq_kernel.h"]
    files["eq_kernel.h"] = files["eq_kernel.h"].replace(
        "const eq_step *step;", "uint32_t newer[2]; const eq_step *step;", 1
    )
    newer = runtime.Runtime(files)
    monkeypatch.setattr(formats, "shipped_runtime", lambda: newer)
    edgeq.export(models["b"], format="c", output=tmp_path / "b")
    assert sum(name.startswith("eq_run_step") for name in link_two_folders(models, tmp_path)) == 2

    shutil.copy(tmp_path / "a/a.c", tmp_path / "b")
    shutil.copy(tmp_path / "a/a.h", tmp_path / "b")
    assert "another version of edgeq" in call("gcc", "-E", tmp_path / "b/a.c").stderr


def test_only_the_kernels_of_the_model_are_exported(models, tmp_path):
    for name, path in models.items():
        result = edgeq.export(path, format="c", output=tmp_path / name)
        assert set(result.kernels) == {layer.kernel for layer in edgeq.info(path).layers}
        text = "".join(source.read_text() for source in result.folder.glob("*.c"))
        assert set(re.findall(r"EQ_SHARED\(eq_kernel_(\w+)\)", text)) == set(result.kernels)


def test_the_files_of_every_core_and_the_names_from_macros_are_found():
    found = runtime.Runtime(
        {
            "edgeq.h": "",
            "eq_a.h": "#ifndef EQ_A_H\n#define EQ_A_H\n#if ARM\n#define FAST eq_arm\n#else\n"
            "#define FAST eq_plain\n#endif\nstatic inline int eq_h(void) { return eq_by_h(); }\n"
            "static inline int eq_idle(void) { return eq_unused(); }\n#endif\n",
            "eq_a.c": '#include "eq_a.h"\nint eq_a() { return FAST() + eq_h() + eq_made_2(); }\n',
            "eq_arm.c": "#if ARM\n#include <arm_neon.h>\nint eq_arm(void) { return 0; }\n#endif\n",
            "eq_plain.c": "const int eq_table[] = {1}, eq_one = 1;\nint eq_plain(void) {}\n",
            "eq_by_h.c": "static int eq_made_2;\nint eq_by_h(void) { return 0; }\n",
            "eq_made.c": "#define MAKE(n) int eq_made_##n(void) { return n; }\nMAKE(1) MAKE(2)\n",
            "eq_unused.c": "int eq_unused(void) { return 0; }\n",
        }
    ).files_for(["eq_a /* eq_unused */"])
    assert "eq_unused.c" not in found
    assert {"eq_a.h", "eq_arm.c", "eq_plain.c", "eq_by_h.c", "eq_made.c"} < found.keys()
    assert "<arm_neon.h>\nEQ_SHARED(eq_arm)\nint eq_arm" in found["eq_arm.c"]
    assert "EQ_SHARED(eq_made_1)\nEQ_SHARED(eq_made_2)\nMAKE(1)" in found["eq_made.c"]
    assert "EQ_SHARED(eq_table)\nEQ_SHARED(eq_one)\n" in found["eq_plain.c"]


@pytest.mark.parametrize("target", ["cortex-m4", "rv32imc"])
def test_an_emulated_core_reports_a_failure(tmp_path, target):
    (tmp_path / "main.c").write_text("int main(void) { return 7; }\n")
    objects = compile_into(tmp_path / "objects", gcc_for(target), [tmp_path / "main.c"])
    assert run(target, link(target, objects, tmp_path)) == 7
