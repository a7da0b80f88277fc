"""Checkpoints of each release, which every later release must still take."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

import edgeq
from edgeq import EdgeqError

KEPT = Path(__file__).parent
pytest.importorskip("torch")
pytestmark = pytest.mark.filterwarnings("ignore::edgeq.EdgeqWarning")


def fine_tune(**options):
    return edgeq.quantize("float.onnx", "x.npy", epochs=2, batch_size=8, **options)


def train(**options):
    return edgeq.train("data.npz", max_cycles=20_000, epochs=6, **options)


def save_changed(name, changes):
    with Path(name).open("wb") as file:
        np.savez(file, **{**np.load("net.onnx.checkpoint"), **changes})


@pytest.mark.slow
@pytest.mark.parametrize(("version", "command"), [(1, fine_tune), (2, train)])
def test_a_checkpoint_is_resumed_with_its_weights(tmp_path, monkeypatch, version, command):
    monkeypatch.chdir(tmp_path)
    zipfile.ZipFile(KEPT / f"checkpoint-{version}.zip").extractall()
    kept = dict(np.load("net.onnx.checkpoint"))
    assert kept["version"] == version
    save_changed("newer", {"version": 3})
    save_changed("negated", {x: -kept[x] for x in kept if x.endswith(".weight")})
    with pytest.raises(EdgeqError, match="later edgeq"):
        command(output="net.onnx", checkpoint="newer")
    assert f"after iteration {kept['step']}" in command(output="net.onnx").notes[0]
    command(output="other.onnx", checkpoint="negated")
    assert Path("net.onnx").read_bytes() != Path("other.onnx").read_bytes()
