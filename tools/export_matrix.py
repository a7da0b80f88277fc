"""Builds and runs exports in more ways than the test suite has time for.

Without arguments it runs two models in one arena, with every kernel, for each compiler, target and
optimization level. Given model files, it runs each one's self-test on this computer and on three
emulated cores. --footprint measures the bundled example's code, stack and instructions on a
Cortex-M4.
"""

import argparse
import itertools
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import unicorn

import edgeq
from testkit import compilers, exports

LEVELS = "-O0", "-Os", "-O2"
PROGRAM = """#include "net.h"
static EQ_ARENA(arena, NET_ARENA_BYTES);
static net_input_t input[NET_INPUT_COUNT];
static net_output_t output[NET_OUTPUT_COUNT];
int main(void) { return %s(input, output, arena, sizeof arena); }
"""
PAINT = b"\xa5" * 16384
Check = tuple[str, Callable[[Path], object]]


def two_models(compiler: str, target: str, level: str, folder: Path) -> None:
    models = exports.two_models(folder)
    exports.check_two_models(models, compiler, target, ["-std=c99", level], folder / "export")


def built(model: Path | None, function: str, target: str, level: str, folder: Path) -> Path:
    """A program whose main() calls one function of the export."""
    core = target if target in compilers.CORES else "cortex-m4"
    edgeq.export(model, format="c", name="net", core=core, output=folder)
    (folder / "main.c").write_text(PROGRAM % function)
    command = [*compilers.gcc_for(target), level, "-ffunction-sections", "-fdata-sections"]
    objects = compilers.compile_into(folder / "objects", command, folder.glob("*.c"))
    return compilers.link(target, objects, folder, "-Wl,--gc-sections")


def self_test(model: Path, target: str, folder: Path) -> None:
    status = compilers.run(target, built(model, "net_self_test", target, "-O2", folder))
    assert status == 0, f"status {status}"


def footprint(level: str, folder: Path) -> str:
    program = built(None, "net_run", "cortex-m4", level, folder)
    code = sum(section["sh_size"] for section in compilers.in_flash(program))
    code -= (folder / "net_image.eqb").stat().st_size
    instructions, machines = itertools.count(), []

    def prepare(machine: unicorn.Uc) -> None:
        machines.append(machine)
        machine.mem_write(compilers.STACK_TOP - len(PAINT), PAINT)
        machine.hook_add(unicorn.UC_HOOK_CODE, lambda *_: next(instructions))

    assert compilers.run("cortex-m4", program, prepare) == 0
    stack = machines[0].mem_read(compilers.STACK_TOP - len(PAINT), len(PAINT)).lstrip(PAINT[:1])
    return f"{code:,} bytes of code, {len(stack):,} of stack, {next(instructions):,} instructions"


def checks(args: argparse.Namespace) -> Iterator[Check]:
    if args.footprint:
        for level in "-Os", "-O2":
            yield f"gcc cortex-m4 {level}", partial(footprint, level)
    elif args.models:
        targets = "host", "cortex-m0plus", "cortex-m4", "rv32imc"
        for model, target in itertools.product(args.models, targets):
            yield f"{model.name} {target}", partial(self_test, model, target)
    else:
        for case in itertools.product(compilers.COMPILERS, ["host", *compilers.CORES], LEVELS):
            yield " ".join(case), partial(two_models, *case)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", type=Path)
    parser.add_argument("--footprint", action="store_true")
    failures = 0
    for title, check in checks(parser.parse_args()):
        with tempfile.TemporaryDirectory() as folder:
            try:
                print(f"{title}: {check(Path(folder)) or 'passed'}", flush=True)
            except (AssertionError, edgeq.EdgeqError, unicorn.UcError) as error:
                failures += 1
                print(f"{title}: FAILED: {error}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
