"""Model files that are damaged from a seed: in their bytes, or in what an ONNX graph says."""

import random
import shutil
import warnings
from contextlib import suppress

import numpy as np
import onnx
from google.protobuf.message import DecodeError

import edgeq
from edgeq.ops.reading.table import HANDLERS

INTEGERS = [0, 1, 2, 3, -1, -2, 7, 255, 4097, 2**20, 2**31 - 1, -(2**31), 2**40, 2**63 - 1]
FLOATS = [0, -0.0, -1, 0.5, 1e-45, 1e-30, 1e30, 3e38, 33, np.inf, -np.inf, np.nan]


def _bytes(data, rng):
    """A TFLite file's tables are mostly at its two ends, around the weights."""
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        reach = rng.choice([600, 4000, len(data)])
        at = rng.choice([1, -1]) * rng.randrange(reach + 1) % max(len(data), 1)
        kind = rng.randrange(8)
        if kind < 3:
            data[at & ~3 : (at & ~3) + 4] = (rng.choice(INTEGERS) % 2**32).to_bytes(4, "little")
        elif kind < 7:
            data[at : at + 1] = bytes([rng.choice([rng.randrange(256), rng.randrange(8)])])
        else:
            del data[at : at + rng.choice([1, 50, len(data)])]
    return bytes(data)


def _any_value(rng):
    integers = [rng.choice(INTEGERS) for _ in range(rng.randint(1, 4))]
    tensor = onnx.numpy_helper.from_array(np.array(integers))
    return rng.choice([integers[0], integers, float(rng.choice(FLOATS)), "text", ["a"], tensor])


def _change_constant(tensor, rng):
    if tensor.data_location or rng.random() < 0.15:
        tensor.data_type = rng.randrange(26)
        return
    array = onnx.numpy_helper.to_array(tensor).copy()
    value = np.array(rng.choice(FLOATS if array.dtype.kind == "f" else INTEGERS))
    kind = rng.randrange(6)
    if kind < 3 and array.size:
        array.flat[rng.choice([slice(None), rng.randrange(array.size)])] = value.astype(array.dtype)
    elif kind == 3:
        array = array.astype(rng.choice([bool, np.int64, np.float64, np.complex64, str]))
    else:
        array = rng.choice([array.T, array.ravel()[:0], array.ravel(), array[..., None], value])
    tensor.CopyFrom(onnx.numpy_helper.from_array(array, tensor.name))


def _change_graph(graph, rng):
    node, kind = rng.choice(graph.node), rng.randrange(12)
    names = ["", *(x for other in graph.node for x in [*other.input, *other.output])]
    if kind < 4:
        _change_constant(rng.choice(graph.initializer), rng)
    elif kind == 4:
        attribute = rng.choice([x for other in graph.node for x in other.attribute])
        attribute.CopyFrom(onnx.helper.make_attribute(attribute.name, _any_value(rng)))
    elif kind == 5:
        integers = rng.choice([x.ints for other in graph.node for x in other.attribute if x.ints])
        integers[rng.randrange(len(integers))] = rng.choice(INTEGERS)
    elif kind == 6:
        node.op_type = rng.choice(sorted(HANDLERS))
    elif kind == 7:
        node.input[rng.randrange(len(node.input))] = rng.choice(names)
    elif kind == 8:
        del rng.choice([node.input, node.attribute, node.output])[-1]
    elif kind == 9:
        rng.choice([node.output, node.input]).append(rng.choice(names))
    elif kind == 10:
        rng.choice(graph.input[0].type.tensor_type.shape.dim).dim_value = rng.choice(INTEGERS)
    else:
        graph.output[0].name = rng.choice(names)


def mutant(source, seed, folder):
    rng, data = random.Random(f"{source.name} {seed}"), source.read_bytes()
    for external in source.parent.glob(f"{source.name}.data"):
        shutil.copy(external, folder)
    changed = _bytes(data, rng)
    if source.suffix == ".onnx" and seed % 4:
        with suppress(DecodeError), np.errstate(all="ignore"):
            model = onnx.load_model_from_string(data)
            for _ in range(rng.choice([1, 1, 2, 3])):
                with suppress(IndexError, ValueError, TypeError, KeyError, NotImplementedError):
                    _change_graph(model.graph, rng)
            changed = model.SerializeToString()
    (folder / source.name).write_bytes(changed)
    return folder / source.name


def outcome_of(path):
    """Anything but an EdgeqError is raised, and so is a warning from NumPy."""
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        try:
            model = edgeq.load(path)
            if edgeq.info(model, board="stm32").macs < 10**7:
                edgeq.run(model, model.random_inputs(1))
        except edgeq.EdgeqError as error:
            assert "C runtime stopped" not in str(error), error
            return "refused"
    return "worked"
