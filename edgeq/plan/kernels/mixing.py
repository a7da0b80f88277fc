"""The kernels for products, resizing, softmax, shared tables and constants."""

from collections.abc import Iterator

import numpy as np

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.network import Constant, FloatSoftmax, Lookup, Pairwise, Resample
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.costs import by_core, finish_cycles
from edgeq.plan.kernels.packing import pack_finish
from edgeq.plan.kernels.variant import Variant
from edgeq.plan.layout import QWORD_CODES, ceil_div, qwords

_PICTURE_CHANNELS = 4


def variants(operation: Operation, core: KernelCosts) -> Iterator[Variant]:
    match layer := operation.layer:
        case Constant():
            yield Variant(
                "constant", bytes, 7 * qwords(layer.output), weights=lambda: _stored(layer)
            )
        case Lookup() if _is_worth_sharing(layer):
            yield Variant("lookup_shared", layer.tables[0].tobytes, 8 * layer.output.size)
        case FloatSoftmax():
            yield Variant("softmax_float", bytes, layer.output.size * by_core(core, 400, 9000))
        case Pairwise():
            yield _pairwise(operation, layer, core)
        case Resample():
            yield _resample(operation, layer, core)


def _is_worth_sharing(layer: Lookup) -> bool:
    """The few channels of a picture keep their own tables, which version 1 of the image holds."""
    is_uniform = bool((layer.tables == layer.tables[0]).all())
    return is_uniform and layer.output.bits == 8 and layer.output.channels > _PICTURE_CHANNELS


def _stored(layer: Constant) -> bytes:
    """The tensor's bytes in the arena."""
    values = layer.values.astype(layer.output.dtype).ravel()
    if layer.output.bits == 2:
        return np.packbits(values[:, None] >> np.arange(2) & 1, bitorder="little").tobytes()
    return values.tobytes()


def _batches(operation: Operation) -> int:
    """How often an integer kernel takes up to 16 channels of a pixel."""
    height, width, channels = operation.output.shape
    return height * width * ceil_div(channels, QWORD_CODES)


def _pairwise(operation: Operation, layer: Pairwise, core: KernelCosts) -> Variant:
    kind, size = FORMAT[f"PAIR_{layer.kind.upper()}"], layer.output.size
    if layer.output.is_float:
        params = FORMAT.pack("eq_pairwise_float_params", kind=kind)
        return Variant("pairwise_float", lambda: params, size * by_core(core, 130, 300))
    finish, records = pack_finish(operation)
    params = FORMAT.pack("eq_pairwise_params", kind=kind, zeros=list(layer.zeros), finish=finish)
    cycles = _batches(operation) * by_core(core, 260, 350) + size * by_core(core, 22, 34)
    return Variant("pairwise", lambda: params + records, cycles, finish_cycles(operation, core))


def _resample(operation: Operation, layer: Resample, core: KernelCosts) -> Variant:
    kind = "<f4" if layer.output.is_float else "<i4"
    sides = (layer.row_places, layer.row_weights), (layer.column_places, layer.column_weights)
    table = b"".join(
        np.stack([places.astype("<i4"), weights.astype(kind).view("<i4")], axis=-1).tobytes()
        for places, weights in sides
    )
    rows, columns = layer.row_places.shape[1], layer.column_places.shape[1]
    taps, size = FORMAT.pack("eq_tap_counts", rows=rows, columns=columns), layer.output.size
    if layer.output.is_float:
        cycles = size * (100 + rows * columns * by_core(core, 40, 400))
        return Variant("resample_float", lambda: taps, cycles, weights=lambda: table)
    finish, records = pack_finish(operation)
    params = FORMAT.pack("eq_resample_params", taps=taps, finish=finish)
    each_tap = _batches(operation) * by_core(core, 70, 100) + size * by_core(core, 13, 21)
    cycles = _batches(operation) * by_core(core, 200, 280) + rows * columns * each_tap
    others = finish_cycles(operation, core)
    return Variant("resample", lambda: params + records, cycles, others, weights=lambda: table)
