"""QONNX's channels-last operators, which are ONNX's own between two transposes."""

from dataclasses import replace

from edgeq.frontend.graph import Node
from edgeq.ops.reading import elementwise, layers
from edgeq.ops.reading.context import Handler, Reading, Result
from edgeq.ops.reading.views import transpose


def _between_transposes(handler: Handler, transposed_inputs: int) -> Handler:
    def read(state: Reading, node: Node) -> Result:
        sides, inputs = range(1, len(state.full_shape(node)) - 1), list(node.inputs)
        for i in range(transposed_inputs):
            first = state.inner_node(node, "Transpose", inputs[i], perm=[0, -1, *sides])
            inputs[i] = state.read_inner(transpose, first)
        operator = node.op.rpartition(".")[2].removesuffix("NHWC")
        result = state.read_inner(
            handler, state.inner_node(node, operator, *inputs, **node.attributes)
        )
        last = state.inner_node(node, "Transpose", result, perm=[0, *(x + 1 for x in sides), 1])
        return transpose(state, replace(last, outputs=node.outputs))

    return read


HANDLERS = {
    "channels_last.Conv": _between_transposes(layers.conv, 2),
    "channels_last.MaxPool": _between_transposes(layers.pool, 1),
    "channels_last.BatchNormalization": _between_transposes(elementwise.batch_norm, 1),
    "MaxPoolNHWC": _between_transposes(layers.pool, 1),
}
