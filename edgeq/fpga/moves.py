"""A Gather as the terms of a stage: upsampling, Concat, slices and borders.

Each input is a term. Its weights pick the channels, and its windows the rows and the columns.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from edgeq.fpga.format import UnfitError
from edgeq.fpga.stages import Positions, Term
from edgeq.network import Conv, Gather, Layer, Network, Tensor, Threshold, Window

_Picks = tuple[Tensor, Positions, Positions, Positions]
"""An input, and its row, column and channel for each of the output's; or -1, where it has none."""


def _picks(gather: Gather) -> Iterator[_Picks]:
    start, index = 0, gather.index.reshape(gather.output.shape)
    for source in gather.inputs:
        own = np.where((index >= start) & (index < start + source.size), index - start, -1)
        start += source.size
        places = np.where(own >= 0, np.unravel_index(own.clip(0), source.shape), -1)
        y, x, c = places[0].max(axis=(1, 2)), places[1].max(axis=(0, 2)), places[2].max(axis=(0, 1))
        is_picked = (y >= 0)[:, None, None] & (x >= 0)[:, None] & (c >= 0)
        picked = np.ravel_multi_index(np.ix_(y, x, c), source.shape, mode="clip")
        if not np.array_equal(np.where(is_picked, picked, -1), own):
            raise UnfitError(
                "it mixes rows, columns and channels. Leave the layer out, or use a "
                "microcontroller."
            )
        if is_picked.any():
            yield source, y, x, c


def move_terms(gather: Gather) -> tuple[tuple[Term, ...], NDArray[np.int64]]:
    """The terms, and the amount by which their sum exceeds each channel's code."""
    output = gather.output
    if any(tensor.bits != 2 for tensor in (*gather.inputs, output)):
        raise UnfitError("it moves values of more than 2 bits. Put a 2-bit quantizer before it.")
    picks = list(_picks(gather))
    readers = np.sum([c >= 0 for *_, c in picks], axis=0)
    fill = np.broadcast_to(gather.fill, output.channels).astype(np.int64)
    has_border = (gather.index.reshape(-1, output.channels) < 0).any(axis=0) & (readers > 0)
    borders = np.unique(fill[has_border]).tolist() or [0]
    if len(borders) > 1 or not picks:
        raise UnfitError("its border is not one code. Give all its channels one quantizer.")
    terms = []
    for source, rows, columns, channels in picks:
        weights = (channels[:, None] == np.arange(source.channels)).astype(np.int16)[:, None, None]
        conv = Conv(gather.name, (source,), output, weights, Window(1, 1), borders[0])
        terms.append(Term(conv, rows, columns))
    # Where a term has no element it reads its padding, which is the border's code.
    return tuple(terms), np.where(readers, borders[0] * (readers - 1), -fill)


def _thresholds_first(gather: Gather, threshold: Threshold) -> list[Layer] | None:
    """The same work with a threshold on each input, if no channel then needs two rules."""
    try:
        picks = list(_picks(gather))
    except UnfitError:
        return None
    if len(picks) < len(gather.inputs) or (gather.index < 0).any():
        return None
    rules = np.column_stack([threshold.thresholds, threshold.negate])
    layers: list[Layer] = []
    for source, *_, channels in picks:
        own, is_used = np.zeros((source.channels, rules.shape[1]), np.int64), channels >= 0
        own[channels[is_used]] = rules[is_used]
        if not np.array_equal(own[channels[is_used]], rules[is_used]):
            return None
        codes = replace(threshold.output, shape=source.shape)
        layers.append(Threshold(threshold.name, (source,), codes, own[:, :-1], own[:, -1] != 0))
    inputs = tuple(layer.output for layer in layers)
    return [*layers, replace(gather, inputs=inputs, output=threshold.output)]


def with_codes_moved(network: Network) -> Network:
    """Where sums are moved and then quantized, quantizes them first, as only codes are stored."""
    counts, layers = network.reader_counts(), list(network.layers)
    for gather in reversed(network.layers):
        if not isinstance(gather, Gather) or gather.output.bits == 2 or counts[gather.output] > 1:
            continue
        reader = next((layer for layer in layers if gather.output in layer.inputs), None)
        if isinstance(reader, Threshold) and (moved := _thresholds_first(gather, reader)):
            at = layers.index(reader)
            layers[at : at + 1] = moved
            layers.remove(gather)
    return replace(network, layers=tuple(layers))
