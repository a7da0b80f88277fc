"""The kernels' costs on each core, by the core's name."""

from edgeq.hardware import cores
from edgeq.hardware.cores import AVX2_CORE, DEFAULT_CORE, NEON_CORE
from edgeq.hardware.cores import KernelCosts as Core

__all__ = ["AVX2_CORE", "CORES", "DEFAULT_CORE", "NEON_CORE", "Core"]

CORES = {name: core.costs for name, core in cores.CORES.items()}
