"""Keeps a small image of a new kernel in tests/formats: python tools/keep_image.py KERNEL

It takes the smallest of the random networks of testkit/networks.py that use the kernel, with the
reference's outputs. A file that is there already is never written again.
"""

import argparse
import sys
from pathlib import Path

import numpy as np

from edgeq import reference
from edgeq.hardware.cores import AVX512_CORE, DEFAULT_CORE
from edgeq.plan.kernel_list import HOST_KERNELS, KERNELS
from testkit.networks import cascaded_case, random_case

KEPT = Path(__file__).resolve().parents[1] / "tests/formats"
SEEDS, CASCADED_SEEDS = 1000, 20


def keep(path: Path, runs: list[tuple[bytes, bytes, bytes]]) -> None:
    """Writes each image with an input and its output. Runs of one image follow each other."""
    arrays = {
        f"{name} {number}": np.frombuffer(data, np.uint8)
        for number, run in enumerate(runs)
        for name, data in zip(("image", "input", "output"), run, strict=True)
    }
    with path.open("xb") as file:
        np.savez_compressed(file, **arrays)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernel", choices=KERNELS)
    kernel = parser.parse_args().kernel
    if (path := KEPT / f"kernels-{kernel}.npz").exists():
        sys.exit(f"{path} is kept already.")
    core = AVX512_CORE if kernel in HOST_KERNELS else DEFAULT_CORE
    cases = [random_case(seed, core=core) for seed in range(SEEDS)]
    cases += [cascaded_case(seed, core) for seed in range(CASCADED_SEEDS)]
    using = (case for case in cases if kernel in case.kernels)
    if not (case := min(using, key=lambda x: len(x.image.data) + x.samples[0].size, default=None)):
        sys.exit(f"No random network uses {kernel}. Let Maker make a layer that it can run.")
    network, sample = case.plan.network, case.samples[0]
    given, expected = sample.astype(network.input_dtype), reference.run(network, sample)
    keep(path, [(case.image.data, given.tobytes(), expected.tobytes())])
    print(f"Wrote {path}.")


if __name__ == "__main__":
    main()
