"""The nodes that a TFLite file's variables become."""

import numpy as np

from edgeq.frontend.graph import Node
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.reading.context import Reading, Result, head
from edgeq.ops.types import AssignVariable, ReadVariable


def read(state: Reading, node: Node) -> Result:
    (initial,), attributes = state.constant(node, 1), node.attributes
    if not np.isfinite(initial).all():
        raise UnsupportedError("its variable starts as NaN or infinity. Convert the model again.")
    variable, lowest = attributes["variable"], attributes["lowest"]
    return [ReadVariable(*head(node), initial.shape, variable, initial, lowest)]


def assign(state: Reading, node: Node) -> Result:
    if (shape := state.shape(node)) != state.shape(node, 1):
        raise UnsupportedError(
            f"it gives the shape {shape} to a variable of {state.shape(node, 1)}. Run the model "
            "with the input shape that it was converted for."
        )
    source = state.producers[node.inputs[1]]
    assert isinstance(source, ReadVariable)
    return [AssignVariable(node.name, node.inputs, node.outputs[0], shape, source)]
