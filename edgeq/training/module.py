"""A whole Net as a PyTorch module."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from edgeq.errors import EdgeqError
from edgeq.ops import FakeQuant, Linear, Op, Pooling
from edgeq.ops.grids import Floats
from edgeq.quantizer.choice import feeders
from edgeq.quantizer.net import Net
from edgeq.training.layers import TrainedLayer
from edgeq.training.plain import PlainOp
from edgeq.training.quantizers import CodeQuantizer, FixedQuantizer, quantizer_for
from edgeq.training.samples import Forward

NORM_SAMPLES = 128


class NetModule(nn.Module):
    """Takes float samples as the source graph does. Gives its outputs before any final Softmax,
    ArgMax or TopK: one tensor, or a tuple of several."""

    def __init__(self, net: Net, ops: Iterable[nn.Module]) -> None:
        super().__init__()
        self.net = net
        self.ops = nn.ModuleList(ops)

    def forward(self, samples: Tensor) -> Tensor | tuple[Tensor, ...]:
        values = {self.net.input: samples}
        for op, module in zip(self.net.ops, self.ops, strict=True):
            values[op.output] = module(*(values[name] for name in op.inputs))
        outputs = tuple(values[name] for name in self.net.outputs)
        return outputs if len(outputs) > 1 else outputs[0]

    def _layers(self) -> list[TrainedLayer]:
        return [module for module in self.ops if isinstance(module, TrainedLayer)]

    @property
    def is_narrow(self) -> bool:
        """Whether its quantizers lose so much that the rounding of bfloat16 is lost in that."""
        return any(layer.precision.input_bits <= 4 for layer in self.net.layers)

    def matrices(self) -> list[Tensor]:
        """The weights that Muon suits: those that must move far, with a norm behind them."""
        return [layer.weight for layer in self._layers() if layer.suits_muon]

    def fade_in(self, share: float) -> None:
        """Takes the weights that share of the way from their float values to the quantized ones."""
        for layer in self._layers():
            layer.fade = share

    def signature(self) -> str:
        """Describes its structure, for a checkpoint's digest. The text must never change."""
        settings = [
            (type(module).__name__, getattr(op, "precision", None), getattr(op, "scheme", None))
            for op, module in zip(self.net.ops, self.ops, strict=True)
        ]
        zeros = [op.grid.zero for op in self.net.ops if isinstance(op, FakeQuant) and op.grid]
        return f"{settings!r}, {zeros!r}"


def on_arrays(module: NetModule, device: torch.device) -> Forward:
    """The module, which is on `device`, as a function of NumPy arrays."""

    @torch.no_grad()
    def run(samples: Floats) -> list[Floats]:
        outputs = module(torch.tensor(samples, device=device))
        return [x.numpy(force=True) for x in (outputs if isinstance(outputs, tuple) else [outputs])]

    return run


def float_runner(source: Net, device: torch.device) -> Forward:
    return on_arrays(NetModule(source, map(PlainOp, source.ops)).to(device), device)


def untrained_module(net: Net, stds: Floats, seed: int) -> NetModule:
    """Starts a designed chain from random weights. Its first layer's input channels have the
    standard deviations `stds`."""
    inner, random = set().union(*feeders(net).values()), np.random.default_rng(seed)
    pools = {op.inputs[0]: op.sweep.window for op in net.ops if isinstance(op, Pooling)}

    def module_for(op: Op) -> nn.Module:
        if isinstance(op, Linear):
            pool = pools.get(op.output)
            layer = TrainedLayer.untrained(op, op.name in inner, pool, random)
            if op is net.layers[0]:
                layer.even_out(stds)
            return layer
        if isinstance(op, FakeQuant):
            assert op.grid is not None
            return FixedQuantizer(op.grid) if op.is_input else CodeQuantizer(op.grid)
        return nn.Identity() if isinstance(op, Pooling) else PlainOp(op)

    return NetModule(net, map(module_for, net.ops))


def prepared_module(net: Net, source: Net, samples: Floats, learns_ranges: bool) -> NetModule:
    """Starts as the calibrated `net`. The norms take their first statistics from `samples`."""
    inner, bounds = set().union(*feeders(net).values()), net.bounds()
    floats = {layer.name: layer for layer in source.layers}

    def module_for(op: Op) -> nn.Module:
        if isinstance(op, Linear):
            return TrainedLayer.calibrated(op, floats[op.name], has_norm=op.name in inner)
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

    return module.net.with_ops(map(op_of, module.net.ops, module.ops))


def own_module(given: nn.Module, source: Net) -> NetModule:
    """The module that was prepared from `source`, out of any wrapper that the user put on it."""
    parts = given.modules() if isinstance(given, nn.Module) else ()
    for module in parts:
        if isinstance(module, NetModule) and module.net.origin is source.origin:
            if not is_finite(module):
                raise EdgeqError("The module holds NaN or infinity. Lower the learning rate.")
            return module
    raise EdgeqError(
        "That is not a module from this calibrator's prepare(). Prepare one, and load your "
        "weights into it with load_state_dict()."
    )


def is_finite(module: NetModule) -> bool:
    return all(parameter.isfinite().all() for parameter in module.parameters())
