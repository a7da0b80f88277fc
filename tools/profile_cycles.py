"""Shows where a model's modelled cycles go, by step and by C function.

    python tools/profile_cycles.py [--board BOARD] [--gcc] [--ram BYTES] MODEL ...

The planner's estimate stands beside each step. The model must have no float layer.
"""

import argparse
from pathlib import Path

from edgeq.api.model import compiled
from tools.meter import Meter

_LEAST_SHARE = 0.01


def profile(meter: Meter, model: Path, arena_limit: int | None) -> None:
    plan = meter.plan(compiled(model).network, arena_limit)
    result = meter.measure(plan)
    print(f"{model.stem}: {result.cycles:,} cycles, {result.instructions:,} instructions")
    for (*earlier, step), functions in zip(plan.runtime_steps, meter.profile(plan), strict=True):
        variant, cycles = step.variant, functions.total()
        if earlier:
            print(f"{'':15}a cascade of {len(earlier)} layers, and:")
        print(
            f"  {cycles:>11,}  {variant.kernel} {step.operation.output.shape} {variant.settings}, "
            f"estimated {variant.cycles:,.0f}, scratch {variant.scratch_bytes:,}"
        )
        shares = [(name, n) for name, n in functions.most_common() if n >= _LEAST_SHARE * cycles]
        if cycles >= _LEAST_SHARE * result.cycles:
            print(" " * 15 + ", ".join(f"{name} {count:,}" for name, count in shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--board", default="stm32")
    parser.add_argument("--gcc", action="store_true", help="build with Arm's GCC, not clang")
    parser.add_argument("--ram", type=int, help="the most bytes that the arena may take")
    args = parser.parse_args()
    meter = Meter(args.board, args.gcc)
    for model in args.models:
        profile(meter, model, args.ram)


if __name__ == "__main__":
    main()
