"""The planner's side of each kernel in runtime_c/kernels."""

from dataclasses import replace

from edgeq.hardware.cores import CORES, DEFAULT_CORE
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels import (
    add,
    average,
    conv_chained,
    conv_direct,
    conv_lanes,
    conv_mono,
    conv_subsets,
    conv_table,
    conv_wide_lanes,
    dense,
    depthwise,
    floats,
    gather,
    mixing,
    move,
    spectrogram,
    unweighted,
)
from edgeq.plan.kernels.variant import Variant

__all__ = ["CORES", "DEFAULT_CORE", "Variant", "variants_of"]

_MODULES = (
    conv_table,
    conv_wide_lanes,
    conv_lanes,
    conv_mono,
    conv_subsets,
    conv_chained,
    conv_direct,
    depthwise,
    dense,
    floats,
    add,
    average,
    move,
    gather,
    mixing,
    spectrogram,
    unweighted,
)


def variants_of(operation: Operation, core: str = DEFAULT_CORE) -> list[Variant]:
    """The ways to run the operation, with their costs on `core`. All give the same integers."""
    costs = CORES[core].costs
    if operation.added is not None:
        return add.behind(variants_of(replace(operation, added=None), core), operation.added, costs)
    return [variant for module in _MODULES for variant in module.variants(operation, costs)]
