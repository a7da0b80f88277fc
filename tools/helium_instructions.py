"""Counts the instructions of models on QEMU's Cortex-M55, with Helium, and on its Cortex-M4.

Each core gets its own plan and its own build, and every run is checked against the reference. With
`-icount shift=0` an instruction takes one nanosecond of the board's time, which SysTick reads to
within 40 for each step. The program first checks that on a loop of known length.
"""

import argparse
import tempfile
from pathlib import Path

from edgeq.api.model import compiled
from edgeq.plan.planner import plan
from testkit.networks import Case
from testkit.qemu_cores import case_runner, check_cases

CORES = "cortex-m4", "cortex-m55"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--compiler", choices=["clang", "gcc"], default="clang")
    parser.add_argument("--layers", action="store_true", help="show each step too")
    arguments = parser.parse_args()
    models = [compiled(path) for path in arguments.models]
    cases, counts = {}, {}
    for core in CORES:
        cases[core] = [
            Case(plan(x.network, core=core), x.lowered.input.encode(x.random_inputs(1)))
            for x in models
        ]
        with tempfile.TemporaryDirectory(prefix="edgeq-") as folder:
            program = case_runner(core, arguments.compiler, Path(folder))
            counts[core] = check_cases(program, cases[core])
    print("| Model | Cortex-M4 | Cortex-M55 | Share |\n|---|---:|---:|---:|")
    for path, case, m4, m55 in zip(
        arguments.models, cases[CORES[1]], *counts.values(), strict=True
    ):
        rows = [(path.stem, m4.sum(), m55.sum())]
        if arguments.layers:
            titles = (f"{x.variant.kernel} {x.variant.settings or ''}" for x in case.plan.steps)
            rows += zip(titles, m4, m55, strict=True)
        for title, before, after in rows:
            print(f"| {title} | {before:,} | {after:,} | {after / before:.2f} |")


if __name__ == "__main__":
    main()
