"""The input quantizer in C, where that gives the integers of InputCoding.encode.

For one small sample, numpy's calls alone take a third as long as the model does.
"""

from collections.abc import Callable

import numpy as np

from edgeq.host import library
from edgeq.lower import Lowered
from edgeq.network import Rounding, Values
from edgeq.ops.grids import Floats
from edgeq.ops.quantizers import Quantizer


def fast_encoder(lowered: Lowered) -> Callable[[Floats], Values]:
    """A function from finite samples to the Network's input."""
    coding, dtype = lowered.input, lowered.network.input_dtype
    quantizer, scaling = coding.quantizer, coding.preprocessing
    if type(quantizer) is not Quantizer or quantizer.rounding is not Rounding.HALF_EVEN:
        return coding.encode
    if dtype.itemsize > 1 or (scaling and not coding.raw_is_code):
        return coding.encode
    ffi, c = library.load()
    size = int(np.prod(coding.shape))
    order = None if coding.is_in_source_order and coding.order.size == size else coding.order
    scales, zeros = (
        ffi.from_buffer("float[]", np.broadcast_to(x, size).astype(np.float32, order="C"))
        for x in (quantizer.scale, quantizer.zero)
    )
    offset = np.iinfo(str(scaling.raw_type)).min - quantizer.low if scaling else 0
    settings = quantizer.low, quantizer.high, quantizer.rounds_first, offset

    def encode(samples: Floats) -> Values:
        flat = coding.chain(samples.reshape(len(samples), size).astype(np.float32, copy=False))
        integers = np.empty(flat.shape, dtype)
        floats = ffi.from_buffer("float[]", np.ascontiguousarray(flat))
        c.eq_quantize(floats, len(flat), size, scales, zeros, *settings, ffi.from_buffer(integers))
        return integers if order is None else integers.take(order, axis=1)

    return encode
