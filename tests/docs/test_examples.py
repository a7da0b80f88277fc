"""The examples' commands, as their page shows them, reach the results that it promises."""

import importlib.util
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

import edgeq
from testkit.manual import shown_on
from testkit.programs import ROOT, check_call

pytestmark = pytest.mark.slow

DATA = Path("/usr/share/datasets/fashion-mnist")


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
    (command,) = [x.text for x in shown_on("examples/README.md") if word in x.text]
    return command


def test_the_fashion_example_without_training(shell):
    printed = shell(example_command("fashion_mnist", DATA))
    assert float(re.search(r"([\d.]+)% of 10,000 test images", printed)[1]) >= 85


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
