"""Rewrites a Network over a window as one that computes only what a hop adds.

A tensor *streams* if each hop adds fewer rows to it than the window has. Its layer then makes only
those, and a variable keeps the older rows that a reader still reaches. Where the window has
padding, a stream has the signal's real past and future. All other layers, such as a global average
and what follows it, run whole at each hop.

Rows are numbered as in the window that starts with the signal, so earlier ones are negative.
"""

import math
from collections import defaultdict
from dataclasses import astuple, dataclass, replace

import numpy as np

from edgeq.network import Convolution, Gather, Layer, Network, Recall, Store, Tensor
from edgeq.streaming.sliding import Slide, on_rows, slide_of, with_length


@dataclass(frozen=True)
class Hops:
    """Run n takes `span` rows, from row n x `hop` - `lead` on. Rows before the first are silence.
    Run `warm_up` + k gives the outputs of the window that starts at row k x `hop`."""

    network: Network
    hop: int
    span: int
    window: int
    """The rows that a window has, less any at its end that no layer reads."""
    lead: int = 0
    warm_up: int = 0
    is_exact: bool = True
    """Whether no streaming layer is padded, so that all outputs are the window's own."""

    @property
    def first_rows(self) -> int:
        """The rows that the first decision needs."""
        return self.warm_up * self.hop - self.lead + self.span


@dataclass(frozen=True)
class _Timeline:
    axis: int
    stride: int
    """The input's rows for each of the tensor's."""
    slide: Slide | None = None


def time_axis(tensor: Tensor) -> int:
    """That of a network's input, whose rows lie one after another."""
    return int(tensor.shape[0] == 1)


def _timelines(network: Network, hop: int | None) -> dict[Tensor, _Timeline]:
    """The tensors that stream at `hop`, or without one at some hop."""
    found = {network.input: _Timeline(time_axis(network.input), 1)}
    for layer in network.layers:
        if not layer.inputs or not all(tensor in found for tensor in layer.inputs):
            continue
        sources = [found[tensor] for tensor in layer.inputs]
        if not (slide := slide_of(layer, [x.axis for x in sources])):
            continue
        stride, *others = {x.stride * y.stride for x, y in zip(sources, slide.reaches, strict=True)}
        pace, rest = divmod(hop or stride, stride)
        if not (others or rest) and pace < layer.output.shape[slide.axis]:
            found[layer.output] = _Timeline(slide.axis, stride, slide)
    return found


def strides_of(network: Network) -> list[int]:
    """The strides of the layers that can stream, ascending. A hop must be a multiple of each."""
    return sorted({line.stride for line in _timelines(network, None).values()})


def work_per_row(network: Network, hop: int) -> float:
    """The multiplications for each row of the signal."""
    lines = _timelines(network, hop)

    def hops_in(tensor: Tensor) -> float:
        line = lines.get(tensor)
        return tensor.shape[line.axis] * line.stride / hop if line else 1

    layers = (layer for layer in network.layers if isinstance(layer, Convolution))
    return sum(layer.macs / hops_in(layer.output) for layer in layers) / hop


def hops_of(network: Network, hop: int) -> Hops:
    return _Rewriter(network, hop).hops()


def _hull(ranges: list[range]) -> range:
    return range(min(x.start for x in ranges), max(x.stop for x in ranges))


