"""Times a QONNX model on this computer beside onnxruntime, on one thread, in one process.

onnxruntime gets the same graph without its quantizers: in float, and statically quantized to int8
in both of its formats. Every contender takes floats and returns floats through its Python call.
Short rounds take turns, and each is timed in the process's CPU time, so that other programs and any
hidden thread count alike for all.
"""

import argparse
import logging
import os
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnxruntime import quantization

import edgeq
from edgeq.host.processor import host_core

QUANTIZERS = "Quant", "IntQuant", "BipolarQuant"
BATCHES = 1, 8, 64
Floats = NDArray[np.float32]


def without_quantizers(path: Path) -> onnx.ModelProto:
    """The model in float, with a free batch size unless a Reshape may pin it."""
    model = onnx.load(path)
    graph = model.graph
    for node in graph.node:
        if node.op_type in QUANTIZERS:
            node.CopyFrom(onnx.helper.make_node("Identity", node.input[:1], node.output))
    constants = {tensor.name for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in constants]
    del graph.value_info[:], graph.input[:]
    graph.input.extend(inputs)
    if all(node.op_type != "Reshape" for node in graph.node):
        for value in *graph.input, *graph.output:
            if axes := value.type.tensor_type.shape.dim:  # an output's shape may be left open
                axes[0].dim_param = "batch"
    return model


def open_session(
    path: Path, saved: Path, is_portable: bool = False
) -> onnxruntime.InferenceSession:
    """A session with every optimization or, if `is_portable`, only the folding of constants."""
    options, levels = onnxruntime.SessionOptions(), onnxruntime.GraphOptimizationLevel
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.graph_optimization_level = (
        levels.ORT_ENABLE_BASIC if is_portable else levels.ORT_ENABLE_ALL
    )
    options.optimized_model_filepath = str(saved)
    options.log_severity_level = 3
    options.add_session_config_entry("session.set_denormal_as_zero", "1")
    return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])


class Calibration(quantization.CalibrationDataReader):
    def __init__(self, name: str, samples: Floats) -> None:
        self._feeds = ({name: sample[None]} for sample in samples)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._feeds, None)


def rivals(
    path: Path, samples: Floats, folder: Path
) -> Iterator[tuple[str, onnxruntime.InferenceSession]]:
    """Opens onnxruntime's float and int8 sessions, and prints the operators that each runs."""
    models = {"float": folder / "float.onnx"}
    onnx.save(without_quantizers(path), models["float"])
    name = open_session(models["float"], folder / "folded.onnx", True).get_inputs()[0].name
    for form in quantization.QuantFormat:
        models[f"int8 {form.name}"] = output = folder / f"{form.name}.onnx"
        quantization.quantize_static(
            folder / "folded.onnx",
            output,
            Calibration(name, samples),
            quant_format=form,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )
    for title, model in models.items():
        session = open_session(model, folder / "run.onnx")
        nodes = Counter(node.op_type for node in onnx.load(folder / "run.onnx").graph.node)
        print(f"{title} runs {', '.join(f'{count} {kind}' for kind, count in nodes.items())}.")
        yield f"onnxruntime {title}", session


def time_in_turns(
    calls: dict[tuple[str, int], Callable[[], object]], rounds: int
) -> dict[tuple[str, int], list[float]]:
    """Microseconds for a sample, by contender and batch size. A round's first call warms caches."""
    times: dict[tuple[str, int], list[float]] = {key: [] for key in calls}
    for _ in range(rounds):
        for (title, batch), call in calls.items():
            repeats = max(16 // batch, 1)
            call()
            start = time.process_time()
            for _ in range(repeats):
                call()
            times[title, batch].append((time.process_time() - start) / (repeats * batch) * 1e6)
    return times


def report(times: dict[tuple[str, int], list[float]]) -> None:
    print("\nMicroseconds for a sample: the median round, and the best in brackets.\n")
    print("| Batch size |", " | ".join(map(str, BATCHES)), "|\n|---|" + "---:|" * len(BATCHES))
    for title in dict.fromkeys(title for title, _ in times):
        rows = (times.get((title, batch)) for batch in BATCHES)
        cells = (f"{statistics.median(x):.0f} ({min(x):.0f})" if x else "" for x in rows)
        print(f"| {title} |", " | ".join(cells), "|")
    print()
    for label, batches in ("One sample a call", (1,)), ("Each at its best batch size", BATCHES):
        ratios = []
        for figure in statistics.median, min:
            found = [(title, figure(x)) for (title, batch), x in times.items() if batch in batches]
            theirs = min(time for title, time in found if title != "edgeq")
            ratios.append(theirs / min(time for title, time in found if title == "edgeq"))
        print(f"{label}: edgeq is {ratios[0]:.2f} ({ratios[1]:.2f}) times as fast as the fastest.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("--rounds", type=int, default=20)
    arguments = parser.parse_args()
    os.environ["EDGEQ_THREADS"] = "1"
    logging.disable(logging.WARNING)  # the quantizer asks for the folding that was already done
    model = edgeq.load(arguments.model)
    samples = model.random_inputs(max(BATCHES))
    np.testing.assert_array_equal(model.run(samples[:4]), model.run(samples[:4], on="reference"))
    print(f"edgeq on {host_core()} equals its reference. onnxruntime is {onnxruntime.__version__}.")
    calls = {("edgeq", batch): partial(model.run, samples[:batch]) for batch in BATCHES}
    with tempfile.TemporaryDirectory(prefix="edgeq-") as folder:
        for title, session in rivals(arguments.model, samples[:16], Path(folder)):
            (source,) = session.get_inputs()
            for batch in BATCHES if source.shape[0] == "batch" else (1,):
                calls[title, batch] = partial(session.run, None, {source.name: samples[:batch]})
    report(time_in_turns(calls, arguments.rounds))


if __name__ == "__main__":
    main()
