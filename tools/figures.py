"""Prints the kernels' figures beside their targets and the CMSIS-NN baseline.

    python tools/figures.py [NAME ...] [--check | --refresh]

Without a NAME it measures every row. The exit status is 1 if a target is missed. --check also fails
if a cycle count or an arena is above its record in figures.json, or a code size over 2% above it.
--refresh writes that file again, and the tables in docs/performance.md.
"""

import argparse
import functools
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from edgeq.api.model import compiled
from edgeq.files import write_files
from edgeq.network import Conv, Network, Window
from testkit import benchmarks
from tools.meter import GCC, Meter
from tools.sweep_shapes import LIMIT, Shape

RECORD = Path(__file__).with_name("figures.json")
PAGE = RECORD.parent.parent / "docs" / "performance.md"
MOST_GROWTH = {"cycles": 1.0, "code_bytes": 1.02, "arena_bytes": 1.0}
"""The factor by which each recorded figure may grow."""

_CMSIS_CYCLES = {
    "conv3x3_16x16x64_64": 19_891_113,
    "conv3x3_32x32x32_32": 21_911_217,
    "conv3x3_8x8x128_128": 19_041_825,
    "conv3x3s2_16x16x64_128": 9_760_479,
    "conv1x1_16x16x64_128": 4_955_016,
    "depthwise3x3_16x16x64": 1_447_856,
    "dense_1024_256": 637_455,
    "first3x3_32x32x3_32": 4_471_683,
    "vgg28": 46_801_277,
    "cnv_w1a2": 129_441_845,
    "tfc_w1a2": 152_736,
}
"""CMSIS-NN's cycles for each shape in int8. They also serve the shape's other precisions."""
_SHAPES = [
    Shape(Window(1, 5, pad_left=2), (1, 100), 32, 32),
    Shape(Window(3, 3, pad_top=1, pad_left=1), (10, 11), 33, 33),
    Shape(Window(3, 3, pad_top=1, pad_left=1), (50, 2), 40, 48),
    Shape(Window(3, 3, 2, 2, 1, 1), (14, 14), 32, 64),
]
_TARGETS = {
    "conv3x3_16x16x64_64": 0.17,
    "conv3x3_32x32x32_32": 0.24,
    "conv3x3_8x8x128_128": 0.22,
    "conv3x3s2_16x16x64_128": 0.30,
    "conv1x1_16x16x64_128": 0.40,
    "depthwise3x3_16x16x64": 1.5,
    "dense_1024_256": 0.55,
    "first3x3_32x32x3_32": 2.0,
    "conv3x3_16x16x64_64_w1a4": 0.35,
    "conv3x3_16x16x64_64_w1a8": 0.50,
    "conv3x3_16x16x64_64_w2a4": 0.65,
    "conv3x3_16x16x64_64_w4a4": 0.90,
    "conv3x3_16x16x64_64_w8a8": 1.35,
    "depthwise3x3_16x16x64_w8a8": 7.0,
    "vgg28": 0.211,
    "cnv_w1a2": 0.311,
    "tfc_w1a2": 0.862,
    "resnet_w1a2": 0.448,
    "fcn_w1a2": 0.591,
    "dscnn_int8": 2.446,
    "resnet8_int8": 1.679,
    "toycar_int8": 2.081,
} | dict.fromkeys(map(str, _SHAPES), LIMIT)
"""The most cycles per MAC that a row may take."""
_SMALL, _PICO = "vgg28 in 16 KiB", "conv3x3_16x16x64_64 on pico"

Figures = dict[str, int]


@dataclass(frozen=True)
class Setup:
    """What one row of the table measures."""

    network: Callable[[], Network]
    board: str = "stm32"
    arena_limit: int | None = None


@dataclass(frozen=True)
class Condition:
    title: str
    figure: float
    most: float

    def __str__(self) -> str:
        digits = 0 if self.most > 1000 else 3
        return _row(self.title, f"{self.figure:,.{digits}f}", f"{self.most:,.10g}")


def _seeded(name: str) -> Callable[[], Network]:
    def network() -> Network:
        with tempfile.TemporaryDirectory(prefix="edgeq-") as folder:
            return compiled(benchmarks.save(name, Path(folder))).network

    return network


ROWS = {
    **{name: Setup(_seeded(name)) for name in benchmarks.MODELS},
    **{str(shape): Setup(shape.network) for shape in _SHAPES},
    _SMALL: Setup(_seeded("vgg28"), arena_limit=16 * 1024),
    _PICO: Setup(_seeded("conv3x3_16x16x64_64"), "pico"),
    "vgg28 on pico": Setup(_seeded("vgg28"), "pico"),
}

_meter = functools.cache(Meter)


def _row(*cells: object) -> str:
    return "| " + " | ".join(f"{x:,}" if isinstance(x, int) else str(x) for x in cells) + " |"


def measure(name: str) -> Figures:
    setup = ROWS[name]
    meter = _meter(setup.board)
    plan = meter.plan(setup.network(), setup.arena_limit)
    result = meter.measure(plan)
    convs = [(x, s.variant) for s in plan.steps if isinstance(x := s.operation.layer, Conv)]
    binary = [(conv, variant) for conv, variant in convs if conv.is_binary]
    return {
        "cycles": result.cycles,
        "instructions": result.instructions,
        "code_bytes": meter.code_bytes(plan),
        "arena_bytes": plan.arena_bytes,
        "macs": sum(conv.macs for conv, _ in convs),
        "binary_weights": sum(conv.weights.size for conv, _ in binary),
        "binary_bytes": sum(len(variant.weights()) for _, variant in binary),
    }


