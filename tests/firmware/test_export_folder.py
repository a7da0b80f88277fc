"""An export never takes a user's file, and says clearly what it refuses."""

import json
import shutil

import pytest

import edgeq
from edgeq.cli.commands.export import print_result
from edgeq.firmware.export.folder import RECORD
from testkit.exports import float_model, integer_model
from testkit.programs import cli


@pytest.fixture
def a(tmp_path):
    return integer_model(tmp_path / "a.onnx")


@pytest.fixture
def b(tmp_path):
    return float_model(tmp_path / "b.onnx")


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "out"


def contents(folder):
    paths = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def refused(match, folder, model, **options):
    before = contents(folder)
    with pytest.raises(edgeq.EdgeqError, match=match):
        edgeq.export(model, output=folder, **{"format": "c"} | options)
    assert contents(folder) == before


def test_the_result_lists_the_files_and_the_same_export_rewrites_none(a, folder):
    result = edgeq.export(a, format="c", output=folder)
    assert contents(folder).keys() == {*result.files, RECORD}
    inodes = [(folder / name).stat().st_ino for name in result.files]
    assert edgeq.export(a, format="c", output=folder) == result
    assert [(folder / name).stat().st_ino for name in result.files] == inodes


def test_a_new_model_of_the_same_name_leaves_only_its_own_files_and_the_users(a, b, folder):
    edgeq.export(b, format="cmake", name="net", output=folder)
    (folder / "src/main.c").write_text("mine")
    result = edgeq.export(a, format="c", name="net", output=folder)
    assert {"CMakeLists.txt", "src/eq_conv_float.c"} < set(result.removed)
    assert contents(folder).keys() == {*result.files, RECORD, "src/main.c"}
    assert not (folder / "examples").exists()


def test_a_second_model_keeps_the_first_whole_until_its_source_is_deleted(a, b, folder):
    first = edgeq.export(b, format="c", output=folder)
    before = contents(folder)
    second = edgeq.export(a, format="c", output=folder)
    assert second.models == ("b", "a")
    assert all(contents(folder)[name] == before[name] for name in first.files)
    (folder / "b.c").unlink()
    assert edgeq.export(a, format="c", output=folder).models == ("a",)
    assert contents(folder).keys() == {*second.files, RECORD}


@pytest.mark.parametrize("name", ["a.h", "edgeq.c", "a_image.eqb", RECORD])
def test_a_users_file_is_never_overwritten(a, folder, name):
    folder.mkdir()
    (folder / name).write_text("mine")
    refused(name, folder, a)


def test_neither_is_an_edited_file_nor_a_link(a, b, folder, tmp_path):
    edgeq.export(a, format="c", name="net", output=folder)
    header = (folder / "net.h").read_bytes()
    (folder / "net.h").write_bytes(header + b"/* mine */\n")
    refused(r"'net\.h'.*changed since", folder, b, name="net")
    (folder / "net.h").unlink()
    (tmp_path / "linked.h").write_bytes(header)
    (folder / "net.h").symlink_to(tmp_path / "linked.h")
    refused(r"'net\.h'", folder, b, name="net")


def test_an_edited_example_and_an_edited_leftover_are_kept(a, b, folder):
    edgeq.export(b, format="c", name="net", output=folder)
    for name in "net_example.c", "eq_conv_float.c":
        (folder / name).write_text("mine")
    assert edgeq.export(a, format="c", name="net", output=folder).kept == (
        "net_example.c",
        "eq_conv_float.c",
    )
    edgeq.export(a, format="arduino", name="net", output=folder)
    assert contents(folder)["net_example.c"] == contents(folder)["eq_conv_float.c"] == b"mine"


def test_other_line_endings_are_no_edit(a, b, folder):
    edgeq.export(a, format="c", name="net", output=folder)
    (folder / "net.h").write_bytes((folder / "net.h").read_bytes().replace(b"\n", b"\r\n"))
    edgeq.export(b, format="c", name="net", output=folder)
    assert "typedef float net_input_t" in (folder / "net.h").read_text()


