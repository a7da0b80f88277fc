"""Lowers a Graph's typed ops one by one, and reports everything that cannot run at once."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import assert_never

import numpy as np

from edgeq.errors import EdgeqError
from edgeq.frontend.graph import Graph
from edgeq.lower.blending import lower_blend
from edgeq.lower.coding import InputCoding, OutputCoding
from edgeq.lower.context import Lowering, RelayoutError
from edgeq.lower.elementwise import applied, lower_elementwise, lower_sum
from edgeq.lower.layout import first_map, has_channels_last, in_source_order
from edgeq.lower.linear import lower_linear
from edgeq.lower.outputs import lower_inner_softmax, lower_rank, lower_softmax, tail_of
from edgeq.lower.pairs import lower_combine
from edgeq.lower.pooling import lower_pooling, lower_reduce
from edgeq.lower.quantizing import lower_quantize, lower_truncate
from edgeq.lower.raw_input import with_raw_input
from edgeq.lower.rearranging import lower_rearrange
from edgeq.lower.simplify import simplify
from edgeq.lower.spectrogram import lower_features
from edgeq.lower.values import Value
from edgeq.lower.variables import apart_from_state, lower_assign, lower_read
from edgeq.network import Network, Tensor
from edgeq.ops import (
    AssignVariable,
    Blend,
    Combine,
    Elementwise,
    Features,
    GraphOp,
    InnerSoftmax,
    Linear,
    Pooling,
    Quantize,
    Rank,
    ReadVariable,
    Rearrange,
    Reduce,
    Softmax,
    Sum,
    Truncate,
)
from edgeq.ops.moves import Index
from edgeq.ops.problems import (
    TooLargeError,
    UnsupportedError,
    UpstreamError,
    refusing_the_unforeseen,
)
from edgeq.ops.reading import ReadOps, read_ops, report


@dataclass(frozen=True)
class Lowered:
    network: Network
    input: InputCoding
    outputs: tuple[OutputCoding, ...]
    unscaled: "Lowered | None" = None
    """The model that takes the input quantizer's integers, where this one takes raw data."""
    layer_numbers: Mapping[str, int] = field(default_factory=dict)
    """The number of each convolution and dense layer by its name, from 1 in the graph's order.
    Every table and option uses these numbers, and a quantized model has its float source's."""


def lower(graph: Graph, title: str, any_size: bool = False) -> Lowered:
    """`title` names the model in errors. With `any_size`, no scale depends on the map's size."""
    try:
        with np.errstate(all="ignore"):
            return _Driver(graph, read_ops(graph), title, any_size).lowered()
    except UnsupportedError as problem:
        raise EdgeqError(f"The model {title} cannot run: {problem}") from None


def lower_op(state: Lowering, op: GraphOp) -> Value:
    match op:
        case Features():
            return lower_features(state, op)
        case Linear():
            return lower_linear(state, op)
        case Elementwise():
            return lower_elementwise(state, op)
        case Sum():
            return lower_sum(state, op)
        case Combine():
            return lower_combine(state, op)
        case Blend():
            return lower_blend(state, op)
        case Rearrange():
            return lower_rearrange(state, op)
        case Pooling():
            return lower_pooling(state, op)
        case Reduce():
            return lower_reduce(state, op)
        case Quantize():
            return lower_quantize(state, op)
        case Truncate():
            return lower_truncate(state, op)
        case Softmax():
            return lower_softmax(state, op)
        case InnerSoftmax():
            return lower_inner_softmax(state, op)
        case Rank():
            return lower_rank(state, op)
        case ReadVariable():
            return lower_read(state, op)
        case AssignVariable():
            return lower_assign(state, op)
        case _:
            assert_never(op)


