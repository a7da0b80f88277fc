"""The C helpers on either side of an exported model compute what edgeq computes on the host."""

import ctypes
import re

import numpy as np
import onnx
import pytest

import edgeq
from edgeq.csource import RUNTIME_DIR
from edgeq.firmware.export.c_text import Tables
from edgeq.network import Rounding
from edgeq.preprocessing import Preprocessing
from testkit.compilers import WARNINGS
from testkit.exports import check_coding, shared_library
from testkit.graphs import Builder
from testkit.programs import check_call, require

pytestmark = pytest.mark.slow
CHANNELS = (1, 3, 1, 1)


def exported(graph, tmp_path, metadata=None):
    onnx.helper.set_model_props(graph, metadata or {})
    onnx.save(graph, tmp_path / "net.onnx")
    model = edgeq.load(tmp_path / "net.onnx")
    edgeq.export(model, format="c", output=tmp_path)
    curves = [path.name for path in tmp_path.glob("eq_curves.c")]
    return model, shared_library(tmp_path, "net_coding.c", "eq_real.c", "eq_decoder.c", *curves)


def macro(folder, name):
    return float(re.search(rf"NET_{name} \((.*?)f?\)", (folder / "net.h").read_text())[1])


def normalized(g):
    x = g.op("Sub", "x", np.reshape([0.25, -1, 0.5], CHANNELS))
    return g.quant(g.op("Div", x, np.reshape([0.3, 0.5, -2], CHANNELS)), 8, 0.03, 3, signed=1)


def onnx_quantizer(g):
    constants = 0.25, np.int8(3)
    return g.op("DequantizeLinear", g.op("QuantizeLinear", "x", *constants), *constants)


INPUTS = {
    **{
        mode.name: lambda g, mode=mode: g.quant("x", 4, 0.25, 1, signed=1, mode=mode.name)
        for mode in Rounding
    },
    "for each channel": normalized,
    "for each pixel": lambda g: g.quant(g.op("Mul", "x", g.random.normal(size=(1, 3, 4, 5))), 8),
    "rounding first": onnx_quantizer,
    "signs": lambda g: g.op("BipolarQuant", g.op("Add", "x", 0.5), 1.0),
    "16 bits": lambda g: g.quant("x", 16, 2.0**-13, signed=1),
    "clipped and leaky": lambda g: g.quant(
        g.op("LeakyRelu", g.op("Clip", "x", -1.0, 1.0)), 8, 0.01
    ),
    "thresholds": lambda g: g.op(
        "MultiThreshold", "x", np.sort(g.random.integers(-9, 9, (3, 3)) / 8), out_dtype="UINT2"
    ),
    "floats": lambda g: g.op("Mul", "x", 2.0),
}


@pytest.mark.parametrize("name", INPUTS)
def test_inputs(tmp_path, name):
    g = Builder(3, 4, 5)
    model, library = exported(g.model(g.conv(INPUTS[name](g), 3, 2)), tmp_path)
    on_boundaries = g.random.integers(-24, 25, (4, 3, 4, 5)).astype(np.float32) / 8
    on_boundaries[0, 0, 0] = 1e30, -1e30, -0.0, 1e-40, 2.0**24
    samples = [on_boundaries[name == "floats" :], model.random_inputs(4)]
    integers = check_coding(model, library, np.concatenate(samples))
    assert len(np.unique(integers)) > 1


@pytest.mark.parametrize("kind", ["uint8", "int8", "int16", "float32"])
@pytest.mark.parametrize("is_code", [False, True])
def test_raw_input(tmp_path, kind, is_code):
    g = Builder(3, 4, 5)
    scaling = {"std": (2.0,)} if is_code else {"mean": (9.0, 0.5, -3.0), "std": (58.4, 2.0, 7.0)}
    graph = g.model(g.conv(g.quant("x", 8, 0.5, signed=int(kind != "uint8")), 3, 2))
    model, library = exported(graph, tmp_path, Preprocessing(kind, **scaling).metadata())
    check_coding(model, library, model.random_inputs(4))
    header = (tmp_path / "net.h").read_text()
    assert f"typedef {'float' if kind == 'float32' else kind + '_t'} net_input_t;" in header
    assert "It is the raw data" in header
    assert macro(tmp_path, "INPUT_SCALE") == 0.5 if is_code else "2: scale 0.14285715f" in header


