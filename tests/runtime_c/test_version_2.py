"""What version 2 of the image adds: parts of tensors, loops, state, widths and a kernel list."""

from dataclasses import replace

import numpy as np
import pytest

from edgeq import EdgeqError
from edgeq.csource import API, FORMAT
from edgeq.host import library
from edgeq.host.runtime import HostRuntime
from edgeq.network import Tensor
from edgeq.plan.image import Image, seal, write_image
from edgeq.plan.kernel_list import KERNELS
from edgeq.plan.records import Loop, Operand, StepRecord
from testkit.boards import emulated_runtime, small_case
from testkit.images import (
    HAND_BUILT,
    LAYOUT_BITS,
    HandBuilt,
    copy,
    rows_through_a_ring,
    stream,
)

EXTENSION = FORMAT.size("eq_header") + FORMAT.size("eq_plan")
NEEDS = EXTENSION + FORMAT.size("eq_extension")


def with_word(image, offset, value):
    return Image(seal(image.data[:offset] + value.to_bytes(4, "little") + image.data[offset + 4 :]))


def refused(image):
    with pytest.raises(EdgeqError, match="malformed"):
        HostRuntime(image)


@pytest.mark.parametrize("make", HAND_BUILT)
def test_on_the_host(make):
    for built in map(make, range(24)):
        assert built.image.version == 2
        built.check(HostRuntime(built.image))


@pytest.mark.slow
@pytest.mark.parametrize("board", ["stm32", "pico"])
@pytest.mark.parametrize("make", HAND_BUILT)
def test_on_the_emulated_core(make, board):
    for built in map(make, range(2)):
        built.check(emulated_runtime(built.image, board))


def test_a_loop_is_one_step_and_does_not_grow_with_the_map():
    short, tall = (rows_through_a_ring(1, height) for height in (6, 60))
    tall.check(HostRuntime(tall.image))
    assert short.image.step_count == tall.image.step_count == 3
    assert len(tall.image.data) == pytest.approx(len(short.image.data), rel=0.3)
    assert {"loop", "copy", "conv_direct"} < set(tall.image.kernels)


@pytest.mark.parametrize(("layout", "bits"), LAYOUT_BITS.items())
def test_a_layout_fills_its_words_from_bit_0_up(layout, bits):
    source = Tensor((1, 5, 13), 0, 65535)
    built, values = HandBuilt(source), np.random.default_rng(0).integers(0, 65536, 65)
    built.steps.append(copy([built.input], built.tensor(layout, source.shape)))
    built.give(built.input, source)
    runtime = HostRuntime(built.image)
    runtime.write_input(values.astype("<u2").tobytes())
    runtime.run()
    stored = int.from_bytes(runtime.read_arena(built.tensors[1].offset, 4 * 65), "little")
    assert stored == sum(x % 2**bits << bits * i for i, x in enumerate(values.tolist()))


def test_state_lasts_between_runs_until_it_is_reset():
    built = stream(0)
    runtime = HostRuntime(built.image)
    assert built.image.state_bytes == 16
    built.check(runtime)
    with pytest.raises(AssertionError):
        built.check(runtime)
    runtime.reset()
    built.check(runtime)


def test_the_samples_of_one_call_are_a_stream_from_the_initial_state():
    built = stream(0)
    runtime = HostRuntime(built.image)
    frames = np.array([list(given) for given, _ in built.runs], np.uint8)
    for _ in range(2):
        assert runtime.run_samples(frames).tobytes() == b"".join(x for _, x in built.runs)


