"""One image for several input shapes."""

import itertools

import numpy as np
import pytest

import edgeq
from edgeq import EdgeqError, EdgeqWarning, reference
from edgeq.api.model import compiled
from edgeq.compiler.planning import plan_for
from edgeq.csource import API
from edgeq.host import library
from edgeq.host.runtime import HostRuntime
from testkit.graphs import Builder


def classifier(path, *sides, pool="GlobalAveragePool", **padding):
    g, rank = Builder(3, *sides), len(sides)
    window = {"kernel": (3,) * rank, **(padding or {"pads": [1] * 2 * rank})}
    x = g.quant(g.batch_norm(g.conv(g.quant("x", 8), 3, 40, bits=4, **window), 40, 64))
    x = g.quant(g.batch_norm(g.conv(x, 40, 48, strides=[2] * rank, name="strided", **window), 48))
    x = g.op("MaxPool", x, kernel_shape=[2] * rank, strides=[2] * rank)
    if pool:
        x = g.dense(g.op("Flatten", g.quant(g.op(pool, x), 8, 1 / 64)), 48, 5, bits=8)
    return g.save(path, x)


def noise(*shape):
    return np.random.default_rng(sum(shape)).uniform(0, 255, (2, *shape)).astype(np.float32)


def image_of(model):
    return plan_for(compiled(model).network, None, compiled(model).planning)[1]


@pytest.mark.parametrize("pool", ["GlobalAveragePool", "GlobalMaxPool", None])
@pytest.mark.parametrize("profile", ["range", "range+optimal"])
@pytest.mark.slow
def test_every_shape_of_a_range_equals_a_model_of_that_shape(tmp_path, pool, profile):
    path = classifier(tmp_path / "m.onnx", "h", "w", pool=pool)
    model = edgeq.load(path, shapes=[(3, 9, 21), (3, 4, 36), (3, 3, 5)], profile=profile)
    assert image_of(model).header["plan_count"] == (1 if profile == "range" else 4)
    for height, width in [
        (9, 36),
        (3, 5),
        (4, 36),
        *zip(range(3, 10), range(33, 5, -3), strict=False),
    ]:
        x = noise(3, height, width)
        expected = edgeq.load(path, shapes=[x.shape[1:]]).run(x)
        np.testing.assert_array_equal(model.run(x), expected)
        assert edgeq.verify(model, x[:1]).verified


@pytest.mark.parametrize("profile", ["optimal", "range", "range+optimal"])
@pytest.mark.slow
def test_the_plans_share_their_weights_and_run_on_a_board(tmp_path, profile):
    path = classifier(tmp_path / "m.onnx", 100)
    model = edgeq.load(path, shapes=[(3, 12), (3, 37), (3, 100)], profile=profile)
    plans = [
        plan_for(x, None, compiled(model).planning)[0] for x, _ in compiled(model).profile.plans
    ]
    blocks = {step.weights for plan in plans for step in plan.steps} - {b""}
    assert [image_of(model).data.count(block) for block in blocks] == [1, 1, 1]
    assert edgeq.verify(model, noise(3, 37)[:1], on="stm32", port="emu").verified


@pytest.mark.parametrize(("profile", "taken"), [("optimal", [12, 16]), ("range", range(12, 17))])
def test_a_shape_outside_is_an_error_code_and_changes_nothing(tmp_path, profile, taken):
    path = classifier(tmp_path / "m.onnx", "length", pool=None)
    model = edgeq.load(path, shapes=[(3, 12), (3, 16)], profile=profile)
    runtime, (ffi, c) = HostRuntime(image_of(model)), library.load()
    width, sides = 16, ffi.new("uint32_t[2]")
    for height, tried in itertools.product([0, 1, 2], [0, *range(10, 19), 2**32 - 1]):
        is_taken = height == 1 and tried in taken
        status = c.eq_set_shape(runtime._model, height, tried)
        assert status == API["OK" if is_taken else "ERR_SHAPE"]
        width = tried if is_taken else width
        c.eq_output_shape(runtime._model, sides, sides + 1)
        assert (c.eq_input_bytes(runtime._model), *sides) == (3 * width, 1, (width + 1) // 4)
        assert c.eq_output_bytes(runtime._model) == 48 * sides[1]
    with pytest.raises(EdgeqError, match=r"shape 3x17.*built for .*3x16.*Add that --shape"):
        model.run(noise(3, 17))


def test_implicit_batch_takes_one_to_n_samples(tmp_path):
    path = classifier(tmp_path / "m.onnx", 12, pool=None)
    model = edgeq.load(path, shapes=[(3, 3, 12)], profile="Implicit-Batch")
    runtime, (ffi, c) = HostRuntime(image_of(model)), library.load()
    samples = compiled(model).lowered.input.encode(model.random_inputs(4)).astype(np.uint8)
    expected = np.stack([reference.run(compiled(model).network, x) for x in samples])
    for count in range(5):
        outputs, is_taken = np.zeros_like(expected), 1 <= count <= 3
        buffers = samples.tobytes(), ffi.from_buffer(outputs), *runtime._buffers[2:]
        status = c.eq_run_batch(runtime._model, count, *buffers)
        assert status == API["OK" if is_taken else "ERR_SHAPE"]
        done = count * is_taken
        assert (outputs[:done] == expected[:done]).all()
        assert not outputs[done:].any()


def test_padding_that_changes_with_the_size_thins_the_range_out(tmp_path):
    path = classifier(tmp_path / "m.onnx", "length", auto_pad="SAME_UPPER")
    model = edgeq.load(path, shapes=[(3, 11), (3, 24)], profile="range")
    with pytest.warns(EdgeqWarning, match=r"'strided' is padded differently.*multiple of 4"):
        assert edgeq.verify(model, noise(3, 12)).verified
    with pytest.raises(EdgeqError, match="shape 3x13"):
        model.run(noise(3, 13))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, r"3x\?, whose size varies.*--shape"),
        ({"shapes": [(3,)]}, "Give as many sizes"),
        ({"shapes": [(3, 9), (3, 0)]}, "shape 3x0 does not suit"),
        ({"shapes": [(2, 3, 9)]}, "batch of 2.*implicit-batch"),
        ({"shapes": [(3, 9)], "profile": "best"}, "'best' is unknown"),
        ({"shapes": [(3, 9), (3, 1)]}, "larger than its"),
    ],
)
def test_bad_shapes(tmp_path, options, message):
    with pytest.raises(EdgeqError, match=message):
        edgeq.info(classifier(tmp_path / "m.onnx", "length"), **options)


def test_a_layer_that_changes_with_the_size_rules_out_a_range(tmp_path):
    g = Builder(2, "length")
    x = g.op("Pad", g.quant("x"), np.array([0, 0, 1, 0, 0, 2]), name="padded")
    path, shapes = g.save(tmp_path / "m.onnx", x), [(2, 5), (2, 9)]
    with pytest.raises(EdgeqError, match=r"changes with the input's size.*--profile optimal"):
        edgeq.info(path, shapes=shapes, profile="range")
    assert edgeq.load(path, shapes=shapes).run(noise(2, 5)).shape == (2, 2, 8)
