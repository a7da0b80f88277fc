"""Seeded random QONNX graphs, with branches, odd shapes, mixed widths and negative gammas."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from onnx import numpy_helper

import edgeq
from edgeq.limits import CONSTANT_ELEMENTS
from edgeq.network import Rounding
from testkit import random_operators
from testkit.graphs import Builder, oracle, outputs_by_name

MODES = ["ROUND", "round", *(rounding.name for rounding in Rounding)]


@dataclass(frozen=True)
class Map:
    name: str
    channels: int
    sides: tuple[int, ...]


class Grower:
    """Most constants are dyadic, so float32 is exact and ties are common. `is_exact` falls when
    something that rounds is added, and only then may a result on a boundary differ."""

    def __init__(self, seed, is_basic=False):
        """A basic graph has nothing from `random_operators`."""
        self.extras = None if is_basic else np.random.default_rng([seed, 1])
        self.random = np.random.default_rng(seed)
        first = Map(
            "x", self.pick([1, 3, 4, 8, 9]), self.pick([(7, 9), (4, 19), (23,), (6, 6), (8, 4)])
        )
        self.g = Builder(first.channels, *first.sides, seed=seed)
        self.is_exact = True
        x = self.op(self.op(first, "Mul", 2.0), "Sub", 1.0)
        self.is_exact = self.chance(0.9)
        self.maps = [self.quantized(x, is_input=True) if self.is_exact else x]

    def pick(self, choices):
        return choices[self.random.integers(len(choices))]

    def chance(self, share):
        return self.random.random() < share

    def takes_an_extra(self, share):
        return self.extras is not None and self.extras.random() < share

    def extra(self, x):
        """One of the operators in `random_operators`, any of which may round."""
        self.is_exact = False
        growing = random_operators.GROWING * (x.channels * int(np.prod(x.sides)) < 1000)
        return self.pick([*random_operators.OTHERS, *growing])(self, x)

    def op(self, x, op, *inputs, **attributes):
        return replace(x, name=self.g.op(op, x.name, *inputs, **attributes))

    def per_channel(self, x, choices):
        return self.random.choice(choices, (x.channels, *[1] * len(x.sides)))

    def quantized(self, x, is_input=False):
        if self.g.nodes[-1].op_type == "BatchNormalization" and self.takes_an_extra(0.2):
            return random_operators.larq_quantizer(self, x)
        g, scale, kind = self.g, self.pick([0.25, 0.5, 1.0, 2.0]), self.pick(range(12))
        follows_clamp = g.nodes[-1].op_type in ("Relu", "Clip", "MaxPool") or not self.is_exact
        if kind == 0 and (is_input or g.nodes[-1].op_type == "BatchNormalization"):
            return self.op(x, "BipolarQuant", scale)
        if kind == 1:
            zero = self.pick([np.uint8(0), np.uint8(101), np.int8(-3)])
            return self.op(
                self.op(x, "QuantizeLinear", scale / 16, zero), "DequantizeLinear", scale / 16, zero
            )
        if kind == 2:
            thresholds = np.sort(self.random.integers(-6, 7, (self.pick([1, x.channels]), 3)) / 2)
            layout = "NCHW" if len(x.sides) == 2 else "NCW"
            return self.op(
                x,
                "MultiThreshold",
                thresholds,
                out_dtype="INT8",
                out_scale=scale,
                out_bias=-scale,
                data_layout=layout,
            )
        bits, signed = self.pick([1, 2, 2, 2, 2, 3, 4, 8, 8, 12, 16]), self.pick([0, 1])
        signed &= (
            bits > 1
            or is_input
            or (g.nodes[-1].op_type == "BatchNormalization" and not follows_clamp)
        )
        narrow, zero = (self.pick([0, 1]), self.pick([0, 0, 1])) if bits > 1 else (0, 0)
        self.is_exact &= bits <= 12
        scale /= 2 ** max(bits - 4, 0)
        attributes = {"signed": signed, "narrow": narrow, "rounding_mode": self.pick(MODES)}
        x = self.op(x, self.pick(["Quant", "IntQuant"]), scale, zero, bits, **attributes)
        if bits == 8 and self.chance(0.3):
            x = self.op(x, "Trunc", scale, zero, 8, 4, rounding_mode=self.pick(MODES))
        return x

    def conv(self, x, channels=None, keeps_size=False):
        sides, axes = np.array(x.sides), len(x.sides)
        dilations = self.random.choice([1, 1, 1, 2], axes)
        kernel = np.minimum(self.random.integers(1, 5, axes), (sides - 1) // dilations + 1)
        reach, strides = (kernel - 1) * dilations + 1, self.random.choice([1, 1, 2], axes)
        pads = self.random.integers(0, 3, (2, axes))
        if keeps_size:
            strides, pads = np.ones(axes, int), np.array([(reach - 1) // 2, reach // 2])
        geometry, new = {"pads": pads.ravel().tolist()}, (sides + sum(pads) - reach) // strides + 1
        if (dilations == 1).all() and (kernel >= strides).all() and self.chance(0.2):
            geometry, new = (
                {"auto_pad": self.pick(["SAME_UPPER", "SAME_LOWER"])},
                -(-sides // strides),
            )
        groups = self.pick([1, 1, 1, x.channels, 2 - x.channels % 2]) if channels is None else 1
        channels = channels or (
            groups * self.pick([1, 2]) if groups > 1 else self.pick([2, 4, 8, 11])
        )
        shape = channels, x.channels // groups, *kernel.tolist()
        bits = self.pick([1, 1, 1, 1, 2, 2, 3, 4, 8, "float"])
        self.is_exact &= bits not in (8, "float")
        weights = (
            self.random.normal(size=shape) if bits == "float" else self.g.weights(*shape, bits=bits)
        )
        geometry |= {"strides": strides.tolist(), "dilations": dilations.tolist(), "group": groups}
        name = self.g.op("Conv", x.name, weights, kernel_shape=kernel.tolist(), **geometry)
        return Map(self.g.batch_norm(name, channels), channels, tuple(new.tolist()))

    def activation(self, x):
        kind = self.pick(
            ["Relu", "Relu", "Clip", "LeakyRelu", "PRelu", "Sigmoid", "Tanh", "HardSigmoid", "Neg"]
        )
        self.is_exact &= kind not in ("Sigmoid", "Tanh")
        inputs = {"Clip": [-1.0, 1.5], "PRelu": [self.per_channel(x, [0, 0.25, 2])]}.get(kind, [])
        return self.op(
            x, kind, *inputs, **{"alpha": 0.25} if kind in ("LeakyRelu", "HardSigmoid") else {}
        )

    def pool(self, x):
        sides, axes = np.array(x.sides), len(x.sides)
        if self.chance(0.15):
            self.is_exact = False
            return replace(
                self.op(x, self.pick(["GlobalAveragePool", "GlobalMaxPool"])), sides=(1,) * axes
            )
        kernel, stride = np.minimum(self.random.integers(2, 4, axes), sides), self.pick([1, 2])
        pads, is_average = self.random.integers(0, kernel), self.chance(0.5)
        ceil = int(
            not pads.any() and (kernel >= stride).all() and not is_average and self.chance(0.5)
        )
        attributes = {
            "kernel_shape": kernel.tolist(),
            "strides": [stride] * axes,
            "ceil_mode": ceil,
        }
        attributes |= {"count_include_pad": self.pick([0, 1])} if is_average else {}
        self.is_exact &= not is_average
        x = self.op(
            x, "AveragePool" if is_average else "MaxPool", pads=pads.tolist() * 2, **attributes
        )
        return replace(
            x,
            sides=tuple(((sides + 2 * pads - kernel + ceil * (stride - 1)) // stride + 1).tolist()),
        )

    def moved(self, x):
        sides, axes, kind = np.array(x.sides), len(x.sides), self.pick(range(6))
        if kind == 0:
            mode = self.pick(["constant", "constant", "edge", "reflect"])
            pads = np.minimum(self.random.integers(0, 3, (2, axes)), sides - 1)
            constant = self.pick([0.0, 0.0, 1.0])
            fill = [constant] if mode == "constant" else []
            x = self.op(x, "Pad", np.pad(pads, [(0, 0), (2, 0)]).ravel(), *fill, mode=mode)
            return replace(x, sides=tuple((sides + sum(pads)).tolist()))
        if kind == 1 and sides.prod() < 100:
            x = self.op(x, "Resize", "", [1.0, 1.0, *[2.0] * axes], mode="nearest")
            return replace(x, sides=tuple((2 * sides).tolist()))
        if kind == 2 and axes == 2 and not (sides % 2).any():
            return Map(
                self.g.op("SpaceToDepth", x.name, blocksize=2),
                4 * x.channels,
                tuple((sides // 2).tolist()),
            )
        if kind in (2, 3) and axes == 2 and x.channels % 4 == 0:
            name = self.g.op("DepthToSpace", x.name, blocksize=2, mode=self.pick(["DCR", "CRD"]))
            return Map(name, x.channels // 4, tuple((2 * sides).tolist()))
        if kind == 4 and x.channels > 2:
            _, name = self.g.op("Split", x.name, np.array([1, x.channels - 1]), axis=1, count=2)
            return Map(name, x.channels - 1, x.sides)
        bounds = [np.array([value]) for value in (-1, -(2**40), 1, -2)]
        return replace(self.op(x, "Slice", *bounds), channels=(x.channels + 1) // 2)

    def joined(self, x):
        twin = self.pick([other for other in self.maps if other.sides == x.sides] + [x])
        branch = self.conv(twin, x.channels, keeps_size=True)
        branch = self.quantized(branch) if self.chance(0.6) else branch
        if self.chance(0.5):
            return self.op(x, self.pick(["Add", "Add", "Sub"]), branch.name)
        parts = [x, branch, *[twin] * self.pick([0, 1, 3])]
        name = self.g.op("Concat", *(part.name for part in parts), axis=1)
        return Map(name, sum(part.channels for part in parts), x.sides)

    def grow(self):
        """Returns the graph's outputs."""
        for _ in range(self.pick([1, 2, 3])):
            x = self.maps[-1]
            x = self.conv(x) if self.chance(0.8) else x
            for change in self.random.permutation(
                [self.joined, self.activation, self.pool, self.moved]
            ):
                x = change(x) if self.chance(0.35) else x
            x = self.extra(x) if self.takes_an_extra(0.25) else x
            if self.chance(0.9):
                x = self.quantized(x)
            else:
                self.is_exact = False
            for change in self.pool, self.moved:
                x = change(x) if self.chance(0.2) else x
            x = self.extra(x) if self.takes_an_extra(0.15) else x
            self.maps.append(x)
        last = x.name
        if self.chance(0.5):
            size = x.channels * int(np.prod(x.sides))
            last = self.g.dense(self.g.op("Flatten", last), size, 5, self.pick([1, 2, 8]))
            last = self.g.batch_norm(last, 5) if self.chance(0.5) else last
        return list(dict.fromkeys([last, *[self.maps[1].name] * self.chance(0.3)]))


