"""Checkpoints of each release, which every later release must still take."""

import zipfile
from pathlib import Path

import numpy as np
import pytest

import edgeq
from edgeq import EdgeqError

KEPT = Path(__file__).parent


@pytest.mark.filterwarnings("ignore::edgeq.EdgeqWarning")
def test_a_checkpoint_is_resumed(tmp_path, monkeypatch):
    pytest.importorskip("torch")
    monkeypatch.chdir(tmp_path)
    zipfile.ZipFile(KEPT / "checkpoint-1.zip").extractall()
    options = {"output": "net.onnx", "epochs": 2, "batch_size": 8}
    with Path("newer").open("wb") as file:
        np.savez(file, **{**np.load("net.onnx.checkpoint"), "version": 2})
    with pytest.raises(EdgeqError, match="later edgeq"):
        edgeq.quantize("float.onnx", "x.npy", checkpoint="newer", **options)
    assert "resumed" in edgeq.quantize("float.onnx", "x.npy", **options).notes[0]
