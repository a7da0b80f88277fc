"""The fixed-point front end, before a model that takes features."""

import numpy as np
import pytest

import edgeq
from edgeq import EdgeqError
from edgeq.features import FrontEnd
from testkit import sounds
from testkit.graphs import Builder

MLPERF = "rate=16000,window=480,hop=320,bands=40,low=20,high=4000,dct=10,normalize=max"


def passing_on(path, *shape):
    g = Builder(*shape)
    return g.save(path, g.op("Mul", "x", 1.0))


@pytest.mark.parametrize("loudness", [1, 0.1, 0.003])
@pytest.mark.parametrize("more", ["", ",dct=13,spectrum=power,mel=slaney,log=db,taper=hamming"])
def test_loud_and_quiet_sound_give_the_float_features(tmp_path, loudness, more):
    front = FrontEnd.parse("rate=16000,window=400,hop=160,bands=24,low=60,high=7000" + more)
    model = edgeq.load(passing_on(tmp_path / "m.onnx", 5, front.features), front_end=str(front))
    noise = np.random.default_rng(0).uniform(-loudness, loudness, (2, *model.input_shape))
    pcm = np.rint(32767 * noise).astype(np.int16)
    expected = front(pcm / 32768)
    np.testing.assert_allclose(model.run(pcm), expected, atol=0.005 * expected.std() + 0.02)


def test_the_float_features_are_mlperf_tinys(datasets):
    kept = np.load(datasets / "speech/front_end.npz")
    found = FrontEnd.parse(MLPERF)(kept["pcm"] / 32768)
    np.testing.assert_allclose(found, kept["features"].reshape(found.shape), atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("board", ["stm32", "pico"])
@pytest.mark.parametrize("more", ["", ",normalize=peak,fft=1024,spectrum=power"])
def test_a_board_gives_the_same_integers(tmp_path, board, more):
    model = edgeq.load(
        sounds.pitch_model(tmp_path / "m.onnx", 5), front_end=sounds.FRONT_END + more
    )
    full = np.random.default_rng(0).integers(-32768, 32768, model.input_shape)
    square = np.where(np.arange(len(full)) % 32 < 16, -32768, 32767)
    pcm = np.array([full, full >> 9, square, 0 * full, 0 * full - 32768], np.int16)
    assert edgeq.verify(model, pcm, on=board, port="emu").verified


def test_features_first_or_frames_first_is_never_guessed(tmp_path):
    path = passing_on(tmp_path / "m.onnx", 8, 8)
    with pytest.raises(EdgeqError, match="first=frames or first=features"):
        edgeq.load(path, front_end=sounds.FRONT_END)
    pcm = np.rint(32767 * sounds.word("low")[None, : 9 * 320]).astype(np.int16)
    frames, features = (
        edgeq.load(path, front_end=f"{sounds.FRONT_END},first={first}").run(pcm)[0]
        for first in ("frames", "features")
    )
    assert (frames == features.T).all() and (frames != features).any()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("rate=16000", "lacks window, hop"),
        (sounds.FRONT_END + ",colour=red", "has no 'colour'"),
        (sounds.FRONT_END + ",high=9000", "half the rate"),
        (sounds.FRONT_END + ",hop=often", "cannot be read"),
        (sounds.FRONT_END + ",bands=9", "frames of 9 features"),
    ],
)
def test_wrong_settings(tmp_path, settings, message):
    with pytest.raises(EdgeqError, match=message):
        edgeq.load(sounds.pitch_model(tmp_path / "m.onnx"), front_end=settings)


def test_quantize_stores_the_front_end(tmp_path):
    g, clips = Builder(23, 8), sounds.write_clips(tmp_path / "clips")
    weights = np.zeros((23, 8, 3))
    weights[:, 6, 1] = weights[:, 1, 2] = 0.1
    x = g.op("MatMul", g.op("Flatten", "x"), weights.reshape(-1, 3))
    source = g.save(tmp_path / "float.onnx", g.op("Add", x, np.array([-40.0, 0, 0])))
    edgeq.quantize(source, clips, front_end=sounds.FRONT_END, output=tmp_path / "q.onnx")
    assert edgeq.evaluate(tmp_path / "q.onnx", clips).recall[1:] == (1, 1)
    assert not any("float" in x.kernel for x in edgeq.info(tmp_path / "q.onnx").layers)


def test_an_fpga_refuses_it(tmp_path):
    model = edgeq.load(sounds.pitch_model(tmp_path / "m.onnx"), front_end=sounds.FRONT_END)
    with pytest.raises(EdgeqError, match="has no front end"):
        edgeq.export(model, format="verilog", output=tmp_path / "v")
