"""Moves a finished plan to variants that are wanted for reasons beyond the cost model."""

from collections.abc import Callable, Iterable, Set

from edgeq.plan.kernels import Variant, variants_of
from edgeq.plan.planner import Plan, Step, assemble


def preferring(
    plan: Plan, wishes: Callable[[Step], Iterable[Variant]], arena_limit: int | None
) -> Plan:
    """Each step takes the first of its wishes that keeps the arena within its limit."""
    choices = [(step.operation, step.variant) for step in plan.steps]
    limit = None if arena_limit is None else max(arena_limit, plan.arena_bytes)
    for index, step in enumerate(plan.steps):
        for variant in wishes(step):
            tried = [*choices[:index], (step.operation, variant), *choices[index + 1 :]]
            is_free = limit is None or variant is step.variant
            if is_free or assemble(plan.network, tried, plan.cascades).arena_bytes <= (limit or 0):
                choices = tried
                break
    return assemble(plan.network, choices, plan.cascades)


def sharing_weights(plan: Plan, stored: Set[bytes], core: str, arena_limit: int | None) -> Plan:
    """The plan with the fastest variants whose packed weights are `stored` already."""

    def wishes(step: Step) -> Iterable[Variant]:
        if not step.weights or step.weights in stored:
            return []
        variants = sorted(variants_of(step.call, core), key=lambda variant: variant.cycles)
        return (variant for variant in variants if variant.weights() in stored)

    return preferring(plan, wishes, arena_limit)
