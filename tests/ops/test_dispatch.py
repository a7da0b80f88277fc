"""No stage takes an op that it does not know for one that it does."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from edgeq.frontend import read_model
from edgeq.lower import lower
from edgeq.ops import types
from edgeq.ops.grids import Scheme
from edgeq.ops.reading import table
from edgeq.quantizer.placement import with_quantizers
from edgeq.quantizer.reading import read_net
from edgeq.quantizer.writing import to_qonnx
from testkit.graphs import Builder


@dataclass(frozen=True, eq=False)
class Product(types._Op):
    """An op that has a reader, and that no later stage has been taught."""


def model(tmp_path, operator):
    g = Builder(4)
    x = g.op("MatMul", "x", np.eye(4))
    return read_model(g.save(tmp_path / "m.onnx", g.op(operator, x, x)))


def net_with_a_product(tmp_path):
    net = read_net(model(tmp_path, "Add"), "m")
    last = net.ops[-1]
    product = Product(last.name, last.inputs, last.output, last.shape)
    return replace(net, ops=(*net.ops[:-1], product))


@pytest.mark.parametrize("stage", [lower, read_net])
def test_the_stages_that_take_a_graph(tmp_path, monkeypatch, stage):
    def product(state, node):
        return [Product(node.name, node.inputs, node.outputs[0], state.shape(node))]

    monkeypatch.setitem(table.HANDLERS, "Mul", product)
    with pytest.raises(AssertionError, match="Product"):
        stage(model(tmp_path, "Mul"), "m")


@pytest.mark.parametrize(
    "stage",
    [
        lambda net: net.bounds(),
        lambda net: with_quantizers(net, Scheme(8)),
        lambda x: to_qonnx(x, {}),
    ],
)
def test_the_stages_that_take_a_net(tmp_path, stage):
    with pytest.raises(AssertionError, match="Product"):
        stage(net_with_a_product(tmp_path))


@pytest.mark.slow
def test_training(tmp_path):
    from edgeq.training.plain import PlainOp

    with pytest.raises(AssertionError, match="Product"):
        PlainOp(net_with_a_product(tmp_path).ops[-1])
