"""The kernels that have neither weights nor scratch."""

from collections.abc import Iterator

import numpy as np

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.network import Affine, Layer, Lookup, Mean, Pool, Store, SumPool, Threshold
from edgeq.plan.fusion import Input, Operation, Output
from edgeq.plan.kernels.average import sum_cycles
from edgeq.plan.kernels.costs import by_core
from edgeq.plan.kernels.packing import pack_bits, pack_finish, pack_window
from edgeq.plan.kernels.variant import Variant
from edgeq.plan.layout import QWORD_CODES, ceil_div


def variants(operation: Operation, core: KernelCosts) -> Iterator[Variant]:
    def variant(kernel: str, *parts: bytes) -> Variant:
        return Variant(kernel, lambda: b"".join(parts), _cycles(operation.layer, core))

    match layer := operation.layer:
        case Input():
            tensor = layer.output
            size, high = (4, 255) if tensor.is_float else (2 - tensor.is_codes, tensor.high)
            params = FORMAT.pack("eq_input_params", bytes=size, low=layer.low, max_code=high)
            yield variant("input", params)
        case Output():
            yield variant("output", FORMAT.pack("eq_output_params", offset=layer.offset))
        case Store():
            yield variant("copy")
        case Pool():
            kernel = "pool_packed" if layer.output.bits == 2 else "pool_direct"
            yield variant(kernel, pack_window(layer.window), pack_bits(layer.minimum))
        case SumPool() if operation.finish is None:
            window = pack_window(layer.window)
            params = FORMAT.pack("eq_pool_sum_params", window=window, zero=layer.zero)
            factors = np.concatenate([layer.row_factors, layer.column_factors]).astype("<u4")
            kernel = "pool_float" if layer.output.is_float else "pool_sum"
            yield variant(kernel, params, factors.tobytes() if (factors != 1).any() else b"")
        case Mean():
            params = FORMAT.pack("eq_mean_params", low=layer.inputs[0].low, shift=layer.shift)
            yield variant("mean", params)
        case Lookup():
            yield variant("lookup", layer.tables.tobytes())
        case Threshold():
            yield variant("threshold", *pack_finish(operation), pack_bits(layer.negate))
        case Affine():
            finish, records = pack_finish(operation)
            shifts = [*layer.input_shifts, *[0] * (FORMAT["MAX_INPUTS"] - len(layer.inputs))]
            params = FORMAT.pack("eq_affine_params", input_shifts=shifts, finish=finish)
            yield variant("affine", params, records)


def _cycles(layer: Layer, core: KernelCosts) -> float:
    output = layer.output
    match layer:
        case Input():
            each = {
                2: by_core(core, 1.7, 3.8),
                8: 1.5 if output.high == 255 else 3.3,
                32: 6 if output.is_float else 22,
            }[output.bits]
        case Output():
            return 80 + output.size * (by_core(core, 1.5, 2.5) if output.is_codes else 5.5)
        case Store():
            each = output.bits / 8
        case SumPool() if layer.inputs[0].is_codes:
            return sum_cycles(layer, core) + 10 * output.size
        case Pool() | SumPool():
            each = _pool_cycles(layer, core)
        case Mean():
            pixels = layer.inputs[0].size / output.size
            each = by_core(core, 630, 870) + pixels * (3 if layer.inputs[0].is_codes else 16)
        case Lookup():
            each = 11 if output.bits == 8 else by_core(core, 60, 80)
        case Threshold():
            each = by_core(core, 66, 95) + 12 * output.high.bit_length()
            each = by_core(core, 38, 52) if output.bits == 2 else each
            each += 16 * layer.negate.any()
        case _:
            each = by_core(core, 35, 43) + len(layer.inputs) * by_core(core, 44, 102)
    return 350 + output.size * each


def _pool_cycles(layer: Pool | SumPool, core: KernelCosts) -> float:
    """The cycles for one element of the output."""
    source = layer.inputs[0]
    rows = min(layer.window.height, source.shape[0])
    taps = rows * min(layer.window.width, source.shape[1])
    if isinstance(layer, SumPool):
        tap = by_core(core, 17, 100) if source.is_float else by_core(core, 10, 7)
        return by_core(core, 180, 250) + 7 * rows + taps * tap
    if source.is_codes and source.channels * source.bits % 32 == 0:
        tap = by_core(core, 15, 20) if source.bits == 2 else by_core(core, 10, 25)
        return (by_core(core, 45, 70) + 9 * rows + taps * tap) * source.bits / 32
    if source.bits == 2:
        qwords = ceil_div(source.channels, QWORD_CODES)
        return by_core(core, 220 + 27 * taps, 300 + 37 * taps) * qwords / source.channels
    return by_core(core, 154 + 18 * rows + 23 * taps, 217 + 29 * rows + 46 * taps)
