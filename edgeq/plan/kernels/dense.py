"""Dense layers: by counting for 2-bit codes under 1- or 2-bit weights, or by multiplying.

Counting also serves a convolution along one side, a pixel at a time.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import astuple
from functools import partial

import numpy as np

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.network import Conv, Values, Window
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels.costs import by_core, finish_cycles
from edgeq.plan.kernels.packing import (
    SignPlanes,
    middles_swapped,
    pack_bits,
    pack_finish,
    pack_weights,
    sign_planes,
    weight_bits,
)
from edgeq.plan.kernels.variant import Variant
from edgeq.plan.layout import ceil_div, round_up

_SLICED_CHUNK, _DIRECT_CHUNK = FORMAT["SLICED_CHUNK"], FORMAT["DIRECT_CHUNK"]
_QWORD_ROWS = 32


def variants(operation: Operation, core: KernelCosts) -> Iterator[Variant]:
    conv = operation.layer
    if not isinstance(conv, Conv):
        return
    if not conv.is_dense:
        stride = _stride_along_a_line(operation, conv)
        if stride and (planes := sign_planes(conv)):
            params = partial(_line_params, operation, planes, stride)
            yield _sliced(operation, planes, core, "conv_sliced", params)
        return
    inputs, outputs, bits = conv.inputs[0].size, conv.output.channels, weight_bits(conv)
    padded = round_up(inputs, 4)
    finish = 500 + finish_cycles(operation, core)
    each_weight = by_core(core, 1.55, 7) if bits == 8 else by_core(core, 21, 31.5)
    taken = outputs + by_core(core, 2 * (outputs % 3), 0) * (bits == 8)
    whole = padded * (
        by_core(core, 16 if conv.inputs[0].bits == 2 else 8, 39) + taken * each_weight
    )
    whole += taken * ceil_div(inputs, _DIRECT_CHUNK) * by_core(core, 8 if bits == 8 else 50, 105)
    yield Variant(
        "dense_direct",
        partial(_params, operation, bits),
        whole,
        finish,
        scratch_bytes=4 * (outputs + min(padded, _DIRECT_CHUNK)),
        weights=partial(_direct_weights, conv, bits),
        weight_bits=bits,
        weight_bytes=ceil_div(padded * outputs * bits, 8),
    )
    planes = sign_planes(conv)
    # Counting is never much slower than the narrow kernel, and version 1 of the image has it.
    if bits < 8 and not planes:
        yield _narrow(operation, conv, bits, core)
    if planes:
        params = partial(_params, operation, planes.bits)
        yield _sliced(operation, planes, core, "dense_sliced", params)


def _stride_along_a_line(operation: Operation, conv: Conv) -> int | None:
    """The elements from one window to the next, if each window is one run of the input's."""
    (height, width, channels), window = conv.inputs[0].shape, conv.window
    rows, columns, _ = conv.output.shape
    if operation.pool or window != Window(*astuple(window)[:4]):
        return None
    if height == window.height == rows == 1:
        is_inside = (columns - 1) * window.stride_x + window.width <= width
        return window.stride_x * channels if is_inside else None
    is_inside = (rows - 1) * window.stride_y + window.height <= height
    is_line = is_inside and columns == 1 and window.width == width
    return window.stride_y * width * channels if is_line else None


def _sliced(
    operation: Operation,
    planes: SignPlanes,
    core: KernelCosts,
    kernel: str,
    params: Callable[[], bytes],
) -> Variant:
    inputs, rows = planes.signs[0].size, round_up(len(planes.signs), _QWORD_ROWS)
    main = inputs * (12 + rows / 4) + 25 * rows * ceil_div(inputs, _SLICED_CHUNK)
    pixels = math.prod(operation.sums_size)
    return Variant(
        kernel,
        params,
        pixels * (main + 30 * rows + by_core(core, 0, 0.85 * main)),
        300 + 200 * pixels + finish_cycles(operation, core),
        scratch_bytes=4 * (rows + 2 * _SLICED_CHUNK),
        weights=partial(_sliced_weights, planes),
        weight_bits=planes.bits,
        weight_bytes=ceil_div(planes.signs.size, 8),
    )


def _narrow(operation: Operation, conv: Conv, bits: int, core: KernelCosts) -> Variant:
    inputs, rows = round_up(conv.inputs[0].size, 32 // bits), round_up(conv.output.channels, 4)
    widen = by_core(core, 16 if conv.inputs[0].bits == 2 else 8, 39) + 7 * (bits == 1)
    cycles = inputs * (widen + rows * by_core(core, 1.19 + 0.07 * bits, 9 + bits / 2))
    cycles += rows * (6 + ceil_div(inputs, _DIRECT_CHUNK) * by_core(core, 7, 50))
    return Variant(
        "dense_narrow",
        partial(_params, operation, bits),
        cycles,
        500 + finish_cycles(operation, core),
        scratch_bytes=4 * rows + 2 * _DIRECT_CHUNK,
        weights=partial(_narrow_weights, conv, bits),
        weight_bits=bits,
        weight_bytes=inputs * rows * bits // 8,
    )


def _params(operation: Operation, bits: int) -> bytes:
    header, records = pack_finish(operation)
    return FORMAT.pack("eq_dense_params", weight_bits=bits, finish=header) + records


def _line_params(operation: Operation, planes: SignPlanes, stride: int) -> bytes:
    header, records = pack_finish(operation)
    dense = FORMAT.pack("eq_dense_params", weight_bits=planes.bits, finish=header)
    inputs = planes.signs[0].size
    return FORMAT.pack("eq_conv_sliced_params", inputs=inputs, stride=stride, dense=dense) + records


def _by_chunks(rows: Values, chunk: int) -> Values:
    """The second axis of `rows` is the inputs."""
    starts = range(0, rows.shape[1], chunk)
    return np.concatenate([rows[:, start : start + chunk].ravel() for start in starts])


def _direct_weights(conv: Conv, bits: int) -> bytes:
    rows = conv.weights.reshape(len(conv.weights), -1)
    rows = middles_swapped(np.pad(rows, [(0, 0), (0, -rows.shape[1] % 4)]))
    return pack_weights(_by_chunks(rows, _DIRECT_CHUNK), bits)


def _narrow_weights(conv: Conv, bits: int) -> bytes:
    rows, per_qword = conv.weights.reshape(len(conv.weights), -1), 32 // bits
    rows = np.pad(
        -rows if bits == 1 else rows, [(0, -len(rows) % 4), (0, -rows.shape[1] % per_qword)]
    )
    qwords = rows.reshape(len(rows) // 4, 4, -1, per_qword // 2, 2).transpose(0, 2, 1, 4, 3)
    return pack_weights(_by_chunks(qwords[..., ::-1], _DIRECT_CHUNK // per_qword), bits)


def _sliced_weights(planes: SignPlanes) -> bytes:
    rows = planes.signs.reshape(len(planes.signs), -1)
    whole, rest = np.split(rows, [len(rows) - len(rows) % _QWORD_ROWS])
    qwords = whole.reshape(-1, _QWORD_ROWS, rows.shape[1]).swapaxes(1, 2)
    signs = pack_bits(np.concatenate([_by_chunks(qwords, _SLICED_CHUNK), rest.T.ravel()]))
    return signs.ljust(round_up(len(signs), 4), b"\0") + planes.lowest
