"""The rule by which a default plan leaves memory unused that would gain little speed."""

import math
from collections.abc import Mapping

_DOUBLING_GAIN = 1.05
"""Twice the arena must make a run this much faster."""
_WORTH_SAVING = 0.7
"""Next to no speed is given up for an arena above this share of the fastest plan's."""
_NEXT_TO_NONE = 1.003
_FREE_BYTES = 16 * 1024
"""Nor is any given up to go below this size."""


def thriftiest(cycles: Mapping[int, float]) -> int:
    """The best of some sizes of the arena, given the cycles of a run with each."""
    fastest = min(cycles, key=lambda size: (cycles[size], size))
    as_fast = _NEXT_TO_NONE * cycles[fastest]
    sizes = [x for x in cycles if x <= _WORTH_SAVING * fastest or cycles[x] <= as_fast]
    return min(sizes, key=lambda x: cycles[x] * _DOUBLING_GAIN ** math.log2(max(x, _FREE_BYTES)))


def smaller_sizes(size: int) -> list[int]:
    """The limits that are worth trying below the fastest plan's arena."""
    tried = (int(size * _WORTH_SAVING**power) for power in (1, 2))
    return [limit for limit in tried if limit >= _FREE_BYTES]
