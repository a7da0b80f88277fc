"""The size and the lifetime of each tensor's buffer."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from edgeq.network import Tensor
from edgeq.plan.arena import Buffer
from edgeq.plan.cascades import Cascade
from edgeq.plan.fusion import Operation
from edgeq.plan.layout import qwords


def lifetimes(operations: Sequence[Operation]) -> dict[Tensor, Buffer]:
    """A whole buffer for each tensor, from the operation that makes it to its last reader."""
    first: dict[Tensor, int] = {}
    last: dict[Tensor, int] = {}
    for number, operation in enumerate(operations):
        for tensor in *operation.inputs, operation.output:
            first.setdefault(tensor, number)
            last[tensor] = number
    return {tensor: Buffer(4 * qwords(tensor), first[tensor], last[tensor]) for tensor in first}


def tensor_buffers(
    operations: Sequence[Operation],
    cascades: Sequence[Cascade] = (),
    state: Collection[Tensor] = (),
) -> tuple[dict[Tensor, Buffer], dict[Tensor, Tensor]]:
    """The buffers, and for each tensor the one whose buffer it lies in, which is mostly itself.
    The tensors of the `state` have none."""
    buffers = {x: buffer for x, buffer in lifetimes(operations).items() if x not in state}
    for cascade in cascades:
        rings, numbers = cascade.rings, cascade.numbers
        for tensor in {
            x for link in cascade.links for x in (*link.operation.inputs, link.operation.output)
        }:
            buffer, ring = buffers[tensor], rings.get(tensor)
            if not ring or ring.carried:  # it must last from one tick to the next
                buffer = Buffer(
                    buffer.size, min(buffer.first, numbers[0]), max(buffer.last, numbers[-1])
                )
            buffers[tensor] = replace(buffer, size=ring.ring_bytes) if ring else buffer
    owners = {tensor: tensor for tensor in buffers}
    cascaded = {number for cascade in cascades for number in cascade.numbers}
    for number, operation in enumerate(operations):
        read = (owners[x] for x in operation.overwritable if x not in state)
        spent = (owner for owner in read if buffers[owner].last == number)
        owner, output = next(spent, None), operation.output
        if owner and number not in cascaded and owners[output] is output:
            buffers[owner] = replace(buffers[owner], last=buffers.pop(output).last)
            owners[output] = owner
    return buffers, owners
