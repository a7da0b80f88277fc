"""Reads a Graph into typed ops. This is the only code that knows what a node's attributes mean."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from edgeq.errors import EdgeqError, printable
from edgeq.frontend.advice import advice_for
from edgeq.frontend.graph import Graph, Node
from edgeq.ops.moves import Shuffle, View
from edgeq.ops.names import Names
from edgeq.ops.problems import (
    TooLargeError,
    UnsupportedError,
    UpstreamError,
    refusing_the_unforeseen,
)
from edgeq.ops.reading.constants import FOLDS, folded
from edgeq.ops.reading.context import Reading, Result
from edgeq.ops.reading.patterns import simplified
from edgeq.ops.reading.table import HANDLERS
from edgeq.ops.types import GraphOp, HostOp, InnerSoftmax, Linear, Rearrange, Softmax


@dataclass(frozen=True)
class ReadOps:
    ops: dict[GraphOp, int]
    """The ops in order, each with the place of its node among the graph's."""
    problems: dict[int, UnsupportedError]
    """Why a node has no ops, by its place. The nodes that read it have none either."""
    aliases: dict[str, str]
    """The name of each Linear by its node's. Nodes of one name are NAME, NAME_2 and so on."""


def read_ops(graph: Graph) -> ReadOps:
    """Constants are folded into the ops that read them."""
    state, found = Reading(graph), ReadOps({}, {}, {})
    places: list[int] = []
    kept = {*graph.outputs, *graph.updates}
    for place, node in enumerate(graph.nodes):
        try:
            _read(state, replace(node, name=node.short_name or node.name))
        except (UnsupportedError, UpstreamError) as problem:
            kept.update(node.inputs)
            if isinstance(problem, UnsupportedError):
                found.problems[place] = problem
        places += [place] * (len(state.producers) - len(places))
        if isinstance(found.problems.get(place), TooLargeError):
            break
    ops = dict(zip(state.producers.values(), places, strict=True))
    on_device: set[str] = set()
    for op in reversed(ops):
        if op.output in kept:  # what was recognised as one op leaves its parts unread
            kept.update(op.inputs)
            on_device.update(op.inputs if op.output in on_device or not _suits_the_host(op) else ())
    names, node_names = Names(), Names()
    for op, place in ops.items():
        if op.output not in kept:
            continue
        if isinstance(op, Linear):
            op = replace(op, name=names.new(op.name))
            found.aliases[node_names.new(graph.nodes[place].name)] = op.name
        elif isinstance(op, Softmax) and op.output in on_device and not op.is_log:
            op = InnerSoftmax(op.name, op.inputs, op.output, op.shape, op.axes)
        found.ops[op] = place
    return found


def _suits_the_host(op: GraphOp) -> bool:
    if isinstance(op, Rearrange):
        return isinstance(op.move, View | Shuffle)
    return isinstance(op, HostOp)


def _read(state: Reading, node: Node) -> None:
    with np.errstate(all="ignore"), refusing_the_unforeseen(lambda: state.described_inputs(node)):
        result = _handled(state, node)
        state.record(node, simplified(state, [*result]) if isinstance(result, Sequence) else result)


def _handled(state: Reading, node: Node) -> Result:
    if node.refusal:
        raise UnsupportedError(node.refusal)
    state.check_constant_inputs(node)
    if node.op in FOLDS and not state.dynamic.intersection(node.inputs):
        return folded(state, node)
    if node.op not in HANDLERS:
        raise UnsupportedError(f"this operator is not supported. {advice_for(node.op)}")
    return HANDLERS[node.op](state, node)


def report(graph: Graph, title: str, problems: dict[int, UnsupportedError]) -> None:
    """Raises one error for all the problems, if there are any. `title` names the model."""
    if problems:
        count = "1 node" if len(problems) == 1 else f"{len(problems)} nodes"
        lines = [
            f"  {graph.nodes[place].name!r} ({printable(graph.nodes[place].op)}): {problems[place]}"
            for place in sorted(problems)
        ]
        raise EdgeqError("\n".join([f"The model {title} has {count} that cannot run:", *lines]))
