"""The kernels between those with weights: adds, averages, moves and max-pools."""

from dataclasses import replace

import numpy as np
import pytest

from edgeq.host.runtime import HostRuntime
from edgeq.network import Gather, SumPool, Tensor, Window
from edgeq.plan.planner import plan
from testkit.boards import emulated_runtime
from testkit.networks import Case, Maker


def planned(maker):
    return Case(plan(maker.network()), maker.samples)


def small(seed):
    channels, high = [16, 5, 36, 32, 24][seed % 5], [3, 255][seed % 2]
    return Maker(seed, (7, 9, channels), high)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("grow", "kernel"),
    [("residual", "add"), ("average", "average"), ("move", "move"), ("pool", "pool_packed")],
)
def test_awkward_shapes_on_the_host(grow, kernel):
    kernels = []
    for seed in range(120):
        getattr(maker := small(seed), grow)()
        case = planned(maker)
        case.check(HostRuntime(case.image))
        kernels += case.kernels
    assert kernels.count(kernel) >= 50


@pytest.mark.slow
@pytest.mark.parametrize("board", ["stm32", "pico"])
def test_the_forms_for_each_core(board):
    for seed in range(8):
        maker = Maker(seed, (3, 4, 16), [3, 255][seed % 2])
        for grow in maker.residual, maker.residual, maker.pool:
            grow()
        case = replace(planned(maker), samples=maker.samples[:1])
        case.check(emulated_runtime(case.image, board))


@pytest.mark.parametrize("seed", range(12))
def test_an_add_of_bytes_is_exact_for_every_pair(seed):
    maker = Maker(seed, (256, 256, 1), 255)
    maker.samples[:] = np.arange(256)[:, None] + maker.low
    index = np.arange(256 * 256).reshape(256, 256).T[..., None]
    maker.add(Gather, (maker.input,), replace(maker.input), index, np.zeros(1, int))
    maker.add_codes(maker.input, 255)
    case = replace(planned(maker), samples=maker.samples[:1])
    assert "add" in case.kernels
    case.check(HostRuntime(case.image))


@pytest.mark.parametrize(
    "runtime", [HostRuntime, pytest.param(emulated_runtime, marks=pytest.mark.slow)]
)
@pytest.mark.parametrize(("high", "is_depthwise"), [(3, False), (255, False), (255, True)])
def test_a_convolutions_own_results_are_not_stored_and_the_sum_replaces_the_branch(
    high, is_depthwise, runtime
):
    maker = Maker(0, (3, 5, 16 if high == 3 else 18), high)
    channels = maker.input.channels
    maker.same_conv(channels, 1)
    maker.threshold(levels=high)
    maker.same_conv(channels, 1 if high == 3 else 8, is_depthwise=is_depthwise)
    if high == 255:
        maker.affine(high=255)
    own = maker.last
    maker.add_codes(maker.input, high, is_uniform=True)
    case = planned(maker)
    assert own not in case.plan.offsets
    assert case.plan.offsets[maker.last] == case.plan.offsets[maker.input]
    case.check(runtime(case.image))


@pytest.mark.parametrize("high", [3, 255])
@pytest.mark.parametrize("size", [(1, 600), (30, 20), (17, 5), (3, 86)])
def test_a_global_average_of_more_than_a_lane_can_sum(size, high):
    maker, one = Maker(0, (*size, 20), high), np.ones(1, np.int64)
    sums = Tensor((1, 1, 20), 0, size[0] * size[1] * high)
    maker.add(SumPool, (maker.input,), sums, Window(*size), 0, one, one)
    case = planned(maker)
    case.check(HostRuntime(case.image))


def test_a_join_of_flattened_maps_takes_no_table():
    maker = Maker(0, (20, 30, 6), 255)
    maker.pool()
    inputs = maker.input, maker.last
    index = np.arange(sum(x.size for x in inputs)).reshape(-1, 2).T[None]
    maker.add(Gather, inputs, replace(maker.last, shape=index.shape), index, index[0, 0] * 0)
    case = planned(maker)
    assert len(case.image.data) < 1000
    case.check(HostRuntime(case.image))