class _Rewriter:
    def __init__(self, network: Network, hop: int) -> None:
        self._network, self._hop, self._lines = network, hop, _timelines(network, hop)
        self._made: dict[Tensor, range] = {}
        """The rows that the run for the first window adds to each streaming tensor."""
        self._held: dict[Tensor, range] = {}
        """Those rows, and before them the ones that it keeps."""
        self._needed: dict[Tensor, range] = {}
        """All the rows that the first window's outputs depend on."""
        self._find_rows()
        self._layers: list[Layer] = []
        self._new: dict[Tensor, Tensor] = {}
        self._parts: dict[tuple[Tensor, range], Tensor] = {}

    def _whole(self, tensor: Tensor) -> range:
        return range(tensor.shape[self._lines[tensor].axis])

    def _find_rows(self) -> None:
        """Works back from the outputs, so that no row is made before a reader wants it."""
        read, needed = (
            defaultdict[Tensor, list[range]](list),
            defaultdict[Tensor, list[range]](list),
        )

        def read_whole(tensors: tuple[Tensor, ...]) -> None:
            for tensor in self._lines.keys() & tensors:
                read[tensor].append(self._whole(tensor))
                needed[tensor].append(self._whole(tensor))

        def settle(tensor: Tensor) -> None:
            end = _hull(read[tensor]).stop
            self._made[tensor] = range(end - self._hop // self._lines[tensor].stride, end)
            self._held[tensor] = _hull([*read[tensor], self._made[tensor]])
            self._needed[tensor] = _hull(needed[tensor])

        read_whole(self._network.outputs)
        for layer in reversed(self._network.layers):
            if (line := self._lines.get(layer.output)) and line.slide:
                settle(layer.output)
                for tensor, reach in zip(layer.inputs, line.slide.reaches, strict=True):
                    read[tensor].append(reach.under(self._made[layer.output]))
                    needed[tensor].append(reach.under(self._needed[layer.output]))
            else:
                read_whole(layer.inputs)
        settle(self._network.input)

    def hops(self) -> Hops:
        network, hop = self._network, self._hop
        # The caller gives the input's older rows again, so that a front end reads them in place.
        taken, axis = self._held[network.input], time_axis(network.input)
        self._new[network.input] = with_length(network.input, axis, len(taken))
        for layer in network.layers:
            self._add(layer)
        ends = zip(network.output_names, network.outputs, strict=True)
        outputs = tuple(self._all_of(name, tensor) for name, tensor in ends)
        earlier = (
            math.ceil((rows.start - self._needed[x].start) / len(rows))
            for x, rows in self._made.items()
            if x is not network.input
        )
        warm_up = max(math.ceil(taken.start / hop), *earlier, 0)
        return Hops(
            replace(
                network, input=self._new[network.input], layers=(*self._layers,), outputs=outputs
            ),
            hop,
            span=len(taken),
            window=min(taken.stop, network.input.shape[axis]),
            lead=warm_up * hop - taken.start,
            warm_up=warm_up,
            is_exact=all(
                _hull([x, self._whole(t)]) == self._whole(t) for t, x in self._needed.items()
            ),
        )

    def _emit(self, layer: Layer) -> Tensor:
        """A Gather that would only copy is left out."""
        if isinstance(layer, Gather) and len(layer.inputs) == 1:
            is_alike = astuple(layer.inputs[0]) == astuple(layer.output)
            if is_alike and (layer.index.ravel() == np.arange(layer.output.size)).all():
                return layer.inputs[0]
        self._layers.append(layer)
        return layer.output

    def _add(self, layer: Layer) -> None:
        name, output = layer.name, layer.output
        if not ((line := self._lines.get(output)) and line.slide):
            inputs = tuple(self._all_of(name, tensor) for tensor in layer.inputs)
            self._new[output] = self._emit(replace(layer, inputs=inputs))
            return
        made, pairs = self._made[output], zip(layer.inputs, line.slide.reaches, strict=True)
        parts = [self._part(name, tensor, reach.under(made)) for tensor, reach in pairs]
        axes = [self._lines[tensor].axis for tensor in layer.inputs]
        newest = self._emit(on_rows(layer, line.slide, parts, axes, len(made)))
        self._new[output] = self._behind(
            name, newest, line.axis, len(self._held[output]) - len(made)
        )

    def _all_of(self, name: str, tensor: Tensor) -> Tensor:
        if tensor in self._lines:
            return self._part(name, tensor, self._whole(tensor))
        return self._new[tensor]

    def _part(self, name: str, tensor: Tensor, rows: range) -> Tensor:
        if (tensor, rows) not in self._parts:
            first, axis = rows.start - self._held[tensor].start, self._lines[tensor].axis
            self._parts[tensor, rows] = self._rows(
                name, [self._new[tensor]], axis, first, len(rows)
            )
        return self._parts[tensor, rows]

    def _rows(self, name: str, tensors: list[Tensor], axis: int, first: int, count: int) -> Tensor:
        """Some rows of tensors that follow each other in time."""
        starts = np.cumsum([0, *(tensor.size for tensor in tensors)])
        places = [
            at + np.arange(x.size).reshape(x.shape) for at, x in zip(starts, tensors, strict=False)
        ]
        index = np.concatenate(places, axis).take(range(first, first + count), axis)
        output = with_length(tensors[0], axis, count)
        return self._emit(Gather(name, tuple(tensors), output, index, np.zeros(output.channels)))

    def _behind(self, name: str, newest: Tensor, axis: int, kept: int) -> Tensor:
        """The new rows behind so many older ones, which a variable keeps."""
        if not kept:
            return newest
        name, pace, older = f"{name} history", newest.shape[axis], with_length(newest, axis, kept)
        variable, initial = len(self._layers), np.full(older.shape, older.low)
        self._emit(Recall(name, (), older, variable, initial))
        held = self._rows(name, [older, newest], axis, 0, kept + pace)
        later = self._rows(name, [held], axis, pace, kept)
        self._emit(Store(name, (later,), replace(older), variable))
        return held
