"""Reads a Graph into typed ops. This is the only code that knows what a node's attributes mean."""

from dataclasses import dataclass, replace

import numpy as np

from edgeq.errors import EdgeqError, printable
from edgeq.frontend.advice import advice_for
from edgeq.frontend.graph import Graph, Node
from edgeq.ops.names import Names
from edgeq.ops.problems import TooLargeError, UnsupportedError, UpstreamError, refusing_malformed
from edgeq.ops.reading.constants import FOLDS, folded
from edgeq.ops.reading.context import Reading, Result
from edgeq.ops.reading.table import HANDLERS
from edgeq.ops.types import GraphOp, Linear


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
    names, node_names = Names(), Names()
    for place, node in enumerate(graph.nodes):
        try:
            with np.errstate(all="ignore"), refusing_malformed():
                named = replace(node, name=node.short_name or node.name)
                ops = state.record(named, _handled(state, named))
            for op in ops:
                if isinstance(op, Linear):
                    op = replace(op, name=names.new(op.name))
                    found.aliases[node_names.new(node.name)] = op.name
                found.ops[op] = place
        except UnsupportedError as problem:
            found.problems[place] = problem
            if isinstance(problem, TooLargeError):
                break
        except UpstreamError:
            pass
    return found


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
