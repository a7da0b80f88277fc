"""Typed operators, which are read once from a Graph or built by hand.

The lowering, the quantizer and training all work from these, and none of them sees an attribute of
a node. Each dispatches over a union of `types`, so a new op is a type error until it is handled.
"""

from edgeq.ops import moves
from edgeq.ops.chain import Chain
from edgeq.ops.sweep import Sweep
from edgeq.ops.types import (
    AssignVariable,
    Blend,
    Combine,
    Elementwise,
    FakeQuant,
    Features,
    FloatOp,
    GraphOp,
    HostOp,
    InnerSoftmax,
    Linear,
    Op,
    Pooling,
    Quantize,
    Rank,
    ReadVariable,
    Rearrange,
    Reduce,
    Softmax,
    Stepped,
    Sum,
    Truncate,
)

__all__ = [
    "AssignVariable",
    "Blend",
    "Chain",
    "Combine",
    "Elementwise",
    "FakeQuant",
    "Features",
    "FloatOp",
    "GraphOp",
    "HostOp",
    "InnerSoftmax",
    "Linear",
    "Op",
    "Pooling",
    "Quantize",
    "Rank",
    "ReadVariable",
    "Rearrange",
    "Reduce",
    "Softmax",
    "Stepped",
    "Sum",
    "Sweep",
    "Truncate",
    "moves",
]
