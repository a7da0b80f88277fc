"""The commands, as a user types them."""

import json
import os
import re
import sys

import numpy as np
import pytest
from typer.testing import CliRunner

import edgeq
from edgeq.cli.app import app
from testkit.graphs import Builder
from testkit.programs import check_call, cli


def as_json(*arguments, **options):
    done = cli(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.slow
def test_build_and_bench_with_no_other_argument(tmp_path):
    built = cli("build", "--board", "stm32", cwd=tmp_path)
    assert "bundled" in built.stderr
    assert all(word in built.stdout for word in ("conv_table", "of 524,288", "of 98,304"))
    report = json.loads((tmp_path / "edgeq-out/report.json").read_text())
    assert report["flash_bytes"] == (tmp_path / "edgeq-out/firmware.bin").stat().st_size
    sizes = {"input_qwords", "output_qwords", "kernel_qwords", "kn2row_col_block", "kn2row_bytes"}
    assert all(sizes <= part.keys() for part in [report["buffers"], *report["layers"]])
    assert {"arena_bytes", "weight_bytes"} <= report.keys()

    result = as_json("bench", "--port", "emu", cwd=tmp_path)
    assert (result["timing"], result["verified"], result["clock_hz"]) == ("modelled", True, 84e6)
    assert result["macs"] == 20_101_248
    assert 0 < result["instructions"] < result["cycles"]
    assert sum(x["cycles"] for x in result["layers"]) == pytest.approx(result["cycles"], rel=0.01)
    assert [x["name"] for x in result["layers"]] == [x["name"] for x in report["layers"]]
    assert "modelled" in cli("bench", "--port", "emu", cwd=tmp_path).stdout


@pytest.mark.slow
def test_run_eval_verify_and_info(tmp_path):
    model = edgeq.load()
    inputs = model.random_inputs(3)
    expected = model.run(inputs, on="reference")
    np.save(tmp_path / "in put.npy", inputs)
    np.savez(tmp_path / "données.npz", inputs=inputs, labels=expected.argmax(axis=1))

    done = cli(
        "run",
        "--input",
        "in put.npy",
        "-o",
        "out.npy",
        "--on",
        "stm32",
        "--port",
        "emu",
        cwd=tmp_path,
    )
    assert model.classes[expected[0].argmax()] in done.stdout
    saved = np.load(tmp_path / "out.npy")
    assert saved.dtype == np.float32
    np.testing.assert_array_equal(saved, expected)
    assert as_json("run", "--input", tmp_path / "in put.npy")["outputs"] == expected.tolist()

    scored = as_json("eval", "--data", tmp_path / "données.npz")
    assert (scored["accuracy"], scored["samples"], np.sum(scored["confusion"])) == (1, 3, 3)
    assert "Accuracy 100.00%" in cli("eval", "--data", tmp_path / "données.npz").stdout
    assert as_json("verify", "--on", "stm32", "--port", "emu", "--samples", "1")["verified"]
    assert "equals the reference" in cli("verify").stdout
    assert as_json("info", "--board", "stm32")["fits"]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["build", "missing.onnx", "--board", "stm32"], 1, "does not exist"),
        (["build", "--board", "arduino"], 1, "Unknown board"),
        (["bench", "--port", "emu"], 1, "edgeq build"),
        (["run", "--on", "stm32", "--port", "nonsense://"], 1, "Cannot open the port"),
        (["run", "-o", "out.csv"], 1, ".npy"),
        (["build"], 2, "--board"),
        (["verify", "--samples", "0"], 2, "--samples"),
    ],
)
@pytest.mark.slow
def test_mistakes_exit_without_a_traceback(tmp_path, arguments, status, message):
    done = cli(*arguments, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_names_stay_text(tmp_path):
    g = Builder(8)
    path = g.save(tmp_path / "m.onnx", g.dense(g.quant("x"), 8, 8, name="[bold]a\x1b[2J\n:smile:"))
    assert r"[bold]a\x1b[2J\n:smile:" in cli("info", path).stdout


@pytest.mark.slow
def test_names_that_the_terminal_cannot_show(tmp_path):
    g = Builder(8)
    path = g.save(tmp_path / "m.onnx", g.dense(g.quant("x"), 8, 8, name="層"))
    assert r"\u5c64" in cli("info", path, env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout


@pytest.mark.slow
def test_several_outputs_are_saved_by_name(tmp_path):
    g = Builder(8)
    codes = g.quant("x")
    scores = g.dense(codes, 8, 3)
    model = edgeq.load(g.save(tmp_path / "m.onnx", codes, scores))
    np.save(tmp_path / "x.npy", model.random_inputs(2))
    command = ["run", "m.onnx", "--input", "x.npy", "-o"]
    assert ".npz" in cli(*command, "out.npy", cwd=tmp_path).stderr
    assert cli(*command, "out.npz", cwd=tmp_path).returncode == 0
    saved = np.load(tmp_path / "out.npz")
    assert {name: saved[name].shape for name in saved} == {codes: (2, 8), scores: (2, 3)}
    np.testing.assert_array_equal(saved[scores], model.run(model.random_inputs(2))[scores])


def test_help_imports_nothing_heavy():
    code = "import sys, edgeq.cli.main, edgeq.cli.app; print(*sys.modules)"
    assert not {"numpy", "numba", "onnx", "unicorn"} & set(
        check_call(sys.executable, "-c", code).split()
    )


def invoke(*arguments):
    """Runs a command in this process, and gives its stdout and its stderr."""
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0
    return done.stdout, done.stderr


def test_run_prints_the_class_and_its_confidence():
    result = edgeq.run()
    first = invoke("run")[0].splitlines()[2].split()
    assert first[-1] == f"{result.confidences[0]:.1%}"
    assert " ".join(first[2:-1]) == result.classes[result.predictions[0]]


def test_eval_names_its_task_and_its_metric(tmp_path):
    scored = json.loads(invoke("eval", "-o", tmp_path, "--json")[0])
    assert (scored["task"], scored["metric"]) == ("classify", "accuracy")
    assert scored["value"] == scored["accuracy"] == scored["correct"] / scored["samples"]


def test_info_labels_its_time_as_an_estimate():
    assert re.search(
        r"about [\d,]+, or \d+ ms at 84 MHz \(an estimate\)", invoke("info", "--board", "stm32")[0]
    )
    assert "on a Cortex-M4" in invoke("info")[0]


@pytest.mark.parametrize("command", ["run --input", "eval --data", "verify --input"])
def test_a_command_says_on_stderr_how_it_read_the_data(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    np.savez("d.npz", inputs=np.zeros((3, 28, 28), np.uint8), labels=[0, 1, 2])
    printed, said = invoke(*command.split(), "d.npz", "--json")
    assert json.loads(printed)["target"] == "host"
    assert said.count("d.npz") == 1
    assert "3 samples" in said
