"""A requantization without ties gives the result of the layer that it stands for."""

import numpy as np
import pytest

from edgeq import reference
from edgeq.network import Affine, Network, Rounding, Tensor
from edgeq.plan.ties import has_ties, without_ties

REACH = 4000
SUMS = Tensor((1, 2 * REACH + 1, 1), 0, 2 * REACH)


def scaling(multiplier, bias, guard, low, rounding):
    fields = (np.array([x]) for x in (bias, 35, guard, low, low + 255))
    codes = Tensor(SUMS.shape, 0, 255, is_codes=True)
    return Affine("scaling", (SUMS,), codes, np.array([[multiplier]]), *fields, rounding, -low)


def codes_of(layer):
    every = np.arange(2 * REACH + 1).reshape(SUMS.shape)
    return reference.run(Network(SUMS, 0, (layer,), (layer.output,)), every)


@pytest.mark.parametrize("rounding", [Rounding.HALF_EVEN, Rounding.HALF_UP])
def test_every_sum_keeps_its_code(rounding):
    random, rewritten = np.random.default_rng(0), 0
    for guard in [0, 20, 23, 24, 25] * 20:
        multiplier = int(random.choice([-1, 1]) * random.integers(2**30 + 2**28, 2**31))
        low = int(random.choice([-255, -128, -3]))
        bias = (low + 128 << 35) - multiplier * REACH + int(random.integers(2**35))
        layer = scaling(multiplier, bias, guard, low, rounding)
        rewritten += not has_ties(plain := without_ties(layer))
        assert (codes_of(plain) == codes_of(layer)).all()
    assert 60 < rewritten < 100


def test_ties_that_go_both_ways_are_kept():
    layer = scaling(2**30, 0, 0, 0, Rounding.HALF_EVEN)
    assert without_ties(layer) is layer
