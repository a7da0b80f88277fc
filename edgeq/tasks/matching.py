"""Matches a detector's objects with the true ones, and gives Pascal VOC's average precision."""

import enum

import numpy as np
from numpy.typing import NDArray

from edgeq.data.marks.boxes import CLASS, CORNERS, LEFT, RIGHT, WEIGHT, Objects, centres
from edgeq.tasks.heat_maps import overlaps

_LEAST_OVERLAP = 0.5
_POINT_REACH = 1 / 16
"""A point finds a true point that is within this share of the picture's sides."""


class Outcome(enum.IntEnum):
    HIT = enum.auto()
    FALSE = enum.auto()
    IGNORED = enum.auto()
    """It is, or it has found, an object that is marked as difficult."""
    FOUND = enum.auto()
    MISSED = enum.auto()


def outcomes(truth: Objects, found: Objects) -> NDArray[np.int64]:
    """The Outcome of each found object, strongest first, and then of each true one. A found object
    goes to the true one of its class that it fits best, and is false if that has been taken."""
    fits = np.where(found[:, CLASS, None] == truth[:, CLASS], _fits(truth, found), -1)
    fates = np.full(len(found), Outcome.FALSE)
    own = np.where(truth[:, WEIGHT] > 0, Outcome.MISSED, Outcome.IGNORED)
    for number in np.flatnonzero((fits >= _LEAST_OVERLAP).any(axis=1)):
        if own[best := fits[number].argmax()] == Outcome.MISSED:
            fates[number], own[best] = Outcome.HIT, Outcome.FOUND
        elif own[best] == Outcome.IGNORED:
            fates[number] = Outcome.IGNORED
    return np.concatenate([fates, own])


def _fits(truth: Objects, found: Objects) -> NDArray[np.floating]:
    """The overlap of two boxes. Where either is a point, its place counts instead: the fit falls
    from 1 at the true centre to a half at the true box's edge, or at the reach of a true point."""
    sizes, found_sizes = (x[:, RIGHT:WEIGHT] - x[:, LEFT:RIGHT] for x in (truth, found))
    is_box, is_found_box = sizes.min(axis=1) > 0, found_sizes.max(axis=1) > 0
    gaps = np.abs(centres(found)[:, None] - centres(truth)) / np.where(
        is_box[:, None], sizes / 2, _POINT_REACH
    )
    distances = np.where(is_box, gaps.max(axis=2), np.linalg.norm(gaps, axis=2))
    are_boxes = is_box & is_found_box[:, None]
    return np.where(are_boxes, overlaps(found[:, CORNERS], truth[:, CORNERS]), 1 - distances / 2)


def average_precision(scores: NDArray[np.float64], fates: NDArray[np.float64]) -> float | None:
    """The area under one class's curve of precision over recall, with each precision raised to the
    best at any higher recall. None if the class has no true object."""
    if not (count := np.isin(fates, (Outcome.FOUND, Outcome.MISSED)).sum()):
        return None
    counted = np.isin(fates, (Outcome.HIT, Outcome.FALSE))
    is_hit = fates[counted][np.argsort(-scores[counted], kind="stable")] == Outcome.HIT
    precision = is_hit.cumsum() / np.arange(1, len(is_hit) + 1)
    return float(np.maximum.accumulate(precision[::-1])[::-1][is_hit].sum() / count)