def test_the_model_is_never_overwritten(a, folder):
    folder.mkdir()
    refused("overwrite an input", folder, shutil.copy(a, folder / "a_image.eqb"), name="a")


def test_models_that_cannot_share_a_folder(a, b, folder):
    edgeq.export(a, format="c", name="net", output=folder)
    refused("as --format c", folder, b, format="zephyr")
    refused("another --name", folder, b, name="NET")
    refused("another --name", folder, b, name="net_image")
    record = json.loads((folder / RECORD).read_text())
    record["models"]["net"]["runtime"] = "0"
    (folder / RECORD).write_text(json.dumps(record))
    refused(r"another version.*delete .*net\.c", folder, b)
    assert edgeq.export(b, format="c", name="net", output=folder).models == ("net",)


@pytest.mark.parametrize(
    ("change", "match"),
    [
        ({"format_version": 2}, "newer edgeq"),
        ({"files": {"../a.onnx": ""}}, "damaged"),
        ({"models": {"x": {}}}, "damaged"),
    ],
)
def test_a_record_that_cannot_be_trusted(a, folder, change, match):
    edgeq.export(a, format="c", output=folder)
    (folder / RECORD).write_text(json.dumps(json.loads((folder / RECORD).read_text()) | change))
    refused(match, folder, a)


@pytest.mark.parametrize(
    ("options", "match"),
    [
        ({"name": "2 nets"}, "cannot start a C name.*--name model_2_nets"),
        ({"name": "../net"}, "--name net"),
        ({"name": "net\n"}, "--name net"),
        ({"name": ""}, "--name model"),
        ({"name": "string"}, "C library.*--name model_string"),
        ({"name": "eq_view"}, "runtime"),
        ({"format": "rust"}, "format 'rust'.*cmake"),
        ({"core": "z80"}, "core 'z80'.*rv32imc"),
        ({"ram": 16}, "at least"),
    ],
)
def test_bad_options(a, folder, options, match):
    refused(match, folder, a, **options)


def test_a_folder_that_is_a_file(a, folder):
    folder.write_text("mine")
    refused("Cannot write", folder, a)


def test_the_command(a, folder, capsys):
    roomy = edgeq.export(a, format="c", output=folder).arena_bytes
    options = ["--name", "net", "--core", "cortex-m4", "--ram", roomy - 4, "-o", folder]
    result = json.loads(cli("export", a, "--format", "c", "--json", *options).stdout)
    assert result["arena_bytes"] < roomy
    assert f"#define NET_ARENA_BYTES {result['arena_bytes']}\n" in (folder / "net.h").read_text()
    print_result(edgeq.export(a, format="c", name="third", output=folder))
    assert "Also in the folder: a, net." in capsys.readouterr().out


def test_a_board_gives_the_image_that_build_makes(example_build, folder):
    result = edgeq.export(format="c", board="stm32", output=folder)
    assert (result.board, result.model_hash) == ("stm32", example_build.model_hash)
    built = (example_build.folder / "model.eqb").read_bytes()
    assert (folder / "fashion_image.eqb").read_bytes() == built


def test_a_core_takes_the_place_of_a_board(a, folder):
    assert edgeq.export(a, format="c", board="pico", output=folder).core == "cortex-m0plus"
    with pytest.warns(edgeq.EdgeqWarning, match="not for the board pico"):
        assert (
            edgeq.export(a, format="c", board="pico", core="rv32imc", output=folder).board is None
        )


def test_verilog(folder, capsys):
    result = edgeq.export(format="verilog", name="net", output=folder)
    assert contents(folder).keys() == {*result.files, RECORD}
    assert "module net_top" in (folder / "net_top.v").read_text()
    print_result(result)
    assert "instantiate net_top" in capsys.readouterr().out
    for match, options in [
        ("another folder", {"name": "other"}),
        ("for the C formats", {"core": "cortex-m4"}),
        ("--ram has no use", {"ram": 1000}),
        ("for FPGAs", {"board": "pico"}),
    ]:
        refused(match, folder, None, format="verilog", **options)
    refused("for microcontrollers", folder, None, board=result.board)
