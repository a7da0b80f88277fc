"""A stage: what the engine does between tensors in its memory.

A stage adds up terms, each a convolution of one tensor. The sums then become codes, by thresholds
and a max-pool; or scores, which are an output of the network or one pixel of 8-bit codes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from edgeq.network import Affine, Conv, Flags, Pool, Tensor, Threshold

Positions = NDArray[np.intp]
MOST_LEVELS = 3


@dataclass(frozen=True, eq=False)
class Term:
    conv: Conv
    rows: Positions
    """The source's row at which each row of windows starts. It is negative in the padding."""
    columns: Positions

    @classmethod
    def of(cls, conv: Conv) -> Self:
        window, (height, width, _) = conv.window, conv.output.shape
        rows = np.arange(height) * window.stride_y - window.pad_top
        return cls(conv, rows, np.arange(width) * window.stride_x - window.pad_left)

    @property
    def source(self) -> Tensor:
        return self.conv.inputs[0]

    @cached_property
    def is_wide(self) -> bool:
        """Whether the term needs the multipliers."""
        return not (self.conv.groups == 1 and self.conv.is_binary and self.source.bits == 2)

    @property
    def reads_padding(self) -> bool:
        window, (height, width, _) = self.conv.window, self.source.shape
        return bool(
            min(self.rows.min(), self.columns.min()) < 0
            or self.rows.max() + window.rows > height
            or self.columns.max() + window.columns > width
        )


@dataclass(frozen=True, eq=False)
class Stage:
    name: str
    kernel: str
    """Its kind of work, for reports."""
    terms: tuple[Term, ...]
    """A channel whose threshold negates has negated weights, or negated gains."""
    gains: NDArray[np.int64] | None
    """The factor of each of two terms, as (channel, term). Without these, terms are just added."""
    output: Tensor
    macs: int
    is_averaged: bool
    """Whether the sums of all windows are added up."""
    excess: NDArray[np.int64]
    """The amount by which each channel's sum exceeds the value that `finish` expects."""
    finish: Threshold | Affine | None
    pool: Pool | None
    minimum: Flags
    """The channels whose pool takes the least code."""

    @property
    def sources(self) -> list[Tensor]:
        return list(dict.fromkeys(term.source for term in self.terms))

    @property
    def makes_codes(self) -> bool:
        return isinstance(self.finish, Threshold)


def cannot_run(name: str, cause: object) -> str:
    return f"The engine cannot run {name!r}: {cause}"
