"""Ctrl-C, a full disk, awkward paths and builds at the same time."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import edgeq
from edgeq.api.model import EXAMPLE_MODEL
from edgeq.cli.app import app
from edgeq.device.emulator.machine import Machine
from edgeq.files import write_files
from edgeq.targets.build_folder import read_build
from testkit.exports import float_model, integer_model
from testkit.graphs import Builder
from testkit.programs import call, cli

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform != "linux", reason="these use Linux's signals"),
]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def running_in_session(session):
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            state, _, _, own_session = path.read_text().rsplit(")", 1)[1].split()[:4]
            if state != "Z" and int(own_session) == session:
                found.append(path)
    return found


def start(*arguments, **options):
    command = [sys.executable, "-m", "edgeq", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, start_new_session=True, **pipes, **options)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_build_leaves_the_earlier_one_and_no_process(
    example_build, tmp_path, number
):
    shutil.copytree(example_build.folder, tmp_path / "out")
    (tmp_path / "temporary").mkdir()
    before = contents(tmp_path)
    environment = {**os.environ, "TMPDIR": str(tmp_path / "temporary")}
    environment["EDGEQ_CACHE"] = str(tmp_path / "cache")
    with start("build", "--board", "pico", "-o", tmp_path / "out", env=environment) as process:
        while not list(tmp_path.glob("temporary/*/*.o")):
            assert process.poll() is None
            time.sleep(0.01)
        assert running_in_session(process.pid)
        process.send_signal(number)
        errors = process.communicate()[1]
    assert (process.returncode, "Traceback" in errors) == (130, False)
    assert contents(tmp_path) == before
    time.sleep(0.3)
    assert running_in_session(process.pid) == []


@pytest.fixture(params=["SIGINT", "SIGTERM", "SIGHUP"])
def interrupt(request):
    """Sends one of the signals that the command line treats as Ctrl-C."""
    number = signal.Signals[request.param]
    earlier = signal.signal(number, signal.default_int_handler)
    yield lambda: signal.raise_signal(number)
    signal.signal(number, earlier)


def test_ctrl_c_waits_until_a_set_of_files_is_whole(tmp_path, monkeypatch, interrupt):
    def replace(self, target, real=Path.replace):
        interrupt()
        return real(self, target)

    monkeypatch.setattr(Path, "replace", replace)
    files = {tmp_path / "a": b"new", tmp_path / "b": b"new"}
    (tmp_path / "obsolete").touch()
    with pytest.raises(KeyboardInterrupt):
        write_files(files, [tmp_path / "obsolete"])
    assert contents(tmp_path) == files


def test_ctrl_c_stops_the_emulated_core(example_build, monkeypatch, interrupt):
    @contextmanager
    def watched(self, real=Machine._watched):
        with real(self):
            with suppress(KeyboardInterrupt):  # as in a callback from C
                interrupt()
            yield

    monkeypatch.setattr(Machine, "_watched", watched)
    with pytest.raises(KeyboardInterrupt):
        edgeq.bench(example_build.folder, port="emu")


def test_ctrl_c_during_a_finalizer_is_not_lost():
    code = """
import signal, time, weakref, edgeq, edgeq.cli.main
def boards():
    weakref.finalize(set(), signal.raise_signal, signal.SIGTERM)
    for _ in range(3000):
        time.sleep(0.01)
