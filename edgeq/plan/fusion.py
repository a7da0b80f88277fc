"""Groups a Network's layers into the operations that one kernel call each carries out."""

from dataclasses import dataclass, replace

import numpy as np

from edgeq.csource import FORMAT
from edgeq.network import (
    Affine,
    Conv,
    Layer,
    Lookup,
    Network,
    Pairwise,
    Pool,
    Resample,
    Spectrogram,
    SumPool,
    Tensor,
    Threshold,
    Window,
)
from edgeq.plan.add_estimate import estimate_of, is_uniform
from edgeq.plan.ties import without_ties

Finish = Threshold | Affine | None


@dataclass(frozen=True, eq=False)
class Input(Layer):
    """The copy from the caller's buffer into the arena."""

    low: int


@dataclass(frozen=True, eq=False)
class Output(Layer):
    """The copy into the caller's buffer. Its `output` is the tensor that it reads."""

    offset: int


@dataclass(frozen=True)
class Operation:
    layer: Layer
    finish: Finish = None
    """The layer that takes the sums as they are made, so that they are never stored."""
    pool: Pool | None = None
    """The pool that takes the codes in the same way."""
    added: Affine | None = None
    """The layer that adds a branch, its second input, to the sums or to the finish's codes."""

    @property
    def inputs(self) -> tuple[Tensor, ...]:
        """The tensors that its step reads: the layer's, and then any branch."""
        return self.layer.inputs + (self.added.inputs[1:] if self.added else ())

    @property
    def overwritable(self) -> tuple[Tensor, ...]:
        """The inputs that the output may lie on, as each element is read before it is written."""
        if self.added:
            read = tuple(x for x in self.added.inputs[1:] if x not in self.layer.inputs)
        else:
            read = self.inputs if isinstance(self.layer, Affine | Threshold | Lookup) else ()
        return tuple(tensor for tensor in read if tensor.bits == self.output.bits)

    @property
    def output(self) -> Tensor:
        return (self.added or self.pool or self.finish or self.layer).output

    @property
    def sums_size(self) -> tuple[int, int]:
        """The rows and columns that the kernel computes: none that a pool would drop."""
        height, width, _ = self.output.shape
        window = self.pool.window if self.pool else Window(1, 1)
        return height * window.height, width * window.width

    @property
    def gives_codes(self) -> bool:
        """Whether it ends in 2-bit codes, and no sum less a threshold can overflow."""
        sums = self.layer.output
        is_narrow = sums.high - sums.low < 2**31 - 1
        return isinstance(self.finish, Threshold) and self.output.bits == 2 and is_narrow


def _tiles_its_input(pool: Pool) -> bool:
    """Whether it takes the maxima of whole windows that lie side by side. A global pool is left
    out, as it must also work on a smaller map."""
    height, width = pool.window.height, pool.window.width
    return (
        pool.window == Window(height, width, height, width)
        and max(height, width) <= FORMAT["MAX_FUSED_POOL"]
        and pool.only_whole_windows
        and (height, width) != pool.inputs[0].shape[:2]
        and not pool.minimum.any()
    )


def _extended(source: Operation, layer: Layer) -> Operation | None:
    """`source`, carrying out the layer that reads it as well, if it can."""
    is_conv = isinstance(source.layer, Conv)
    # One pixel of sums is not worth a kernel that version 1 of the image lacks.
    is_map = source.output.size > source.output.channels
    is_average = isinstance(source.layer, SumPool) and source.inputs[0].is_codes and is_map
    is_mixed = isinstance(source.layer, Pairwise | Resample | Spectrogram)
    is_mixed &= not source.output.is_float
    if not (is_conv or is_average or is_mixed) or source.pool or source.added:
        return None
    if isinstance(layer, Pool) and is_conv and source.gives_codes and _tiles_its_input(layer):
        return replace(source, pool=layer)
    if source.finish is None and isinstance(layer, Threshold) and not layer.negate.any():
        return replace(source, finish=layer)
    if source.finish is None and isinstance(layer, Affine) and layer.input_shifts == (0,):
        return replace(source, finish=without_ties(layer) if is_conv and is_map else layer)
    return None


def _with_branch(layer: Layer, sole: list[Operation]) -> Operation | None:
    """The last convolution of `sole`, which only `layer` reads, with that sum in its finish."""
    if not (isinstance(layer, Affine) and estimate_of(layer)):
        return None
    # Of a finish's codes, only bytes from the affine op are handed over as fast as they are stored.
    convs = [
        x
        for x in sole
        if isinstance(x.layer, Conv)
        and not x.added
        and (x.finish is None or (isinstance(x.finish, Affine) and is_uniform(layer)))
    ]
    if not convs:
        return None
    if convs[-1].output is layer.inputs[1]:
        layer = replace(
            layer,
            inputs=layer.inputs[::-1],
            multipliers=layer.multipliers[:, ::-1],
            input_shifts=layer.input_shifts[::-1],
        )
    return replace(convs[-1], added=layer)


def _as_a_sum(layer: Layer) -> Affine | None:
    """An affine op on a map, with its input again at a gain of 0, if the add kernel takes it."""
    if not isinstance(layer, Affine) or len(layer.inputs) > 1 or layer.output.shape[:2] == (1, 1):
        return None
    twice = replace(
        layer,
        inputs=layer.inputs * 2,
        multipliers=np.pad(layer.multipliers, [(0, 0), (0, 1)]),
        input_shifts=layer.input_shifts * 2,
    )
    return twice if estimate_of(twice) else None


def fuse(network: Network) -> list[Operation]:
    readers = network.reader_counts()
    made = {
        network.input: Operation(Input(network.input_name, (), network.input, network.input_low))
    }
    order = {network.input: 0} | {x.output: i for i, x in enumerate(network.layers, 1)}
    for layer in network.layers:
        sole = [made[x] for x in sorted(layer.inputs, key=order.__getitem__) if readers[x] == 1]
        fused = _with_branch(layer, sole)
        if len(layer.inputs) == len(sole) == 1:
            fused = _extended(sole[0], layer)
        if isinstance(layer, Spectrogram) and sole and isinstance(sole[0].layer, Input):
            del made[network.input]  # the kernel reads the caller's samples where they lie
            layer = replace(layer, inputs=())
        if fused:
            del made[(fused.added or layer).inputs[0]]
        made[layer.output] = fused or Operation(_as_a_sum(layer) or layer)
    ends = zip(network.output_names, network.outputs, network.output_offsets, strict=False)
    outputs = [Operation(Output(name, (tensor,), tensor, offset)) for name, tensor, offset in ends]
    return [*made.values(), *outputs]
