"""edgeq.toml, and shell completion."""

import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest
import typer.main
from typer.testing import CliRunner

from edgeq import EdgeqError
from edgeq.cli.app import app
from edgeq.cli.data_options import DataOptions
from edgeq.cli.project import project_defaults
from testkit.graphs import Builder
from testkit.programs import call

PROJECT = """
model = "my net.onnx"
board = "pico"
port = "emu"
data = "data.npz"
folder = "out"
std = [2, 4]
shape = [[2, 9], "2x5"]

[info]
board = "stm32"
json = true
"""


@pytest.fixture
def edgeq_in(tmp_path, monkeypatch):
    g = Builder(2, "length")
    x = g.op("GlobalMaxPool", g.quant("x"))
    g.save(tmp_path / "my net.onnx", g.op("Flatten", x))
    np.savez(tmp_path / "data.npz", inputs=np.full((3, 2, 5), [[5], [6]]), labels=[0, 0, 1])
    monkeypatch.chdir(tmp_path)

    def invoke(text, *arguments):
        (tmp_path / "edgeq.toml").write_text(text, encoding="utf-8-sig")
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    return invoke


def test_a_project_says_everything_once(edgeq_in, tmp_path):
    assert "Using edgeq.toml" in edgeq_in(PROJECT, "build").stderr
    assert json.loads(edgeq_in(PROJECT, "bench", "--json").stdout)["board"] == "pico"
    for target in [], ["--on=reference"]:
        assert json.loads(edgeq_in(PROJECT, "eval", "--json", *target).stdout)["correct"] == 2
    assert "66.67%" in (tmp_path / "out/report.html").read_text()


def test_verify_takes_the_data_options_only_for_data(edgeq_in):
    for arguments, samples in ([], 4), (["--input", "data.npz"], 3):
        result = json.loads(edgeq_in(PROJECT, "verify", "--json", *arguments).stdout)
        assert (result["verified"], result["samples"]) == (True, samples)


def test_a_section_comes_before_the_rest_and_the_command_line_before_both(edgeq_in):
    info = json.loads(edgeq_in(PROJECT, "info").stdout)
    assert (info["board"], info["input_shape"]) == ("stm32", [2, 9])
    assert json.loads(edgeq_in(PROJECT, "info", "--board", "pico").stdout)["board"] == "pico"


def defaults(text, name, *arguments, encoding="utf-8"):
    Path("edgeq.toml").write_text(text, encoding)
    commands = dict(typer.main.get_command(app).commands)
    commands.setdefault("train", commands["quantize"])
    return project_defaults(commands, name, list(arguments))


@pytest.mark.parametrize("name", ["quantize", "train"])
def test_the_users_own_model_is_never_an_output(edgeq_in, name):
    project = 'data = "test.npz"\nlabels = "y.txt"\nsplit = "test"\nmodel = '
    assert defaults(project + '"new.onnx"', name) == {"output": "new.onnx"}
    with pytest.raises(EdgeqError, match=r"my net\.onnx, which edgeq did not write"):
        defaults(project + '"my net.onnx"', name)
    given = defaults(f'model = "my net.onnx"\n[{name}]\noutput = "q.onnx"', name)
    assert given == {"output": "q.onnx"}


def test_labels_and_a_split_go_with_their_data_only(edgeq_in):
    project = 'data = "x.npy"\nlabels = "y.txt"\nsplit = "test"'
    assert defaults(project, "eval", "--data", "./x.npy").keys() == {"data", "labels", "split"}
    assert defaults(project, "eval", "--data=other.npz").keys() == {"data"}
    assert defaults(project, "run", "--input", "other.npz") == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
def test_names_with_commas_and_quotes(edgeq_in, encoding):
    given = defaults("""columns = ['X, °', '5" disc', 3]""", "run", encoding=encoding)
    assert DataOptions(**given).of(Path("x")).columns == ["X, °", '5" disc', "3"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bord = 1", "unknown key 'bord'. Did you mean 'board'"),
        ("[biuld]", "unknown key 'biuld'. Did you mean 'build'"),
        ("[flash]\nram = 1", r"unknown key 'ram' in \[flash\]"),
        ("output = 'x'", "in a command's section"),
        ('model = "C:\\models"', "not valid TOML.*single quotes"),
        ('data = "sets\\test.npz"', "control character.*single quotes"),
        ('data = ""', "which is empty"),
        ("seed = 2024-01-01", "Give what --seed takes"),
        ("[eval.classes]\ncat = 0", r"in \[eval\].*Give what --classes takes"),
    ],
)
def test_mistakes_in_it(edgeq_in, text, message):
    with pytest.raises(EdgeqError, match=message):
        edgeq_in(text, "boards")
    assert edgeq_in(text, "build", "--help").exit_code == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("edgeq be", ["bench"]),
        ("edgeq build --board pi", ["pico", "pico2"]),
        ("edgeq run --on h", ["host"]),
    ],
)
def test_completion(typed, offered):
    words = {"COMP_WORDS": typed, "COMP_CWORD": str(typed.count(" "))}
    environment = {**os.environ, "_EDGEQ_COMPLETE": "complete_bash", **words}
    assert call(sys.executable, "-m", "edgeq", env=environment).stdout.split() == offered