def test_the_caller_owns_the_state_and_streams_can_share_an_arena():
    built, (ffi, c) = stream(0), library.load()
    image, size = np.frombuffer(built.image.data, "<u4").copy(), built.image.state_bytes
    arena, output = np.zeros(built.arena_bytes // 4, "<u4"), np.zeros(built.output_bytes, "u1")
    first, states = ffi.new("eq_model *"), [ffi.new("uint32_t[]", 5) for _ in range(2)]

    def run(model, given):
        arena[:] = 0xDEADBEEF
        return c.eq_run(model, given, *map(ffi.from_buffer, (output, arena)), arena.nbytes)

    assert c.eq_open(first, ffi.from_buffer(image), image.nbytes) == API["OK"]
    assert c.eq_state_bytes(first) == size
    assert c.eq_reset(first, states[0], size - 1) == API["ERR_STATE"]
    assert c.eq_reset(first, ffi.cast("char *", states[0]) + 1, size) == API["ERR_ALIGNMENT"]
    assert run(first, built.runs[0][0]) == API["ERR_STATE"]
    models = first, ffi.new("eq_model *", first[0])
    assert [c.eq_reset(*both, size) for both in zip(models, states, strict=True)] == [0, 0]
    for given, expected in built.runs:
        for model in models:
            assert (run(model, given), output.tobytes()) == (API["OK"], expected)
    assert states[0][4] == 0


def test_the_writer_takes_the_lowest_version_unless_it_is_asked():
    plan = small_case(0).plan
    assert [write_image(plan, version).version for version in (None, 1, 2)] == [1, 1, 2]
    assert write_image(plan, 2).kernels == write_image(plan).kernels
    assert write_image(plan).kernels == ("input", "output", "dense_direct")
    with pytest.raises(ValueError, match="version 3"):
        write_image(plan, 3)


def test_a_later_kernel_is_refused_by_its_number_whatever_else_is_new():
    image = with_word(with_word(stream(0).image, NEEDS, 1000), NEEDS - 4, 1)
    with pytest.raises(EdgeqError, match=r"kernel that this edgeq lacks: 'number 1000'\. Upgrade"):
        HostRuntime(image)


def test_the_runtime_names_its_kernels_and_its_version():
    _, c = library.load()
    assert [n for n in range(100) if c.eq_has_kernel(n)] == sorted(KERNELS.values())
    assert c.eq_kernels() == sum(1 << n for n in KERNELS.values() if n < 32)
    assert c.eq_image_version() == FORMAT["IMAGE_VERSION"]


def test_version_1_takes_none_of_it():
    image = small_case(0).image
    mask = image.header["kernels"] | 1 << KERNELS["copy"]
    with pytest.raises(EdgeqError, match="needs a kernel"):
        HostRuntime(with_word(image, FORMAT.offset("eq_header", "kernels"), mask))
    sums = EXTENSION + FORMAT.size("eq_tensor")
    refused(with_word(image, sums, FORMAT["LAYOUT_HALVES"]))
    refused(with_word(image, sums + FORMAT.offset("eq_tensor", "offset"), FORMAT["STATE_START"]))


def test_no_word_of_the_new_structs_is_ignored():
    built = stream(0)
    image = built.image
    tables = FORMAT.unpack("eq_plan", image.data[FORMAT.size("eq_header") :])["tables_offset"]
    inputs = tables + 3 * FORMAT.size("eq_tensor") + FORMAT.offset("eq_step", "inputs")
    operand = int.from_bytes(image.data[inputs : inputs + 4], "little")
    spans = (EXTENSION, tables), (inputs, inputs + 16), (operand, operand + 32)
    for offset in (offset for span in spans for offset in range(*span, 4)):
        with pytest.raises(EdgeqError, match=r"malformed|needs a kernel"):
            HostRuntime(with_word(image, offset, 2**20 + 4))


def with_step(step_of):
    """An image with one more step, made from its 6 x 2 x 4 input and a twin of that."""
    source = Tensor((6, 2, 4), 0, 255, is_codes=True)
    built = HandBuilt(source)
    built.steps.append(step_of(built, built.input, built.tensor("BYTES", source.shape)))
    built.give(built.input, source)
    return built.image


def loop(output, repeats, *steps):
    return StepRecord("loop", (), output, loops=(Loop(repeats, steps),))


def pool(source, target):
    """A kernel that takes views: a maximum over 1 x 1."""
    params = np.array([1, 1, 1, 1, 0, 0, 1, 1, 0], "<u4").tobytes()
    return StepRecord("pool_direct", (source,), target, params)


def halves(whole):
    return replace(whole, channels=2)


@pytest.mark.parametrize(
    ("right", "wrong", "step_of"),
    [
        (4, 5, lambda n, b, x, y: copy([b.rows(x, n, 2)], b.rows(y, 0, 2))),
        (2, 3, lambda n, b, x, y: copy([replace(x, channels=2, first_channel=n)], halves(y))),
        (2, 3, lambda n, b, x, y: copy([halves(x)] * n, y)),
        (3, 4, lambda n, b, x, y: loop(y, n, copy([b.rows(x, 0, 2, 2)], b.rows(y, 0, 2)))),
        (1, 0, lambda n, b, x, y: loop(y, n, copy([x], y))),
        (0, 1, lambda n, b, x, y: copy([b.rows(x, 0, 2, n)], b.rows(y, 0, 2))),
        (1, 0, lambda n, b, x, y: loop(Operand(n), 1, copy([x], y))),
        (1, 0, lambda n, b, x, y: loop(y, 1, *[copy([x], y)] * n)),
        (
            copy,
            loop,
            lambda f, b, x, y: loop(y, 1, f([x], y) if f is copy else f(y, 1, pool(x, y))),
        ),
        ("WORDS", "FLOATS", lambda n, b, x, y: copy([x], b.tensor(n, (6, 2, 4)))),
        ("PACKED", "NIBBLES", lambda n, b, x, y: pool(x, b.tensor(n, (6, 2, 4)))),
        (0, 4, lambda n, b, x, y: pool(replace(x, channels=n), y)),
        (2, 1, lambda n, b, x, y: pool(x, b.rows(b.tensor("PACKED", (7, 2, 4)), n, 7 - n))),
        (2, 1, lambda n, b, x, y: pool(x, b.rows(b.tensor("PACKED", (7, 2, 4)), 0, n))),
        (
            2,
            1,
            lambda n, b, x, y: loop(y, 2, pool(b.rows(b.tensor("PACKED", (6, 2, 4)), 0, 2, n), y)),
        ),
    ],
    ids=[
        "rows past the end",
        "channels past the end",
        "more channels than the output has",
        "a loop that moves past the end",
        "no repeats",
        "an advance outside a loop",
        "a loop that names another output",
        "an empty loop",
        "a loop in a loop",
        "integers as floats",
        "a layout that the kernel does not take",
        "channels for a kernel that takes views",
        "a view that starts within a word",
        "a view that ends within a word",
        "a view that moves within a word",
    ],
)
def test_the_loader_refuses(right, wrong, step_of):
    HostRuntime(with_step(lambda *parts: step_of(right, *parts)))
    refused(with_step(lambda *parts: step_of(wrong, *parts)))
