"""Float models for the quantizer: the float forms of the random graphs, and a small classifier."""

import numpy as np
import onnx

import edgeq
from testkit.graphs import Builder, outputs_by_name
from testkit.random_graphs import Grower


class FloatGrower(Grower):
    """The same branches, pools and moves, with no quantizer and with plain weights."""

    def __init__(self, seed):
        super().__init__(seed)
        self.g.weights = lambda *shape, **_: self.random.normal(size=shape)

    def quantized(self, x, is_input=False):
        return x

    def save(self, path):
        outputs = [name for name in self.grow() if name != self.maps[0].name]
        if not any(node.op_type in ("Conv", "MatMul") for node in self._needed(outputs)):
            outputs = [self.conv(self.maps[-1]).name]
        return self.g.save(path, *outputs)

    def _needed(self, outputs):
        names = set(outputs)
        for node in reversed(self.g.nodes):
            if names.intersection(node.output):
                names.update(node.input)
                yield node


def on_qonnx(path, samples):
    """Each output by name, batch first, from qonnx's executor on the file as it was written."""
    from qonnx.core.modelwrapper import ModelWrapper
    from qonnx.core.onnx_exec import execute_onnx

    model = ModelWrapper(str(path))
    runs = [execute_onnx(model, {model.graph.input[0].name: x[None]}) for x in samples]
    return {name: np.concatenate([run[name] for run in runs]) for name in runs[0]}


def on_host(path, samples):
    return outputs_by_name(edgeq.load(path), samples, "host")


def distances(expected, actual):
    """For each sample, the largest difference over the largest value, of any output."""
    return np.max(
        [
            np.abs(actual[name] - x).reshape(len(x), -1).max(axis=1) / (np.abs(x).max() + 1e-9)
            for name, x in expected.items()
        ],
        axis=0,
    )


def float_kernels(path):
    return [layer.name for layer in edgeq.info(path).layers if "float" in layer.kernel]


def activation_quantizers(path):
    """(scale, zero point, bits, signed) of each, in the file's order."""
    graph = onnx.load(path).graph
    constants = {x.name: onnx.numpy_helper.to_array(x) for x in graph.initializer}
    return [
        (
            *(constants[name].item() for name in node.input[1:]),
            onnx.helper.get_node_attr_value(node, "signed"),
        )
        for node in graph.node
        if node.op_type == "Quant" and node.input[0] not in constants
    ]


def small_classifier(path, count=600, seed=0):
    """A 1-D network of random features with a fitted last layer, and (samples, labels) that it
    tells apart: four waveforms in noise. Its layers are first, second, third and last."""
    g = Builder(3, 24, seed=seed)
    random, x, channels = g.random, "x", 3
    labels = random.integers(4, size=count)
    shapes = np.sin(np.arange(24) * random.uniform(0.3, 2.5, (4, 3, 1)))
    samples = (shapes[labels] + random.normal(0, 1.1, (count, 3, 24))).astype(np.float32)
    for name, width in ("first", 16), ("second", 16), ("third", 8):
        weights = random.normal(size=(width, channels, 3)) * (2 / 3 / channels) ** 0.5
        x = g.op("Conv", x, weights, random.normal(0, 0.1, width), pads=[1, 1], name=name)
        x, channels = g.op("Relu", x), width
    x = g.op("Flatten", g.op("MaxPool", x, kernel_shape=[2], strides=[2]))
    features = np.column_stack([edgeq.load(g.save(path, x)).run(samples), np.ones(count)])
    ridge = features.T @ features + 10 * np.eye(features.shape[1])
    fitted = np.linalg.solve(ridge, features.T @ (8 * np.eye(4)[labels]))
    scores = g.op("Gemm", x, fitted[:-1], fitted[-1], name="last")
    return g.save(path, g.op("Softmax", scores)), samples, labels
