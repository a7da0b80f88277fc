"""Checks a network of one operation, on a kernel of the test's choice."""

from edgeq.plan.fusion import fuse
from edgeq.plan.kernels import CORES, DEFAULT_CORE, variants_of
from edgeq.plan.planner import assemble
from testkit.networks import Case, either_version

M4 = CORES[DEFAULT_CORE].costs


def check_on(runtime, maker, choice):
    """`choice` names a kernel, whose fastest variant runs, or gives an operation its variant."""
    network = maker.network()
    choices = [(operation, variants_of(operation)[0]) for operation in fuse(network)]
    operation = choices[1][0]
    if isinstance(choice, str):
        variants = (variant for variant in variants_of(operation) if variant.kernel == choice)
        choices[1] = operation, min(variants, key=lambda variant: variant.cycles)
    else:
        choices[1] = operation, choice(operation)
    case = Case(assemble(network, choices), maker.samples[::2], either_version(network.input.size))
    case.check(runtime(case.image))