def _starts_on_a_boundary(grower, folder, sample, context):
    """Whether the first quantizer that differs is within float32's error of a boundary there."""
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in grower.g.constants}
    kinds = (
        "Quant",
        "IntQuant",
        "BipolarQuant",
        "QuantizeLinear",
        "MultiThreshold",
        "Sign",
        "Round",
    )
    nodes = [n for n in grower.g.nodes if n.op_type in kinds and n.input[0] not in constants]
    model = edgeq.load(grower.g.save(folder / "inner.onnx", *(node.output[0] for node in nodes)))
    ours = outputs_by_name(model, sample[None], "reference")
    for node in nodes:
        differs = np.abs(ours[node.output[0]] - context[node.output[0]]) > 1e-6
        if not differs.any():
            continue
        x = context[node.input[0]].astype(np.float64)
        first = constants[node.input[1]] if len(node.input) > 1 else 1
        if node.op_type == "MultiThreshold":
            distance = np.moveaxis(
                np.abs(np.moveaxis(x, 1, -1)[..., None] - first).min(axis=-1), -1, 1
            )
        else:  # every rounding mode has its boundaries at multiples of half its scale
            nearest = (
                0
                if node.op_type in ("BipolarQuant", "Sign")
                else np.rint(2 * x / first) * first / 2
            )
            distance = np.abs(x - nearest)
        return distance[differs].max() <= 2e-6 * max(1, np.abs(x).max())
    return False


