"""Puts the bundled example on a board, and checks all that edgeq assumes of it."""

import platform
import tempfile
from collections.abc import Iterator
from pathlib import Path

import edgeq
from edgeq.compiler.example import EXAMPLE_MODEL, probe_samples
from edgeq.compiler.model import CompiledModel
from edgeq.device.emulator.port import EMULATED
from edgeq.errors import EdgeqError
from edgeq.hardware.board import Board
from edgeq.targets.build_folder import read_build, write_build
from edgeq.targets.doctor import Check, DoctorResult
from edgeq.targets.mcu import McuTarget
from edgeq.targets.results import BenchResult
from edgeq.targets.verification import verify_on


def _check(name: str, passed: bool, detail: str) -> Check:
    return Check(name, "ok" if passed else "failed", detail)


def _comparison(real: BenchResult, emulated: BenchResult) -> Iterator[Check]:
    """A difference here is no fault of the board's. It is what the model is to be corrected by."""
    figures = {f"{emulated.timing} {emulated.unit}": emulated.cycles}
    if emulated.estimated_cycles:
        figures["estimated with wait states"] = emulated.estimated_cycles
    ratios = "; ".join(f"{real.cycles / x:.3f} of the {x:,} {name}" for name, x in figures.items())
    yield Check("cycles", "note", f"{real.cycles:,} {real.timing}: {ratios}")
    pairs = zip(real.layers, emulated.layers, strict=True)
    steps = (f"{a.kernel} {a.cycles / b.cycles:.2f}" for a, b in pairs if a.macs)
    yield Check("by layer", "note", ", ".join(steps))


def _board_checks(board: Board, port: str | None, drive: Path | None) -> Iterator[Check]:
    target, model = McuTarget(board), CompiledModel.from_file(EXAMPLE_MODEL)
    with tempfile.TemporaryDirectory(prefix="edgeq-") as folder:
        write_build(Path(folder), target.build(model, True), {}, {})
        build = read_build(Path(folder))
    flashed = target.flash(build, port, None, drive, lambda *_: None)
    yield _check("flash", flashed.verified, " ".join([f"by {flashed.method}.", *flashed.notes]))
    port = flashed.port
    if flashed.method != "agent" and "agent" in board.methods:
        uploaded = target.flash(build, port, "agent", None, lambda *_: None)
        yield _check("upload", uploaded.verified, "a model goes over the serial port")
    real = target.bench(build, port)
    reached = f"{real.clock_hz / 1e6:g} MHz of {board.clock_mhz}"
    yield _check("clock", real.clock_hz == board.clock_hz, reached)
    checked = verify_on(target, model, probe_samples(model, 2), port, None)
    detail = checked.mismatch or f"{checked.layers} steps on {checked.samples} samples, and bench's"
    yield _check("outputs", real.verified and checked.verified, str(detail))
    yield from _comparison(real, real if port == EMULATED else target.bench(build, EMULATED))


def check_board(board: Board, port: str | None, drive: Path | None) -> DoctorResult:
    """An error ends the checks, and is the last of them."""
    system = f"{platform.system()} {platform.machine()}, Python {platform.python_version()}"
    checks = [Check("setup", "note", f"{board.name}, edgeq {edgeq.__version__} on {system}")]
    try:
        for check in _board_checks(board, port, drive):
            checks.append(check)
    except EdgeqError as error:
        checks.append(Check("stopped", "failed", str(error)))
    return DoctorResult(all(check.state != "failed" for check in checks), tuple(checks))
