"""Sound files as people save them, and folders of clips."""

import numpy as np
import pytest
import soundfile

import edgeq
from edgeq import EdgeqError
from edgeq.data.label_tracks import Span, read_track
from edgeq.data.sound import read_pcm
from testkit import sounds


@pytest.fixture
def model(tmp_path):
    return edgeq.load(sounds.pitch_model(tmp_path / "m.onnx"), front_end=sounds.FRONT_END)


@pytest.mark.parametrize(
    ("name", "subtype", "rate", "channels", "steps"),
    [
        ("a.wav", "PCM_16", 16000, 1, 1),
        ("a.WAV", "PCM_24", 44100, 2, 4),
        ("a.wav", "PCM_32", 48000, 1, 4),
        ("a.wav", "FLOAT", 22050, 6, 4),
        ("a.wav", "PCM_U8", 16000, 1, 256),
        ("a.flac", "PCM_16", 8000, 2, 4),
        ("a.aiff", "PCM_16", 16000, 1, 1),
    ],
)
def test_any_rate_width_and_channels(tmp_path, name, subtype, rate, channels, steps):
    saved = np.tile(sounds.word("low", rate=rate)[:, None], channels)
    soundfile.write(tmp_path / name, saved, rate, subtype)
    found = read_pcm(tmp_path / name, 16000)
    np.testing.assert_allclose(found, 32768 * sounds.word("low"), atol=steps + 4)


@pytest.mark.parametrize(
    ("name", "kept", "message"),
    [
        ("a.wav", 0, "is empty"),
        ("a.wav", 20, "cut short"),
        ("a.wav", 44, "cut short"),
        ("a.wav", 5000, "cut short"),
        ("a.flac", 1500, "cut short"),
    ],
)
def test_a_cut_file_is_named(tmp_path, model, name, kept, message):
    path = sounds.write_clips(tmp_path / "clips", 2) / "low" / name
    soundfile.write(path, sounds.recording([], 0.5), sounds.RATE)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(EdgeqError, match=f"low.{name}.*{message}"):
        edgeq.evaluate(model, tmp_path / "clips")


def test_clips_of_other_lengths_and_rates_are_fitted(tmp_path, model, caplog):
    folder = sounds.write_clips(tmp_path / "clips", 2)
    soundfile.write(folder / "low/short.wav", sounds.word("low"), sounds.RATE)
    soundfile.write(folder / "high/late.flac", sounds.recording([(2.4, "high")], 3, 44100), 44100)
    with caplog.at_level("INFO", "edgeq"):
        result = edgeq.evaluate(model, folder)
    assert (result.samples, result.accuracy) == (8, 1)
    assert "1 resampled from 44,100 Hz" in caplog.text and "1 padded with silence" in caplog.text


def test_a_model_of_features_asks_for_its_front_end(tmp_path):
    with pytest.raises(EdgeqError, match="--front-end"):
        edgeq.evaluate(sounds.pitch_model(tmp_path / "m.onnx"), sounds.write_clips(tmp_path / "c"))


@pytest.mark.parametrize(
    "text",
    [
        "1.5\t2\tgo on\n\\\t100\t4000\n0.25\t1\tno\n",
        "label,start,end\r\ngo on,1.5,2\r\nno,0.25,1\r\n",
        "\ufeffStart (s);End (s);Word\n0,25;1;no\n1,5;2;go on\n",
    ],
)
def test_label_tracks(tmp_path, text):
    (path := tmp_path / "a.txt").write_bytes(text.encode())
    assert read_track(path) == [Span(0.25, 1, "no"), Span(1.5, 2, "go on")]


@pytest.mark.parametrize("start", ["5", "#N/A"])
def test_a_label_with_a_wrong_start_is_named(tmp_path, start):
    (path := tmp_path / "a.txt").write_text(f"1\t2\tno\n{start}\t4\tyes\n")
    with pytest.raises(EdgeqError, match="line 2"):
        read_track(path)
