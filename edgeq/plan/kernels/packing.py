"""The parts of a step's parameters that several kernels share."""

from dataclasses import dataclass

import numpy as np

from edgeq.csource import FORMAT
from edgeq.network import Affine, Conv, Flags, Integers, Layer, Threshold, Window, sum_range
from edgeq.plan.fusion import Operation


def pack_bits(flags: Flags) -> bytes:
    return np.packbits(flags.ravel(), bitorder="little").tobytes()


def pack_window(window: Window) -> bytes:
    return FORMAT.pack("eq_window", **vars(window))


def weight_bits(conv: Conv) -> int:
    """The narrowest storage for the direct kernels. A zero point or a flipped -128 needs 16."""
    peak = max(-int(conv.weights.min()) - 1, int(conv.weights.max()))
    return 1 if conv.is_binary else next(bits for bits in (2, 4, 8, 16) if peak < 2 ** (bits - 1))


def pack_weights(weights: Integers, bits: int) -> bytes:
    """Packs in the order given, from bit 0 of a qword up. A 1-bit weight is set for +1."""
    if bits >= 8:
        return weights.astype(f"<i{bits // 8}").tobytes()
    return pack_bits(weights > 0 if bits == 1 else weights[..., None] >> np.arange(bits) & 1 > 0)


def middles_swapped(weights: Integers) -> Integers:
    """Orders each four along the last axis 0, 2, 1, 3, as bytes are widened in pairs."""
    return weights.reshape(-1, 2, 2).swapaxes(1, 2).reshape(weights.shape)


@dataclass(frozen=True)
class SignPlanes:
    """Weights as the table and sliced kernels take them."""

    bits: int
    signs: Flags
    """The weights' bits, with `bits` rows for each output channel, the upper bit first."""
    lowest: bytes
    """Each channel's lowest weight, where weights have 2 bits."""


def sign_planes(conv: Conv) -> SignPlanes | None:
    """Returns None unless codes have 2 bits, and each channel's weights span at most four."""
    weights = conv.weights
    if conv.inputs[0].bits != 2 or conv.groups > 1:
        return None
    if conv.is_binary:
        return SignPlanes(1, weights > 0, b"")
    lowest = weights.min(axis=(1, 2, 3), keepdims=True)
    above = weights - lowest
    if above.max() > 3 or np.abs(lowest).max() > 127:
        return None
    signs = np.stack([above >> 1, above & 1], axis=1).reshape(-1, *weights.shape[1:])
    return SignPlanes(2, signs > 0, lowest.astype(np.int8).tobytes())


def pack_finish(operation: Operation, in_lanes: bool = False) -> tuple[bytes, bytes]:
    """An eq_finish and its records. `in_lanes` is for the table kernel's EQ_FINISH_CODES."""
    layer, finish = operation.layer, operation.finish or operation.layer
    kind, levels, rounding, offset = "SUMS", 0, 0, 0
    records: Integers = np.empty(0, np.int64)
    if isinstance(finish, Threshold):
        kind, records = "THRESHOLDS", _thresholds(finish, layer)
        levels = records.shape[1]
        if operation.gives_codes:
            kind, records = "CODES", (records + 0x8000) * 0x10001 if in_lanes else records
    elif isinstance(finish, Affine):
        kind, rounding, offset = "AFFINE", FORMAT[f"ROUND_{finish.rounding.name}"], finish.offset
        fields = finish.bias, finish.bias >> 32, finish.shift, finish.guard, finish.low, finish.high
        records = np.column_stack([*fields, finish.multipliers])
    pool = operation.pool.window if operation.pool else Window(1, 1)
    header = FORMAT.pack(
        "eq_finish",
        kind=FORMAT[f"FINISH_{kind}"],
        levels=levels,
        rounding=rounding,
        offset=offset,
        pool_height=pool.height,
        pool_width=pool.width,
    )
    return header, records.astype("<i4").tobytes()


def _thresholds(layer: Threshold, maker: Layer) -> Integers:
    """2^n - 1 thresholds for each channel, and at least three, as the fast paths take those.

    They are kept within one past what the channel can reach, so that they fit its 16-bit lane.
    """
    source = layer.inputs[0]
    peak = np.full(source.channels, max(-source.low, source.high))
    low, high = -peak, peak
    if isinstance(maker, Conv):
        low, high = sum_range(maker.weights, maker.inputs[0].high)
    levels = layer.thresholds.shape[1]
    never = np.tile(high[:, None] + 1, 2 ** max(levels, 3).bit_length() - 1 - levels)
    return np.hstack([np.clip(layer.thresholds, low[:, None], high[:, None] + 1), never])