def test_the_headers_scales_lead_back_to_real_values(tmp_path):
    g = Builder(6)
    x = g.quant(g.op("Mul", g.op("Add", "x", 1.5), 4.0), 8, 0.5, 7, signed=1)
    model, library = exported(g.model(g.quant(g.dense(x, 6, 4), 8, 2.0, 100)), tmp_path)
    sample = np.array([[-3, -0.125, 0, 1, 2.5, 5]], np.float32)
    (integers,) = check_coding(model, library, sample)
    real = integers.ravel() * macro(tmp_path, "INPUT_SCALE") + macro(tmp_path, "INPUT_OFFSET")
    assert (real == sample).all()
    assert (macro(tmp_path, "OUTPUT_SCALE"), macro(tmp_path, "OUTPUT_OFFSET")) == (2, -200)


def top(g, x, k, **attributes):
    return g.op("TopK", x, np.array([k]), count=2, **attributes)


def flat(g, x):
    return g.op("Flatten", x)


def turned(g, x):
    return g.op("Transpose", x, perm=[0, 2, 3, 1])


TAILS = {
    "none": lambda g, x: [x],
    "softmax": lambda g, x: [g.op("Softmax", flat(g, x))],
    "sigmoid": lambda g, x: [g.op("Sigmoid", flat(g, x))],
    "falling": lambda g, x: [g.op("Mul", g.op("Softmax", flat(g, x)), -1.0)],
    "top k": lambda g, x: top(g, g.op("Softmax", flat(g, x)), 5),
    "last of equals": lambda g, x: [g.op("ArgMax", flat(g, x), axis=1, select_last_index=1)],
    "quantized": lambda g, x: [g.quant(g.op("Softmax", flat(g, x)), 8, 1 / 256)],
    "segmentation": lambda g, x: [
        g.op("ArgMax", x, axis=1, keepdims=0),
        turned(g, g.op("Softmax", x, axis=1)),
        g.op("LogSoftmax", g.op("Softmax", turned(g, x), axis=1), axis=2),
        *top(g, x, 2, axis=2, largest=0),
    ],
    "curves": lambda g, x: [
        g.op("Mul", g.op("Tanh", x), g.random.normal(size=(1, 5, 1, 1))),
        g.op("Concat", x, g.op("Sigmoid", x), axis=1),
        g.op("Mul", x, g.op("Tanh", g.op("Softplus", x))),
        g.op("Add", g.op("ArgMax", x, axis=1), np.arange(4.0).reshape(1, 4, 1, 1)),
    ],
    "bytes and then words": lambda g, x: [g.quant(x, 2, 0.5), x],
}


@pytest.mark.parametrize("name", TAILS)
def test_outputs(tmp_path, name):
    g = Builder(3, 5, 5)
    x = g.op("Mul", g.conv(g.quant("x"), 3, 5), 0.25)
    model, library = exported(g.model(*TAILS[name](g, x)), tmp_path)
    check_coding(model, library, model.random_inputs(12))


@pytest.fixture(scope="module")
def real_functions(tmp_path_factory):
    library = tmp_path_factory.mktemp("real") / "real.so"
    source = RUNTIME_DIR / "export/eq_real.c"
    check_call(require("gcc"), *WARNINGS, "-shared", "-I", RUNTIME_DIR, source, "-o", library)
    return ctypes.CDLL(str(library))


@pytest.mark.parametrize(
    ("name", "exact"),
    [
        ("exp", np.exp),
        ("log", np.log),
        ("tanh", np.tanh),
        ("sigmoid", lambda x: 1 / (1 + np.exp(-x))),
    ],
)
def test_curves_are_within_four_units_in_the_last_place(real_functions, name, exact):
    function = real_functions[f"eq_real_{name}"]
    function.restype, function.argtypes = ctypes.c_float, [ctypes.c_float]
    sizes = np.geomspace(1e-9, 88, 3000, dtype=np.float32)
    points = np.concatenate([sizes, 1 + sizes if name == "log" else -1.5 * sizes])
    wanted = exact(points.astype(np.float64))
    errors = np.abs([function(x) for x in points.tolist()] - wanted)
    assert (errors <= 4 * np.spacing(np.abs(wanted).astype(np.float32))).all()


def test_only_a_move_without_strides_needs_a_table():
    tables, places, i = Tables(), np.arange(24).reshape(2, 3, 4).transpose(2, 0, 1), np.arange(24)
    formula = tables.place(places).replace("u", "").replace("/", "//")
    assert (eval(formula, {"i": i}) == places.ravel()).all()
    assert not tables.definitions
    assert tables.place(np.array([0, 2, 3, 1])) == "table0[i]"
    assert "0, 2, 3, 1," in tables.definitions[0]
