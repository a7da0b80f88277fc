"""What each op does to the values that pass through it, as far as the quantizer must know."""

import enum
from typing import assert_never

from edgeq.ops import (
    Blend,
    Combine,
    Elementwise,
    FakeQuant,
    Features,
    InnerSoftmax,
    Linear,
    Op,
    Pooling,
    Rearrange,
    Reduce,
    Stepped,
    Sum,
)
from edgeq.ops.curves import CURVES


class Role(enum.Enum):
    FRONT_END = enum.auto()
    """It makes features of the input, and the input's quantizer follows it."""
    LAYER = enum.auto()
    QUANTIZER = enum.auto()
    FUNCTION = enum.auto()
    """It applies a chain to each element."""
    SELECTION = enum.auto()
    """Each output is one of the inputs, or zero. A quantizer may go on either side."""
    FILL = enum.auto()
    """It pads with a constant other than zero."""
    AVERAGE = enum.auto()
    """It adds up elements of one tensor, and may divide."""
    SUM = enum.auto()
    """It adds branches."""
    PRODUCT = enum.auto()
    """It multiplies two branches."""
    SOFTMAX = enum.auto()
    """It always runs in float."""


def role_of(op: Op) -> Role:
    match op:
        case Features():
            return Role.FRONT_END
        case Linear():
            return Role.LAYER
        case FakeQuant() | Stepped():
            return Role.QUANTIZER
        case Elementwise():
            return Role.FUNCTION
        case Sum():
            return Role.SUM
        case Combine():
            return Role.PRODUCT if op.kind == "product" else Role.SELECTION
        case InnerSoftmax():
            return Role.SOFTMAX
        case Blend():
            return Role.AVERAGE
        case Rearrange():
            return Role.FILL if op.fill else Role.SELECTION
        case Pooling() | Reduce():
            match op.kind:
                case "max" | "amax":
                    return Role.SELECTION
                case "mean" | "sum":
                    return Role.AVERAGE
                case _:
                    assert_never(op.kind)
        case _:
            assert_never(op)


def is_average(op: Op) -> bool:
    return role_of(op) is Role.AVERAGE


def only_selects(op: Op) -> bool:
    return role_of(op) is Role.SELECTION


def multiplies_codes(op: Op) -> bool:
    """Whether it is no layer, and yet multiplies its input by more than a number for each channel.
    The products would pass 32 bits unless that input is codes."""
    if isinstance(op, Elementwise):
        return any(function.runs_along_several_axes for function in op.chain.functions)
    return isinstance(op, Blend) or role_of(op) is Role.PRODUCT


def keeps_codes(op: Op) -> bool:
    """Whether it only scales, pads or picks from one tensor, as Larq does behind its quantizers."""
    if isinstance(op, Elementwise):
        return op.chain.is_affine and all(x.size == 1 for _, x in op.chain.functions)
    return len(op.inputs) == 1 and role_of(op) in (Role.SELECTION, Role.FILL)


def is_smooth(op: Op) -> bool:
    """Whether it is hard-swish or the like. From bytes to bytes, that is one small table. From
    sums, it would be 255 thresholds or more for each channel."""
    return isinstance(op, Elementwise) and any(kind in CURVES for kind, _ in op.chain.functions)
