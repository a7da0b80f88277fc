"""Random integer Networks with awkward shapes and values, and plans that use every variant."""

import itertools
import math
from dataclasses import dataclass, replace
from functools import partial
from typing import get_args

import numpy as np
from hypothesis import strategies as st

from edgeq import reference
from edgeq.api.compare import first_mismatch
from edgeq.features import FrontEnd
from edgeq.lower.spectrogram import spectrogram_of
from edgeq.network import (
    Affine,
    Constant,
    Conv,
    Curve,
    FloatConv,
    FloatMap,
    FloatSoftmax,
    Gather,
    Lookup,
    Mean,
    Network,
    Pairwise,
    Pool,
    Resample,
    Rounding,
    SumPool,
    Tensor,
    Threshold,
    Window,
    sums_tensor,
)
from edgeq.plan.fusion import fuse
from edgeq.plan.image import write_image
from edgeq.plan.kernels import DEFAULT_CORE, variants_of
from edgeq.plan.planner import assemble, plan
from edgeq.targets.sessions import Session

WIDTHS = [1, 2, 3, 4, 5, 7, 8, 9, 12, 13, 15, 16, 17, 28, 31, 32, 33, 47, 65, 255, 256, 257, 300]
CHANNELS = [1, 2, 3, 7, 8, 9, 16, 24, 31, 32, 33, 65, 86, 96, 129]
FUNCTIONS = ["add", "mul", "div", "max", "min", "leaky", "sigmoid", "tanh"]


