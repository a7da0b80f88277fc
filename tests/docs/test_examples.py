"""The commands that the README and the examples show. `.ci/run` runs the README's first two."""

import importlib.util
import os
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

import edgeq
from testkit.graphs import Builder
from testkit.programs import ROOT, check_call

DATA = Path("/usr/share/datasets/fashion-mnist")


def shown(page, language="sh"):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.fixture
def shell(tmp_path):
    """Runs a command as if in the repository's root, but leaves its files elsewhere."""
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "OMP_NUM_THREADS": "1"}
    return lambda command: check_call("sh", "-ec", command, cwd=tmp_path, env=environment)


def example_command(word, *needs):
    for need in needs:
        if not (need.exists() if isinstance(need, Path) else importlib.util.find_spec(need)):
            pytest.skip(f"{need} is not installed")
    (block,) = shown("examples/README.md")
    (command,) = [line for line in block.splitlines() if word in line]
    return command


def test_the_sensor_example_stays_within_3_points_of_its_float_model(shell):
    printed = shell(example_command("exercises", "torch", "seglearn"))
    in_float, quantized = map(float, re.findall(r"^Accuracy ([\d.]+)% \(", printed, re.MULTILINE))
    assert quantized >= in_float - 3 >= 75
    assert printed.count("W1A2") == 3
    assert "Outputs  equal the reference's" in printed


def test_the_brevitas_example(shell, tmp_path):
    printed = shell(example_command("brevitas", "brevitas", DATA))
    assert int(re.search(r"(\d+) of 500 test images", printed)[1]) >= 490
    assert float(re.search(r"([\d.]+)% right", printed)[1]) >= 60
    assert "verified: True" in printed
    info = edgeq.info(tmp_path / "edgeq-out/brevitas/net.onnx")
    assert [layer.weight_bits for layer in info.layers if layer.macs] == [8, 1, 1, 2, 8]
    assert not [note for note in info.notes if "float" in note]


def test_the_users_own_tests(shell):
    assert "4 passed" in shell(example_command("pytest"))


def test_the_readme_from_a_float_model_to_an_export(shell, tmp_path):
    g = Builder(1, 8, 8)
    x = "x"
    for inputs in 1, 16:
        x = g.op("Relu", g.op("Conv", x, g.random.normal(size=(16, inputs, 3, 3))))
    g.save(
        tmp_path / "float.onnx", g.op("MatMul", g.op("Flatten", x), g.random.normal(size=(256, 3)))
    )
    for name in "train", "test":
        inputs = g.random.random((64, 1, 8, 8), np.float32)
        labels = edgeq.run(tmp_path / "float.onnx", inputs).predictions
        np.savez(tmp_path / name, inputs=inputs, labels=labels)
    (commands,) = [block for block in shown("README.md") if "venv" not in block]
    printed = shell(commands)
    assert all(
        words in printed for words in ("w1a2", "Accuracy", "verified", "equal the reference")
    )
    assert (tmp_path / "firmware/net/CMakeLists.txt").is_file()
    (code,) = shown("README.md", "python")
    check_call(sys.executable, "-c", f"import edgeq\n{code}", cwd=tmp_path)
