"""A teacher's part in `train`: the input and the outputs that its student takes over, and the
targets that it gives."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from edgeq.compiler.batches import BatchRunner
from edgeq.compiler.designing.assembly import Output, Places
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.planning import open_host
from edgeq.network import Convolution
from edgeq.ops import Chain, Elementwise, HostOp, Quantize, Rank, Rearrange, Softmax
from edgeq.ops.grids import Floats, Grid
from edgeq.quantizer.entry import byte_grid
from edgeq.quantizer.net import Net, TailOp
from edgeq.quantizer.reading import read_net
from edgeq.tasks import Anomaly, CrossEntropy, Detect, Segment, Task
from edgeq.training.layout import Layout
from edgeq.training.samples import Forward

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Teaching:
    model: CompiledModel
    run: Forward
    outputs: tuple[Output, ...]

    @classmethod
    def by(cls, model: CompiledModel, device: "torch.device") -> "Teaching":
        """A float model runs in PyTorch, which is far faster at it than the C runtime."""
        lowered = model.lowered.unscaled or model.lowered
        if model.is_float:
            return cls._in_pytorch(model, device)
        bare = tuple(replace(x, tail=(), shape=x.index.shape) for x in lowered.outputs)
        _, host = open_host(lowered.network, None)
        runner = BatchRunner(
            replace(lowered, outputs=bare),
            lambda batch: host.run_samples(batch.astype(lowered.network.input_dtype, "C")),
        )
        outputs = (
            Output(x.name, x.index.shape, tuple(map(_unrounded, x.tail))) for x in lowered.outputs
        )
        return cls(model, lambda x: list(runner.outputs(x).values()), tuple(outputs))

    @classmethod
    def _in_pytorch(cls, model: CompiledModel, device: "torch.device") -> "Teaching":
        from edgeq.training.module import float_runner

        net = read_net(model.graph, model.title)
        ends = [_end_of(net, result) for result in net.results]
        outputs = (
            Output(name, net.shapes[tensor], tail)
            for name, (tensor, tail) in zip(net.results, ends, strict=True)
        )
        bare = replace(net, outputs=tuple(tensor for tensor, _ in ends))
        return cls(model, float_runner(bare, device), tuple(outputs))

    @property
    def macs(self) -> int:
        return sum(x.macs for x in self.model.network.layers if isinstance(x, Convolution))

    def logits(self, task: Task) -> int | None:
        """The number of the output that a softmax suits. A vector alone may as well be a
        regression's, and a Sigmoid's scores have an offset: a softmax would lose either."""
        if not isinstance(loss := task.loss, CrossEntropy):
            return None
        number = [output.name for output in self.outputs].index(loss.output)
        tail = [x for x in self.outputs[number].tail if not isinstance(x, Rearrange)]
        suits = isinstance(tail[0], Softmax | Rank) if tail else task.is_certain
        return number if suits else None

    def sized_outputs(self, probes: Floats, logits: int | None) -> tuple[Output, ...]:
        """Each output starts with the size of the teacher's. Only logits start small."""
        outputs = []
        for number, (output, values) in enumerate(zip(self.outputs, self.run(probes), strict=True)):
            std = float(np.sqrt(values.var(axis=0).mean())) or 1.0
            sized = replace(output, mean=values.mean(axis=0), std=std)
            outputs.append(output if number == logits else sized)
        return tuple(outputs)

    def as_map(self, output: Output, task: Task, layout: Layout) -> Output:
        """A detector's, a segmenter's or an autoencoder's one sized output, as a map."""
        if isinstance(task, Detect | Segment):
            means = task.output.maps(np.reshape(output.mean, (1, *output.shape)))
            places = Places(sides=means.shape[1:3], is_channels_last=task.output.is_channels_last)
        elif isinstance(task, Anomaly) and layout.sides and output.shape == layout.shape:
            means, places = layout.to_maps(np.asarray(output.mean)), Places(is_input=True)
        else:
            return output
        mean = means.reshape(-1, means.shape[-1]).mean(axis=0)
        return replace(output, shape=mean.shape, mean=mean, places=places, final_shape=output.shape)

    @property
    def input_grid(self) -> Grid | None:
        """The teacher's own input integers, where one 8-bit grid gives them. The student then takes
        the same bytes in C too."""
        return byte_grid((self.model.lowered.unscaled or self.model.lowered).input)


def _end_of(net: Net, result: str) -> tuple[str, tuple[TailOp, ...]]:
    """The tensor that a student should learn for an output, and the ops from it to the output.
    Those include a last Sigmoid or the like, which keeps the student's values in its range too."""
    made = {op.output: op for op in net.tail}
    made |= {x.output: x for x in net.ops if isinstance(x, Elementwise) and x.chain.is_curved}
    tail: list[TailOp] = []
    while result in made:
        tail.insert(0, made[result])
        result = made[result].inputs[0]
    return result, tuple(tail)


def _unrounded(op: HostOp) -> TailOp:
    """An int8 model rounds its scores once more behind its Softmax. The student has no need to."""
    if not isinstance(op, Quantize):
        return op
    scaling = Chain().then("div", op.quantizer.scale).then("add", op.quantizer.zero)
    return Elementwise(op.name, op.inputs, op.output, op.shape, scaling)
