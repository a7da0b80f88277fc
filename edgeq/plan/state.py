"""Where a network's variables lie in the state, and when a run may write them.

A variable has one place. Steps read it there, so it is written only after the last of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeq.network import Gather, Network, Recall, Store, Tensor
from edgeq.plan.fusion import Operation
from edgeq.plan.layout import pack, qwords


@dataclass(frozen=True)
class StateLayout:
    offsets: dict[Tensor, int]
    """The place of each Recall's and each Store's output."""
    size: int

    @classmethod
    def of(cls, network: Network) -> "StateLayout":
        starts, size = {}, 0
        for layer in network.layers:
            if isinstance(layer, Recall):
                starts[layer.variable] = size
                size += 4 * qwords(layer.output)
        ends = (x for x in network.layers if isinstance(x, Recall | Store))
        return cls({x.output: starts[x.variable] for x in ends}, size)


def initial_patterns(network: Network) -> list[tuple[int, bytes]]:
    """The size of each variable, and the words that give its initial value if they are repeated."""
    patterns = []
    for layer in network.layers:
        if isinstance(layer, Recall):
            words = np.frombuffer(pack(layer.output, layer.initial), "<u4")
            pattern = words[:1] if (words == words[0]).all() else words
            patterns.append((words.nbytes, pattern.tobytes()))
    return patterns


def with_stores_placed(operations: Sequence[Operation], network: Network) -> list[Operation]:
    """Leaves out the Recalls, which need no step, and puts each Store as early as it may be. A
    Gather that only a Store reads writes straight into the state."""
    recalled = {x.variable: x.output for x in network.layers if isinstance(x, Recall)}
    placed = [x for x in operations if not isinstance(x.layer, Recall | Store)]
    readers, variables = network.reader_counts(), set(recalled.values())
    for store in (x for x in network.layers if isinstance(x, Store)):
        (source,), old = store.inputs, recalled[store.variable]
        last = max(i for i, x in enumerate(placed) if old in x.inputs or x.output is source)
        placed.insert(last + 1, Operation(store))
        number, maker = next((i, x) for i, x in enumerate(placed) if x.output is source)
        is_sole = isinstance(maker.layer, Gather) and readers[source] == 1
        if is_sole and variables.isdisjoint(maker.inputs):
            placed[last + 1] = Operation(replace(maker.layer, output=store.output))
            del placed[number]
    return placed
