"""Checks the Helium and NEON kernels on QEMU in more ways than the test suite has time for: random
layers and networks against the reference, for each compiler and optimization level."""

import argparse
import itertools
import tempfile
from pathlib import Path

from testkit.networks import random_case, random_layer
from testkit.qemu_cores import case_runner, check_cases

KERNELS = {"cortex-m55": ["conv_table"], "aarch64": ["conv_table", "conv_lanes"]}
MOST_IMAGE_BYTES = 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=50, help="cases of each kind for each build")
    count, seeds = parser.parse_args().count, itertools.count(1000)
    for core, compiler, level in itertools.product(KERNELS, ["clang", "gcc"], ["0", "s", "2"]):
        cases = [random_layer(next(seeds), kernel, core) for kernel in KERNELS[core] * count]
        networks = (random_case(next(seeds), core=core) for _ in range(count))
        cases += [case for case in networks if len(case.image.data) <= MOST_IMAGE_BYTES]
        with tempfile.TemporaryDirectory(prefix="edgeq-") as folder:
            check_cases(case_runner(core, compiler, Path(folder), f"-O{level}"), cases)
        print(f"{core}, {compiler} -O{level}: {len(cases)} equal the reference.", flush=True)


if __name__ == "__main__":
    main()
