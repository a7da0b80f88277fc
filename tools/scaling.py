"""Measures how time and memory grow with the work: python tools/scaling.py

Each command runs at a usual size and at ten times that, in a process of its own. Its start-up,
which is measured on the least work of the same kind, is taken off both.
"""

import argparse
import os
import subprocess
import sys
import tempfile

import numpy as np

from testkit.graphs import Builder

SIDE = 8


def save_chain(path, layers, channels, is_float=False):
    g = Builder(channels, SIDE, SIDE)
    x = "x" if is_float else g.quant("x")
    for _ in range(layers):
        if is_float:
            weights = g.random.normal(size=(channels, channels, 3, 3)) * (2 / 9 / channels) ** 0.5
            x = g.op("Relu", g.op("Conv", x, weights, pads=[1] * 4))
        else:
            x = g.quant(g.batch_norm(g.conv(x, channels, channels, pads=[1] * 4), channels))
    g.save(path, g.op("Flatten", g.op("GlobalAveragePool", x)))


def save_samples(path, count, channels):
    random = np.random.default_rng(0)
    inputs = random.random((count, channels, SIDE, SIDE), np.float32)
    np.savez(path, inputs=inputs, labels=random.integers(channels, size=count))


def planning(layers, channels):
    save_chain("m.onnx", layers, channels)
    return ["info", "m.onnx", "--board", "stm32"]


def scoring(count):
    save_chain("m.onnx", 4, 32)
    save_samples("d.npz", count, 32)
    return ["eval", "m.onnx", "--data", "d.npz"]


def quantizing(layers, count):
    save_chain("m.onnx", layers, 32, is_float=True)
    save_samples("d.npz", count + 64, 32)
    return ["quantize", "m.onnx", "--data", "d.npz", "--samples", str(count), "-o", "q.onnx"]


# Each case has a function from a size to a command, and its least, usual and tenfold size.
CASES = {
    "`info`, 50 layers": (lambda n: planning(n, 32), (1, 50, 500)),
    "`info`, 2.4 million weights": (
        lambda n: planning(4, round((n / 36) ** 0.5)),
        (3e4, 2.4e6, 2.4e7),
    ),
    "`eval`, 10,000 samples": (scoring, (1, 10_000, 100_000)),
    "`quantize`, 8 layers": (lambda n: quantizing(n, 256), (1, 8, 80)),
    "`quantize`, 1,024 samples": (lambda n: quantizing(4, n), (8, 1024, 10_240)),
}
# A child starts with its parent's peak, so a small process in between takes the measurement.
MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "edgeq", *sys.argv[1:]], check=True, capture_output=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


def cost_of(arguments):
    printed = subprocess.check_output([sys.executable, "-c", MEASURE, *arguments], text=True)
    return np.array(printed.split(), float)


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| Work | CPU seconds | At ten times | Peak MiB | At ten times |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, (command, sizes) in CASES.items():
            cost_of(command(sizes[0]))  # so that nothing is compiled for the first time
            least, *costs = (cost_of(command(size)) for size in sizes)
            (time, memory), (more_time, more_memory) = np.maximum(costs - least, 0)
            print(
                f"| {name} | {time:.1f} | {more_time:.1f} | {memory:.0f} | {more_memory:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
