"""The state of one lowering: the values found so far, and the layers that compute them."""

from collections.abc import Callable
from typing import assert_never

import numpy as np

from edgeq import limits
from edgeq.frontend.graph import Graph
from edgeq.lower.coding import InputCoding
from edgeq.lower.values import (
    Activation,
    FloatInput,
    Tail,
    Value,
)
from edgeq.network import Convolution, Layer, Pool, Resample, Rounding, SumPool, Tensor
from edgeq.ops import GraphOp
from edgeq.ops.budget import check_size, map_shape
from edgeq.ops.chain import Chain
from edgeq.ops.moves import Index
from edgeq.ops.problems import PerPixelError, TooLargeError, UnsupportedError, UpstreamError
from edgeq.ops.quantizers import Quantizer

Apply = Callable[["Lowering", str, Activation, Chain], Activation]


class RelayoutError(Exception):
    """Asks for the lowering to start again, with the input laid out as its first reader sees it."""

    def __init__(self, view: Index) -> None:
        self.view = view


class Lowering:
    def __init__(
        self, graph: Graph, is_channels_last: bool, view: Index | None, any_size: bool, apply: Apply
    ) -> None:
        """`view` shows a sample's places as the input tensor's channels and sides. Without one,
        the channels are the first or the last axis, until a reader asks for another layout.
        `apply` lowers the functions of an input that has no quantizer."""
        self._apply = apply
        self.graph, self.any_size, self.sample_shape = graph, any_size, graph.input_shape[1:]
        index = np.arange(np.prod(self.sample_shape)).reshape(self.sample_shape)
        self._may_relayout, self._last_first = view is None, np.moveaxis(index, -1, 0)
        if view is None:
            view = self._last_first if is_channels_last else index
        self.input_shape = map_shape(view.shape)
        check_size(self.input_shape)
        self._order = np.moveaxis(view, 0, -1).reshape(self.input_shape)
        self._operations, self._takes_bytes = 0, False
        self.values: dict[str, Value] = {graph.input: FloatInput(index, Chain())}
        self.tails: dict[tuple[str, str], Tail] = {}
        """The outputs made so far, by reader and tensor. The two ops of a TopK share one."""
        self.made: dict[Tensor, Layer] = {}
        """Each layer by its output, in order."""
        self.input: tuple[str, Tensor, InputCoding] | None = None
        """The name of the input's first reader, its tensor, and how to fill that."""

    def emit(self, layer: Layer) -> Tensor:
        check_size(layer.output.shape)
        if isinstance(layer, Convolution):
            self._operations += layer.macs
        elif isinstance(layer, Pool | SumPool):
            self._operations += layer.output.size * layer.window.height * layer.window.width
        elif isinstance(layer, Resample):
            taps = layer.row_places.shape[1] * layer.column_places.shape[1]
            self._operations += layer.output.size * taps
        if self._operations > limits.OPERATIONS:
            raise TooLargeError(
                f"it passes the limit of {limits.OPERATIONS:,} operations for one sample. Use a "
                "smaller input, or smaller layers."
            )
        self.made[layer.output] = layer
        return layer.output

    def value(self, op: GraphOp) -> Value:
        """The value of an op's first input."""
        if op.inputs[0] not in self.values:
            raise UpstreamError
        return self.values[op.inputs[0]]

    def activation(self, reader: str, name: str) -> Activation:
        """The tensor `name` as the Network holds it, for the op that is named `reader`."""
        match value := self.values.get(name):
            case None:
                raise UpstreamError
            case FloatInput():
                return self.float_input(reader, value)
            case Tail():
                raise UnsupportedError(
                    "it follows a LogSoftmax, ArgMax or TopK, and those run only at the output. "
                    "End the model there."
                )
            case Activation():
                return value
            case _:
                assert_never(value)

    def set_input(
        self, name: str, tensor: Tensor, chain: Chain, quantizer: Quantizer | None
    ) -> None:
        self.input = name, tensor, InputCoding(self.sample_shape, chain, quantizer, self._order)

    def input_seen_as(self, value: FloatInput) -> Activation:
        assert self.input is not None
        return Activation.of(self.input[1], Chain(), np.argsort(self._order.ravel())[value.index])

    def float_input(self, name: str, value: FloatInput) -> Activation:
        """The input has reached a layer with no quantizer, so the Network takes it as it is: as
        floats, or as the bytes that the file says it is."""
        lowest = self.graph.lowest_byte
        if self.input is None and lowest is not None:
            whole = Quantizer(np.ones(()), np.zeros(()), lowest, lowest + 255, Rounding.HALF_EVEN)
            self.set_input(name, Tensor(self.input_shape, 0, 255, is_codes=True), Chain(), whole)
            self._takes_bytes = True
        elif self.input is None:
            self.set_input(name, Tensor.floats(self.input_shape), Chain(), None)
        elif not (self.input[1].is_float or self._takes_bytes):
            raise UnsupportedError(
                f"it reads the float input, which {self.input[0]!r} quantizes. Branch after that."
            )
        seen = self.input_seen_as(value)
        chain = Chain().then("add", lowest or 0) + value.chain.select(value.index)
        try:
            return seen.with_elementwise(chain)
        except PerPixelError:
            rows = (x.reshape(-1, self.sample_shape[-1]) for _, x in value.chain.functions)
            if self._may_relayout and all((x == x[0]).all() for x in rows):
                raise RelayoutError(self._last_first) from None
        return self._apply(self, name, seen, chain)

    def offer_layout(self, value: Activation) -> None:
        """`value` is about to be moved into channels-first order. If it is the input and nothing
        has read that yet, as in a channels-last source, the input can come in that order."""
        if self._may_relayout and not self.made:
            raise RelayoutError(self._order.ravel()[value.index])
