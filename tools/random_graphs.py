"""Compares qonnx's executor, the reference and the C runtime on seeded random graphs.

    python tools/random_graphs.py [--count 5000] [--first 0] [--quantize]

It needs the `test` extra. The test suite runs the first 300 seeds. With --quantize, the graphs are
float ones that `edgeq quantize` has been through.
"""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

import pytest

from testkit import quantized_graphs, random_graphs


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=5000)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--quantize", action="store_true")
    args = parser.parse_args()
    check = (quantized_graphs if args.quantize else random_graphs).check
    outcomes: Counter[str] = Counter()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(args.first, args.first + args.count):
            try:
                outcomes[check(seed, Path(folder))] += 1
            except (Exception, pytest.fail.Exception) as error:
                outcomes["failed"] += 1
                print(f"seed {seed}: {error!r}", flush=True)
    print(
        f"{outcomes['equal']} equal, {outcomes['boundary']} differing only on a float32 rounding "
        f"boundary, {outcomes['too large']} refused as too large, {outcomes['failed']} failed"
    )
    return 1 if outcomes["failed"] else 0


if __name__ == "__main__":
    sys.exit(main())
