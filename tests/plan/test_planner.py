"""Buffer sizes, and their places in the arena."""

import dataclasses
import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import edgeq
from edgeq.host.runtime import HostRuntime
from edgeq.plan import arena
from edgeq.plan.planner import plan
from testkit.graphs import Builder
from testkit.networks import Case

buffers = st.builds(
    lambda words, first, length: arena.Buffer(4 * words, first, first + length),
    st.integers(0, 50),
    st.integers(0, 6),
    st.integers(0, 3),
)


@given(st.lists(buffers, min_size=1, max_size=12))
def test_buffers_that_live_together_never_overlap(items):
    offsets, size = arena.place(items)
    assert size == max(offset + item.size for offset, item in zip(offsets, items, strict=True))
    assert min(offsets) >= 0
    for (a, at), (b, bt) in itertools.combinations(zip(items, offsets, strict=True), 2):
        if a.first <= b.last and b.first <= a.last:
            assert not set(range(at, at + a.size)) & set(range(bt, bt + b.size))


@given(st.lists(st.tuples(st.integers(1, 99), st.integers(0, 99)), min_size=1, max_size=9))
def test_a_chain_wastes_nothing(sizes):
    items = [arena.Buffer(tensor, i, i + 1) for i, (tensor, _) in enumerate(sizes)]
    items += [arena.Buffer(scratch, i, i) for i, (_, scratch) in enumerate(sizes)]
    assert arena.place(items)[1] == max(arena.live_bytes(items, len(sizes) + 1))


def test_reported_sizes_round_up_to_qwords(tmp_path):
    g = Builder(40, 5, 17)
    x = g.quant(g.conv(g.quant("x"), 40, 33, pads=[1] * 4, name="conv"))
    x = g.quant(g.dense(g.op("Flatten", x), 33 * 5 * 17, 20, name="fc"))
    info = edgeq.info(g.save(tmp_path / "m.onnx", x))
    _, conv, fc, _ = info.layers

    assert (conv.name, conv.kernel, conv.macs) == ("conv", "conv_table", 5 * 17 * 33 * 9 * 40)
    assert (conv.input_elements, conv.input_qwords) == (5 * 17 * 40, 213)
    assert (conv.output_elements, conv.output_qwords) == (5 * 17 * 33, 176)
    assert (conv.kernel_elements, conv.kernel_qwords) == (11880, (33 + 1) * 3 * 4)
    assert conv.kn2row_accumulator_bytes >= (33 + 1) * conv.kn2row_col_block * 2
    assert conv.kn2row_bytes == conv.scratch_bytes > conv.kn2row_accumulator_bytes
    assert (fc.output_qwords, fc.kernel_qwords, fc.kn2row_bytes) == (2, 1754, 0)
    for name, most in dataclasses.asdict(info.buffers).items():
        assert most == max(getattr(layer, name) for layer in info.layers)
    assert info.arena_bytes == max(layer.live_bytes for layer in info.layers)


def test_less_ram_gives_a_smaller_plan_with_the_same_integers():
    model = edgeq.load()
    network, samples = model._lowered.network, model._lowered.input.encode(model.random_inputs(1))
    sizes = []
    for limit in 48 * 1024, 24 * 1024, 16 * 1024:
        case = Case(plan(network, limit), samples)
        case.check(HostRuntime(case.image))
        assert case.plan.arena_bytes <= limit
        sizes.append(case.plan.arena_bytes)
    assert (np.diff(sizes) < 0).all()
    assert 1024 < plan(network, 1024).arena_bytes <= sizes[-1]
