"""Measures the figures of docs/tasks.md, by the C runtime on test data.

    python tools/task_accuracy.py DATA [RUN ...]

DATA is a folder with blood_cells and white_cells, and the two logs that
examples/exercises/recordings.py writes. A run that ends in -float trains the same network with no
quantizer in it.
"""

import argparse
import csv
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import edgeq
from edgeq.compiler.designing.student import Student
from edgeq.ops import Chain, Elementwise, FakeQuant, Linear, Op
from edgeq.ops.precision import FP32

DETECTOR = Path(__file__).resolve().parents[1] / "examples/blood_cells/model.onnx"
RUNS = "blood-cells", "white-cells", "white-cells-float", "anomaly", "anomaly-float"


def _in_float(ops: tuple[Op, ...]) -> Iterator[Op]:
    for op in ops:
        if isinstance(op, FakeQuant):
            chain = Chain() if op.is_input else Chain.of(("max", 0))
            op = Elementwise(op.name, op.inputs, op.output, op.shape, chain)
        yield replace(op, precision=FP32, scale=None) if isinstance(op, Linear) else op


def train(data: Any, scratch: Path, is_float: bool, **options: Any) -> Path:
    design = Student.within

    def in_float(*arguments: Any) -> Student:
        student = design(*arguments)
        return replace(student, net=student.net.with_ops(_in_float(student.net.ops)))

    with ExitStack() as patches:
        if is_float:
            patches.enter_context(mock.patch.object(Student, "within", in_float))
            patches.enter_context(mock.patch.object(Student, "kept_within", lambda *x: (x[2], 0)))
        result = edgeq.train(data, output=scratch / "net.onnx", **options)
    print(f"{result.network}; {result.cycles:,} cycles; fits {result.board}: {result.fits}")
    return scratch / "net.onnx"


def measure(name: str, home: Path, scratch: Path) -> edgeq.EvalResult:
    is_float = name.endswith("-float")
    if name == "blood-cells":
        return edgeq.evaluate(DETECTOR, edgeq.Data(home / "blood_cells", split="test"))
    if name.startswith("white-cells"):
        options = {"board": "nucleo-f411re", "max_cycles": 5_000_000, "augment": "flip,vflip"}
        model = train(home / "white_cells", scratch, is_float, epochs=100, **options)
        return edgeq.evaluate(model, edgeq.Data(home / "white_cells", split="test"))
    with (home / "train.csv").open(newline="") as file:
        _, *normal = sorted({row["label"] for row in csv.DictReader(file)})
    data = edgeq.Data(home / "train.csv", classes=normal)
    model = train(data, scratch, is_float, task="anomaly", max_cycles=500_000, epochs=20)
    return edgeq.evaluate(model, edgeq.Data(home / "test.csv", window_step=16))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("runs", nargs="*", metavar="RUN", help=", ".join(RUNS))
    args = parser.parse_args()
    if unknown := set(args.runs) - set(RUNS):
        parser.error(f"there is no run {min(unknown)!r}: use {', '.join(RUNS)}")
    for name in args.runs or RUNS:
        with tempfile.TemporaryDirectory() as scratch:
            score = measure(name, args.data, Path(scratch))
        parts = [round(x or 0, 3) for x in score.values or (score.false_alarms, score.detected)]
        print(f"{name}: {score.metric} {score.value:.4f} {parts} on {score.samples:,}", flush=True)


if __name__ == "__main__":
    main()
