"""Folded Pads and removed channels leave every output as it was."""

from dataclasses import replace

import numpy as np
import pytest

from edgeq import reference
from edgeq.lower.channel_ranges import channel_ranges
from edgeq.lower.simplify import simplify
from edgeq.network import Conv, Gather, Pool, SumPool, Tensor, Window, sums_tensor
from testkit.networks import Maker


def simplified(maker):
    network = maker.network()
    result = simplify(network)
    for sample in maker.samples:
        assert reference.run(result, sample).tobytes() == reference.run(network, sample).tobytes()
    return result


def kinds(network):
    return [type(layer) for layer in network.layers]


def pad(maker, widths, fill):
    source = maker.last
    index = np.arange(source.size).reshape(source.shape)
    index = np.pad(index, [*widths, (0, 0)], constant_values=-1)
    output = replace(source, shape=index.shape)
    maker.add(Gather, (source,), output, index, np.full(source.channels, fill))


def convolve(maker, weights, padding=0, pad_code=0):
    height, width, _ = maker.last.shape
    side = weights.shape[1]
    size = (length + 2 * padding - side + 1 for length in (height, width))
    sums = sums_tensor(*size, weights, maker.last.high)
    maker.add(
        Conv, (maker.last,), sums, weights, Window(side, side, 1, 1, *[padding] * 2), pad_code
    )


@pytest.mark.parametrize(
    ("padding", "pad_code", "expected"), [(0, 0, [Conv]), (1, 2, [Conv]), (1, 0, [Gather, Conv])]
)
def test_a_pad_becomes_padding_unless_the_codes_differ(padding, pad_code, expected):
    maker = Maker(0, (5, 6, 3), high=3)
    pad(maker, [(2, 0), (0, 0)], 2)
    pad(maker, [(0, 1), (1, 3)], 2)
    convolve(maker, maker.weights((4, 3, 3, 3), 4), padding, pad_code)
    assert kinds(simplified(maker)) == expected


@pytest.mark.parametrize(("fill", "border", "steps"), [(0, 1, 1), (9, 1, 2), (0, 3, 2)])
def test_a_max_pool_takes_a_border_that_never_wins(fill, border, steps):
    maker = Maker(0, (4, 4, 3), high=255)
    pad(maker, [(border, border)] * 2, fill)
    output = replace(maker.last, shape=(2 + 2 * border, 2 + 2 * border, 3))
    maker.add(Pool, (maker.last,), output, Window(3, 3), np.zeros(3, bool))
    assert len(simplified(maker).layers) == steps


@pytest.mark.parametrize(("zero", "steps"), [(9, 1), (0, 2)])
def test_an_average_takes_a_border_of_its_zero(zero, steps):
    maker = Maker(0, (4, 4, 3), high=255)
    pad(maker, [(1, 1)] * 2, 9)
    ones = np.ones(4, np.int64)
    maker.add(SumPool, (maker.last,), Tensor((4, 4, 3), -81, 2295), Window(3, 3), zero, ones, ones)
    assert len(simplified(maker).layers) == steps


def with_constants(code):
    """Channels 6 to 15 of the last tensor hold `code`."""
    maker = Maker(1, (5, 5, 4), high=255)
    weights = maker.weights((16, 1, 1, 4), 8)
    weights[6:] = 0
    convolve(maker, weights)
    maker.threshold(levels=15)
    thresholds = maker.layers[-1].thresholds
    thresholds[6:] = np.arange(15) + 1 - code
    return maker


@pytest.mark.parametrize(("padding", "pad_code", "left"), [(0, 0, 8), (1, 7, 8), (1, 0, 16)])
@pytest.mark.parametrize("finish", ["affine", "threshold"])
def test_a_constant_goes_into_the_bias_unless_padding_differs(padding, pad_code, left, finish):
    maker = with_constants(7)
    convolve(maker, maker.weights((5, 3, 3, 16), 8), padding, pad_code)
    getattr(maker, finish)()
    assert simplified(maker).layers[0].output.channels == left


@pytest.mark.parametrize(("code", "left"), [(7, 16), (0, 8)])
def test_sums_that_are_an_output_lose_only_channels_of_zeros(code, left):
    maker = with_constants(code)
    convolve(maker, maker.weights((5, 1, 1, 16), 8))
    assert simplified(maker).layers[0].output.channels == left


def test_an_unread_channel_goes_from_both_branches_and_from_a_depthwise_layer():
    maker = Maker(2, (4, 4, 4), high=255)
    convolve(maker, maker.weights((12, 1, 1, 4), 8))
    maker.threshold(levels=15)
    branch = maker.last
    convolve(maker, maker.weights((12, 3, 3, 1), 8), padding=1)
    maker.affine(branch)
    maker.threshold(levels=15)
    weights = maker.weights((3, 1, 1, 12), 8)
    weights[..., np.arange(12) % 3 > 0] = 0
    convolve(maker, weights)
    assert [x.output.channels for x in simplified(maker).layers] == [4] * 5 + [3]


@pytest.mark.parametrize("seed", range(40))
def test_random_networks_keep_their_outputs_and_stay_within_their_channels_ranges(seed):
    maker = Maker(seed, (4, 5, 8))
    for _ in range(5):
        maker.grow()
    simplified(maker)
    values = reference.trace(maker.network(), maker.samples[1])
    for tensor, (low, high) in channel_ranges(maker.network()).items():
        assert tensor.is_float or ((low <= values[tensor]) & (values[tensor] <= high)).all()
