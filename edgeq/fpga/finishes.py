"""What becomes of the sums: the rules of eq_codes.v or eq_join.v, or the scripts of eq_scores.v."""

import numpy as np

from edgeq.fpga import joins
from edgeq.fpga.format import CONSTANTS, UnfitError
from edgeq.fpga.stages import Stage
from edgeq.fpga.storage import Storage
from edgeq.fpga.taps import LARGEST_SUM, Sums
from edgeq.network import Affine, Rounding, Threshold
from edgeq.plan.layout import ceil_div

_SUM_BITS, _RULE_BITS = CONSTANTS["SUM_BITS"], CONSTANTS["RULE_BITS"]
COLUMN_LANES = CONSTANTS["COLUMN_LANES"]
_ALWAYS, _NEVER = -LARGEST_SUM, LARGEST_SUM + 1
_JOIN_NEVER = 2**31 - 1
_SCORE_BITS = 32
_A, _B, _FRACTION, _SHIFT, _COMPARE, _CLAMP, _STORE, _LAST = (
    1 << CONSTANTS[f"OP_{name}"]
    for name in ("A", "B", "FRACTION", "SHIFT", "COMPARE", "CLAMP", "STORE", "LAST")
)


def rules(stage: Stage, sums: Sums, target: Storage, channels: range) -> bytes:
    """The rules of one group of channels. The spare lanes always give the target's fill."""
    assert isinstance(stage.finish, Threshold)
    lanes, word_bytes = target.engine.lanes, target.engine.word_bytes
    given = stage.finish.thresholds[channels].clip(-(2**40), 2**40)
    given += (stage.excess + sums.excess)[channels, None]
    levels = np.full((lanes, 3), _NEVER)
    levels[len(channels) :, : target.fill] = _ALWAYS
    levels[: len(channels), : given.shape[1]] = given.clip(_ALWAYS, _NEVER)

    rows = [0] * COLUMN_LANES
    for lane, negated in enumerate((-levels % (1 << _SUM_BITS)).tolist()):
        takes_minimum = lane < len(channels) and bool(stage.minimum[channels[lane]])
        rule = sum(part << _SUM_BITS * i for i, part in enumerate([*negated, takes_minimum]))
        rows[lane % COLUMN_LANES] |= rule << _RULE_BITS * (lane // COLUMN_LANES)
    words = ceil_div(_RULE_BITS * lanes // COLUMN_LANES, 8 * word_bytes)
    data = b"".join(row.to_bytes(words * word_bytes, "little") for row in rows)
    return np.frombuffer(data, f"V{word_bytes}").reshape(COLUMN_LANES, words).T.tobytes()


def _join_rule(stage: Stage, terms: list[Sums], channel: int) -> tuple[list[int], list[int]]:
    """The factors of the kept sum and of the last term's, and the thresholds on their total."""
    assert isinstance(stage.finish, Threshold)
    each = np.array([[x.low[channel], x.high[channel], x.excess[channel]] for x in terms])
    both = np.stack([each[:-1].sum(axis=0), each[-1]])
    ranges, excess, levels = both[:, :2], both[:, 2], stage.finish.thresholds[channel]
    if stage.gains is None:
        factors, thresholds = [1, 1], (levels + stage.excess[channel]).tolist()
    else:
        true_ranges = ranges - excess[:, None]
        factors, thresholds = joins.small_rule(stage.gains[channel], levels, true_ranges)
    joins.check_rule(factors, ranges)
    return factors, [level + int(excess @ factors) for level in thresholds]


def join_rules(stage: Stage, terms: list[Sums], target: Storage, channels: range) -> bytes:
    """The rules of one group of channels, for the last of several terms."""
    lanes = target.engine.lanes
    rules = np.zeros(lanes, [("factors", "<i2", 2), ("negated", "<i4", 3)])
    rules["negated"] = -_JOIN_NEVER
    rules["negated"][len(channels) :, : target.fill] = 0
    for lane, channel in enumerate(channels):
        factors, thresholds = _join_rule(stage, terms, channel)
        rules["factors"][lane] = factors[::-1]
        rules["negated"][lane, : len(thresholds)] = np.negative(thresholds)
    words = rules.view(f"V{target.engine.word_bytes}").reshape(-1, COLUMN_LANES, 2)
    return words.transpose(0, 2, 1).tobytes()


def _bits(a: int, b: int, count: int) -> list[int]:
    return [(a >> i & 1) * _A | (b >> i & 1) * _B for i in range(count)]


def _product(multiplier: int, bias: int, shift: int, fraction: range) -> list[int]:
    return [
        bits | _FRACTION * (i in fraction) | _SHIFT * (i >= shift)
        for i, bits in enumerate(_bits(multiplier, bias, shift + _SCORE_BITS))
    ]


def _clamp(low: int, high: int) -> list[int]:
    bounds = [bits | _SHIFT for bits in _bits(low, high, _SCORE_BITS)]
    comparing = [bits | _COMPARE for bits in bounds]
    comparing[-1] |= _LAST
    return comparing + [bits | _CLAMP for bits in bounds]


def _scaled(affine: Affine, sums: Sums, excess: int, channel: int) -> list[int]:
    """Every rounding is a constant in the bias and a floor; ties to even also clear a bit."""
    shift, guard = int(affine.shift[channel]), int(affine.guard[channel])
    multiplier = int(affine.multipliers[channel, 0]) << affine.input_shifts[0]
    nudges = {
        Rounding.FLOOR: 0,
        Rounding.CEIL: (1 << shift) - (1 << guard),
        Rounding.HALF_EVEN: (1 << shift) // 2 * (guard < shift),
    }
    to_even = affine.rounding is Rounding.HALF_EVEN
    if affine.rounding not in nudges or guard > shift or (to_even and affine.offset % 2):
        raise UnfitError("the engine lacks the rounding of its output's quantizer. Remove that.")
    bias = int(affine.bias[channel]) - multiplier * excess + (1 << guard) // 2
    bias += nudges[affine.rounding] + (affine.offset << shift)
    ops = _product(multiplier, bias, shift, range(guard, shift * to_even))

    ends = [(multiplier * int(end[channel]) + bias) >> shift for end in (sums.low, sums.high)]
    least, most = min(ends) & ~int(to_even), max(ends)
    if not -(2**31) <= least <= most < 2**31:
        raise UnfitError("its scores pass 32 bits before they are clamped. Remove the clamp.")
    low, high = (int(bounds[channel]) + affine.offset for bounds in (affine.low, affine.high))
    return ops if low <= least and most <= high else ops + _clamp(low, high)


def script(stage: Stage, sums: Sums, channel: int) -> bytes:
    """The script that makes one channel's score."""
    excess = int(stage.excess[channel] + sums.excess[channel])
    if isinstance(stage.finish, Affine):
        return bytes([*_scaled(stage.finish, sums, excess, channel), _STORE])
    return bytes([*_product(1, -excess, 0, range(0)), _STORE])


def joined(scripts: list[bytes]) -> bytes:
    """The script of a group of channels."""
    return b"".join(scripts)[:-1] + bytes([_STORE | _LAST])
