"""`edgeq train` on clips of sound, through to events in a recording."""

import numpy as np
import pytest

import edgeq
from edgeq import EdgeqError
from testkit import sounds

pytest.importorskip("torch")


@pytest.mark.slow
def test_clips_give_a_model_that_listens(tmp_path):
    clips, path = sounds.write_clips(tmp_path / "clips", 40), tmp_path / "net.onnx"
    sounds.write_noise(tmp_path / "noise")
    result = edgeq.train(
        clips, output=path, noise=tmp_path / "noise", max_cycles=900_000, epochs=40
    )
    assert result.cycles <= 900_000 and result.accuracy > 0.9
    wave = sounds.write_recording(tmp_path / "long.wav")
    heard = edgeq.run(path, wave, stream=True)
    assert heard.stream.is_exact and heard.stream.hop <= sounds.RATE / 10
    assert [x.label for x in heard.events] == [name for _, name in sounds.WORDS]


def test_options_for_sound_need_sound(tmp_path):
    rows = np.random.default_rng(0).normal(size=(40, 8)).astype(np.float32), np.arange(40) % 2
    with pytest.raises(EdgeqError, match="is no sound"):
        edgeq.train(rows, output=tmp_path / "net.onnx", front_end="bands=20", epochs=1)
