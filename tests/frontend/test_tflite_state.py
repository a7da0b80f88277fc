"""TFLite models with variables give what LiteRT gives, with the samples as one stream."""

import ctypes

import numpy as np
import pytest

import edgeq
from testkit.exports import pointer, shared_library
from testkit.tflite_files import VALID, File, ints, litert_stream, normal

ROW, BYTES = (1, 4), {"dtype": np.int8, "scale": 0.05, "zero": 3}


def recurrent(file):
    """Starts from a value that is not zero, and gives what it has just assigned."""
    handle = file.variable("h", normal(*ROW))
    old = file.op("READ_VARIABLE", [handle], ROW)
    mixed = file.op("FULLY_CONNECTED", [old, normal(4, 4), normal(4)], ROW, "FullyConnected")
    new = file.op("TANH", [file.op("ADD", [0, mixed], ROW, "Add")], ROW)
    file.op("ASSIGN_VARIABLE", [handle, new], [])
    return file.op("READ_VARIABLE", [handle], ROW)


def delay_line(file):
    """One variable goes into the next as it is, and the last is the output."""
    handles = [file.variable(name, normal(*ROW)) for name in "ab"]
    first, second = (file.op("READ_VARIABLE", [handle], ROW) for handle in handles)
    file.op("ASSIGN_VARIABLE", [handles[0], 0], [])
    file.op("ASSIGN_VARIABLE", [handles[1], first], [])
    return second


def read_after_it_is_assigned(file):
    handle = file.variable("a", normal(*ROW))
    old = file.op("READ_VARIABLE", [handle], ROW)
    file.op("ASSIGN_VARIABLE", [handle, 0], [])
    return file.op("SUB", [0, old], ROW, "Sub")


@pytest.mark.parametrize("make", [recurrent, delay_line, read_after_it_is_assigned])
@pytest.mark.parametrize("on", ["host", "reference"])
def test_floats(tmp_path, make, on):
    file = File(ROW)
    path = file.save(tmp_path / "m.tflite", make(file))
    model = edgeq.load(path)
    x = model.random_inputs(600)  # which is several batches
    expected = np.concatenate(litert_stream(path, x[:, None]))
    np.testing.assert_allclose(model.run(x, on), expected, atol=1e-4)
    for _ in range(2):  # each run starts again
        np.testing.assert_allclose(model.run(x[:1], on), expected[:1], atol=1e-4)
    assert edgeq.verify(model, x[:5]).verified


def last_rows(path):
    """An int8 convolution over the last three rows."""
    file = File((1, 1, 1, 4), **BYTES)
    handle = file.variable("rows", np.arange(8).reshape(1, 2, 1, 4), **BYTES)
    old = file.op("READ_VARIABLE", [handle], (1, 2, 1, 4), output=BYTES)
    rows = file.op("CONCATENATION", [old, 0], (1, 3, 1, 4), "Concatenation", BYTES, axis=1)
    kept = file.op("SLICE", [rows, ints(0, 1, 0, 0), ints(1, 2, 1, 4)], (1, 2, 1, 4), output=BYTES)
    file.op("ASSIGN_VARIABLE", [handle, kept], [])
    weights = file.tensor((2, 3, 1, 4), np.int8, 30 * normal(2, 3, 1, 4), [0.004] * 2)
    bias = file.tensor((2,), np.int32, np.zeros(2), [0.0002] * 2)
    settings = {"padding": VALID, "strideW": 1, "strideH": 1}
    y = file.op("CONV_2D", [rows, weights, bias], (1, 1, 1, 2), "Conv2D", BYTES, **settings)
    return file.save(path, y)


@pytest.mark.parametrize("on", ["host", pytest.param("stm32", marks=pytest.mark.slow)])
def test_bytes(tmp_path, on):
    path, port = last_rows(tmp_path / "m.tflite"), None if on == "host" else "emu"
    stored = np.random.default_rng(0).integers(-128, 128, (9, 1, 1, 1, 4)).astype(np.int8)
    x = (stored[:, 0] - np.float32(3)) * np.float32(0.05)
    found = edgeq.run(path, x, on=on, port=port).outputs
    assert (np.rint(found / 0.05) + 3 == np.concatenate(litert_stream(path, stored))).all()
    assert edgeq.verify(path, x, on=on, port=port).verified


@pytest.mark.slow
def test_a_build_is_the_stream(tmp_path):
    edgeq.build(last_rows(tmp_path / "m.tflite"), board="stm32", output=tmp_path / "b")
    timed = edgeq.bench(tmp_path / "b", port="emu", stream=True, rate=100)
    assert timed.verified and timed.cycles_per_second == 100 * timed.cycles


@pytest.mark.slow
def test_an_export_keeps_its_state_in_the_arena(tmp_path):
    path = last_rows(tmp_path / "m.tflite")
    sizes = edgeq.export(path, format="c", name="net", output=tmp_path / "c")
    (tmp_path / "c/net_example.c").unlink()
    library, arena = shared_library(tmp_path / "c", "*.c"), np.zeros(sizes.arena_bytes, np.uint8)
    stored = np.random.default_rng(0).integers(-128, 128, (9, 1, 1, 1, 4)).astype(np.int8)
    room, output = (pointer(arena), ctypes.c_size_t(arena.size)), np.zeros(2, np.uint8)
    for _ in range(2):
        assert library.net_reset(*room) == 0
        for row, expected in zip(stored, litert_stream(path, stored), strict=True):
            assert library.net_run(pointer(row), pointer(output), *room) == 0
            assert (output == expected.ravel().astype(int) + 128).all()


def test_a_variable_with_no_initial_value_is_named(tmp_path):
    file = File(ROW)
    old = file.op("READ_VARIABLE", [file.variable("a")], ROW)
    path = file.save(tmp_path / "m.tflite", file.op("ADD", [0, old], ROW, "Add"))
    with pytest.raises(edgeq.EdgeqError, match=r"READ_VARIABLE\).*no initial value"):
        edgeq.load(path)


def test_what_takes_no_state_says_so(tmp_path):
    path = last_rows(tmp_path / "m.tflite")
    with pytest.raises(edgeq.EdgeqError, match="keeps state"):
        edgeq.quantize(path, np.zeros((8, 1, 1, 4), np.float32), output=tmp_path / "q.onnx")
    with pytest.raises(edgeq.EdgeqError, match="keeps state"):
        edgeq.export(path, format="verilog", output=tmp_path / "v")
