"""The planner's estimate of a whole run is close to the emulator's count."""

import numpy as np
import pytest

from edgeq.network import Conv, Window, sums_tensor
from edgeq.plan.image import write_image
from edgeq.plan.layout import qwords
from edgeq.plan.planner import plan
from testkit.boards import emulated_runtime
from testkit.networks import Maker, random_case


def chain(shape, levels):
    """An 8-bit first layer, two binary ones, a mean and an 8-bit head."""
    maker = Maker(3, shape, high=255)
    rows = min(shape[0], 3)
    for channels, bits, stride in (16, 8, 2), (32, 1, 1), (24, 1, 2):
        height, width, inputs = maker.last.shape
        weights = maker.weights((channels, rows, 3, inputs), 8)
        if bits == 1:
            weights = np.where(weights < 0, -1, 1).astype(np.int16)
        sums = sums_tensor(-(-height // stride), -(-width // stride), weights, maker.last.high)
        window = Window(rows, 3, stride, stride, rows // 2, 1)
        maker.add(Conv, (maker.last,), sums, weights, window)
        maker.threshold(levels=levels)
    maker.mean()
    maker.threshold(levels=255)
    weights = maker.weights((5, 1, 1, 24), 8)
    maker.add(Conv, (maker.last,), sums_tensor(1, 1, weights, 255), weights, Window(1, 1))
    return maker


@pytest.mark.slow
@pytest.mark.parametrize(("board", "core"), [("stm32", "cortex-m4"), ("pico", "cortex-m0plus")])
@pytest.mark.parametrize(("shape", "levels"), [((1, 90, 6), 3), ((18, 18, 1), 3), ((1, 40, 3), 15)])
def test_a_plain_chain_is_estimated_within_a_tenth(board, core, shape, levels):
    maker = chain(shape, levels)
    planned = plan(maker.network(), core=core)
    runtime = emulated_runtime(write_image(planned), board, timed=True)
    runtime.write_input(maker.samples[0].astype(planned.network.input_dtype).tobytes())
    assert planned.estimated_cycles == pytest.approx(runtime.run().cycles, rel=0.1)


def test_every_step_costs_at_least_a_cycle_for_each_qword_that_it_writes():
    for step in (step for seed in range(40) for step in random_case(seed).plan.steps):
        assert step.estimated_cycles >= qwords(step.operation.output), step.variant.kernel
