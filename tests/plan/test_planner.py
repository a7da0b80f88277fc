"""Buffer sizes, and their places in the arena."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import edgeq
from edgeq.api.model import compiled
from edgeq.host.runtime import HostRuntime
from edgeq.plan import arena
from edgeq.plan.planner import Planner, plan
from edgeq.plan.thrift import thriftiest
from testkit.graphs import Builder
from testkit.networks import Case

buffers = st.builds(
    lambda words, first, length: arena.Buffer(4 * words, first, first + length),
    st.integers(0, 50),
    st.integers(0, 6),
    st.integers(0, 3),
)


@given(st.lists(buffers, min_size=1, max_size=12))
def test_each_buffer_keeps_its_bytes_until_its_last_step(items):
    offsets, size = arena.place(items)
    memory = np.full(size, -1)
    for step in range(10):
        for number, (item, offset) in enumerate(zip(items, offsets, strict=True)):
            if item.first == step:
                memory[offset : offset + item.size] = number
        for number, (item, offset) in enumerate(zip(items, offsets, strict=True)):
            if item.first <= step <= item.last:
                assert offset >= 0
                assert offset % 4 == 0
                assert memory[offset : offset + item.size].tolist() == [number] * item.size


@given(st.lists(st.tuples(st.integers(1, 99), st.integers(0, 99)), min_size=2, max_size=9))
def test_a_chain_needs_only_the_input_output_and_scratch_of_its_largest_step(sizes):
    tensors, scratch = np.transpose(sizes)
    items = [arena.Buffer(size, i, i + 1) for i, size in enumerate(tensors)]
    items += [arena.Buffer(size, i, i) for i, size in enumerate(scratch[1:], 1)]
    assert arena.place(items)[1] == max(tensors[:-1] + tensors[1:] + scratch[1:])


def test_a_skip_connection_stays_beside_its_branch():
    # The 400 bytes wait for step 3, so step 2 holds them, 100 and 240. The last 80 reuse the 100.
    lives = (400, 0, 3), (100, 1, 2), (240, 2, 3), (80, 3, 4)
    assert arena.place([arena.Buffer(*life) for life in lives])[1] == 740


def test_reported_sizes_round_up_to_qwords(tmp_path):
    g = Builder(40, 5, 17)
    x = g.quant(g.conv(g.quant("x"), 40, 33, pads=[1] * 4, name="conv"))
    x = g.quant(g.dense(g.op("Flatten", x), 33 * 5 * 17, 20, name="fc"))
    info = edgeq.info(g.save(tmp_path / "m.onnx", x))
    _, conv, fc, _ = info.layers

    # A qword holds 16 codes of two bits, or 32 weights of one.
    assert (conv.name, conv.kernel, conv.macs) == ("conv", "conv_table", 1_009_800)
    assert (conv.input_elements, conv.input_qwords) == (3400, 213)
    assert (conv.output_elements, conv.output_qwords) == (2805, 176)
    assert (conv.kernel_elements, conv.kernel_qwords) == (11880, 408)
    assert conv.kn2row_bytes == conv.scratch_bytes > conv.kn2row_accumulator_bytes > 0
    assert (fc.output_qwords, fc.kernel_qwords, fc.kn2row_bytes) == (2, 1754, 0)
    assert info.buffers.input_qwords == 213
    assert (info.buffers.kernel_elements, info.buffers.kernel_qwords) == (56_100, 1754)
    assert conv.live_bytes == info.arena_bytes == 852 + 704 + conv.scratch_bytes


@pytest.fixture(scope="module")
def residual(tmp_path_factory):
    """A network whose first tensor outlives two convolutions, and samples for it."""
    g = Builder(32, 10, 12)
    x = skip = g.quant("x")
    for _ in range(2):
        x = g.quant(g.batch_norm(g.conv(x, 32, 32, pads=[1] * 4), 32, spread=32))
    path = g.save(tmp_path_factory.mktemp("residual") / "m.onnx", g.quant(g.op("Add", x, skip), 3))
    network = compiled(path).network
    return network, np.random.default_rng(0).integers(0, 4, (2, *network.input.shape))


def test_less_ram_gives_a_smaller_plan_with_the_same_integers(residual):
    network, samples = residual
    sizes = []
    for limit in 48 * 1024, 16 * 1024, 8 * 1024:
        case = Case(Planner(network).plan(limit, is_thrifty=False), samples)
        case.check(HostRuntime(case.image))
        assert case.plan.arena_bytes <= limit
        sizes.append(case.plan.arena_bytes)
    assert sizes[0] > sizes[1] > sizes[2]


def test_a_limit_that_no_plan_meets_gives_the_smallest_one(residual):
    network, samples = residual
    case = Case(plan(network, 16), samples)
    case.check(HostRuntime(case.image))
    three_tensors = 3 * 960
    assert three_tensors <= case.plan.arena_bytes <= plan(network, 8 * 1024).arena_bytes


@pytest.mark.parametrize("limit", [48 * 1024, 16])
def test_the_c_loader_refuses_an_arena_that_is_a_word_smaller(residual, limit):
    made = plan(residual[0], limit)
    smaller = dataclasses.replace(made, arena_bytes=made.arena_bytes - 4)
    with pytest.raises(edgeq.EdgeqError, match="The C runtime stopped"):
        HostRuntime(Case(smaller, residual[1]).image)


@pytest.mark.parametrize(
    ("cycles", "chosen"),
    [
        ({64: 100, 32: 103}, 32),
        ({64: 100, 32: 107}, 64),
        ({64: 100, 56: 100.6}, 64),
        ({64: 100, 56: 100.1}, 56),
        ({16: 100, 4: 101}, 16),
        ({128: 100, 64: 101, 32: 110}, 64),
    ],
)
def test_much_more_ram_must_gain_more_than_a_few_percent(cycles, chosen):
    assert thriftiest({1024 * size: count for size, count in cycles.items()}) == 1024 * chosen


def test_a_limit_of_the_users_own_is_used_for_speed(seeded_model):
    default = edgeq.info(seeded_model("resnet8_int8"))
    fastest = default.ram_choices[0]
    assert default.arena_bytes < 0.75 * fastest.arena_bytes
    assert fastest.cycles < default.cycles < 1.06 * fastest.cycles
    assert edgeq.info(seeded_model("resnet8_int8"), ram=2**20).cycles == fastest.cycles
