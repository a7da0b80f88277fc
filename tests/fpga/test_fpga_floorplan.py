"""The places of the 85F's multipliers and block RAMs."""

import itertools
import re

from edgeq.fpga.floorplan import fix_places


def test_each_multiplier_has_its_own_site_beside_those_of_its_column():
    parts = itertools.product(range(4), ("pixel", "twin"), range(0, 8, 2), range(2), range(2))
    cells = {
        f"{pixel}.column[{column}].pair[{pair}].lane[{lane}].product{i}": {
            "type": "MULT18X18D",
            "attributes": {},
        }
        for column, pixel, pair, lane, i in parts
    }
    logic = {"type": "LUT4", "attributes": {}}
    fix_places({"cells": cells | {"pixel.column[0].sum": logic}})
    places = [cell["attributes"]["BEL"] for cell in cells.values()]
    assert len(set(places)) == 128 and not logic["attributes"]
    xs = [int(re.match(r"X(\d+)", place)[1]) for place in places]
    middles = [16 + 31 * (i // 32) for i in range(128)]  # of each column's quarter of the chip
    assert max(abs(x - middle) for x, middle in zip(xs, middles, strict=True)) < 20
