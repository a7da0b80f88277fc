"""Input-size profiles: the shapes that a model is built for, and the Network for each."""

import math
from collections.abc import Sequence
from functools import cache, cached_property

from edgeq.errors import EdgeqError, choice, warn
from edgeq.frontend.graph import Graph
from edgeq.lower import Lowered, lower
from edgeq.network import Network
from edgeq.plan.shapes import Coverage, cover_range

PROFILES = RANGE, OPTIMAL, BOTH, IMPLICIT_BATCH = (
    "range",
    "optimal",
    "range+optimal",
    "implicit-batch",
)
Shape = tuple[int, ...]


def shown(shape: Sequence[int]) -> str:
    return "x".join(map(str, shape))


class Profile:
    """A model's graph, lowered for each shape when that is first asked for."""

    def __init__(
        self, graph: Graph, title: str, shapes: Sequence[Sequence[int]], kind: str | None
    ) -> None:
        self._lower = cache(lambda shape, any_size: lower(graph.at(shape), title, any_size))
        self._kind = choice("profile", OPTIMAL if kind is None else kind, PROFILES)
        if kind is not None and not shapes:
            raise EdgeqError("A profile is for a list of shapes. Give each with --shape.")
        rank = len(graph.input_shape) - 1
        self._batches: dict[Shape, int] = {}
        for given in shapes or [graph.input_shape[1:]]:
            batch, *shape = (1, *given) if len(given) == rank else given
            self._check(given, batch, len(shape) == rank)
            self._batches[tuple(shape)] = max(batch, self._batches.get(tuple(shape), 1))
        self._exact = sorted(self._batches, key=lambda shape: (-math.prod(shape), shape))
        self._least, self._most = (
            tuple(map(f, zip(*self._exact, strict=True))) for f in (min, max)
        )
        self._has_range = self._kind in (RANGE, BOTH) and self._least != self._most
        if self._has_range and self._kind == RANGE:
            self._exact = []
        self.is_plain = not self._has_range and len(self._exact) == 1
        if graph.updates and not self.is_plain:
            raise EdgeqError(f"The model {title} has state, which suits one shape. Give only one.")

    @classmethod
    def of(cls, lowered: Lowered) -> "Profile":
        """The profile of one model that is lowered already."""
        profile, shape = object.__new__(cls), lowered.input.shape
        profile._lower, profile._exact = cache(lambda *_: lowered), [shape]
        profile._batches, profile._least, profile._most = {shape: 1}, shape, shape
        profile._has_range, profile.is_plain = False, True
        return profile

    def _check(self, given: Sequence[int], batch: int, has_rank: bool) -> None:
        if not has_rank or not all(isinstance(size, int) and 0 < size < 2**31 for size in given):
            raise EdgeqError(
                f"The shape {shown(given)} does not suit the model. Give a whole number above zero "
                "for each axis of a sample, as in every other --shape."
            )
        if batch > 1 and self._kind != IMPLICIT_BATCH:
            raise EdgeqError(
                f"The shape {shown(given)} has a batch of {batch}. Leave that out, or add "
                f"--profile {IMPLICIT_BATCH}."
            )

    @property
    def default(self) -> Lowered:
        """The model at the shape of the first plan, which a runtime selects at first."""
        return self._lower(self._exact[0], False) if self._exact else self._lower(self._most, True)

    def at(self, shape: Shape) -> Lowered:
        if shape in self._exact:
            return self._lower(shape, False)
        bounds = zip(self._least, shape, self._most, strict=False)
        if (
            self._has_range
            and len(shape) == len(self._most)
            and all(a <= b <= c for a, b, c in bounds)
        ):
            lowered = self._lower(shape, True)
            if self.plans[-1][1].takes(lowered.network):
                return lowered
        known = [*map(shown, self._exact)]
        if self._has_range:
            known.append(f"{shown(self._least)} to {shown(self._most)}")
        raise EdgeqError(
            f"The samples have the shape {shown(shape)}, and the model is built for "
            f"{' and '.join(known)}. Add that --shape."
        )

    @cached_property
    def planned(self) -> list[tuple[Lowered, Coverage]]:
        """What an image holds: the exact shapes, largest first, and then the range."""
        exact = {shape: self._lower(shape, False) for shape in self._exact}
        planned = [(x, Coverage.exact(x.network, self._batches[s])) for s, x in exact.items()]
        planned += [(self._lower(self._most, True), self._range())] if self._has_range else []
        if len({lowered.network.input.channels for lowered, _ in planned}) > 1:
            raise _only_sides()
        return planned

    @property
    def plans(self) -> list[tuple[Network, Coverage]]:
        return [(lowered.network, coverage) for lowered, coverage in self.planned]

    def _range(self) -> Coverage:
        largest = self._lower(self._most, True).network
        least = self._lower(self._least, True).network.input.shape
        varying = [axis for axis, size in enumerate(self._most) if size != self._least[axis]]
        sides = [side for side in (0, 1) if least[side] != largest.input.shape[side]]
        spans = [largest.input.shape[side] - least[side] for side in sides]
        if spans != [self._most[axis] - self._least[axis] for axis in varying]:
            raise _only_sides()

        def smaller(*shorts: int) -> Network:
            by = {axis: shorts[side] for axis, side in zip(varying, sides, strict=True)}
            shape = tuple(size - by.get(axis, 0) for axis, size in enumerate(self._most))
            return self._lower(shape, True).network

        coverage, uneven = cover_range(largest, least[:2], smaller)
        if uneven:
            period = max(coverage.height.stride, coverage.width.stride)
            warn(
                f"The layer {uneven!r} is padded differently from one size to the next, so the "
                f"range takes only sizes that are a multiple of {period} below "
                f"{shown(self._most)}. For others, add each --shape and use --profile {BOTH}."
            )
        return coverage


def _only_sides() -> EdgeqError:
    return EdgeqError(
        "The shapes differ in more than the input's length, or its height and width. Give the "
        "same channels in each --shape."
    )
