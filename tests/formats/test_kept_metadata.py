"""Models' metadata of each release, which every later release must still take."""

import json
from pathlib import Path

import numpy as np

import edgeq
from testkit import sounds

KEPT = Path(__file__).parent
RUNS = json.loads((KEPT / "image-1.json").read_text())


def test_a_models_metadata():
    model = edgeq.load(KEPT / "model-1.onnx", shapes=[(2, 40)])
    raw = np.frombuffer(bytes.fromhex(RUNS[0]["input"]), np.uint8).reshape(1, 40, 2)
    scores = (
        np.frombuffer(bytes.fromhex(RUNS[0]["output"]), "<i4") * edgeq.info(model).outputs[0].scale
    )
    np.testing.assert_allclose(model.run(raw)[0], scores, rtol=1e-5)
    assert model.classes == ("a", "b", "c")


def test_a_models_front_end():
    model = edgeq.load(KEPT / "model-2.onnx")
    clips = np.array([np.pad(sounds.word(name), 1600) for name in model.classes])
    scores = [[3.1011, -1.5743, -0.2691], [-2.6067, 1.8638, -1.1476], [-1.4522, -1.2161, 2.3107]]
    np.testing.assert_allclose(model.run(np.rint(32767 * clips).astype("i2")), scores, atol=1e-4)
