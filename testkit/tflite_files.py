"""Writes small TFLite files, and runs them on LiteRT's reference kernels."""

import flatbuffers
import numpy as np
import pytest

import edgeq

litert = pytest.importorskip("ai_edge_litert.interpreter")
schema = pytest.importorskip("ai_edge_litert.schema_py_generated")

SAME, VALID, RELU, RELU6 = 0, 1, 1, 3
INPUT = (1, 6, 8, 4)
RANDOM = np.random.default_rng(0)


class File:
    """A TFLite model under construction. Tensor 0 is its input; an array stands for a constant."""

    def __init__(self, shape=INPUT, **input_options):
        self.model, self.graph = schema.ModelT(), schema.SubGraphT()
        self.model.version, self.model.subgraphs = 3, [self.graph]
        self.model.buffers, self.model.operatorCodes = [schema.BufferT()], []
        self.graph.tensors, self.graph.operators = [], []
        self.graph.inputs = [self.tensor(shape, **input_options)]

    def tensor(self, shape, dtype=np.float32, data=None, scale=None, zero=0, axis=0):
        tensor = schema.TensorT()
        tensor.shape, tensor.name = list(shape), f"tensor{len(self.graph.tensors)}"
        tensor.type = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        if data is not None:
            tensor.buffer = len(self.model.buffers)
            self.model.buffers.append(schema.BufferT())
            self.model.buffers[-1].data = np.frombuffer(data.astype(dtype).tobytes(), np.uint8)
        if scale is not None:
            tensor.quantization = q = schema.QuantizationParametersT()
            q.scale, q.quantizedDimension = np.ravel(scale).tolist(), axis
            q.zeroPoint = [zero] * len(q.scale)
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def op(self, kind, inputs, shapes, options=None, output=None, **fields):
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = getattr(schema.BuiltinOperator, kind)
        code.deprecatedBuiltinCode = min(code.builtinCode, 127)
        operator.opcodeIndex = len(self.model.operatorCodes)
        self.model.operatorCodes.append(code)
        operator.inputs = [
            x
            if isinstance(x, int)
            else self.tensor(x.shape, np.int32 if x.dtype.kind == "i" else np.float32, x)
            for x in inputs
        ]
        shapes = shapes if isinstance(shapes, list) else [shapes]
        operator.outputs = [self.tensor(shape, **output or {}) for shape in shapes]
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, f"{options}Options")
            operator.builtinOptions = getattr(schema, f"{options}OptionsT")(**fields)
        self.graph.operators.append(operator)
        return operator.outputs[-1] if shapes else None

    def _handle(self, name):
        handle = self.op("VAR_HANDLE", [], (), "VarHandle", sharedName=name, container="")
        self.graph.tensors[handle].type = schema.TensorType.RESOURCE
        return handle

    def variable(self, name, initial=None, **options):
        """Its handle. `options` are those of the tensor of its `initial` value."""
        if initial is not None:
            main = self.graph
            if len(self.model.subgraphs) == 1:
                self.op("CALL_ONCE", [], [], "CallOnce", initSubgraphIndex=1)
                self.model.subgraphs.append(schema.SubGraphT(tensors=[], operators=[]))
            self.graph = self.model.subgraphs[1]
            value = self.tensor(initial.shape, data=initial, **options)
            self.op("ASSIGN_VARIABLE", [self._handle(name), value], [])
            self.graph = main
        return self._handle(name)

    def save(self, path, *outputs):
        self.graph.outputs, builder = list(outputs), flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), file_identifier=b"TFL3")
        path.write_bytes(builder.Output())
        return path


def litert_output(path, sample):
    return litert_stream(path, [sample])[0]


def litert_stream(path, samples):
    """The first output for each of the samples, in turn."""
    interpreter = litert.Interpreter(
        str(path), experimental_op_resolver_type=litert.OpResolverType.BUILTIN_REF
    )
    interpreter.allocate_tensors()
    outputs = []
    for sample in samples:
        interpreter.set_tensor(0, sample)
        interpreter.invoke()
        outputs.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))
    return outputs


def normal(*shape):
    return RANDOM.normal(size=shape)


def ints(*values):
    return np.array(values)


def agrees(path):
    model = edgeq.load(path)
    x = 4 * model.random_inputs(1)
    assert edgeq.verify(model, x).verified
    np.testing.assert_allclose(model.run(x), litert_output(path, x), rtol=1e-5, atol=1e-5)
    return model
