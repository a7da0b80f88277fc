"""A stream's decisions against whole windows."""

import numpy as np
import pytest

import edgeq
from edgeq import EdgeqError
from testkit import sounds
from testkit.graphs import Builder

LENGTH, CHANNELS = 48, 3


def over_time(path, seed, is_padded=False):
    """Random strides, dilations, pools and branches. Its outputs are a map, and scores."""
    g = Builder(CHANNELS, LENGTH, seed=seed)
    x, channels, length = g.quant("x", 8, 1 / 64, signed=1), CHANNELS, LENGTH
    for number in range(g.random.integers(1, 4)):
        wider, taps, stride, dilation = (
            int(g.random.choice(x)) for x in ([5, 16, 40], [1, 3], [1, 2], [1, 2])
        )
        pad, bits = taps // 2 * dilation * is_padded, 1 if number else 8
        settings = {"strides": [stride], "dilations": [dilation], "pads": [pad, pad]}
        x = g.quant(g.batch_norm(g.conv(x, channels, wider, (taps,), bits, **settings), wider))
        channels, length = wider, (length + 2 * pad - (taps - 1) * dilation - 1) // stride + 1
        if g.random.random() < 0.4:
            x = g.quant(g.op("Add", x, g.batch_norm(g.conv(x, wider, wider, (1,)), wider)))
        if length > 20 and g.random.random() < 0.5:
            x, length = g.op("MaxPool", x, kernel_shape=[2], strides=[2]), length // 2
    mean = g.quant(g.op("Flatten", g.op("GlobalAveragePool", x)), 8, 1 / 64)
    return g.save(path, x, g.dense(mean, channels, 4, bits=8))


def both_ways(path, signal, on="host", **options):
    """Each output, from the stream and from the windows that it stands for."""
    port = "emu" if on == "stm32" else None
    saved = path.with_suffix(".npz")
    result = edgeq.run(
        path, signal, on=on, port=port, stream=True, rate=50, output=saved, **options
    )
    padded = np.pad(signal, [(0, LENGTH), (0, 0)])
    starts = result.stream.hop * np.arange(result.stream.decisions)
    windows = edgeq.load(path).run(np.stack([padded[at : at + LENGTH].T for at in starts]))
    return result.stream, [(result.outputs[name], x) for name, x in windows.items()]


def signal_of(seed, rows=150):
    return np.random.default_rng(seed).uniform(-2, 2, (rows, CHANNELS)).astype(np.float32)


@pytest.mark.parametrize("hop", [None, 3, 8, LENGTH])
@pytest.mark.parametrize("seed", range(6))
def test_an_unpadded_stream_has_its_windows_outputs(tmp_path, seed, hop):
    info, pairs = both_ways(over_time(tmp_path / "m.onnx", seed), signal_of(seed), hop=hop)
    assert info.is_exact and info.decisions == (150 - info.window) // info.hop + 1
    for streamed, whole in pairs:
        np.testing.assert_array_equal(streamed, whole)


@pytest.mark.parametrize("seed", range(6))
def test_a_padded_stream_has_them_away_from_the_edges(tmp_path, seed):
    _, [(streamed, whole), _] = both_ways(
        over_time(tmp_path / "m.onnx", seed, True), signal_of(seed)
    )
    middle = whole.shape[-1] // 2
    np.testing.assert_array_equal(streamed[..., middle], whole[..., middle])


@pytest.mark.parametrize("on", ["reference", pytest.param("stm32", marks=pytest.mark.slow)])
def test_other_targets_stream_alike(tmp_path, on):
    _, pairs = both_ways(over_time(tmp_path / "m.onnx", 0), signal_of(0, 70), on)
    assert all((streamed == whole).all() for streamed, whole in pairs)


def test_sound_streams_through_its_front_end(tmp_path):
    model = edgeq.load(sounds.pitch_model(tmp_path / "m.onnx"), front_end=sounds.FRONT_END)
    pcm = np.rint(32767 * sounds.recording([(0.4, "low"), (0.9, "high")], 1.5)).astype(np.int16)
    result = edgeq.run(model, pcm[:, None], stream=True, output=tmp_path / "o.npy")
    starts = result.stream.hop * np.arange(result.stream.decisions)
    padded = np.pad(pcm, (0, 320))
    whole = model.run(np.stack([padded[at:][: model.input_shape[0]] for at in starts]))
    assert result.stream.hop <= 1600 and (result.outputs == whole).all()


@pytest.mark.slow
def test_a_hop_costs_a_part_of_the_window(tmp_path):
    model = edgeq.load(sounds.pitch_model(tmp_path / "m.onnx"), front_end=sounds.FRONT_END)
    edgeq.build(model, board="stm32", output=tmp_path / "b")
    whole, hop = (edgeq.bench(tmp_path / "b", port="emu", stream=x) for x in (False, True))
    assert hop.verified and hop.cycles < whole.cycles / 3
    assert hop.cycles_per_second == hop.cycles * sounds.RATE / hop.hop


def test_what_cannot_stream_says_why(tmp_path):
    path = sounds.pitch_model(tmp_path / "m.onnx")
    wave = sounds.write_recording(tmp_path / "a.wav", [], 0.2)
    with pytest.raises(EdgeqError, match="first decision needs"):
        edgeq.run(edgeq.load(path, front_end=sounds.FRONT_END), wave, stream=True)
    with pytest.raises(EdgeqError, match="by its peak"):
        edgeq.run(
            edgeq.load(path, front_end=f"{sounds.FRONT_END},normalize=max"), wave, stream=True
        )
    with pytest.raises(EdgeqError, match="Give 1 to 48"):
        edgeq.run(over_time(path, 0), signal_of(0), stream=True, hop=49)
