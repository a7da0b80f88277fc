"""Writes the seeded benchmark models as QONNX files, for the other tools and for edgeq itself.

python tools/benchmark_models.py FOLDER
"""

import argparse
from pathlib import Path

from testkit import benchmarks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    folder.mkdir(parents=True, exist_ok=True)
    for name in benchmarks.MODELS:
        print(benchmarks.save(name, folder))


if __name__ == "__main__":
    main()
