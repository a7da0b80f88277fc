"""The C runtime equals the numba reference, on the host and on the emulated core."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from edgeq.hardware.board import load_board
from edgeq.hardware.cores import AVX2_CORE, AVX512_CORE
from edgeq.host.runtime import HostRuntime
from edgeq.network import Conv, Window, sums_tensor
from edgeq.plan.fusion import fuse
from edgeq.plan.image import write_image
from edgeq.plan.kernel_list import KERNELS
from edgeq.plan.kernels import DEFAULT_CORE, variants_of
from edgeq.plan.planner import assemble, plan
from edgeq.report.summary import fit
from testkit.boards import emulated_runtime
from testkit.images import HAND_BUILT
from testkit.networks import Case, Maker, cascaded_case, either_version, random_case, seeds


@pytest.mark.parametrize("version", [None, 2])
def test_a_few_random_networks_on_the_host(version):
    for case in (random_case(seed, version=version) for seed in range(20)):
        case.check(HostRuntime(case.image))


@pytest.mark.slow
@settings(max_examples=1000)
@given(seeds, st.sampled_from([DEFAULT_CORE] * 7 + [AVX2_CORE]))
def test_random_networks_on_the_host(seed, core):
    case = random_case(seed, core=core)
    for version in None, 2:
        case.check(HostRuntime(write_image(case.plan, version)))


@pytest.mark.slow
@pytest.mark.parametrize("board", ["stm32", "pico"])
@settings(max_examples=70)
@given(seed=seeds)
def test_random_networks_on_the_emulated_core(board, seed):
    case = random_case(seed, scratch_limit=48 * 1024, version=either_version(seed))
    assume(not fit(case.plan, case.image, load_board(board)).problems)
    # The few largest would take most of the time, on the core and on the serial line.
    assume(case.plan.estimated_cycles < 1.5e6)
    case.samples = case.samples[::2]
    case.check(emulated_runtime(case.image, board))


@pytest.mark.slow
def test_the_random_networks_reach_every_kernel_and_maps_wider_than_a_block():
    cases = [random_case(seed) for seed in range(600)]
    on_vectors = [random_case(seed, core=AVX512_CORE) for seed in range(30)]
    cascaded = [cascaded_case(seed) for seed in range(4)]
    kernels = set().union(*(case.kernels for case in cases + on_vectors + cascaded))
    assert kernels | {name for make in HAND_BUILT for name in make(0).image.kernels} == set(KERNELS)
    tables = [s for case in cases for s in case.plan.steps if s.variant.kernel == "conv_table"]
    assert max(step.operation.output.shape[1] for step in tables) > 256
    for name, least in {"is_transposed": 2, "strip": 10, "bands": 4, "live": 4}.items():
        assert len({step.variant.settings[name] for step in tables}) >= least


def conv_case(maker, weights, window, size):
    source = maker.input
    output = sums_tensor(*size, weights, source.high)
    maker.add(Conv, (source,), output, weights.astype(np.int16), window, 1)


def every_variant(maker, limit=2**30):
    network = maker.network()
    first, conv, last = fuse(network)
    for number, variant in enumerate(variants_of(conv)):
        if variant.scratch_bytes <= limit:
            ends = [(operation, *variants_of(operation)) for operation in (first, last)]
            planned = assemble(network, [ends[0], (conv, variant), ends[1]])
            yield Case(planned, maker.samples, either_version(number))


@pytest.mark.slow
@pytest.mark.parametrize("runtime", [HostRuntime, emulated_runtime])
@pytest.mark.parametrize("width", [3, 7, 12, 35])
def test_every_variant_with_byte_lanes_at_their_limit(runtime, width):
    """One channel has 85 weights of +1 in a row, which fills a lane; the next has one more."""
    for ones in 85, 86:
        maker = Maker(width, (2, width, 32), high=3)
        weights = maker.weights((3, 1, 3, 32), 1)
        weights[:] = np.where(np.arange(96) < ones, 1, -1).reshape(3, 32)
        weights[2] = maker.random.choice([-1, 1], (1, 3, 32))
        conv_case(maker, weights, Window(1, 3, pad_left=1), (2, width))
        maker.threshold()
        for case in every_variant(maker, 64 * 1024):
            case.samples = case.samples[::2]
            case.check(runtime(case.image))


@pytest.mark.parametrize(("inputs", "kernel"), [(10922, "conv_table"), (10923, "conv_chained")])
@pytest.mark.parametrize("finish", [True, False])
def test_sums_at_the_edge_of_16_bits(inputs, kernel, finish):
    maker = Maker(0, (2, 3, inputs), high=3)
    weights = np.ones((8, 1, 1, inputs), int) * np.resize([1, -1], 8).reshape(8, 1, 1, 1)
    conv_case(maker, weights, Window(1, 1), (2, 3))
    if finish:
        maker.threshold()
    case = Case(plan(maker.network()), maker.samples)
    assert kernel in case.kernels
    case.check(HostRuntime(case.image))