def check(seed, folder, is_basic=False):
    """Compares qonnx's executor, the reference and the C runtime on one graph.

    Returns "equal", or "boundary" where every difference starts on a float32 rounding
    boundary, or "too large" for weights beyond the limit, which must be refused. Anything else
    fails an assertion.
    """
    grower = Grower(seed, is_basic)
    names = grower.grow()
    path = grower.g.save(folder / "random.onnx", *names)
    if any(np.prod(tensor.dims) > CONSTANT_ELEMENTS for tensor in grower.g.constants):
        with pytest.raises(edgeq.EdgeqError, match="beyond the limit"):
            edgeq.load(path)
        return "too large"
    model = edgeq.load(path)
    inputs = model.random_inputs(3, seed)
    assert edgeq.verify(model, inputs).verified, f"seed {seed}: the host differs from the reference"
    outputs, outcome = outputs_by_name(model, inputs, "reference"), "equal"
    for number, context in enumerate(oracle(model.path, inputs)):
        for name in names:
            expected, actual = context[name][0], outputs[name][number]
            assert actual.shape == expected.shape, f"seed {seed}: the shapes differ"
            if np.abs(actual - expected).max() > 1e-5 * max(1, np.abs(expected).max()):
                is_excused = not grower.is_exact and _starts_on_a_boundary(
                    grower, folder, inputs[number], context
                )
                assert is_excused, f"seed {seed}: {name} differs from qonnx's"
                outcome = "boundary"
    return outcome
