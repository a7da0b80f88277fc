"""Events in a recording, from Python, from the command line and from exported C."""

import ctypes
import json

import numpy as np
import pytest

import edgeq
from edgeq import EdgeqError
from edgeq.data.sound import read_pcm
from edgeq.streaming.events import EventRule, PeakFinder, Smoother
from testkit import sounds
from testkit.exports import pointer, shared_library
from testkit.programs import cli


@pytest.fixture
def model(tmp_path):
    return edgeq.load(sounds.pitch_model(tmp_path / "m.onnx"), front_end=sounds.FRONT_END)


@pytest.fixture
def wave(tmp_path):
    return sounds.write_recording(tmp_path / "long.wav")


@pytest.mark.parametrize(
    ("scores", "smoothing", "quiet", "peaks"),
    [
        ([0, 60, 90, 70, 0], 1, 0, [(2, 90)]),
        ([0, 90, 0, 0, 0], 2, 0, []),
        ([90, 80, 95, 80, 0], 1, 0, [(0, 90)]),
        ([90, 0, 80, 0, 70, 0], 1, 0, [(0, 90), (2, 80), (4, 70)]),
        ([90, 0, 80, 0, 70, 0], 1, 2, [(0, 90), (4, 70)]),
    ],
)
def test_the_rule(scores, smoothing, quiet, peaks):
    rule = EventRule(50, smoothing, quiet, (True, False))
    finder = PeakFinder(rule)
    for level in Smoother(rule).levels(np.column_stack([np.full(len(scores), 100), scores])):
        finder.add(level)
    assert [(x.half_hops / 2, x.score) for x in finder.peaks] == peaks


@pytest.mark.parametrize("rate", [16000, 44100])
def test_each_word_gives_one_event(tmp_path, model, rate):
    events = edgeq.run(
        model, sounds.write_recording(tmp_path / "a.flac", rate=rate), stream=True
    ).events
    assert [x.label for x in events] == [name for _, name in sounds.WORDS]
    assert all(
        0 < x.seconds - start < 0.8 for x, (start, _) in zip(events, sounds.WORDS, strict=True)
    )


def test_background_classes_can_be_named(model, wave):
    events = edgeq.run(model, wave, stream=True, background=["_silence_", "low"]).events
    assert [x.label for x in events] == ["high", "high"]
    with pytest.raises(EdgeqError, match="no class"):
        edgeq.run(model, wave, stream=True, background=["middle"])


def test_eval_counts_misses_and_false_events(model, wave):
    wave.with_suffix(".txt").write_text("1\t1.3\tlow\n2.5\t2.8\tHigh\n4\t4.3\tlow\n")
    result = edgeq.evaluate(model, wave)
    assert (result.samples, result.correct, result.misses) == (3, 2, 1)
    assert result.false_events_per_hour == pytest.approx(2 * 3600 / 7)
    assert len(result.thresholds) > 5


@pytest.mark.slow
def test_the_command_gives_events_as_json(tmp_path, model, wave):
    options = "--front-end", sounds.FRONT_END, "--input", wave, "--stream", "--json"
    events = json.loads(cli("run", tmp_path / "m.onnx", *options).stdout)["events"]
    assert events == [vars(x) for x in edgeq.run(model, wave, stream=True).events]


class Event(ctypes.Structure):
    _fields_ = ("row", ctypes.c_uint64), ("label", ctypes.c_uint32), ("score", ctypes.c_uint32)


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"threshold": 0.05, "quiet": 0, "smoothing": 0}])
def test_exported_c_gives_the_same_events_for_any_pushes(tmp_path, model, wave, options):
    exported = edgeq.export(model, format="c", name="net", output=tmp_path / "c", **options)
    (tmp_path / "c/net_example.c").unlink()
    library, pcm = shared_library(tmp_path / "c", "*.c"), read_pcm(wave, sounds.RATE)
    library.net_stream_push.restype = ctypes.c_long
    expected = edgeq.run(model, wave, stream=True, **options).events
    assert len(expected) >= 4
    stream, event = np.full(exported.stream_bytes // 8 + 64, -1, np.int64), Event()
    for most in 1, 7, 1281, len(pcm):
        assert library.net_stream_reset(pointer(stream)) == 0
        random, done, found = np.random.default_rng(most), 0, []
        while done < len(pcm):
            some = pcm[done:][: random.integers(most // 2, most + 1)]
            taken = library.net_stream_push(
                pointer(stream), pointer(some), ctypes.c_size_t(len(some))
            )
            assert taken >= 0
            done += taken
            while library.net_stream_event(pointer(stream), ctypes.byref(event)):
                found.append((event.row, model.classes[event.label], event.score / 32768))
        assert found == [(x.row, x.label, x.score) for x in expected]
