"""The node that holds a sound's front end."""

from edgeq.errors import EdgeqError
from edgeq.features import FrontEnd
from edgeq.frontend.graph import Node
from edgeq.ops.problems import UnsupportedError
from edgeq.ops.reading.context import Reading, Result, head
from edgeq.ops.types import Features


def spectrogram(state: Reading, node: Node) -> Result:
    try:
        front = FrontEnd.parse(node.attributes.get("settings", ""))
    except EdgeqError as error:
        raise UnsupportedError(f"its settings cannot be used. {error}") from None
    shape = state.shape(node)
    if len(shape) != 1 or shape[0] < front.window:
        raise UnsupportedError(
            f"its input has the shape {shape}. Give it one row of {front.window} samples or more."
        )
    return [Features(*head(node), (front.frames(shape[0]), front.features), front)]
