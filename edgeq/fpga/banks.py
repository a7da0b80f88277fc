"""Places a plan's tensors in the two banks of the main memory.

The lower bank starts with its tensors, and the upper bank ends with its own. The input comes first
and is never overwritten, so that a run can be repeated. The outputs follow each other.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from edgeq.fpga.stages import Stage
from edgeq.fpga.storage import Storage
from edgeq.network import Network, Tensor
from edgeq.plan.arena import Buffer, place


@dataclass(frozen=True)
class Banks:
    of: dict[Tensor, int]
    """The bank of each tensor."""
    addresses: dict[Tensor, int]
    words: tuple[int, int]
    """The words that the tensors take of each bank."""


def place_tensors(
    source: Tensor, network: Network, stages: list[Stage], storages: Mapping[Tensor, Storage]
) -> Banks:
    """A stage writes the bank that its last term does not read, but all outputs share one."""
    banks, first = {source: 0}, {}
    last: dict[Tensor, int] = {}
    for i, stage in enumerate(stages):
        earlier = [banks[x] for x in network.outputs if x in banks]
        follows = earlier and stage.output in network.outputs
        banks[stage.output] = earlier[0] if follows else 1 - banks[stage.terms[-1].source]
        first[stage.output] = i
        last |= dict.fromkeys([*stage.sources, stage.output], i)

    buffers: dict[tuple[Tensor, ...], Buffer] = {
        (x,): Buffer(storages[x].words, first[x], last[x])
        for x in first
        if x not in network.outputs
    }
    size = sum(storages[x].words for x in network.outputs)
    buffers[network.outputs] = Buffer(size, min(first[x] for x in network.outputs), len(stages) - 1)
    addresses, words = {source: 0}, [storages[source].words, 0]
    for bank in 0, 1:
        if own := [tensors for tensors in buffers if banks[tensors[0]] == bank]:
            offsets, size = place([buffers[tensors] for tensors in own])
            start = storages[source].engine.words - size if bank else words[0]
            words[bank] += size
            for tensors, offset in zip(own, offsets, strict=True):
                for tensor in tensors:
                    addresses[tensor] = start + offset
                    offset += storages[tensor].words
    return Banks(banks, addresses, (words[0], words[1]))
