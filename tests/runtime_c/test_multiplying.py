"""The kernels that multiply, and their finish of two pixels, in portable C and in assembly."""

from dataclasses import replace

import numpy as np
import pytest

from edgeq.host.runtime import HostRuntime
from edgeq.network import Affine, Conv, Rounding, Tensor, Window, sums_tensor
from edgeq.plan.fusion import fuse
from edgeq.plan.kernels.conv_chained import ChainedLayer, chains_for
from edgeq.plan.kernels.conv_mono import variants as mono_variants
from testkit.boards import emulated_runtime
from testkit.networks import Maker
from testkit.single_layers import M4, check_on

on_both = pytest.mark.parametrize(
    "runtime",
    [
        pytest.param(HostRuntime, id="host"),
        pytest.param(emulated_runtime, id="stm32", marks=pytest.mark.slow),
    ],
)
SAME = Window(3, 3, pad_top=1, pad_left=1)


def convolved(maker, weights, window=SAME):
    sums = sums_tensor(*maker.input.shape[:2], weights, maker.input.high)
    maker.add(Conv, (maker.input,), sums, weights.astype(np.int16), window, 1)
    return maker


@on_both
@pytest.mark.parametrize(
    ("most", "high", "inputs", "shortest"),
    [
        (1, 3, 8, 1),
        (2, 15, 5, 1),
        (7, 255, 16, 2),
        (127, 255, 28, 3),
        (128, 255, 28, 4),
        (300, 15, 3, 3),
    ],
)
def test_every_chain_with_its_sums_at_their_extremes(runtime, most, high, inputs, shortest):
    maker = Maker(most, (2, 3, inputs), high)
    weights = maker.random.integers(-most, most + 1, (11, 3, 3, inputs))
    weights[:6] = most * np.array([1, -1, -1, 1, 1, -1]).reshape(-1, 1, 1, 1)
    conv = convolved(maker, np.where(weights == 0, most, weights)).layers[0]
    chains = list(chains_for(conv))
    assert chains[0].links == shortest
    for chain in chains[:3]:

        def choose(operation, chain=chain):
            return ChainedLayer(operation, conv, M4).variant(chain, 1 + chain.links % 3, 3)

        check_on(runtime, maker, choose)


def scaled(maker, rounding, shift, guard, low, high):
    """Multipliers are powers of two, or near them, so that ties and near ties are common."""
    sums, random = maker.last, maker.random
    count = sums.channels
    multipliers = random.choice([-1, 1], count) * (2**30 + random.choice([0, 0, 1, 12345], count))
    bias = (random.integers(-40, 40, count) << shift - 1) + random.choice([0, 0, -1, 1], count)
    shifts = np.full(count, shift)
    shifts[3::5] = random.choice([31, 33, 62], len(shifts[3::5]))
    guards, lows, highs = (np.full(count, x) for x in (guard, low, high))
    lows[4] += (high - low) // 3 * (high - low < 255)
    fields = multipliers[:, None], bias, shifts, np.minimum(guards, shifts), lows, highs
    maker.add(Affine, (sums,), Tensor(sums.shape, 0, high - low, True), *fields, rounding, -low)


@on_both
@pytest.mark.parametrize("rounding", Rounding)
def test_scalings_round_as_the_affine_op_does(runtime, rounding):
    settings = [(34, 31, -100, 155), (35, 0, -8, 7), (29, 3, -128, 127), (36, 31, 0, 255)]
    for number, setting in enumerate(settings):
        maker = Maker(number, (3, 5, 7), 15)
        weights = maker.weights((7, 3, 3, 1 if number % 2 else 7), 2 if setting[0] < 30 else 4)
        scaled(convolved(maker, weights), rounding, *setting)
        check_on(runtime, maker, "depthwise_direct" if number % 2 else "conv_chained")


@on_both
@pytest.mark.parametrize("channels", [1, 3, 12, 16])
def test_scalings_with_no_ties_and_the_whole_range(runtime, channels):
    maker = Maker(channels, (3, 3, channels), 255)
    sums = convolved(maker, maker.weights((channels, 3, 3, 1), 8)).last
    multipliers = maker.random.integers(2**30, 2**31, (channels, 1))
    constants = (np.full(channels, x) for x in (2**44, 38, 31, 0, 255))
    codes = Tensor(sums.shape, 0, 255, True)
    maker.add(Affine, (sums,), codes, multipliers, *constants, Rounding.HALF_UP)
    check_on(runtime, maker, "depthwise_direct")


@on_both
@pytest.mark.parametrize("levels", [3, 6, 15, 31, 255])
def test_thresholds_of_two_pixels(runtime, levels):
    maker = Maker(levels, (3, 3, 4), 255)
    convolved(maker, maker.weights((32 + levels % 2 * 3 * (levels > 3), 3, 3, 4), 8))
    maker.threshold(levels=levels)
    check_on(runtime, maker, "conv_chained")


@on_both
@pytest.mark.parametrize(
    ("width", "outputs"), [(1, 1), (6, 16), (12, 19), (16, 32), (37, 8), (5, 3), (9, 2)]
)
def test_a_first_layer_on_one_channel(runtime, width, outputs):
    maker = Maker(width, (4, width, 1), 255)
    maker.first_layer(outputs)
    if width == 12:
        maker.tiling_pool()
    check_on(runtime, maker, "conv_mono")


def test_thresholds_that_no_line_gives_are_left_to_other_kernels():
    maker = Maker(0, (4, 4, 1), 255)
    convolved(maker, np.full((1, 3, 3, 1), 9)).threshold(levels=3)
    operation = fuse(maker.network())[1]
    for last, count in (3001, 1), (3002, 0):
        finish = replace(operation.finish, thresholds=np.array([[1000, 2000, last]]))
        assert len(mono_variants(replace(operation, finish=finish), M4)) == count


@on_both
@pytest.mark.parametrize(("inputs", "outputs"), [(3, 1), (20, 2), (129, 3), (300, 7), (64, 8)])
def test_dense_rows_in_threes(runtime, inputs, outputs):
    maker = Maker(inputs, (1, 1, inputs), 255)
    convolved(maker, maker.weights((outputs, 1, 1, inputs), 8), Window(1, 1))
    check_on(runtime, maker, "dense_direct")


@on_both
@pytest.mark.parametrize("bits", [1, 2, 4])
@pytest.mark.parametrize(("inputs", "outputs", "high"), [(5, 1, 3), (128, 4, 255), (300, 7, 255)])
def test_narrow_dense_weights_up_to_a_full_chunk(runtime, bits, inputs, outputs, high):
    maker = Maker(inputs, (1, 1, inputs), high if bits == 4 else max(high, 7))
    weights = maker.weights((outputs, 1, 1, inputs), bits)
    weights[1:2] = -(2 ** (bits - 1))
    check_on(runtime, convolved(maker, weights, Window(1, 1)), "dense_narrow")
