"""Fixes the places of a double engine's multipliers and block RAMs on an ECP5-85F.

The engine takes nine in ten of them. Left to itself, nextpnr puts the last few wherever there is
room, a chip's width from their logic. Here each column of lanes, with both its pixels, gets a
quarter of the width, and lane 0 is at the bottom. The main memory lies below and between them.
"""

import re
from collections import defaultdict
from typing import Any

_BLOCK_STARTS = (4, 13, 22, 31, 40, 49, 58, 69, 78, 87, 96, 105, 114)
_SITES = {
    "MULT18X18D": [(x + z, f"MULT18_{z}") for x in _BLOCK_STARTS for z in (0, 1, 4, 5)],
    "DP16KD": [(x + 2 * z, f"EBR{z}") for x in _BLOCK_STARTS for z in range(4)],
}
"""The x and the name of each site in a row, as nextpnr has them."""
_LANE_ROWS = (58, 58, 34, 34, 34, 10, 10, 10)
"""The row of DSP blocks for each lane of a column. A row is nextpnr's y, from the top."""
_SLICE_ROWS = (22, 46, 70, 70, 70, 82, 82, 82)
"""The row of block RAMs for each byte of the main memory's word."""
_UPPER_ROW, _LOWER_ROW, _FRONT_ROW = 22, 46, 82
"""The two rows of block RAMs between the lanes, and the row of the UART's buffer."""


def _wanted(name: str, kind: str) -> tuple[int, float]:
    """A cell's row, and its place from left to right, counted in columns of lanes."""
    index = {word: int(number) for word, number in re.findall(r"(\w+)\[(\d+)\]", name)}
    if "slice" in index:
        row = _SLICE_ROWS[index["slice"] // 8]
        return row, 2 * index["bank"] + 0.5 if row <= _LOWER_ROW else index["slice"]
    if "column" not in index:
        return (_LOWER_ROW if ".script." in name else _FRONT_ROW), -1
    if kind == "MULT18X18D":
        return _LANE_ROWS[index.get("pair", 0) + index.get("lane", 0)], index["column"]
    is_upper = index["part"] >= 2 if ".rows." in name else ".pairs." in name and name.endswith("1")
    return (_UPPER_ROW if is_upper else _LOWER_ROW), index["column"]


def fix_places(module: dict[str, Any]) -> None:
    """Changes a flat module of Yosys's JSON. The cells of a row are spread evenly over it."""
    rows: dict[tuple[str, int], list[tuple[float, str]]] = defaultdict(list)
    for name, cell in module["cells"].items():
        if cell["type"] in _SITES:
            row, place = _wanted(name, cell["type"])
            rows[cell["type"], row].append((place, name))
    for (kind, row), cells in rows.items():
        for i, (_, name) in enumerate(sorted(cells)):
            x, site = _SITES[kind][(2 * i + 1) * len(_SITES[kind]) // (2 * len(cells))]
            module["cells"][name]["attributes"]["BEL"] = f"X{x}/Y{row}/{site}"