def gcc_cycles(name: str) -> int:
    """A row's cycles where Arm's GCC builds the runtime."""
    setup = ROWS[name]
    meter = _meter(setup.board, use_gcc=True)
    return meter.measure(meter.plan(setup.network(), setup.arena_limit)).cycles


def measure_all(names: Iterable[str], with_gcc: bool) -> dict[str, Figures]:
    found = {name: measure(name) for name in names}
    if with_gcc:
        for name in found.keys() & _CMSIS_CYCLES.keys():
            found[name]["gcc_cycles"] = gcc_cycles(name)
    return found


def _conditions(found: dict[str, Figures]) -> Iterator[Condition]:
    """The further limits that the measured rows must keep."""
    for name in "vgg28", "cnv_w1a2":
        if row := found.get(name):
            bits = 8 * row["binary_bytes"] / row["binary_weights"]
            yield Condition(f"{name}: bits stored for a binary weight", bits, 1.1)
    if row := found.get("vgg28"):
        yield Condition("vgg28: code bytes", row["code_bytes"], 20 * 1024)
    if row := found.get(_SMALL):
        yield Condition(f"{_SMALL}: arena bytes", row["arena_bytes"], 16 * 1024)
        share = row["cycles"] / _CMSIS_CYCLES["vgg28"]
        yield Condition(f"{_SMALL}: share of CMSIS-NN's cycles", share, 0.2)
    if row := found.get(_PICO):
        yield Condition(f"{_PICO}: instructions per MAC", row["instructions"] / row["macs"], 0.3)
    if gaps := [
        abs(x["gcc_cycles"] / x["cycles"] - 1) for x in found.values() if "gcc_cycles" in x
    ]:
        yield Condition("Arm GCC: the largest difference in cycles, as a share", max(gaps), 0.1)


def tables(found: dict[str, Figures]) -> str:
    titles = "Cycles", "Per MAC", "Target", "CMSIS-NN", "Times faster", "Arena bytes", "Code bytes"
    lines = [_row("Model", *titles), "|---" + "|---:" * len(titles) + "|"]
    for name, figures in found.items():
        cycles, macs = figures["cycles"], figures["macs"]
        speed = f"{cycles / macs:.3f}", f"{_TARGETS[name]:.3f}" if name in _TARGETS else ""
        baseline = _CMSIS_CYCLES.get(name) or _CMSIS_CYCLES.get(re.sub(r"_w\da\d$", "", name))
        theirs = (f"{baseline / macs:.2f}", f"{baseline / cycles:.1f}") if baseline else ("", "")
        lines.append(
            _row(name, cycles, *speed, *theirs, figures["arena_bytes"], figures["code_bytes"])
        )
    if conditions := list(map(str, _conditions(found))):
        lines += ["", _row("Condition", "Figure", "At most"), "|---|---:|---:|", *conditions]
    return "\n".join(lines) + "\n"


def missed_targets(found: dict[str, Figures]) -> Iterator[str]:
    for name, figures in found.items():
        per_mac = figures["cycles"] / figures["macs"]
        if name in _TARGETS and per_mac > _TARGETS[name]:
            yield f"{name} takes {per_mac:.4f} cycles per MAC, and its target is {_TARGETS[name]}."
    yield from (f"Missed: {x}" for x in _conditions(found) if x.figure > x.most)


def growth(found: dict[str, Figures]) -> Iterator[str]:
    recorded = json.loads(RECORD.read_text(encoding="utf-8"))
    for name, figures in found.items():
        for key, factor in MOST_GROWTH.items():
            if figures[key] > factor * (before := recorded.get(name, {}).get(key, 0)):
                yield (
                    f"{name}: {key} grew from {before:,} to {figures[key]:,}. If that is meant, "
                    "run tools/figures.py with --refresh."
                )


def refresh(found: dict[str, Figures]) -> None:
    lines = (
        f"  {json.dumps(name)}: {json.dumps({k: x[k] for k in MOST_GROWTH})}"
        for name, x in found.items()
    )
    page = re.sub(
        r"(?<=<!-- figures -->\n).*(?=<!-- end -->)",
        f"\n{tables(found)}\n",
        PAGE.read_text(encoding="utf-8"),
        flags=re.DOTALL,
    )
    write_files({RECORD: ("{\n" + ",\n".join(lines) + "\n}\n").encode(), PAGE: page.encode()})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(map(repr, ROWS)))
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--check", action="store_true")
    mode.add_argument("--refresh", action="store_true")
    args = parser.parse_args()
    if unknown := set(args.names) - set(ROWS):
        parser.error(f"there is no row {min(unknown)!r}. --help lists them.")
    if args.refresh and args.names:
        parser.error("--refresh measures every row, so give no NAME.")
    if not args.names and not shutil.which(GCC):
        parser.error(f"the whole table needs {GCC}. Install it, or name the rows to measure.")
    found = measure_all(args.names or ROWS, with_gcc=not args.names)
    print(tables(found), end="")
    problems = list(missed_targets(found))
    if args.check:
        problems += growth(found)
    if args.refresh:
        refresh(found)
    for problem in problems:
        print(problem, file=sys.stderr)
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
