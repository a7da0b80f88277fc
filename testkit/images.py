"""Images that are built by hand, to use what only version 2 can say."""

from dataclasses import dataclass, replace

import numpy as np

from edgeq import reference
from edgeq.network import Conv, Tensor, Window, sums_tensor
from edgeq.plan.fusion import Input, Operation, Output, fuse
from edgeq.plan.image import Image
from edgeq.plan.image_writer import pack_image
from edgeq.plan.kernels import variants_of
from edgeq.plan.layout import layout_of, round_up
from edgeq.plan.records import Fill, Loop, Operand, PlanRecord, StepRecord, TensorRecord
from edgeq.plan.shapes import Side
from testkit.networks import Maker

LAYOUT_BITS = {"BITS": 1, "PACKED": 2, "NIBBLES": 4, "BYTES": 8, "HALVES": 16, "WORDS": 32}


class HandBuilt:
    """One plan, whose buffers lie one after another, and the runs that it must repeat in order."""

    def __init__(self, source, low=0):
        self.tensors, self.steps, self.state, self.runs = [], [], [], []
        self.arena_bytes, self.source = 0, source
        self.input = self.tensor(layout_of(source), source.shape)
        (variant,) = variants_of(Operation(Input("input", (), source, low)))
        self.steps.append(self.step(variant, [], self.input))

    def room(self, size):
        self.arena_bytes += size
        return self.arena_bytes - size

    def tensor(self, layout, shape, initial=None):
        """A whole tensor as an operand. With an `initial` pattern, it lies in the state."""
        size = round_up(int(np.prod(shape)) * LAYOUT_BITS.get(layout, 32), 32) // 8
        if initial is None:
            self.tensors.append(TensorRecord(layout, shape, self.room(size)))
        else:
            offset = sum(fill.size for fill in self.state)
            self.tensors.append(TensorRecord(layout, shape, offset, is_state=True))
            self.state.append(Fill(size, initial))
        return Operand(len(self.tensors) - 1)

    def rows(self, whole, first, count, advance=0):
        width = self.tensors[whole.tensor].shape[1]
        return Operand(whole.tensor, count, width, first * width, advance * width)

    def step(self, variant, inputs, output):
        scratch = self.room(variant.scratch_bytes), variant.scratch_bytes
        packed = variant.params(), variant.weights()
        return StepRecord(variant.kernel, tuple(inputs), output, *packed, *scratch)

    def give(self, operand, tensor):
        """Ends the plan: `operand` is the output, and holds values like those of `tensor`."""
        (variant,) = variants_of(Operation(Output("output", (tensor,), tensor, 0)))
        self.steps.append(self.step(variant, [operand], operand))
        self.output_bytes = tensor.size * tensor.dtype.itemsize

    @property
    def image(self):
        height, width, channels = self.source.shape
        sides = Side(height, height), Side(width, width)
        sizes = channels * (1 if self.source.is_codes else 2), self.output_bytes, self.arena_bytes
        record = PlanRecord(*sides, *sizes, tuple(self.tensors), tuple(self.steps))
        return Image(pack_image([record], bytes(8), self.state))

    def check(self, runtime):
        for given, expected in self.runs:
            runtime.write_input(given)
            runtime.run()
            assert runtime.read_output() == expected


def copy(inputs, output):
    return StepRecord("copy", tuple(inputs), output)


@dataclass
class _Rows:
    """Makes the steps that compute some rows of one convolution."""

    built: HandBuilt
    operation: Operation
    maker: Maker

    def __call__(self, source, target, pad_top=0):
        def cut(tensor, operand):
            return replace(tensor, shape=(operand.height, *tensor.shape[1:]))

        conv, finish = self.operation.layer, self.operation.finish
        sums, window = cut(conv.output, target), replace(conv.window, pad_top=pad_top)
        conv = replace(conv, inputs=(cut(conv.inputs[0], source),), output=sums, window=window)
        finish = replace(finish, inputs=(sums,), output=cut(finish.output, target))
        variant = self.maker.pick(variants_of(Operation(conv, finish)))
        return self.built.step(variant, [source], target)


