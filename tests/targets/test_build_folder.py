"""A build never costs the user a file, and tells when it is out of date."""

import json
import shutil

import onnx
import pytest

import edgeq
from edgeq.hardware.fpga_board import FPGA_DIR
from edgeq.targets.build_folder import read_build
from testkit.graphs import Builder

pytestmark = pytest.mark.filterwarnings("error::edgeq.EdgeqWarning")


def save(path, seed=0, **options):
    g = Builder(16, seed=seed)
    path.with_suffix(".data").unlink(missing_ok=True)
    onnx.save(g.model(g.dense(g.quant("x"), 16, 4)), path, **options)
    return path


def build(model, folder, board="icebreaker"):
    """An FPGA's build without its bitstream is the quickest, as it compiles nothing."""
    return edgeq.build(model, board=board, output=folder, bitstream=False)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def model(tmp_path):
    return save(tmp_path / "net.onnx")


@pytest.mark.parametrize(
    "name", ["report.json", "report.html", "model.eqb", "probes.npz", "verilog/eq_core.v"]
)
@pytest.mark.parametrize("has_build", [False, True])
def test_a_file_that_is_the_users_stops_the_build(model, tmp_path, name, has_build):
    folder = tmp_path / "out"
    if has_build:
        build(model, folder)
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text('{"format_version": 7}')
    before = contents(folder)
    with pytest.raises(edgeq.EdgeqError, match=f"would overwrite .*'{name}'"):
        build(model, folder)
    assert contents(folder) == before


def test_another_boards_files_go_unless_they_were_edited(model, tmp_path):
    folder = build(model, tmp_path / "out").folder
    (folder / "verilog/pins.pcf").write_text("mine")
    (folder / "firmware.bin").write_text("mine")
    result = build(save(model, seed=1), folder, "ulx3s-25f")
    found = {x.relative_to(folder).as_posix() for x in folder.rglob("[!.]*") if x.is_file()}
    assert found == {*result.files, "verilog/pins.pcf", "firmware.bin"}
    assert not (folder / "verilog/eq_top_ice40.v").exists()


def test_a_report_cannot_list_a_file_outside_its_folder(model, tmp_path):
    folder = build(model, tmp_path / "out").folder
    report = json.loads((folder / "report.json").read_text())
    shutil.copy(folder / "model.eqb", tmp_path / "copy.eqb")
    report["files"]["../copy.eqb"] = report["files"]["model.eqb"]
    (folder / "report.json").write_text(json.dumps(report))
    build(model, folder)
    assert (tmp_path / "copy.eqb").exists()


def test_a_checkout_with_other_line_endings_is_no_edit(model, tmp_path):
    folder = build(model, tmp_path / "out").folder
    for path in [*folder.glob("report.*"), folder / "verilog/model.hex"]:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    result = build(save(model, seed=1), folder)
    assert read_build(folder).image.model_hash == result.model_hash


def assert_stale(folder, name):
    with pytest.warns(edgeq.EdgeqWarning, match=f"{name} is newer than the build.*edgeq build"):
        assert read_build(folder).is_stale


def test_only_other_contents_make_a_build_stale(model, tmp_path):
    folder = build(model, tmp_path / "out").folder
    save(model)
    assert not read_build(folder).is_stale
    save(model, seed=1)
    assert_stale(folder, "net.onnx")
    model.unlink()
    assert not read_build(folder).is_stale


def test_a_build_of_a_model_that_changed_after_loading_is_stale(model, tmp_path):
    loaded = edgeq.load(model)
    save(model, seed=1)
    assert_stale(build(loaded, tmp_path / "out").folder, "net.onnx")


def test_external_weights_and_a_board_file_are_sources_too(tmp_path):
    options = {"save_as_external_data": True, "location": "net.data", "size_threshold": 0}
    model, board = save(tmp_path / "net.onnx", **options), tmp_path / "mine.toml"
    shutil.copy(FPGA_DIR / "icebreaker.toml", board)
    graph, folder = model.read_bytes(), build(model, tmp_path / "out", board).folder
    assert save(model, seed=1, **options).read_bytes() == graph
    assert_stale(folder, "net.data")
    build(model, folder, board)
    board.write_text(board.read_text() + "\n# changed\n")
    assert_stale(folder, "mine.toml")


def test_a_copied_project_looks_at_its_own_model(tmp_path):
    (tmp_path / "a").mkdir()
    build(save(tmp_path / "a/net.onnx"), tmp_path / "a/out")
    shutil.copytree(tmp_path / "a", tmp_path / "b")
    save(tmp_path / "a/net.onnx", seed=1)
    assert not read_build(tmp_path / "b/out").is_stale
    shutil.move(tmp_path / "a/out", tmp_path / "elsewhere")
    assert_stale(tmp_path / "elsewhere", "net.onnx")


@pytest.mark.slow
def test_flash_and_bench_say_that_a_build_is_stale(model, tmp_path):
    folder = edgeq.build(model, board="stm32", output=tmp_path / "out").folder
    assert not edgeq.bench(folder, port="emu").stale
    save(model, seed=1)
    for command in edgeq.flash, edgeq.bench:
        with pytest.warns(edgeq.EdgeqWarning, match="net.onnx is newer"):
            assert command(folder, port="emu").stale
