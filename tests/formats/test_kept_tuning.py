"""Tuning files of each release, which every later release must still take."""

import json
from pathlib import Path

import edgeq
from edgeq.plan.tuning import read_tuning, tuning_file

KEPT = Path(__file__).parent


def test_a_tuning_file():
    path = KEPT / "tuning-1.json"
    assert json.loads(tuning_file(read_tuning(path))) == json.loads(path.read_text())
    assert edgeq.info(KEPT / "model-1.onnx", board="stm32", shapes=[(2, 40)], tuning=path).fits