def rows_through_a_ring(seed, height=10, width=4):
    """Two padded 3 x 3 convolutions run two rows at a time. The map between them has four rows."""
    levels = [3, 15][seed % 2]
    maker = Maker(seed, (height, width, 8), high=levels)
    for channels in 12, 8:
        weights = maker.weights((channels, 3, 3, maker.last.channels), 1 if levels == 3 else 4)
        sums = sums_tensor(height, width, weights, levels)
        maker.add(Conv, (maker.last,), sums, weights, Window(3, 3, pad_top=1, pad_left=1), 1)
        maker.threshold(levels=levels)
    network = maker.network()
    built = HandBuilt(maker.input, maker.low)
    first, second = (_Rows(built, operation, maker) for operation in fuse(network)[1:3])
    x, rows = built.input, built.rows
    ring = built.tensor(layout_of(maker.last), (4, width, 12))
    y = built.tensor(layout_of(maker.last), maker.last.shape)
    slide = copy([rows(ring, 2, 2)], rows(ring, 0, 2))
    top = first(rows(x, 0, 4), rows(ring, 1, 3), 1), second(rows(ring, 1, 3), rows(y, 0, 2), 1)
    middle = (
        slide,
        first(rows(x, 2, 4, advance=2), rows(ring, 2, 2)),
        second(rows(ring, 0, 4), rows(y, 2, 2, advance=2)),
    )
    bottom = (
        slide,
        first(rows(x, height - 2, 2), rows(ring, 2, 1)),
        second(rows(ring, 0, 3), rows(y, height - 2, 2)),
    )
    loops = Loop(1, top), Loop(height // 2 - 2, middle), Loop(1, bottom)
    built.steps.append(StepRecord("loop", (), y, loops=loops))
    built.give(y, maker.last)
    for sample in maker.samples:
        expected = reference.run(network, sample).tobytes()
        built.runs.append((sample.astype(network.input_dtype).tobytes(), expected))
    return built


def stream(seed, frames=5, channels=3):
    """A dense layer over the last few frames, which the state keeps. Each run brings one frame."""
    maker = Maker(seed, (1, frames, channels), high=255)
    maker.low = 0
    maker.conv(bits=8, dense=True)
    network, pattern = maker.network(), maker.random.integers(0, 256, 4 * channels, np.uint8)
    built = HandBuilt(replace(maker.input, shape=(1, 1, channels)))
    kept = built.tensor("BYTES", maker.input.shape, initial=pattern.tobytes())
    sums = built.tensor("WORDS", maker.last.shape)
    built.steps += [
        copy([Operand(kept.tensor, 1, frames - 1, 1)], Operand(kept.tensor, 1, frames - 1)),
        copy([built.input], Operand(kept.tensor, 1, 1, frames - 1)),
        built.step(variants_of(fuse(network)[1])[0], [kept], sums),
    ]
    built.give(sums, maker.last)
    history = np.resize(pattern, (frames, channels))
    for frame in maker.random.integers(0, 256, (frames + 2, channels), np.uint8):
        history = np.vstack([history[1:], frame])
        built.runs.append((frame.tobytes(), reference.run(network, history[None]).tobytes()))
    return built


def joined_widths(seed):
    """Slices of the input's channels are stored at every width, which cuts off their upper bits.
    Then one step joins all six, and another writes the input into the place that is left."""
    random = np.random.default_rng(seed)
    height, width, channels = random.integers(1, [4, 9, 40]).tolist()
    built = HandBuilt(Tensor((height, width, channels), 0, 65535))
    values = random.integers(0, 65536, (height, width, channels))
    parts, expected = [], []
    for layout, bits in LAYOUT_BITS.items():
        first, end = sorted(random.choice(channels + 1, 2, replace=False).tolist())
        parts.append(built.tensor(layout, (height, width, end - first)))
        source = replace(built.input, channels=end - first, first_channel=first)
        built.steps.append(copy([source], parts[-1]))
        expected.append(values[..., first:end] % 2**bits)
    result = np.concatenate([values, *expected], axis=2)
    whole = built.tensor("WORDS", result.shape)
    built.steps += [
        copy(parts, replace(whole, channels=result.shape[2] - channels, first_channel=channels)),
        copy([built.input], replace(whole, channels=channels)),
    ]
    built.give(whole, Tensor(result.shape, 0, 65535))
    built.runs.append((values.astype("<u2").tobytes(), result.astype("<i4").tobytes()))
    return built


HAND_BUILT = [rows_through_a_ring, stream, joined_widths]
