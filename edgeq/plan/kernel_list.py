"""The C runtime's kernels, by the names and numbers that eq_params.h gives them."""

from collections.abc import Iterable

from edgeq.csource import FORMAT

KERNELS = {
    name.lower(): number
    for name, number in FORMAT.starting_with("KERNEL_").items()
    if name != "COUNT"
}
FLOAT_KERNELS = frozenset(name for name in KERNELS if name.endswith("_float"))
"""The kernels that compute in float. Firmware has them only for a model that uses one."""
HOST_KERNELS = frozenset(name for name in KERNELS if name.endswith("_lanes"))
"""The kernels for processors with wide vectors. No board's firmware has them."""


def names_of(numbers: Iterable[int]) -> tuple[str, ...]:
    """The kernels' names, in the order of their numbers. A later release's kernel has no name."""
    names = {number: name for name, number in KERNELS.items()}
    return tuple(names.get(number, f"number {number}") for number in sorted(set(numbers)))


def numbers_in(mask: int) -> list[int]:
    """The numbers of the bits that are set."""
    return [number for number in range(mask.bit_length()) if mask >> number & 1]


def build_flags(kernels: Iterable[str], version: int = FORMAT["IMAGE_VERSION"]) -> list[str]:
    """The options that make eq_kernel_list.c link only `kernels`, and loaders up to `version`."""
    tests = "||".join(f"n=={number}" for number in sorted(KERNELS[name] for name in kernels))
    return [f"-DEQ_HAS_KERNEL(n)=({tests or 0})", f"-DEQ_HAS_VERSION_2={int(version >= 2)}"]