edgeq.boards = boards
edgeq.cli.main.main()
"""
    done = call(sys.executable, "-c", code, "boards")
    assert (done.returncode, done.stderr.strip()) == (130, "")


WRITERS = {
    "build": "m.onnx --board stm32 -o out",
    "run": "m.onnx --input x.npz -o out/old.npy",
    "quantize": "float.onnx --data x.npz --precision int8 -o out/old.onnx",
    "tune": "m.onnx --board stm32 --port emu --reset -o out/old.json",
    "export": "m.onnx --format c -o out",
    "eval": "-o out",
    "bench": "out --port emu",
}
ONLY_A_PAGE = "eval", "bench"


@pytest.fixture
def earlier_outputs(example_build, tmp_path):
    shutil.copytree(example_build.folder, tmp_path / "out")
    g = Builder(8, 3, 3)
    g.save(tmp_path / "m.onnx", g.conv(g.quant("x"), 8, 8, (1, 1)))
    g = Builder(8, 3, 3)
    g.save(tmp_path / "float.onnx", g.op("Conv", "x", g.random.normal(size=(8, 8, 1, 1))))
    np.savez(tmp_path / "x.npz", inputs=g.random.uniform(0, 3, size=(9, 8, 3, 3)))
    edgeq.run(output=tmp_path / "out/old.npy")  # which also puts the host's runtime in its cache
    edgeq.quantize(tmp_path / "float.onnx", tmp_path / "x.npz", output=tmp_path / "out/old.onnx")
    shutil.copy(Path(__file__).parents[1] / "formats/tuning-1.json", tmp_path / "out/old.json")
    return contents(tmp_path)


def invoke_with_failing_writes(name, folder, monkeypatch, error):
    def fsync(descriptor, real=os.fsync):
        if Path(f"/proc/self/fd/{descriptor}").resolve().is_relative_to(folder):
            raise error
        real(descriptor)

    monkeypatch.chdir(folder)
    monkeypatch.setattr(os, "fsync", fsync)
    return CliRunner().invoke(app, [name, *WRITERS[name].split()], catch_exceptions=False)


@pytest.mark.parametrize("name", WRITERS)
def test_ctrl_c_while_writing_leaves_earlier_outputs_whole(
    earlier_outputs, tmp_path, monkeypatch, name
):
    done = invoke_with_failing_writes(name, tmp_path, monkeypatch, KeyboardInterrupt())
    assert done.exit_code == 130
    assert contents(tmp_path) == earlier_outputs


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in ONLY_A_PAGE])
def test_a_full_disk_leaves_earlier_outputs_whole(earlier_outputs, tmp_path, name):
    import resource

    done = cli(
        name,
        *WRITERS[name].split(),
        cwd=tmp_path,
        env={**os.environ, "PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
    )
    assert (done.returncode, "Traceback" in done.stderr, "room" in done.stderr) == (1, False, True)
    assert contents(tmp_path) == earlier_outputs


@pytest.mark.parametrize("name", [name for name in WRITERS if name not in ONLY_A_PAGE])
def test_a_disk_that_fills_at_the_outputs_leaves_them_whole(
    earlier_outputs, tmp_path, monkeypatch, name
):
    with pytest.raises(edgeq.EdgeqError, match=r"Cannot write out.*make room"):
        invoke_with_failing_writes(name, tmp_path, monkeypatch, OSError(errno.ENOSPC, "full"))
    assert contents(tmp_path) == earlier_outputs


@pytest.mark.parametrize("name", ONLY_A_PAGE)
def test_a_full_disk_costs_a_result_only_its_page(earlier_outputs, tmp_path, monkeypatch, name):
    with pytest.warns(edgeq.EdgeqWarning, match="no new report.html.*make room"):
        done = invoke_with_failing_writes(
            name, tmp_path, monkeypatch, OSError(errno.ENOSPC, "full")
        )
    assert done.exit_code == 0
    assert contents(tmp_path) == earlier_outputs


def test_a_missing_temporary_folder_is_not_blamed_on_the_data(tmp_path, monkeypatch):
    model = edgeq.load()
    np.savez(tmp_path / "x.npz", inputs=np.zeros((2000, *model.input_shape), np.float32))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    with pytest.raises(edgeq.EdgeqError, match=r"The input .*x\.npz cannot be unpacked.*TMPDIR"):
        model.run(tmp_path / "x.npz")


def test_two_exports_at_once_share_a_folder(tmp_path, monkeypatch):
    def slow_fsync(_):
        time.sleep(0.02)

    def export(path):
        return edgeq.export(path, format="c", output=tmp_path / "out").models

    paths = integer_model(tmp_path / "a.onnx"), float_model(tmp_path / "b.onnx")
    edgeq.export(paths[0], format="c", output=tmp_path / "warm")
    monkeypatch.setattr(os, "fsync", slow_fsync)
    with ThreadPoolExecutor(2) as pool:
        assert sorted(map(len, pool.map(export, paths))) == [1, 2]


def test_two_builds_at_once_on_paths_with_spaces_and_accents(tmp_path):
    place = tmp_path / "Zoë's modèles (2) #1"
    (place / "tmp é").mkdir(parents=True)
    model = shutil.copy(EXAMPLE_MODEL, place / "réseau un.onnx")
    environment = {**os.environ, "TMPDIR": str(place / "tmp é")}
    builds = [
        start("build", model, "--board", board, "-o", place / "dé jà", env=environment)
        for board in ("stm32", "nucleo-l476rg")
    ]
    assert [(process.communicate()[1], process.returncode) for process in builds] == [("", 0)] * 2
    assert read_build(place / "dé jà").board.name in ("stm32", "nucleo-l476rg")
    assert not list(place.rglob("*.tmp"))
