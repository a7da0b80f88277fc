"""Each kernel's special cases, in portable C and in both kinds of assembly."""

import itertools
from functools import partial

import numpy as np
import pytest

import edgeq
from edgeq.host.runtime import HostRuntime
from edgeq.network import Conv, Window, sums_tensor
from edgeq.plan.fusion import fuse
from edgeq.plan.kernels import CORES, DEFAULT_CORE, conv_subsets, variants_of
from edgeq.plan.kernels.conv_table import Settings, TableLayer
from edgeq.plan.kernels.packing import sign_planes
from edgeq.plan.planner import assemble
from testkit.boards import emulated_runtime
from testkit.graphs import Builder
from testkit.networks import Case, Maker
from testkit.single_layers import check_on

RUNTIMES = [
    pytest.param(HostRuntime, id="host"),
    pytest.param(emulated_runtime, id="stm32", marks=pytest.mark.slow),
    pytest.param(partial(emulated_runtime, name="pico"), id="pico", marks=pytest.mark.slow),
]
on_every_core = pytest.mark.parametrize("runtime", RUNTIMES)
SAME = Window(3, 3, pad_top=1, pad_left=1)


def layer(shape, outputs, window=SAME, high=3, bits=1, is_depthwise=False, pools=False):
    """A convolution that ends in 2-bit codes."""
    maker = Maker([*shape, outputs], shape, high)
    height = (shape[0] + 2 * window.pad_top - window.rows) // window.stride_y + 1
    width = (shape[1] + 2 * window.pad_left - window.columns) // window.stride_x + 1
    size = outputs, window.height, window.width, 1 if is_depthwise else shape[2]
    weights = maker.weights(size, bits)
    sums = sums_tensor(height, width, weights, high)
    maker.add(Conv, (maker.input,), sums, weights, window, maker.pick([0, 0, 1]))
    maker.threshold(levels=3)
    if pools:
        maker.tiling_pool()
    return maker


@on_every_core
@pytest.mark.parametrize("strip", [1, 2, 3, 4, 5, 6, 10, 13, 24])
def test_any_table_settings_on_any_map(runtime, strip):
    """The map may be narrower than the strip, as in a range of input sizes."""
    inputs = 5 + 3 * strip
    outputs = {4: 32, 5: 144, 6: 16}.get(strip, 6 + strip)
    maker = layer((4, 3 + strip % 16, inputs), outputs, pools=strip % 3 == 0)
    settings = Settings(int(strip in (2, 3)), strip, 1 + strip % 5, 1 + strip % 2)

    def choose(operation):
        table = TableLayer(operation, sign_planes(operation.layer), settings.is_transposed)
        return table.variant(settings, CORES[DEFAULT_CORE].costs)

    check_on(runtime, maker, choose)


@on_every_core
@pytest.mark.parametrize(("inputs", "outputs"), [(1, 16), (3, 48), (4, 35), (23, 130)])
def test_a_first_layer(runtime, inputs, outputs):
    maker = layer((3, 7, inputs), outputs, high=255, bits=8, pools=inputs == 1)
    check_on(runtime, maker, "conv_direct")


@on_every_core
@pytest.mark.parametrize(
    ("channels", "window"),
    [(32, SAME), (19, Window(3, 3, 2, 2, 1, 1, dilation_y=2)), (16, Window(6, 7, 1, 1, 3, 3))],
)
def test_packed_depthwise_windows_up_to_a_full_byte_lane(runtime, channels, window):
    maker = layer((7, 9, channels), channels, window, is_depthwise=True, pools=channels == 19)
    check_on(runtime, maker, "depthwise_packed")


@on_every_core
@pytest.mark.parametrize(("inputs", "outputs", "bits"), [(240, 32, 1), (497, 45, 1), (70, 21, 2)])
def test_sliced_counters_up_to_a_full_chunk(runtime, inputs, outputs, bits):
    check_on(runtime, layer((1, 1, inputs), outputs, Window(1, 1), bits=bits), "dense_sliced")


@pytest.mark.parametrize(("low", "high"), [(0, 3), (-2, 3), (-1, 2), (0, 1), (254, 1)])
def test_every_integer_outside_the_inputs_range_is_refused(low, high):
    maker = Maker(0, (1, 1, 35), high)
    maker.low = low
    maker.conv(dense=True)
    network = maker.network()
    plan = assemble(network, [(x, variants_of(x)[0]) for x in fuse(network)])
    runtime = HostRuntime(Case(plan, maker.samples).image)
    for place, byte in itertools.product([0, 6, 15, 31, 34], range(256)):
        data = bytearray([low % 256] * 35)
        data[place] = byte
        runtime.write_input(bytes(data))
        if (byte - low) % 256 <= high:
            runtime.run()
        else:
            with pytest.raises(edgeq.EdgeqError, match="outside the range"):
                runtime.run()


@pytest.mark.parametrize(
    ("attributes", "is_fused"),
    [
        ({}, True),
        ({"ceil_mode": 1}, False),
        ({"pads": [0, 0, 1, 1]}, False),
        ({"strides": [1, 1]}, False),
    ],
)
def test_a_max_pool_is_fused_only_if_its_windows_are_whole_at_any_size(
    tmp_path, attributes, is_fused
):
    g = Builder(16, 8, 8)
    x = g.quant(g.conv(g.quant("x"), 16, 16, pads=[1] * 4))
    x = g.op("MaxPool", x, **{"kernel_shape": [2, 2], "strides": [2, 2], **attributes})
    model = edgeq.load(g.save(tmp_path / "m.onnx", x))
    kernels = [step.kernel for step in edgeq.info(model, board="stm32").layers]
    assert kernels[1:-1] == (["conv_table"] if is_fused else ["conv_table", "pool_packed"])
    samples = model.random_inputs(2)
    np.testing.assert_array_equal(model.run(samples), model.run(samples, on="reference"))


@on_every_core
@pytest.mark.parametrize("high", [15, 255])
@pytest.mark.parametrize(
    ("shape", "window", "bits", "settings"),
    [
        ((5, 7, 37), SAME, 1, (4, 2, 2)),
        ((6, 9, 20), Window(3, 2, 2, 2, 1, 1, 2, 1), 2, (8, 1, 1)),
        ((1, 5, 64), Window(1, 4), 3, (4, 1, 4)),
    ],
)
def test_subsets_of_wider_codes_up_to_full_lanes(runtime, high, shape, window, bits, settings):
    maker = layer(shape, 5, window, high, bits, pools=bits == 2)

    def choose(operation):
        subsets = conv_subsets.SubsetsLayer(operation, operation.layer)
        return subsets.variant(conv_subsets.Settings(*settings), CORES[DEFAULT_CORE].costs)

    check_on(runtime, maker, choose)


@on_every_core
@pytest.mark.parametrize("shape", [(1, 7, 88), (1, 9, 3), (6, 1, 101), (6, 5, 27), (1, 6, 128)])
def test_counting_along_a_line_starts_anywhere_in_a_qword(runtime, shape):
    maker = Maker(list(shape), shape, 3)
    maker.along_a_line()
    maker.pick([maker.threshold, maker.threshold, maker.affine])()
    check_on(runtime, maker, "conv_sliced")
