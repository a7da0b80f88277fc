"""Quantizes behind a chain that is not monotonic, by a look-up table.

Thresholds count how many levels a value has passed, which is its code only if codes never turn
back. Here they count the places at which the code changes, and a table gives the code of each
stretch between two such places. Codes of 8 bits index a table themselves.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from edgeq.csource import FORMAT
from edgeq.lower.context import Lowering
from edgeq.lower.requantize import Wholes, affine_layer, codes_at, first_where
from edgeq.lower.values import Activation
from edgeq.network import Lookup, Rounding, Tensor, Threshold
from edgeq.ops import Chain
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.quantizers import Quantizer

_ENTRIES = 256
_FEWEST_THRESHOLDS = 4
"""Fewer would give 2-bit codes, and the look-up reads bytes."""


def looked_up(state: Lowering, name: str, value: Activation, quantizer: Quantizer) -> Tensor:
    """The quantizer's codes, of up to 8 bits, for a value of one term."""
    source, chain, levels = value.terms[0][0], value.chain, quantizer.high - quantizer.low

    def look_up(indices: Tensor, values: Wholes) -> Lookup:
        """`values` are those of the source that each index stands for, as (index, channel)."""
        padded = np.pad(values.clip(max=source.high), ((0, _ENTRIES - len(values)), (0, 0)), "edge")
        tables = np.ascontiguousarray(codes_at(padded, chain, quantizer).T, np.uint8)
        layer = Lookup(name, (indices,), Tensor(source.shape, 0, levels, is_codes=True), tables)
        state.emit(layer)
        return layer

    if source.bits == 8:
        return look_up(source, np.arange(_ENTRIES)[:, None].repeat(source.channels, 1)).output
    starts, most = _stretches(source, chain, quantizer), FORMAT["MAX_LEVELS"]
    if len(starts) - 1 > most * FORMAT["MAX_INPUTS"]:
        raise UnsupportedError(
            f"the functions before it change its code in {len(starts) - 1:,} places, too many for "
            "its tables. Put a quantizer between them, or use fewer bits."
        )
    parts = []
    for first in range(0, len(starts) - 1, most):
        part = starts[first : first + most + 1]
        never = np.full(
            (max(_FEWEST_THRESHOLDS + 1 - len(part), 0), source.channels), source.high + 1
        )
        thresholds = np.vstack([part[1:], never]).T.copy()
        counts = Tensor(source.shape, 0, thresholds.shape[1], is_codes=True)
        state.emit(Threshold(name, (source,), counts, thresholds, np.zeros(source.channels, bool)))
        parts.append(look_up(counts, part))
    return parts[0].output if len(parts) == 1 else _joined(state, name, value, parts)


def codes_turn(source: Tensor, chain: Chain, quantizer: Quantizer) -> bool:
    """Whether a channel's codes both rise and fall. SiLU's dip is often too shallow for that."""
    if chain.is_monotonic:
        return False
    edges = _monotonic_pieces(source, chain)
    ends = np.sort(np.vstack([edges, edges - 1]).clip(source.low, source.high), axis=0)
    changes = np.diff(codes_at(ends, chain, quantizer), axis=0)
    return bool(((changes > 0).any(axis=0) & (changes < 0).any(axis=0)).any())


def _joined(state: Lowering, name: str, value: Activation, parts: list[Lookup]) -> Tensor:
    """Each part stays at its first code below its own stretches, and at its last one above them.
    That last code is the next part's first, so the sum counts those twice."""
    channels = value.shape[2]
    twice = np.sum([part.tables[:, 0] for part in parts[1:]], axis=0, dtype=np.float64)
    total = Activation(value.index, Chain(), tuple((x.output, np.ones(channels)) for x in parts))
    output = Tensor(value.shape, 0, parts[0].output.high, is_codes=True)
    line = Chain().then("add", -twice).line(channels)
    return state.emit(affine_layer(name, total, line, output, Rounding.FLOOR))


def _monotonic_pieces(source: Tensor, chain: Chain) -> Wholes:
    """Edges, as (edge, channel), that cut the source's range into pieces on which the chain is
    monotonic. What leads up to a function is monotonic on each piece so far, and so reaches
    each of its turns at most once there."""
    edges = np.array([[source.low], [source.high + 1]]).repeat(source.channels, axis=1)
    for number, function in enumerate(chain.functions):
        before = Chain(chain.functions[:number])
        for turn in function.turns:
            edges = _distinct(np.vstack([edges, _crossings(before, turn, edges)]))
    return edges


def _crossings(chain: Chain, level: float, edges: Wholes) -> Wholes:
    """In each piece, the first value at which the chain is on the other side of `level`."""
    is_above = chain(edges[:-1].astype(np.float64)) >= level
    return first_where(
        lambda values: (chain(values.astype(np.float64)) >= level) != is_above,
        edges[:-1],
        edges[1:],
    )


def _stretches(source: Tensor, chain: Chain, quantizer: Quantizer) -> Wholes:
    """The first value of each stretch with one code, as (stretch, channel). A channel with fewer
    stretches than another ends in values past the source's range."""
    edges = _monotonic_pieces(source, chain)
    changes = [_changes(chain, quantizer, *piece) for piece in itertools.pairwise(edges)]
    starts, past = np.sort(np.vstack([edges, *changes]), axis=0), source.high + 1
    codes = codes_at(starts, chain, quantizer)
    starts[1:][codes[1:] == codes[:-1]] = past
    return _distinct(starts)[:-1] if (starts[1:] < past).any() else edges[[0, -1]]


def _changes(chain: Chain, quantizer: Quantizer, first: Wholes, past: Wholes) -> Wholes:
    """On a monotonic piece, the first value whose code is 1, 2, 3 ... away from the first code."""
    origin = codes_at(first, chain, quantizer)
    away = np.arange(1, quantizer.high - quantizer.low + 1)[:, None]

    def is_reached(values: Wholes) -> NDArray[np.bool_]:
        return np.abs(codes_at(values, chain, quantizer) - origin) >= away

    return first_where(is_reached, *(np.tile(end, (len(away), 1)) for end in (first, past)))


def _distinct(values: Wholes) -> Wholes:
    """Each column's distinct values in order. A shorter column repeats its greatest."""
    columns = [np.unique(column) for column in values.T]
    longest = max(map(len, columns))
    return np.stack([np.pad(x, (0, longest - len(x)), "edge") for x in columns], axis=1)