class _Driver:
    def __init__(self, graph: Graph, read: ReadOps, title: str, any_size: bool) -> None:
        self._graph, self._read, self._title, self._any_size = graph, read, title, any_size
        if any(isinstance(problem, TooLargeError) for problem in read.problems.values()):
            report(graph, title, read.problems)
        shape = graph.input_shape[1:]
        seen = first_map(read.ops, graph.input, shape)
        # A last axis whose size varies cannot be the channels, unless a dense layer fixes it.
        varies = len(shape) in graph.open_axes and not any(isinstance(x, Linear) for x in read.ops)
        self._takes_sound = any(isinstance(op, Features) for op in read.ops)
        self._shows_layout = seen is not None or varies or self._takes_sound
        self._is_channels_last = graph.is_channels_last or (
            seen is not None and has_channels_last(seen, shape)
        )

    def lowered(self) -> Lowered:
        """A model that shows no layout takes the source's order, as cheaply as it can."""
        if self._shows_layout or self._read.problems:
            return self._as_read()
        try:
            as_read = self._as_read()
        except (EdgeqError, UnsupportedError):
            with suppress(EdgeqError, UnsupportedError):
                return self._with_last_axis_as_channels()
            raise
        if as_read.input.is_in_source_order:
            return as_read
        with suppress(EdgeqError, UnsupportedError):
            return self._with_last_axis_as_channels()
        return _with_a_gather_first(as_read)

    def _as_read(self) -> Lowered:
        """Lowers with the input laid out as its first reader sees it."""
        if self._takes_sound:
            return self._lower(False, np.arange(self._graph.input_shape[-1])[None])
        try:
            return self._lower(self._is_channels_last, None)
        except RelayoutError as request:
            return self._lower(self._is_channels_last, request.view)

    def _with_last_axis_as_channels(self) -> Lowered:
        shape = self._graph.input_shape[1:]
        return self._lower(True, np.moveaxis(np.arange(np.prod(shape)).reshape(shape), -1, 0))

    def _lower(self, is_channels_last: bool, view: Index | None) -> Lowered:
        state = Lowering(self._graph, is_channels_last, view, self._any_size, applied)
        self._lower_ops(state)
        tensors: dict[Tensor, str] = {}
        outputs = tuple(_output(state, name, tensors) for name in self._graph.outputs)
        assert state.input is not None
        name, source, coding = state.input
        coding = replace(coding, shows_layout=self._shows_layout)
        low = coding.quantizer.low if coding.quantizer else 0
        layers = tuple(state.made.values())
        network = Network(source, low, layers, tuple(tensors), name, (*tensors.values(),))
        network = simplify(network, self._any_size)
        names = (op.name for op in self._read.ops if isinstance(op, Linear))
        numbers = {name: number for number, name in enumerate(names, 1)}
        lowered, scaling = (
            Lowered(network, coding, outputs, None, numbers),
            self._graph.preprocessing,
        )
        if scaling is None or scaling.raw_type is None or self._graph.preserves_type:
            return lowered
        return Lowered(*with_raw_input(state, network, coding, scaling), outputs, lowered, numbers)

    def _lower_ops(self, state: Lowering) -> None:
        problems = dict(self._read.problems)
        for op, place in self._read.ops.items():
            try:
                with refusing_the_unforeseen():
                    state.values[op.output] = lower_op(state, op)
            except UnsupportedError as problem:
                problems[place] = problem
                if isinstance(problem, TooLargeError):
                    break
            except UpstreamError:
                pass
        report(self._graph, self._title, problems)


def _with_a_gather_first(lowered: Lowered) -> Lowered:
    network, coding = in_source_order(lowered.network, lowered.input)
    unscaled = lowered.unscaled and _with_a_gather_first(lowered.unscaled)
    return replace(lowered, network=network, input=coding, unscaled=unscaled)


def _output(state: Lowering, name: str, tensors: dict[Tensor, str]) -> OutputCoding:
    """Adds the output's tensor to `tensors`, unless another output has the same."""
    if name not in state.values:
        raise UnsupportedError(
            f"its output {name!r} does not depend on its input. Export it without that "
            "output; in Brevitas, end with return_quant_tensor=False."
        )
    tail = tail_of(state, name, name)
    value = tail.source
    tensor, line = value.terms[0][0], value.chain.line(value.shape[2])
    tensor = apart_from_state(state, name, tensor)
    tensors.setdefault(tensor, name)
    scaling = float(line.gain[0]), float(line.offset[0])
    number = list(tensors).index(tensor)
    return OutputCoding(name, number, *scaling, value.index, tail.shape, tail.ops, tail.meaning)
