"""Writes small QONNX files, and runs them on qonnx's executor."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

QONNX = "qonnx.custom_op.general"
QONNX_OPS = ("Quant", "IntQuant", "BipolarQuant", "Trunc", "MultiThreshold")


class Builder:
    """Each method adds nodes and returns the name of the result. Arrays become constants."""

    def __init__(self, *shape, seed=0, batch=1, qonnx_version=1):
        self.qonnx_version = qonnx_version
        self.shape, self.batch = shape, batch
        self.random = np.random.default_rng(seed)
        self.nodes, self.constants = [], []

    def _name(self, value):
        if isinstance(value, str):
            return value
        array = np.asarray(value)
        is_typed = isinstance(value, np.ndarray | np.generic) and array.dtype.kind in "iu"
        array = array if is_typed else array.astype(np.float32)
        self.constants.append(numpy_helper.from_array(array, f"c{len(self.constants)}"))
        return self.constants[-1].name

    def op(self, op, *inputs, name=None, domain=None, count=1, **attributes):
        outputs = [f"t{len(self.nodes)}.{i}" if i else f"t{len(self.nodes)}" for i in range(count)]
        domain = domain if domain is not None else QONNX if op in QONNX_OPS else ""
        name = name or f"{op}{len(self.nodes)}"
        inputs = [self._name(value) for value in inputs]
        self.nodes.append(helper.make_node(op, inputs, outputs, name, domain=domain, **attributes))
        return outputs if count > 1 else outputs[0]

    def quant(self, x, bits=2, scale=1.0, zero=0, signed=0, narrow=0, mode="ROUND", **options):
        attributes = {"signed": signed, "narrow": narrow, "rounding_mode": mode}
        return self.op("Quant", x, scale, zero, bits, **attributes, **options)

    def weights(self, *shape, bits=1, scale=1.0):
        values = self.random.normal(size=shape) * scale
        if bits == 1:
            return self.op("BipolarQuant", values, scale)
        return self.quant(values, bits, np.asarray(scale) / 2 ** (bits - 2), signed=1)

    def conv(self, x, inputs, outputs, kernel=(3, 3), bits=1, **attributes):
        weights = self.weights(outputs, inputs, *kernel, bits=bits)
        return self.op("Conv", x, weights, kernel_shape=kernel, **attributes)

    def dense(self, x, inputs, outputs, bits=1, **options):
        return self.op("MatMul", x, self.weights(inputs, outputs, bits=bits), **options)

    def batch_norm(self, x, channels, spread=4):
        """Gammas of any sign. All is dyadic, so float32 is exact and ties are common."""
        gamma = self.random.choice([-2, -1, -0.5, 0, 0.5, 1, 2], channels)
        beta, mean = self.random.integers(-4, 5, (2, channels)) / 2
        variance = np.full(channels, float(spread) ** 2)
        return self.op("BatchNormalization", x, gamma, beta, mean, variance, epsilon=0.0)

    def model(self, *outputs):
        graph = helper.make_graph(
            self.nodes,
            "test",
            [helper.make_tensor_value_info("x", TensorProto.FLOAT, [self.batch, *self.shape])],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            self.constants,
        )
        opsets = [helper.make_opsetid("", 13), helper.make_opsetid(QONNX, self.qonnx_version)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=8)

    def save(self, path, *outputs):
        onnx.save(self.model(*outputs), path)
        return path


def oracle(path, inputs):
    """For each sample, the value of every tensor."""
    from qonnx.core.modelwrapper import ModelWrapper
    from qonnx.core.onnx_exec import execute_onnx
    from qonnx.transformation.infer_shapes import InferShapes

    model = ModelWrapper(str(path)).transform(InferShapes())
    return [execute_onnx(model, {"x": x[None]}, return_full_exec_context=True) for x in inputs]


def outputs_by_name(model, inputs, on):
    outputs = model.run(inputs, on=on)
    return outputs if isinstance(outputs, dict) else dict.fromkeys(model.output_shapes, outputs)
