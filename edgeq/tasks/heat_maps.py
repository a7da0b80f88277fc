"""Between objects and the maps that a detector gives. runtime_c/export/eq_boxes.c decodes the same.

A map has a channel of heat for each class, which peaks in the cell of each object's centre. Two
more may give the centre's x and y from the middle of that cell, and another two the square roots of
the box's width and height. All are in cells.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from edgeq.data.marks.boxes import CLASS, LEFT, RIGHT, WEIGHT, Objects, centres

MOST_OBJECTS = 100
"""The peaks of one picture that are looked at, from the highest."""
_SAME_OBJECT = 0.5
"""Of two boxes of one class that overlap by more, the weaker is dropped."""
_SIGMAS_IN_A_SIDE, _LEAST_SIGMA = 6, 0.4


def overlaps(boxes: NDArray[np.floating], others: NDArray[np.floating]) -> NDArray[np.floating]:
    """The intersection over the union of each pair of rows of left, top, right and bottom."""
    sides = np.minimum(boxes[:, None, 2:], others[:, 2:]) - np.maximum(
        boxes[:, None, :2], others[:, :2]
    )
    shared = sides.clip(min=0).prod(axis=2)
    areas = [(x[:, 2:] - x[:, :2]).prod(axis=1) for x in (boxes, others)]
    return np.asarray(shared / np.maximum(areas[0][:, None] + areas[1] - shared, 1e-20))


def objects_in(heat: NDArray[np.float32], shapes: NDArray[np.float32], least: float) -> Objects:
    """The objects of one map, strongest first, with their heat as the WEIGHT. `shapes` has the
    channels that follow the heat's. Of equal neighbours, the first is the peak."""
    height, width, _ = heat.shape
    padded, is_peak = np.pad(heat, [(1, 1), (1, 1), (0, 0)], constant_values=-np.inf), heat >= least
    for down, across in itertools.product(range(3), repeat=2):
        neighbour = padded[down : down + height, across : across + width]
        is_peak &= heat > neighbour if (down, across) < (1, 1) else heat >= neighbour
    order = np.argsort(-heat[is_peak], kind="stable")[:MOST_OBJECTS]
    rows, columns, classes = (x[order] for x in np.nonzero(is_peak))
    own = np.pad(shapes[rows, columns], [(0, 0), (0, 4 - shapes.shape[2])])
    middles = np.column_stack([columns, rows]).astype(np.float32) + np.float32(0.5) + own[:, :2]
    halves = np.square(own[:, 2:].clip(min=0)) / 2
    cells = np.array([width, height] * 2, np.float32)
    corners = (np.hstack([middles - halves, middles + halves]) / cells).clip(0, 1)
    is_same = (overlaps(corners, corners) > _SAME_OBJECT) & (classes[:, None] == classes)
    kept: list[int] = []
    for number in range(len(order)):
        kept += [] if is_same[number, kept].any() else [number]
    return np.column_stack([classes, corners, heat[rows, columns, classes]]).astype(float)[kept]


def target_map(objects: Objects, grid: tuple[int, ...], class_count: int) -> NDArray[np.float32]:
    """What a detector should give for one picture: the heat, the four channels of a box, and last
    how much each cell's box counts.

    Heat falls off as a Gaussian that grows with the object. The cells around a centre learn its box
    too, since any of them may turn out to be the peak.
    """
    target = np.zeros((*grid, class_count + 5), np.float32)
    if not len(objects):
        return target
    cells = np.array(grid[::-1])
    sizes = (objects[:, RIGHT:WEIGHT] - objects[:, LEFT:RIGHT]) * cells
    middles = np.stack(np.meshgrid(*map(np.arange, cells)), axis=-1) + 0.5
    offsets = (centres(objects) * cells)[:, None, None] - middles
    sigmas = np.maximum(sizes / _SIGMAS_IN_A_SIDE, _LEAST_SIGMA)[:, None, None]
    exponents = np.square(offsets / sigmas).sum(axis=-1) / 2
    heat = np.exp(exponents.min(axis=(1, 2), keepdims=True) - exponents)
    for kind in np.unique(objects[:, CLASS]).astype(int):
        target[..., kind] = heat[objects[:, CLASS] == kind].max(axis=0)
    owner = heat.argmax(axis=0)
    target[..., -5:-3] = np.take_along_axis(offsets, owner[None, ..., None], 0)[0]
    target[..., -3:-1] = np.sqrt(sizes)[owner]
    weights = (
        heat * (np.abs(offsets) < 1.5).all(axis=-1) * (owner == np.arange(len(heat))[:, None, None])
    )
    target[..., -1] = (weights / weights.sum(axis=(1, 2), keepdims=True).clip(min=1)).sum(axis=0)
    return target
