"""Resize and Upsample, by the nearest element or by linear interpolation."""

from dataclasses import replace

import numpy as np

from edgeq.frontend.graph import LITERT_RESIZING, Node
from edgeq.ops.budget import check_size, map_shape
from edgeq.ops.moves import COORDINATES, NEAREST, Array, Resize
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.reading.batch_axis import CHANGES_THE_BATCH
from edgeq.ops.reading.context import Reading, Result, head
from edgeq.ops.reading.moving import gather
from edgeq.ops.reading.views import identity, reshape
from edgeq.ops.taps import Taps
from edgeq.ops.types import Blend, Rearrange

_LITERT_UNIT = 1024
"""The steps that LiteRT's integer kernel divides the way between two elements into."""


def resize(state: Reading, node: Node) -> Result:
    get = node.attributes.get
    if get("mode", "nearest") not in ("nearest", "linear", "bilinear") or get("antialias", 0):
        raise UnsupportedError("it is cubic, or antialiased. Use mode='nearest' or 'linear'.")
    move, shape = _sizes_and_rules(state, node), state.shape(node)
    new = move.resized((1, *shape))[1:]
    check_size(map_shape(new))
    if get("mode", "nearest") != "nearest":
        return _linear(state, node, move, new)
    if (flags := get(LITERT_RESIZING)) is not None:
        sides = [
            _litert_nearest(*sizes, *flags[:2]) for sizes in zip(shape[1:], new[1:], strict=True)
        ]
        if all(flags[:2]) or not all(is_exact for _, is_exact in sides):
            return _picked(state, node, [sources for sources, _ in sides])
    return [Rearrange.of(*head(node), move, [shape])]


def _sizes_and_rules(state: Reading, node: Node) -> Resize:
    """Before opset 11, the nearest is found by rounding down to enlarge, and up to shrink."""
    is_old, get = node.op == "Upsample" or state.graph.opset < 11, node.attributes.get
    coordinates = "asymmetric" if is_old else get("coordinate_transformation_mode", "half_pixel")
    nearest = "floor" if is_old else get("nearest_mode", "round_prefer_floor")
    is_plain = get("keep_aspect_ratio_policy", "stretch") == "stretch"
    if not is_plain or coordinates not in COORDINATES or nearest not in NEAREST:
        raise UnsupportedError("it crops, or keeps an aspect ratio. Give it the new sizes.")
    scales = state.argument(node, 1 if is_old else 2, "scales")
    given, shape = state.argument(node, 3, "sizes"), state.full_shape(node)
    axes, factors, sizes = get("axes", slice(None)), np.ones(len(shape), "f4"), np.zeros_like(shape)
    if given is None:
        factors[axes] = scales
        roundings = tuple("ceil" if is_old and factor < 1 else nearest for factor in factors)
        move = Resize((1.0, *factors[1:].tolist()), None, coordinates, roundings)
        batch = int(np.float32(state.batch) * factors[0])
    else:
        sizes[axes] = given
        if not np.all(given):
            raise UnsupportedError("its result is empty. Export the model again.")
        move = Resize(None, (0, *sizes[1:].tolist()), coordinates, (nearest,) * len(shape))
        batch = sizes[0] or state.batch
    if batch != state.batch:
        raise UnsupportedError(CHANGES_THE_BATCH)
    return move


def _linear(state: Reading, node: Node, move: Resize, new: tuple[int, ...]) -> Result:
    shape, taps = state.shape(node), {}
    aligns, centres, is_integer = node.attributes.get(LITERT_RESIZING, (False,) * 3)
    for axis, (before, after) in enumerate(zip(shape, new, strict=True), 1):
        coordinates = move.coordinates_along(axis, before, after)
        if is_integer:
            above, below = (before - 1, after - 1) if aligns and after > 1 else (before, after)
            step = (_LITERT_UNIT * above + below // 2) // below
            first = (step // 2 - _LITERT_UNIT // 2) * centres
            coordinates = (first + step * np.arange(after)) / _LITERT_UNIT
        if not np.array_equal(coordinates, np.arange(before)):
            taps[axis] = Taps.between(coordinates, before)
    if len(taps) > 2:
        raise UnsupportedError("it interpolates along three axes. Resize only the map's sides.")
    if not taps:
        return identity(state, node)
    return [Blend(*head(node), new, tuple(taps), tuple(taps.values()), move)]


def _litert_nearest(old: int, new: int, aligns: bool, centres: bool) -> tuple[Array, bool]:
    """The sources that LiteRT finds in float32, and whether exact arithmetic finds the same."""
    above, below = (old - 1, new - 1) if aligns and new > 1 else (old, new)
    places = np.arange(new) + 0.5 * centres
    both = [np.float32(above) / np.float32(below) * places.astype("f4"), places * above / below]
    found, exact = np.minimum(np.array(both) + 0.5 * aligns, old - 1).astype(np.int64)
    return found, bool((found == exact).all())


def _picked(state: Reading, node: Node, sources: list[Array]) -> Result:
    """Picks rows and columns. The Reshape keeps a quantized model from taking another size."""
    sizes = np.array(state.full_shape(node))
    sized = state.read_inner(reshape, state.inner_node(node, "Reshape", node.inputs[0], sizes))
    rows = state.read_inner(gather, state.inner_node(node, "Gather", sized, sources[0], axis=2))
    columns = state.inner_node(node, "Gather", rows, sources[1], axis=3)
    return gather(state, replace(columns, outputs=node.outputs))
