"""Writes seglearn's smartwatch recordings as the CSV logs that a logger would give."""

import csv
import hashlib
import importlib.util
import io
import pickle
import sys
from pathlib import Path

import numpy as np

RATE_HZ = 50
COUNTS_PER_UNIT = 1000
"""Accelerations become thousandths of g, and rates thousandths of a radian a second."""
TEST_PEOPLE = (8, 9, 10)
_SHA256 = "eb122f23cdf06ef6bd6c6c5312958ec5cf9d038e2e6d457b8081662c75a42537"


def _recordings() -> dict:
    """The file is a pickle, so it is opened only if it is the very one that is expected."""
    package = importlib.util.find_spec("seglearn")
    if package is None:
        sys.exit("The recordings are missing. Get them with: pip install --no-deps seglearn==1.2.5")
    data = (Path(package.origin).parent / "data/watch_dataset.npy").read_bytes()
    if hashlib.sha256(data).hexdigest() != _SHA256:
        sys.exit("These are other recordings. Run: pip install --no-deps seglearn==1.2.5")
    file = io.BytesIO(data)
    np.lib.format.read_magic(file)
    np.lib.format.read_array_header_1_0(file)
    return pickle.load(file, encoding="latin1").item()


def write_logs(train: Path, test: Path) -> None:
    """Writes a log to train on and one to test on. No person is in both."""
    data = _recordings()
    logs = {train: [], test: []}
    for number, (x, label, person) in enumerate(
        zip(data["X"], data["y"], data["subject"], strict=True)
    ):
        counts = np.rint(x * COUNTS_PER_UNIT).astype(int).tolist()
        logs[test if person in TEST_PEOPLE else train] += [
            [row / RATE_HZ, *values, number, data["y_labels"][label]]
            for row, values in enumerate(counts)
        ]
    for path, rows in logs.items():
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([["time", *data["X_labels"], "recording", "label"], *rows])
