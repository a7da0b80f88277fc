"""Which vector instructions this x86-64 computer can run."""

from llvmlite.binding import get_host_cpu_features


def has_features(*names: str) -> bool:
    """LLVM asks CPUID, and asks XGETBV whether the operating system saves the registers."""
    features = get_host_cpu_features()
    return all(features.get(name) for name in names)
