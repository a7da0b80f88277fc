"""Short names for nodes whose own are of no use in a table, such as conv_3 or add_1."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace

from edgeq.frontend.graph import Node

_LONGEST = 48
"""PyTorch's names fit this. TensorFlow's join those of all the operators that it fused."""
_WITH_WEIGHTS = {"Conv": "conv", "Gemm": "dense", "MatMul": "dense"}


def is_long(node: Node) -> bool:
    return len(node.name) > _LONGEST


def with_short_names(
    operators: Sequence[tuple[str, Sequence[Node]]], needs_one: Callable[[Node], bool]
) -> list[Node]:
    """Each of the file's `operators` is its kind, and the nodes that it was read as. One with
    weights is numbered as `--layer` counts them, and any other among those of its kind."""
    counts: Counter[str | None] = Counter()
    named = []
    for kind, nodes in operators:
        layer = next((_WITH_WEIGHTS[node.op] for node in nodes if node.op in _WITH_WEIGHTS), None)
        counted = None if layer else kind
        counts[counted] += 1
        name = f"{layer or kind.lower()[: _LONGEST // 2]}_{counts[counted]}"
        named += [replace(node, short_name=name) if needs_one(node) else node for node in nodes]
    return named
