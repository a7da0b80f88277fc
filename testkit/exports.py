"""Models to export, and checks of their exported C."""

import ctypes

import numpy as np

import edgeq
from edgeq import reference
from edgeq.api.model import compiled
from testkit.compilers import (
    COMPILERS,
    CORES,
    WARNINGS,
    compile_into,
    forbid_unaligned_access,
    link,
    run,
)
from testkit.graphs import Builder
from testkit.programs import ROOT, check_call, require


def integer_model(path):
    """W1A2 between 8-bit ends, with a Softmax."""
    g = Builder(3, 6, 9, seed=1)
    x = g.quant(g.batch_norm(g.conv(g.quant("x", 8, 1 / 64, signed=1), 3, 16, bits=8), 16))
    x = g.quant(g.batch_norm(g.conv(x, 16, 16, pads=[1] * 4), 16, spread=16))
    x = g.op("Flatten", g.op("MaxPool", x, kernel_shape=[2, 2], strides=[2, 2]))
    return g.save(path, g.op("Softmax", g.op("Mul", g.dense(x, 96, 5), 1 / 16)))


def version_1_model(path):
    """W1A2 throughout, which needs no kernel that came after release 0.1."""
    g = Builder(16, 6, 9, seed=1)
    x = g.quant(g.batch_norm(g.conv(g.quant("x"), 16, 16, pads=[1] * 4), 16, spread=16))
    return g.save(path, g.dense(g.op("Flatten", x), 16 * 6 * 9, 5))


def float_model(path):
    g = Builder(2, 5, 5, seed=2)
    x = g.op("Conv", "x", g.random.normal(size=(4, 2, 3, 3)), g.random.normal(size=4))
    x = g.op("Flatten", g.op("Sigmoid", x))
    return g.save(path, g.op("MatMul", x, g.random.normal(size=(36, 3))))


def sample_of(path):
    """A sample, the runtime's input and output for it, and the source graph's output."""
    model = edgeq.load(path)
    lowered, sample = compiled(model).lowered, model.random_inputs(1, seed=3)
    integers = lowered.input.encode(sample).astype(lowered.network.input_dtype)
    output = reference.run(lowered.network, integers[0])
    return sample, integers, output, model.run(sample, on="reference")


def samples_header(**models):
    """What testkit/c/two_models.c includes, for the models a and b."""
    lines = []
    for name, path in models.items():
        sample, integers, output, result = sample_of(path)
        for kind, part, values in [
            ("float", "sample", sample),
            ("uint8_t", "input", np.frombuffer(integers.tobytes(), np.uint8)),
            ("uint8_t", "output", output),
            ("float", "result", result),
        ]:
            items = [x.hex() + "f" if kind == "float" else str(x) for x in values.ravel().tolist()]
            lines.append(f"static const {kind} {name}_{part}[] = {{{', '.join(items)}}};\n")
    return "".join(lines)


def two_models(folder):
    """The models a and b, and their samples.h."""
    models = {"a": integer_model(folder / "a.onnx"), "b": float_model(folder / "b.onnx")}
    (folder / "samples.h").write_text(samples_header(**models))
    return models


def check_two_models(models, compiler, target, options, folder):
    """Exports both into one folder, with every kernel, and runs them. Returns the objects."""
    core = CORES.get(target)
    for path in models.values():
        planned = {"core": target} if core else {}
        edgeq.export(path, format="c", all_kernels=True, output=folder, **planned)
    command = [*COMPILERS[compiler](target), *options, "-DEQ_EXAMPLE=0"]
    sources = [*folder.glob("*.c"), ROOT / "testkit/c/two_models.c"]
    sources += [ROOT / "testkit/c/unoptimized.c"] if core and "-O0" in options else []
    places = ["-I", folder, "-I", models["a"].parent]
    objects = compile_into(folder / "objects", [*command, *places], sources)
    strictness = forbid_unaligned_access if core and core.needs_alignment else None
    failed = run(target, link(target, objects, folder), strictness)
    assert failed == 0, f"testkit/c/two_models.c:{failed}"
    return objects


def shared_library(folder, *patterns):
    """A flat export's matching sources, compiled and loaded."""
    sources = [path for pattern in patterns for path in folder.glob(pattern)]
    library = folder / "library.so"
    check_call(require("gcc"), *WARNINGS, "-shared", "-fPIC", *sources, "-o", library)
    return ctypes.CDLL(str(library))


def pointer(array):
    assert array.flags.c_contiguous
    return ctypes.c_void_p(array.ctypes.data)


def check_coding(model, library, samples):
    """The helpers of an export named net give what edgeq gives. Returns the runtime's inputs."""
    lowered, network = compiled(model).lowered, compiled(model).network
    expected = lowered.input.encode(samples).astype(network.input_dtype)
    for sample, wanted in zip(samples, expected, strict=True):
        integers = np.zeros(wanted.shape, wanted.dtype)
        library.net_encode_input(pointer(sample), pointer(integers))
        np.testing.assert_allclose(integers, wanted, rtol=2e-7)  # which only floats can use
        output = reference.run(network, wanted)
        for number, coding in enumerate(lowered.outputs):
            real = coding.decode(network.split_outputs(output[None]))
            result = np.full(real.size + 1, np.nan, np.float32)
            suffix = number if len(lowered.outputs) > 1 else ""
            library[f"net_decode_output{suffix}"](pointer(output), pointer(result))
            scale = max(np.abs(real).max(), abs(coding.offset))
            np.testing.assert_allclose(result[:-1], real.ravel(), rtol=1e-5, atol=1e-6 * scale)
            assert np.isnan(result[-1])
            if coding.name == getattr(compiled(model).task, "output", None):
                assert library.net_top_class(pointer(output)) == coding.top_classes(real)[0]
    return expected


class ExportedNet:
    """A model's exported C under the name net, with the functions of its task."""

    def __init__(self, path, folder):
        self._model, folder = compiled(path), folder / "exported"
        self._sizes = edgeq.export(path, format="c", name="net", output=folder)
        (folder / "net_example.c").unlink()
        self._library = shared_library(folder, "*.c")

    def samples(self, data):
        return self._model.open_inputs(data).floats()

    def _run(self, sample):
        sizes = self._sizes
        given, output, arena = (
            np.zeros(size // 4 + 1, np.uint32)
            for size in (sizes.input_bytes, sizes.output_bytes, sizes.arena_bytes)
        )
        self._library.net_encode_input(pointer(sample), pointer(given))
        buffers = map(pointer, (given, output, arena))
        assert self._library.net_run(*buffers, ctypes.c_size_t(arena.nbytes)) == 0
        return given, output

    def boxes(self, sample, *floats):
        """Rows of class, score, left, top, right and bottom."""
        boxes, (_, output) = np.zeros((100, 6), np.float32), self._run(sample)
        settings = map(ctypes.c_float, floats)
        found = boxes[: self._library.net_detect(pointer(output), *settings, pointer(boxes), 100)]
        return np.column_stack([found.view(np.int32)[:, 5], found[:, [4, 0, 1, 2, 3]]])

    def mask(self, sample, width, height):
        mask, (_, output) = np.zeros((height, width), np.uint8), self._run(sample)
        self._library.net_segment(pointer(output), width, height, pointer(mask))
        return mask

    def anomaly_score(self, sample):
        given, output = self._run(sample)
        given = given if self._model.lowered.input.preprocessing else sample
        self._library.net_anomaly_score.restype = ctypes.c_float
        return self._library.net_anomaly_score(pointer(given), pointer(output))
