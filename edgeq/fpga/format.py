"""The constants of eq_format.vh, and the fields of a pass."""

import re
from collections.abc import Mapping

from edgeq.hardware.fpga_board import FPGA_DIR
from edgeq.hardware.fpga_chips import Engine
from edgeq.plan.layout import ceil_div

_TEXT = (FPGA_DIR / "engine" / "eq_format.vh").read_text(encoding="utf-8")

CONSTANTS = {
    name: int(digits, 16 if base == "h" else 10)
    for name, base, digits in re.findall(r"`define EQ_(\w+) (?:\d+'([dh]))?(\w+)\s", _TEXT)
}
FIELDS = {
    name.lower(): range(int(low), int(high) + 1)
    for name, high, low in re.findall(r"`define EQ_PASS_(\w+) (\d+):(\d+)", _TEXT)
}
_SIGNED = (
    *("x_start", "y_start", "twin_x_start", "twin_y_start"),
    *("target_skip", "last_weight_word", "last_finish_word"),
)


class UnfitError(Exception):
    """The engine cannot run a layer. The message completes "The engine cannot run X: ..."."""


def version_of(fields: Mapping[str, int]) -> int:
    """The oldest version of the image that has a pass with these fields."""
    known = CONSTANTS["PASS_BITS_VERSION_1"]
    return 2 if any(value and FIELDS[name].start >= known for name, value in fields.items()) else 1


def pass_words(engine: Engine, version: int) -> int:
    kind = "DOUBLE" if engine.is_double else "GRAPHS" if engine.runs_graphs else "CHAINS"
    bits = CONSTANTS[f"PASS_BITS_{'VERSION_1' if version == 1 else kind}"]
    return ceil_div(bits, 8 * engine.word_bytes)


def check_fields(fields: Mapping[str, int]) -> None:
    for name, value in fields.items():
        most = (1 << len(FIELDS[name])) - 1
        if not (-most if name in _SIGNED else 0) <= value <= most:
            raise UnfitError(
                f"its map or window is too large for the engine's counters ({name} would be "
                f"{value:,}, and ends at {most:,}). Use a smaller one."
            )


def pack_pass(fields: Mapping[str, int], engine: Engine, version: int) -> bytes:
    """A pass's bytes. The highest word comes first. A field that is left out is zero."""
    bits = sum(
        (value % (1 << len(FIELDS[name]))) << FIELDS[name].start for name, value in fields.items()
    )
    size = engine.word_bytes
    data = bits.to_bytes(pass_words(engine, version) * size, "little")
    return b"".join(data[start : start + size] for start in range(len(data) - size, -1, -size))