class Maker:
    """Grows a network, tracking one sample so that thresholds fall among the real sums."""

    def __init__(self, seed, shape=None, high=None):
        self.random = random = np.random.default_rng(seed)
        if shape is None:
            width = self.pick(WIDTHS)
            shape = (
                self.pick([1, 1, 2, 3, 5, 8]),
                width,
                self.pick(CHANNELS[: 9 if width > 64 else 15]),
            )
        high = high or self.pick([3, 3, 3, 3, 3, 3, 2, 1, 15, 255, 255, 65535])
        self.input = self.last = Tensor(shape, 0, high, is_codes=high <= 255)
        self.low = self.pick([0, -((high + 1) // 2)])
        self.layers, self.extra_outputs = [], []
        noise = random.integers(0, high + 1, (2, *shape))
        self.samples = np.array([*noise, np.full(shape, high), np.zeros(shape, int)]) + self.low

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def network(self):
        return Network(
            self.input,
            self.low,
            tuple(self.layers),
            (*self.extra_outputs, self.last),
            "input",
            ("output",) * (1 + len(self.extra_outputs)),
        )

    def add(self, kind, inputs, output, *fields):
        self.layers.append(kind(f"layer{len(self.layers)}", inputs, output, *fields))
        self.last = output

    def values(self, tensor):
        return reference.trace(self.network(), self.samples[0])[tensor].astype(
            float if tensor.is_float else np.int64
        )

    def side(self, size, kernels, most_padding):
        kernel, stride = self.pick(kernels), self.pick([1, 1, 1, 2, 2, 3, 5, 17])
        before, after = self.random.integers(0, most_padding(kernel) + 1, 2).tolist()
        kernel = min(kernel, size + before + after)
        before, after = min(before, most_padding(kernel)), min(after, most_padding(kernel))
        return kernel, stride, before, max((size + before + after - kernel) // stride, 0) + 1

    def weights(self, shape, bits):
        if bits > 1:
            return self.random.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), shape).astype(np.int16)
        share_of_ones = self.pick([0.5, 0.5, 0.9, 1.0, 0.0])
        return np.where(self.random.random(shape) < share_of_ones, 1, -1).astype(np.int16)

    def window(self, dense=False):
        """A convolution's window, its output's size, and its weights' shape."""
        height, width, channels = self.last.shape
        outputs = self.pick(
            CHANNELS[:11] + [16, 32] + ([48, 144, 150] if height * width < 99 else [])
        )
        if dense:
            return Window(height, width), (1, 1), (outputs, height, width, channels)
        dy, dx = self.pick([(1, 1)] * 4 + [(2, 2), (1, 3), (3, 1)])
        rows, sy, top, out_rows = self.side(height, [1, 2, 3, 3, 5], lambda k: k)
        columns, sx, left, out_columns = self.side(
            width, [1, 2, 3, 3, 3, 5, 7, 13, 19], lambda k: k
        )
        kh, kw = -(-rows // dy), -(-columns // dx)
        groups = self.pick(
            [1] * 5 + [channels, channels, *(n for n in (2, 3) if channels % n == 0)]
        )
        outputs = outputs if groups == 1 else groups * self.pick([1, 1, 2])
        return (
            Window(kh, kw, sy, sx, top, left, dy, dx),
            (out_rows, out_columns),
            (outputs, kh, kw, channels // groups),
        )

    def conv(self, bits=None, dense=False):
        source, (window, size, shape) = self.last, self.window(dense)
        weights = self.weights(shape, bits or self.pick([1, 1, 1, 1, 2, 2, 4, 8, 9]))
        weights[::2] *= self.pick([1, -1]) if bits is None else 1
        output = sums_tensor(*size, weights, source.high)
        self.add(Conv, (source,), output, weights, window, self.pick([0, 0, 1, source.high]))

    def float_conv(self):
        window, size, shape = self.window(dense=self.pick([False, False, True]))
        weights = (
            self.random.normal(size=shape) * self.pick([1, 1e-5]) / np.sqrt(np.prod(shape[1:]))
        )
        weights = weights.astype(self.pick([np.float16, np.float32])).astype(np.float32)
        self.add(FloatConv, (self.last,), Tensor.floats((*size, shape[0])), weights, window)

    def float_map(self):
        source = self.last
        kinds = tuple(self.random.choice(FUNCTIONS, self.random.integers(4)).tolist())
        kinds = self.pick([kinds, (self.pick(get_args(Curve)), *kinds[1:])])
        gains = self.random.normal(size=(source.channels, 1)) / (abs(self.values(source)).max() + 1)
        operands = self.random.normal(size=(source.channels, len(kinds))).astype(np.float32)
        operands[0, [kind not in FUNCTIONS[:6] for kind in kinds]] = 0
        output = self.pick(
            [Tensor.floats(source.shape)] * 3 + [Tensor(source.shape, -(2**30), 2**30)]
        )
        self.add(FloatMap, (source,), output, (gains * 8).astype(np.float32), kinds, operands)

    def gather(self, *others):
        inputs = (
            self.last,
            *(t for t in others if (t.bits, t.is_float) == (self.last.bits, self.last.is_float)),
        )
        index = np.arange(self.last.size).reshape(self.last.shape)
        if self.pick([True, False]):
            index = np.pad(index[::-1].repeat(2, axis=1)[:, :300], 1, constant_values=-1)
        else:
            index = self.random.integers(-1, sum(t.size for t in inputs), index.shape)
        low, high = min(t.low for t in inputs), max(t.high for t in inputs)
        output = replace(self.last, shape=index.shape, low=low, high=high)
        fill = self.random.integers(low, high + 1, output.channels).astype(output.dtype)
        self.add(Gather, inputs, output, index, fill)

    def sum_pool(self):
        source = self.last
        kh, sy, top, rows = self.side(source.shape[0], [1, 2, 3], lambda k: k - 1)
        kw, sx, left, columns = self.side(source.shape[1], [1, 2, 5], lambda k: k - 1)
        most = self.pick([1, 3])
        factors = [self.random.integers(1, most + 1, size) for size in (rows, columns)]
        limit, zero = 9 * kh * kw * (source.high + 1), int(not source.is_float)
        output = Tensor((rows, columns, source.channels), -limit, limit, is_float=source.is_float)
        self.add(SumPool, (source,), output, Window(kh, kw, sy, sx, top, left), zero, *factors)

    def mean(self):
        source = self.last
        shift = 30 - (source.high - source.low).bit_length()
        self.add(Mean, (source,), Tensor((1, 1, source.channels), 0, 2**30), shift)

    def pairwise(self):
        """Combines the last tensor with a constant that may be repeated along any axis."""
        source, kind = self.last, self.pick(["product", "product", "max", "min"])
        shape = tuple(self.pick([size, size, 1]) for size in source.shape)
        if source.is_float:
            values = self.random.normal(size=shape).astype(np.float32)
            self.add(Constant, (), Tensor.floats(shape), values)
            self.add(Pairwise, (source, self.last), Tensor.floats(source.shape), kind)
            return
        high = self.pick([3, 255, 4000])
        values = self.random.integers(0, high + 1, shape)
        self.add(Constant, (), Tensor(shape, 0, high, is_codes=high <= 255), values)
        zeros = (1, 2) if kind == "product" else (0, 0)
        inputs = (source, self.last)[:: self.pick([1, -1])]
        self.add(Pairwise, inputs, Tensor(source.shape, -(2**20), 2**20), kind, zeros)

    def resample(self):
        source, sides = self.last, []
        for size in source.shape[:2]:
            shape = self.pick([1, 2, 7, size]), self.pick([1, 2, 3])
            weights = self.random.integers(0, 5, shape)
            sides += [self.random.integers(0, size, shape), weights]
            if source.is_float:
                sides[-1] = (weights / 7).astype(np.float32)
        shape = len(sides[0]), len(sides[2]), source.channels
        output = Tensor(shape, 0, 144 * source.high, is_float=source.is_float)
        self.add(Resample, (source,), output, *sides)

    @classmethod
    def listening(cls, seed):
        """A maker whose network starts with a front end, on clips of any loudness."""
        random = np.random.default_rng(seed)
        fft, bands = 2 ** int(random.integers(5, 11)), int(random.integers(1, 45))
        front = FrontEnd(
            *(16000, int(random.integers(fft // 2, fft + 1)), int(random.integers(1, fft)), bands),
            *(random.choice([0, 125]), random.choice([3000, 8000]), fft),
            dct=int(random.choice([0, random.integers(1, bands + 1)])),
            taper=random.choice(["hann", "none"]),
            spectrum=random.choice(["magnitude", "power"]),
            mel=random.choice(["htk", "slaney"]),
            floor=random.choice([1e-12, 1e-6, 1]),
            normalize=str(random.choice(["none", "none", "peak", "max"])),
        )
        maker = cls(seed, (1, front.samples(int(random.integers(1, 5))) + seed % 3, 1), 65535)
        maker.samples += -32768 - maker.low
        maker.samples[1] >>= random.integers(16)
        maker.low = -32768
        maker.layers.append(spectrogram_of("front end", front, maker.input)[0])
        maker.last = maker.layers[0].output
        maker.extra_outputs += maker.pick([[], [maker.input]])  # the kernel then reads a tensor
        return maker

    def softmax(self):
        self.add(FloatSoftmax, (self.last,), Tensor.floats(self.last.shape))

    def lookup(self):
        source, high = self.last, self.pick([3, 255])
        tables = self.random.integers(0, high + 1, (source.channels, 256), np.uint8)
        tables[:] = self.pick([tables, tables[0]])
        self.add(Lookup, (source,), Tensor(source.shape, 0, high, is_codes=True), tables)

    def threshold(self, negate=False, levels=None):
        source, levels = self.last, levels or self.pick([3, 3, 3, 3, 3, 2, 1, 7, 15, 255])
        flags = self.random.random(source.channels) < (0.5 if negate else 0)
        seen = np.where(flags, -1, 1) * self.values(source).reshape(-1, source.channels)
        picks = self.random.integers(len(seen), size=(levels, source.channels))
        found = np.take_along_axis(seen, picks, axis=0) + self.random.integers(0, 2, picks.shape)
        extremes = self.random.choice([-(2**31), 2**31 - 1], picks.shape)
        found = np.sort(np.where(self.random.random(picks.shape) < 0.1, extremes, found), axis=0)
        self.add(Threshold, (source,), Tensor(source.shape, 0, levels, True), found.T.copy(), flags)

    def affine(self, *others, high=None):
        inputs, channels = (self.last, *others), self.last.channels
        high = high or self.pick([3, 255, 2**20])
        peak = max(int(np.abs(self.values(tensor)).max()) for tensor in inputs) + 1
        shift = self.random.integers(0, 33, channels)
        gains = self.random.normal(size=(channels, len(inputs))) * high / peak
        if self.pick([True, False]):  # quarters, so that ties are common
            gains = np.rint(gains * 4) / 4
        multipliers = np.clip(np.ldexp(gains, shift[:, None]), -(2**31), 2**31 - 1).astype(np.int64)
        bias = self.random.integers(-8, 9, channels) << shift >> 2
        offset, guard = high // 2, self.random.integers(0, 32, channels) % (shift + 1) // 2
        low, top = np.full(channels, -offset), np.full(channels, high - offset)
        low[0] = 0
        output = Tensor(self.last.shape, 0, high, is_codes=high <= 255)
        rounding = self.pick(list(Rounding))
        drawn = [(self.pick([0, 0, 3]), tensor) for tensor in inputs]
        shifts = tuple(bits if others and tensor.is_codes else 0 for bits, tensor in drawn)
        self.add(
            Affine,
            inputs,
            output,
            multipliers,
            bias,
            shift,
            guard,
            low,
            top,
            rounding,
            offset,
            shifts,
        )

    def add_codes(self, branch, high=None, is_uniform=False):
        """Adds `branch`, as a residual block does: with fine multipliers, and one clamp."""
        inputs = self.pick([(self.last, branch), (branch, self.last)])
        high, channels = high or self.pick([3, 3, 2, 15, 255, 255]), branch.channels
        peaks = [np.abs(self.values(tensor)).max() + 1 for tensor in inputs]
        rows = 1 if is_uniform else self.pick([1, channels])
        gains = self.random.normal(size=(rows, 2)) * high / peaks
        if self.pick(range(4)) == 0:  # ties are then common
            gains = np.rint(gains * 4) / 4
        shift = np.full(channels, min(30 - np.frexp(np.abs(gains).max())[1], 40))
        multipliers = np.ldexp(np.resize(gains, (channels, 2)), shift[0]).astype(np.int64)
        bias = np.resize(self.random.integers(-8, 9, rows), channels) << shift >> 2
        offset = high // 2
        low, top = (np.full(channels, end - offset) for end in (self.pick([0, 0, 1]), high))
        rounding = self.pick([Rounding.HALF_EVEN, Rounding.HALF_UP, Rounding.FLOOR])
        fields = multipliers, bias, shift, shift // self.pick([4, 99]), low, top, rounding, offset
        self.add(Affine, inputs, Tensor(branch.shape, 0, high, is_codes=True), *fields, (0, 0))

    def same_conv(self, channels, bits, side=3, stride=1, is_depthwise=False):
        """A convolution whose padding keeps the map's size, but for the stride."""
        height, width, inputs = self.last.shape
        rows = min(side, height)
        weights = self.weights((channels, rows, side, 1 if is_depthwise else inputs), bits)
        sums = sums_tensor(-(-height // stride), -(-width // stride), weights, self.last.high)
        window = Window(rows, side, stride, stride, (rows - 1) // 2, (side - 1) // 2)
        self.add(Conv, (self.last,), sums, weights, window, self.pick([0, 1]))

    def residual(self):
        """A convolution, which may end in codes, and a branch of codes or of other sums."""
        source = branch = self.last
        bits, kind = self.pick([1, 1, 2, 8]), self.pick(["codes", "sums", "both"])
        if kind == "sums":
            self.same_conv(source.channels, bits, 1)
            branch, self.last = self.last, source
        self.same_conv(source.channels, bits, self.pick([1, 3]), 1, self.pick(range(4)) == 0)
        if kind == "both":
            self.affine(high=255) if source.bits == 8 else self.threshold(levels=source.high)
        self.add_codes(branch, source.high if kind == "both" else None)

    def move(self, *others):
        """A Gather with strides: an upsampling, a join, a border, a slice or a transposition."""
        inputs = self.last, *self.pick([others[:3], ()])
        first, *rest = (
            np.arange(x.size).reshape(x.shape) + i * x.size for i, x in enumerate(inputs)
        )
        moves = [
            lambda: first.repeat(2, axis=0).repeat(self.pick([1, 2]), axis=1),
            lambda: np.pad(first, [(1, 2), (2, 0), (0, 0)], constant_values=-1),
            lambda: np.pad(first, [(1, 1), (2, 2), (0, 0)], "reflect"),
            lambda: first[::-1, ::2, self.pick([0, first.shape[2] // 2]) :],
            lambda: first.transpose(2, 0, 1)[:9, :, :65],
        ]
        index = (
            np.concatenate([first, *rest], self.pick([0, 1, 2, 2])) if rest else self.pick(moves)()
        )
        high = max(x.high for x in inputs)
        output = Tensor(index.shape, 0, high, is_codes=True)
        self.add(Gather, inputs, output, index, np.full(output.channels, self.pick([0, 1, high])))

    def average(self):
        """An average pool whose channels share one scale, as those of int8 models do."""
        source = self.last
        self.sum_pool()
        if min(source.shape[:2]) > 1 and self.pick([True, False]):
            size = [side // 2 for side in source.shape[:2]]
            rows, columns = (np.ones(side, np.int64) for side in size)
            self.layers.pop()
            sums = Tensor((*size, source.channels), 0, 0)
            self.add(SumPool, (source,), sums, Window(2, 2, 2, 2), 1, rows, columns)
        sums, ones = self.last, np.ones(source.channels, np.int64)
        taps = self.layers[-1].window.height * self.layers[-1].window.width
        peak = taps * int(
            np.max(self.layers[-1].row_factors) * np.max(self.layers[-1].column_factors)
        )
        sums = replace(sums, low=-peak, high=peak * source.high)
        self.layers[-1] = replace(self.layers[-1], output=sums)
        fields = ones[:, None] * (2**30 // taps), 0 * ones, 30 * ones, 8 * ones, -ones, 254 * ones
        self.add(
            Affine, (sums,), Tensor(sums.shape, 0, 255, True), *fields, self.pick(list(Rounding)), 1
        )

    def pool(self):
        source = self.last
        kh, sy, top, rows = self.side(source.shape[0], [1, 2, 2, 3], lambda k: k - 1)
        kw, sx, left, columns = self.side(source.shape[1], [1, 2, 2, 3, 18], lambda k: k - 1)
        output = replace(source, shape=(rows, columns, source.channels))
        minimum = self.random.random(source.channels) < 0.3
        self.add(Pool, (source,), output, Window(kh, kw, sy, sx, top, left), minimum)

    def tiling_pool(self):
        """Adds a pool that can be fused."""
        source = self.last
        height, width, channels = source.shape
        kh, kw = (min(self.pick([1, 2, 2, 3]), size) for size in (height, width))
        output = replace(source, shape=(height // kh, width // kw, channels))
        self.add(Pool, (source,), output, Window(kh, kw, kh, kw), np.zeros(channels, bool), True)

    def block(self, bits=None):
        """A convolution with 2-bit codes, and often a pool: what the fast paths are for."""
        self.conv(bits)
        self.threshold(levels=self.pick([3, 3, 2]))
        if self.pick([True, False]):
            self.tiling_pool()

    def along_a_line(self):
        """An unpadded convolution whose windows are runs of the last tensor's elements."""
        source, (height, width, channels) = self.last, self.last.shape
        length, stride = width if height == 1 else height, self.pick([1, 1, 2, 3])
        taps = self.pick(range(1, min(length, 5) + 1))
        pixels = (length - taps) // stride + 1
        window = Window(1, taps, 1, stride) if height == 1 else Window(taps, width, stride, 1)
        shape = self.pick(CHANNELS), window.height, window.width, channels
        weights = self.weights(shape, self.pick([1, 1, 2]))
        sums = sums_tensor(*((1, pixels) if height == 1 else (pixels, 1)), weights, source.high)
        self.add(Conv, (source,), sums, weights, window, 0)

    def first_layer(self, outputs=None):
        """A 3 x 3 convolution of the last tensor, whose thresholds are evenly spaced."""
        source, (top, left) = self.last, self.random.integers(0, 3, 2).tolist()
        size = max(source.shape[0] + top - 1, 1), max(source.shape[1] + left - 1, 1)
        shape = outputs or self.pick(CHANNELS[:11]), 3, 3, source.channels
        weights = self.weights(shape, self.pick([1, 4, 8, 8]))
        sums = sums_tensor(*size, weights, source.high)
        window = Window(3, 3, pad_top=top, pad_left=left)
        self.add(Conv, (source,), sums, weights, window, self.pick([0, source.high]))
        seen = self.values(sums).reshape(-1, shape[0])
        spacing = (seen.std(axis=0) + abs(weights).max()) * self.random.uniform(0.3, 2, shape[0])
        middle = seen[self.random.integers(len(seen))] + self.random.integers(0, 2, shape[0])
        middle[1::7] += self.pick([-1, 1]) * (sums.high - sums.low)
        found = np.ceil(middle + np.outer(self.pick([[0], [0, 0], [-1, 0], [-1, 0, 1]]), spacing))
        codes = Tensor(sums.shape, 0, len(found), True)
        self.add(Threshold, (sums,), codes, found.T.astype(np.int64), np.zeros(shape[0], bool))

    def grow(self):
        twins = [layer.output for layer in self.layers if layer.output.shape == self.last.shape]
        if self.last.is_float:
            choices = [self.float_conv, self.float_conv, self.float_map, self.sum_pool, self.gather]
            choices += [self.pairwise, self.resample, self.softmax]
        elif not self.last.is_codes:
            choices = [self.threshold] * 7 + [
                self.affine,
                self.float_map,
                lambda: self.threshold(True),
            ]
        else:
            choices = [self.conv, self.block] * 5 + [
                self.pool,
                self.sum_pool,
                self.float_map,
                self.mean,
                self.pairwise,
                self.resample,
            ]
            if self.last.bits == 8:
                choices += [self.lookup] * 2
            choices += [lambda: self.conv(dense=True)] * 2 + [lambda: self.gather(*twins[:3])]
            choices += [lambda: self.affine(*[t for t in twins if not t.is_float][:3])]
            choices += [self.residual] * 2 + [self.average]
            choices += [lambda: self.move(*[t for t in twins if t.is_codes])]
        if self.layers and self.pick(range(12)) == 0:
            self.extra_outputs.append(self.last)
        self.pick([*choices, self.pool])()


@dataclass
class Case:
    plan: object
    samples: np.ndarray
    version: int | None = None

    @property
    def image(self):
        return write_image(self.plan, self.version)

    @property
    def kernels(self):
        return set(self.image.kernels)

    def check(self, runtime):
        """Every step's output, and then a whole run, must equal the reference's."""
        session = Session(self.plan, runtime)
        for sample in self.samples:
            assert first_mismatch(session, sample) is None
        expected = reference.run(self.plan.network, self.samples[0])
        np.testing.assert_array_equal(session.run(self.samples[0]), expected)


def random_case(seed, scratch_limit=2**20, core=DEFAULT_CORE, version=None):
    """A network of one to five layers, each on a variant drawn from all that can run it."""
    maker = Maker(seed)
    if seed % 50 == 49:
        maker = Maker(seed, (*maker.input.shape[:2], 1), 255)
        maker.first_layer()
    if seed % 25 == 13:
        maker = Maker.listening(seed)
    if seed % 25 == 7:
        maker = Maker(seed, (*maker.pick([(1, 6), (5, 1), (4, 3)]), maker.input.channels), 3)
        maker.along_a_line()
    for _ in range(maker.pick([1, 2, 2, 3, 4, 5])):
        maker.grow()
    network, choices = maker.network(), []
    for operation in fuse(network):
        variants = sorted(variants_of(operation, core), key=lambda variant: variant.scratch_bytes)
        fitting = [v for v in variants if v.scratch_bytes <= scratch_limit] or variants[:1]
        fitting = [v for v in fitting if v.kernel == "conv_mono" and seed % 50 == 49] or fitting
        fitting = [v for v in fitting if v.kernel == "conv_sliced" and seed % 25 == 7] or fitting
        choices.append((operation, maker.pick(fitting)))
    return Case(assemble(network, choices), maker.samples, version)


def random_layer(seed, kernel, core, version=None):
    """One layer on a variant of `kernel`, mostly W1A2, and often with thresholds and a pool."""
    for attempt in itertools.count():
        maker = Maker([seed, attempt], high=255 if seed % 7 == 0 and kernel != "conv_table" else 3)
        window, size, shape = maker.window(dense=maker.pick(range(6)) == 0)
        shape = (maker.pick(CHANNELS), *shape[1:3], maker.input.channels)
        if math.prod(shape) * math.prod(size) > 10**7 or math.prod(shape[1:]) > 4000:
            continue
        weights = maker.weights(shape, maker.pick([1, 1, 1, 2, 9]))
        output = sums_tensor(*size, weights, maker.input.high)
        maker.add(Conv, (maker.input,), output, weights, window, maker.pick([0, 0, 1, 3]))
        maker.pick([maker.threshold] * 6 + [maker.affine, lambda: None])()
        if maker.last.bits == 2 and size[1] > 2 and maker.pick([True, False]):
            rows = min(size[0], 2)
            pooled = replace(maker.last, shape=(size[0] // rows, size[1] // 2, shape[0]))
            maker.add(
                Pool,
                (maker.last,),
                pooled,
                Window(rows, 2, rows, 2),
                np.zeros(shape[0], bool),
                True,
            )
        network = maker.network()
        choices = [(operation, variants_of(operation, core)) for operation in fuse(network)]
        choices[1] = choices[1][0], [x for x in choices[1][1] if x.kernel == kernel]
        if choices[1][1] and len(choices) == 3:
            picked = [(operation, maker.pick(variants)) for operation, variants in choices]
            return Case(assemble(network, picked), maker.samples[[0, 2]], version)


def cascaded_case(seed, core=DEFAULT_CORE):
    """A network of tall maps or of a long signal, in so little RAM that it runs in cascades."""
    random = np.random.default_rng(seed)
    length, high = int(random.integers(17, 41)), int(random.choice([3, 255]))
    maker = Maker(seed, (length, 8, 16) if seed % 4 else (1, 5 * length, 16), high)

    def layer():
        channels, is_depthwise = maker.pick([(16, False), (32, False), (maker.last.channels, True)])
        side, stride = maker.pick([1, 2, 3, 3, 5]), maker.pick([1, 1, 1, 2])
        maker.same_conv(channels, 1 if high == 3 else 8, side, stride, is_depthwise)
        maker.threshold(levels=high)

    def gated():
        source = maker.last
        maker.lookup() if source.bits == 8 else maker.threshold(levels=3)
        products = Tensor(source.shape, 0, source.high * maker.last.high)
        maker.add(Pairwise, (source, maker.last), products, "product")
        maker.threshold(levels=high)

    def pooled():
        layer()
        maker.tiling_pool()

    for _ in range(maker.pick([2, 3, 4])):
        twins = [x.output for x in maker.layers if x.output.shape == maker.last.shape]
        joined = partial(maker.move, *[x for x in twins if x.is_codes][:1])
        maker.pick([layer, pooled, joined, gated, maker.average, *[layer, maker.residual] * 2])()
    maker.pool()
    network = maker.network()
    limit = plan(network, core=core).arena_bytes // maker.pick([2, 4, 1000])
    return Case(plan(network, limit, core), maker.samples[:2])


def either_version(number):
    """The lowest version of the image for an even number, and version 2 for an odd one."""
    return 2 if number % 2 else None


seeds = st.integers(0, 2**32)
