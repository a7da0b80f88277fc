"""Puts a sound's front end before a model that takes features."""

import math
from dataclasses import replace

import numpy as np

from edgeq.errors import EdgeqError
from edgeq.features import OPERATOR, FrontEnd
from edgeq.frontend.graph import Graph, Node
from edgeq.preprocessing import Preprocessing

_NAME = "front end"


def with_front_end(graph: Graph, settings: str, title: str) -> Graph:
    """`title` names the model in errors."""
    front, shape = FrontEnd.parse(settings), graph.input_shape[1:]
    if any(node.op == OPERATOR for node in graph.nodes):
        raise EdgeqError(f"The model {title} has a front end already. Leave out --front-end.")
    if graph.lowest_byte is not None:
        raise EdgeqError(
            f"The model {title} takes plain bytes, and does not say which features they stand for. "
            "Export it with a float input, or with a scale and a zero point."
        )
    frames, is_transposed = _frames(front, shape, title)
    pcm, features, turned, sizes = (f"\0{x}" for x in ("pcm", "features", "turned", "sizes"))
    permutation = [0, 2, 1] if is_transposed else [0, 1, 2]
    nodes = (
        Node(_NAME, OPERATOR, (graph.input,), (features,), {"settings": str(front)}),
        Node(_NAME, "Transpose", (features,), (turned,), {"perm": permutation}),
        Node(_NAME, "Reshape", (turned, sizes), (pcm,), {}),
    )
    behind = (
        replace(node, inputs=tuple(pcm if x == graph.input else x for x in node.inputs))
        for node in graph.nodes
    )
    return replace(
        graph,
        nodes=(*nodes, *behind),
        constants=graph.constants | {sizes: np.array([0, *shape])},
        input_shape=(graph.input_shape[0], front.samples(frames)),
        is_channels_last=False,
        preprocessing=Preprocessing.of_sound(front.rate),
    )


def _frames(front: FrontEnd, shape: tuple[int, ...], title: str) -> tuple[int, bool]:
    """The frames in a sample, and whether its features come before them."""
    axes, count = [size for size in shape if size > 1], front.features
    if len(axes) < 2 and math.prod(shape) % count == 0:
        return math.prod(shape) // count, front.first == "features"
    orders = {"frames": axes[1:] == [count], "features": len(axes) == 2 and axes[0] == count}
    fitting = [order for order, fits in orders.items() if fits and front.first in ("", order)]
    if len(fitting) == 1:
        return math.prod(shape) // count, fitting == ["features"]
    advice = "Check its bands, dct and first"
    if fitting:
        advice = "Add first=frames or first=features, to say which axis comes first"
    raise EdgeqError(
        f"The model {title} takes samples of {' x '.join(map(str, shape))}, and the front end "
        f"gives frames of {count} features. {advice}."
    )
