"""Damages model files from a seed: python tools/mutate_models.py FOLDER [--count 100] [--seed 0]

Each result must work or get a clear error, within a minute and 2 GiB. Any other is printed and
kept in edgeq-out/mutants.
"""

import argparse
import resource
import signal
import sys
import tempfile
import traceback
from collections import Counter
from pathlib import Path

from testkit.mutants import mutant, outcome_of


class HangError(BaseException):
    pass


def hang(*_):
    raise HangError


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=100, help="mutants of each file")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
    signal.signal(signal.SIGPROF, hang)
    outcomes, kept = Counter(), Path("edgeq-out/mutants")
    for source in sorted(x for x in args.folder.rglob("*") if x.suffix in (".onnx", ".tflite")):
        for seed in range(args.seed, args.seed + args.count):
            with tempfile.TemporaryDirectory() as folder:
                path = mutant(source, seed, Path(folder))
                signal.setitimer(signal.ITIMER_PROF, 60)
                try:
                    outcomes[outcome_of(path)] += 1
                except (Exception, HangError) as error:
                    outcomes["failed"] += 1
                    place = traceback.extract_tb(error.__traceback__)
                    place = [x for x in place if "edgeq" in Path(x.filename).parts][-1:]
                    print(source.name, seed, repr(error)[:200], *place, flush=True)
                    kept.mkdir(parents=True, exist_ok=True)
                    (kept / f"{seed}-{source.name}").write_bytes(path.read_bytes())
    print(dict(outcomes))
    sys.exit(outcomes["failed"] > 0)


if __name__ == "__main__":
    main()
