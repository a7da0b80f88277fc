"""Keeps tensors within edgeq's limits, refusing each before it is made."""

import math
from collections.abc import Sequence

from edgeq import limits
from edgeq.csource import FORMAT
from edgeq.network import Shape
from edgeq.ops.problems import TooLargeError, UnsupportedError


def map_shape(source_shape: Sequence[int]) -> Shape:
    """(height, width, channels) for a channels-first shape. Further axes join the height."""
    channels, *sides = source_shape
    return math.prod(sides[:-1]), math.prod(sides[-1:]), channels


def check_elements(shape: Sequence[int]) -> None:
    if math.prod(shape) > limits.TENSOR_ELEMENTS:
        raise TooLargeError(
            f"a tensor of {' x '.join(map(str, shape))} is beyond the limit of "
            f"{limits.TENSOR_ELEMENTS:,} elements. Make the input, the batch or the layer smaller."
        )


def check_constant(shape: Sequence[int]) -> None:
    if math.prod(shape) > limits.CONSTANT_ELEMENTS:
        raise TooLargeError(
            f"a constant of {' x '.join(map(str, shape))} is beyond the limit of "
            f"{limits.CONSTANT_ELEMENTS:,} elements. Make the layer smaller."
        )


def check_size(shape: Shape) -> None:
    """Checks a map that the Network is to hold."""
    if min(shape) < 1:
        raise UnsupportedError("its result is empty. Export the model again.")
    if max(shape) > FORMAT["MAX_DIM"]:
        raise TooLargeError(
            f"a tensor of {shape[0]} x {shape[1]} x {shape[2]} is beyond the limit of "
            f"{FORMAT['MAX_DIM']:,} on a side. Make the input or the layer smaller."
        )
    check_elements(shape)


def check_total(elements: int) -> None:
    if elements > limits.TOTAL_ELEMENTS:
        raise TooLargeError(
            f"its tensors pass the limit of {limits.TOTAL_ELEMENTS:,} elements in all. Use a "
            "smaller input, or fewer layers."
        )
