"""A whole Net as a PyTorch module."""

from collections.abc import Iterable
from dataclasses import replace

import torch
from torch import Tensor, nn

from edgeq.errors import EdgeqError
from edgeq.ops import FakeQuant, Linear, Op
from edgeq.ops.grids import Floats
from edgeq.quantizer.choice import feeders
from edgeq.quantizer.net import Net
from edgeq.training.layers import TrainedLayer
from edgeq.training.plain import PlainOp
from edgeq.training.quantizers import FixedQuantizer, quantizer_for

NORM_SAMPLES = 128


class NetModule(nn.Module):
    """Takes float samples as the source graph does. Gives its outputs before any final Softmax,
    ArgMax or TopK: one tensor, or a tuple of several."""

    def __init__(self, net: Net, ops: Iterable[nn.Module]) -> None:
        super().__init__()
        self._net = net
        self.ops = nn.ModuleList(ops)

    def forward(self, samples: Tensor) -> Tensor | tuple[Tensor, ...]:
        values = {self._net.input: samples}
        for op, module in zip(self._net.ops, self.ops, strict=True):
            values[op.output] = module(*(values[name] for name in op.inputs))
        outputs = tuple(values[name] for name in self._net.outputs)
        return outputs if len(outputs) > 1 else outputs[0]


def float_module(source: Net) -> NetModule:
    return NetModule(source, map(PlainOp, source.ops))


def prepared_module(net: Net, source: Net, samples: Floats, learns_ranges: bool) -> NetModule:
    """Starts as the calibrated `net`. The norms take their first statistics from `samples`."""
    inner, bounds = set().union(*feeders(net).values()), net.bounds()
    floats = {layer.name: layer for layer in source.layers}

    def module_for(op: Op) -> nn.Module:
        if isinstance(op, Linear):
            return TrainedLayer(op, floats[op.name], has_norm=op.name in inner)
        if isinstance(op, FakeQuant):
            return quantizer_for(op, bounds[op.inputs[0]], learns_ranges)
        return PlainOp(op)

    module = NetModule(net, map(module_for, net.ops))
    hooks = [
        layer.register_forward_pre_hook(lambda layer, inputs: layer.start_from(*inputs))
        for layer in module.ops
        if isinstance(layer, TrainedLayer)
    ]
    with torch.no_grad():
        module.eval()(torch.tensor(samples[:NORM_SAMPLES]))
    for hook in hooks:
        hook.remove()
    return module.train()


def trained_net(module: NetModule) -> Net:
    """What the module computes in evaluation mode."""

    def op_of(op: Op, trained: nn.Module) -> Op:
        if isinstance(op, FakeQuant) and isinstance(trained, FixedQuantizer):
            return replace(op, grid=trained.grid())
        return trained.layer() if isinstance(trained, TrainedLayer) else op

    return module._net.with_ops(map(op_of, module._net.ops, module.ops))


def own_module(given: nn.Module, source: Net) -> NetModule:
    """The module that was prepared from `source`, out of any wrapper that the user put on it."""
    parts = given.modules() if isinstance(given, nn.Module) else ()
    for module in parts:
        if isinstance(module, NetModule) and module._net.origin is source.origin:
            if not is_finite(module):
                raise EdgeqError("The module holds NaN or infinity. Lower the learning rate.")
            return module
    raise EdgeqError(
        "That is not a module from this calibrator's prepare(). Prepare one, and load your "
        "weights into it with load_state_dict()."
    )


def is_finite(module: NetModule) -> bool:
    return all(parameter.isfinite().all() for parameter in module.parameters())
