"""Builds the Net of a design, with random weights and every quantizer that will ship."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeq.compiler.designing.families import Block
from edgeq.ops import (
    Chain,
    Elementwise,
    FakeQuant,
    Features,
    Linear,
    Op,
    Pooling,
    Rearrange,
    Reduce,
    Sweep,
)
from edgeq.ops.grids import Floats, Grid, Scheme
from edgeq.ops.moves import Move, Reshape, Slice, Transpose
from edgeq.ops.names import Names
from edgeq.ops.precision import INT8, Precision
from edgeq.quantizer.net import Net, TailOp
from edgeq.quantizer.weights import rounded
from edgeq.training.layout import Layout

CODES = Grid(Scheme(2), 1.0, 0)
"""The grid of every activation. The norm in front of it stands in for a learned scale."""
_W1A2, _HEAD = Precision(1, 2), Precision(8, 2)


@dataclass(frozen=True)
class Input:
    name: str
    grid: Grid
    mean: Floats | None = None
    std: Floats | None = None
    """Each channel is normalized by these in front of the quantizer, if they are given."""


@dataclass(frozen=True)
class Places:
    """The positions of a map as an output. The last layer gives several for each of its own."""

    factor: int = 1
    """How many that is along each side, unless the next fields say more."""
    sides: tuple[int, ...] | None = None
    is_channels_last: bool = True
    is_input: bool = False
    """Whether the output has the shape of the input, whatever size the design gives that."""


@dataclass(frozen=True)
class Output:
    name: str
    shape: tuple[int, ...]
    """The shape of one sample in front of the `tail`. With `places`, that of one position."""
    tail: tuple[TailOp, ...] = ()
    """A chain of ops for the host, such as a Softmax. The names of their tensors do not count."""
    mean: Floats | float = 0.0
    std: Floats | float = 1.0
    """The size that the values should have when training starts."""
    places: Places | None = None
    final_shape: tuple[int, ...] | None = None
    """The shape that a teacher gives its map, which may have other axes of size one."""


@dataclass(frozen=True)
class Interface:
    """What the network takes and gives."""

    input: Input
    outputs: tuple[Output, ...]
    keeps_positions: bool = False
    """Whether the last layer reads the whole map, and not its average."""


def assemble(blocks: Sequence[Block], layout: Layout, interface: Interface, seed: int) -> Net:
    chain = _Assembler(interface, layout, seed)
    for block in blocks:
        chain.add_block(block)
    return chain.finished()


class _Assembler:
    def __init__(self, interface: Interface, layout: Layout, seed: int) -> None:
        self._interface, self._layout, self._random = interface, layout, np.random.default_rng(seed)
        self._names = Names([interface.input.name, *(x.name for x in interface.outputs)])
        self._ops: list[Op] = []
        self._tensor, self._shape, self._layers = interface.input.name, layout.shape, 0
        self._add_input(interface.input)

    def _start(self, name: str) -> tuple[str, tuple[str, ...], str]:
        """The name, the inputs and the output of an op that reads the last tensor."""
        return name, (self._tensor,), self._names.new(f"{name}_output")

    def _add(self, op: Op) -> None:
        self._ops.append(op)
        self._tensor, self._shape = op.output, op.shape

    def _move(self, name: str, view: Move) -> None:
        self._add(Rearrange.of(*self._start(name), view, [self._shape]))

    def _add_input(self, given: Input) -> None:
        """Ends in a channels-first map of 8-bit codes."""
        layout, count = self._layout, len(self._layout.sides)
        sides, channels = layout.sides, (layout.channels,)
        if layout.front_end:
            self._add(Features(*self._start("front_end"), sides + channels, layout.front_end))
        is_last = layout.is_channels_last and count > 0 and layout.channels > 1
        if self._shape != (stored := sides + channels if is_last else channels + sides):
            self._move("as_map", Reshape((0, *stored)))
        if is_last:
            self._move("channels_first", Transpose((0, count + 1, *range(1, count + 1))))
        if given.mean is not None and given.std is not None:
            mean, std = (x.reshape(-1, *[1] * count) for x in (given.mean, given.std))
            scaling = Chain().then("add", -mean).then("div", std)
            self._add(Elementwise(*self._start("normalize"), self._shape, scaling))
        grid = given.grid
        self._add(FakeQuant(*self._start("input_codes"), self._shape, grid.scheme, True, grid))

    def _add_layer(
        self, count: int, sweep: Sweep | None, precision: Precision, output: Output | None = None
    ) -> None:
        taps = sweep.window.height * sweep.window.width if sweep else 1
        fan_in, self._layers = taps * self._shape[0], self._layers + 1
        weights = self._random.standard_normal((1, count, fan_in), np.float32) / math.sqrt(fan_in)
        bias = np.zeros(count, np.float32)
        if output:
            mean, std = (np.resize(x, count).astype(np.float32) for x in (output.mean, output.std))
            weights, bias = weights * std[:, None], mean
        elif sweep is None:
            # The next dense layer skips codes of 0, so it is sized for few. The weights are not
            # so small that a channel is constant, as that would be removed.
            weights, bias = np.sign(weights) / np.float32(3 * math.sqrt(fan_in)), bias + 2.5
        name = f"{'conv' if sweep else 'dense'}{self._layers}"
        shape = sweep.output_shape(count) if sweep else (count,)
        self._add(rounded(Linear(*self._start(name), shape, weights, bias, sweep, precision)))

    def add_block(self, block: Block) -> None:
        sweep = None
        if block.kernel:
            padding = "SAME_UPPER" if block.is_padded else "VALID"
            sweep = Sweep.over(self._shape, block.kernel, block.stride, auto_pad=padding)
        self._add_layer(block.channels, sweep, _W1A2 if self._layers else INT8)
        if block.pool:
            sweep = Sweep.over(self._shape, block.pool, block.pool)
            shape = sweep.output_shape(block.channels)
            self._add(Pooling(*self._start(f"pool{self._layers}"), shape, sweep, "max"))
        start = self._start(f"codes{self._layers}")
        self._add(FakeQuant(*start, self._shape, CODES.scheme, grid=CODES))

    def finished(self) -> Net:
        """Adds a layer for each output. An average of these small maps sums to under 256, so
        it needs no quantizer."""
        interface, axes = self._interface, tuple(range(2, len(self._shape) + 1))
        axes = () if interface.outputs[0].places else axes
        if axes and interface.keeps_positions:
            self._move("flatten", Reshape((0, -1)))
        elif axes:
            self._add(Reduce(*self._start("average"), self._shape[:1], "mean", axes))
        features, values, tails = (self._tensor, self._shape), [], []
        for output in interface.outputs:
            self._tensor, self._shape = features
            if output.places:
                self._add_map(output, output.places)
            else:
                self._add_layer(math.prod(output.shape), None, _HEAD, output)
                self._reshape(output.shape)
            if not output.tail:
                self._ops[-1] = replace(self._ops[-1], output=output.name)
            values.append(self._ops[-1].output)
            tails += self._tail_of(output)
        results = tuple(output.name for output in interface.outputs)
        ops, name = tuple(self._ops), interface.input.name
        return Net(name, self._layout.shape, ops, tuple(values), tuple(tails), results)

    def _reshape(self, shape: tuple[int, ...]) -> None:
        if self._shape != shape:
            self._move("shape", Reshape((0, *shape)))

    def _add_map(self, output: Output, places: Places) -> None:
        """A 1 x 1 convolution gives a block of positions for each of its own. Moving them into
        place costs nothing, as it only changes how the output is read."""
        layout, (channels,), cells = self._layout, output.shape, self._shape[1:]
        sides = layout.sides if places.is_input else places.sides
        sides, count = sides or tuple(places.factor * x for x in cells), len(cells)
        factors = [-(-side // x) for side, x in zip(sides, cells, strict=True)]
        sweep = Sweep.over(self._shape, (1,) * count)
        self._add_layer(math.prod(factors) * channels, sweep, _HEAD, output)
        self._reshape((*factors, channels, *cells))
        pairs = [axis for side in range(count) for axis in (count + 2 + side, 1 + side)]
        self._move("positions", Transpose((0, *pairs, count + 1)))
        self._reshape((*(x * by for x, by in zip(cells, factors, strict=True)), channels))
        if self._shape[:-1] != sides:
            self._move("crop", Slice((0,) * count, sides, tuple(range(1, count + 1)), (1,) * count))
        if not (layout if places.is_input else places).is_channels_last:
            self._move("channels_first", Transpose((0, count + 1, *range(1, count + 1))))
        self._reshape(layout.shape if places.is_input else output.final_shape or self._shape)

    def _tail_of(self, output: Output) -> list[TailOp]:
        tail = []
        for op in output.tail:
            name, inputs, tensor = self._start(type(op).__name__.lower())
            self._tensor = output.name if op is output.tail[-1] else tensor
            tail.append(replace(op, name=name, inputs=inputs, output=self._tensor))
        return tail
