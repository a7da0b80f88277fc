"""Measures W1A2 convolutions of many shapes, and lists the slowest.

    python tools/sweep_shapes.py [--count N] [--seed S]

Each is ungrouped, with five or more taps, 32 or more channels in and out, and 100 or more output
pixels, and fits `stm32`. Small ones are drawn most, as they are the hardest. Cycles are modelled,
and include taking the input in and giving the output out.
"""

import argparse
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from edgeq.network import Conv, Network, Tensor, Threshold, Window, sums_tensor
from edgeq.plan.image import write_image
from edgeq.plan.planner import Plan
from edgeq.report.summary import fit
from tools.meter import Meter

LIMIT = 0.35
"""The target, in cycles per MAC."""

T = TypeVar("T")
_CHANNELS = [32, 32, 32, 33, 35, 37, 40, 43, 47, 48, 49, 56, 64, 64, 65, 80, 96, 100, 128]
_KERNELS = [(3, 3)] * 6 + [(5, 5), (2, 3), (3, 2), (1, 5), (5, 1), (1, 7), (7, 1), (4, 4), (3, 5)]
_KERNELS_1D = [5, 5, 5, 6, 7, 9, 11, 15]
_WIDTHS = [1, 2, 3, 4, 5, 6, 7, 9, 10, 10, 11, 12, 13, 14, 17, 18, 21, 25, 33, 50]
_LENGTHS = [100, 101, 113, 125, 128, 130, 160, 200, 257]
_LEAST_PIXELS = 100


@dataclass(frozen=True)
class Shape:
    window: Window
    size: tuple[int, int]
    """The output's height and width."""
    inputs: int
    outputs: int

    @property
    def family(self) -> str:
        stride = max(self.window.stride_y, self.window.stride_x)
        dilation = max(self.window.dilation_y, self.window.dilation_x)
        kind = "dilated" if dilation > 1 else "stride " + ("3 or 4" if stride > 2 else str(stride))
        return f"{'1-D' if self.size[0] == 1 else '2-D'}, {kind}"

    def __str__(self) -> str:
        w = self.window
        kind = f"s{w.stride_x}" if w.stride_x > 1 else ""
        if w.dilation_x > 1:
            kind += f"d{w.dilation_x}"
        height, width = self.size
        return f"{w.height}x{w.width}{kind}, {self.inputs} to {height}x{width}x{self.outputs}"

    def network(self) -> Network:
        w, (height, width), random = self.window, self.size, np.random.default_rng(0)
        rows = (height - 1) * w.stride_y + w.rows - 2 * w.pad_top
        columns = (width - 1) * w.stride_x + w.columns - 2 * w.pad_left
        source = Tensor((rows, columns, self.inputs), 0, 3, is_codes=True)
        weights = random.choice(np.int16([-1, 1]), (self.outputs, w.height, w.width, self.inputs))
        sums = sums_tensor(height, width, weights, source.high)
        codes = Tensor(sums.shape, 0, 3, is_codes=True)
        thresholds = np.sort(random.integers(-40, 40, (self.outputs, 3)))
        layers = (
            Conv("conv", (source,), sums, weights, w),
            Threshold("codes", (sums,), codes, thresholds, np.zeros(self.outputs, bool)),
        )
        return Network(source, 0, layers, (codes,))


def draw(random: np.random.Generator) -> Shape:
    def pick(choices: list[T]) -> T:
        return choices[random.integers(len(choices))]

    stride, dilation = pick([(1, 1)] * 9 + [(2, 1)] * 5 + [(3, 1), (4, 1), (1, 2), (1, 4), (1, 8)])
    if pick([True, False, False]):
        kh, kw, size = 1, pick(_KERNELS_1D), (1, pick(_LENGTHS))
    else:
        (kh, kw), width = pick(_KERNELS), pick(_WIDTHS)
        size = -(-_LEAST_PIXELS // width) + pick([0, 0, 1, 3]), width
    top, left = pick([(0, 0), ((kh - 1) * dilation // 2, (kw - 1) * dilation // 2)])
    window = Window(kh, kw, stride, stride, top, left, dilation, dilation)
    return Shape(window, size, pick(_CHANNELS), pick(_CHANNELS))


def fitting_shape(meter: Meter, random: np.random.Generator) -> tuple[Shape, Plan]:
    while True:
        shape = draw(random)
        plan = meter.plan(shape.network())
        if not fit(plan, write_image(plan), meter.board).problems:
            return shape, plan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    meter, random = Meter(), np.random.default_rng(args.seed)
    families: dict[str, list[float]] = {}
    for _ in range(args.count):
        shape, plan = fitting_shape(meter, random)
        conv = plan.steps[1].operation.layer
        assert isinstance(conv, Conv)
        per_mac = meter.measure(plan).cycles / conv.macs
        families.setdefault(shape.family, []).append(per_mac)
        if per_mac > LIMIT:
            print(f"{per_mac:.3f}  {shape}  {plan.steps[1].variant.settings}", flush=True)
    print(f"\n| Shapes | Drawn | Median | Slowest | Over {LIMIT} |\n|---|---:|---:|---:|---:|")
    for family, figures in sorted(families.items()):
        over = sum(figure > LIMIT for figure in figures)
        middle, most = np.median(figures), max(figures)
        print(f"| {family} | {len(figures)} | {middle:.3f} | {most:.3f} | {over} |")


if __name__ == "__main__":
    main()
