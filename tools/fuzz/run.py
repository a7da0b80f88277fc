"""Fuzzes what edgeq parses itself: python tools/fuzz/run.py TARGET [--seconds 600]

`image` and `agent` need clang with libFuzzer, and run under the address and undefined-behaviour
sanitizers. `replies` and `tuning` need atheris. An input that shows a fault is left in the work
folder: once that is fixed, keep it in tests/fuzzed/TARGET, where the tests replay it.
"""

import argparse
import itertools
import struct
import subprocess
import sys
from pathlib import Path

from edgeq.csource import PROTOCOL, RUNTIME_DIR, runtime_sources
from edgeq.hardware.cores import AVX512_FEATURES
from testkit.boards import small_case
from testkit.images import HAND_BUILT
from testkit.networks import cascaded_case, either_version, random_case

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FORMATS = ROOT / "tests/formats"
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def compile_harness(target, folder, command):
    """`command` is the compiler and whatever gives the program its main()."""
    (folder / "slot.inc").write_text(",".join(map(str, small_case(0).image.data)))
    includes = [f"-I{x}" for x in (RUNTIME_DIR, RUNTIME_DIR / "agent", ROOT / "testkit/c", folder)]
    sources = [*runtime_sources(), RUNTIME_DIR / "agent/eq_agent.c", HERE / f"{target}.c"]
    program = folder / target
    subprocess.run(
        [*command, "-O1", "-g", *SANITIZE, *includes, *sources, "-o", program], check=True
    )
    return program


def piece(data):
    return bytes([1, len(data)]) + data


def seeds(target):
    if target == "image":
        cores = itertools.cycle(["cortex-m4", "cortex-m4", "aarch64", "x86-64-avx512"])
        cases = (
            random_case(seed, 2**15, next(cores), either_version(seed // 4)) for seed in range(1200)
        )
        small = (x.image for x in cases if x.plan.arena_bytes < 2**15)
        yield from (image.data for image in small if len(image.data) < 3000)
        cascaded = (cascaded_case(seed).image.data for seed in range(40))
        yield from (data for data in cascaded if len(data) < 12000)
        yield from (make(seed).image.data for make in HAND_BUILT for seed in range(40))
        yield from (path.read_bytes() for path in sorted(FORMATS.glob("image-*.eqb")))
    elif target == "agent":
        requests = [
            bytes([PROTOCOL["PROTOCOL_VERSION"], command, command, 0]) + bytes(size)
            for command, size in enumerate([0, 100, 8, 0, 4, 4, 12, 0, 8, 0], 1)
        ]
        yield from (piece(requests[0]) + piece(request) for request in requests)
    elif target == "replies":
        from tools.fuzz.parsers import BOARD, IMAGE

        words = [1, 1, 2**32 - 1, 84_000_000, 0, 0, 0, 1, 2**20, 2**20, 0]
        hello = struct.pack("<11I", *words) + IMAGE.data[16:24] + IMAGE.data[12:16]
        hello = piece(hello + BOARD.firmware_name.ljust(PROTOCOL["BOARD_NAME_BYTES"], b"\0"))
        output = piece(bytes(IMAGE.header["output_bytes"]))
        yield (
            hello
            + piece(bytes(8))
            + output
            + hello
            + piece(b"\0\0\1\0")
            + piece(b"") * (2 + len(IMAGE.data) // PROTOCOL["MAX_DATA"])
            + hello
        )
    else:
        yield (FORMATS / "tuning-1.json").read_bytes()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", choices=["image", "agent", "replies", "tuning"])
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--work", type=Path, default=ROOT / "edgeq-out/fuzz")
    parser.add_argument("--avx2", action="store_true", help="the vector forms of the kernels")
    parser.add_argument("--avx512", action="store_true", help="those, and the form for AVX-512")
    args = parser.parse_args()
    features = AVX512_FEATURES if args.avx512 else ["avx2"] if args.avx2 else []
    folder = (args.work / args.target).resolve()
    (folder / "inputs").mkdir(parents=True, exist_ok=True)
    for number, data in enumerate(seeds(args.target)):
        (folder / f"inputs/seed-{number}").write_bytes(data)
    options = [f"-max_total_time={args.seconds}", "-print_final_stats=1", "-timeout=20", "inputs"]
    if args.target in ("image", "agent"):
        command = [
            compile_harness(
                args.target,
                folder,
                ["clang", "-fsanitize=fuzzer", *(f"-m{name}" for name in features)],
            )
        ]
    else:
        command = [sys.executable, HERE / "parsers.py", args.target]
    if args.target == "image":  # a valid image may ask for hours of work, which is no fault
        # With -fork, a seed that crashes would only be left out.
        subprocess.run([*command, "-runs=0", "inputs"], cwd=folder, check=True)
        options += ["-fork=1", "-timeout=2", "-ignore_timeouts=1"]
    sys.exit(subprocess.run([*command, *options], cwd=folder, check=False).returncode)


if __name__ == "__main__":
    main()
