"""What Keras, Larq and PyTorch write, for the random graphs. Each takes a Grower and a Map."""

from dataclasses import replace

import numpy as np


def larq_quantizer(grower, x):
    op = grower.op
    if grower.chance(0.5):
        return op(op(op(x, "Sign"), "Add", 0.1), "Sign")
    levels = grower.pick([1.0, 3.0, 3.0, 15.0])
    return op(op(op(op(x, "Clip", 0.0, 1.0), "Mul", levels), "Round"), "Div", levels + 1)


def curve(grower, x):
    op = grower.op
    gates = {
        "silu": lambda: op(x, "Sigmoid"),
        "hard swish": lambda: op(x, "HardSigmoid", alpha=1 / 6),
        "mish": lambda: op(op(x, "Softplus"), "Tanh"),
        "gelu": lambda: op(op(op(op(x, "Div", 2**0.5), "Erf"), "Add", 1.0), "Mul", 0.5),
    }
    kind = grower.pick([*gates, "Elu", "Selu", "Abs", "PRelu"])
    if kind in gates:
        return op(x, "Mul", gates[kind]().name)
    return op(x, kind, *[grower.per_channel(x, [-1, -0.25, 0.5])] * (kind == "PRelu"))


def gated(grower, x):
    """Squeeze-excite, or the same with one gate for each pixel."""
    g, x = grower.g, grower.quantized(x) if grower.chance(0.8) else x
    if grower.chance(0.7):
        means = replace(grower.op(x, "GlobalAveragePool"), sides=(1,) * len(x.sides))
        gate = grower.conv(grower.quantized(means), x.channels, keeps_size=True)
    else:
        gate = grower.conv(x, 1, keeps_size=True)
    gate = grower.op(gate, grower.pick(["Sigmoid", "HardSigmoid"]))
    gate = grower.quantized(gate) if grower.chance(0.7) else gate
    return replace(x, name=g.op("Mul", *grower.random.permutation([x.name, gate.name]).tolist()))


def paired(grower, x):
    other = grower.conv(x, x.channels, keeps_size=True)
    other = grower.quantized(other) if grower.chance(0.7) else other
    return grower.op(x, grower.pick(["Mul", "Max", "Min"]), other.name)


def per_pixel(grower, x):
    shape = grower.pick([(x.channels, *x.sides), x.sides])
    operand = grower.random.integers(-8, 9, shape) / grower.pick([4, 7.3])
    return grower.op(x, grower.pick(["PRelu", "PRelu", "Mul", "Add", "Max"]), operand)


def with_a_constant(grower, x):
    axis, sizes = grower.pick([1, 1, 2]), [1, x.channels, *x.sides]
    constant = grower.random.integers(-2, 3, [*sizes[:axis], 2, *sizes[axis + 1 :]]) / 2
    sizes[axis] += 2
    name = grower.g.op("Concat", *[x.name, constant][:: grower.pick([1, -1])], axis=axis)
    return replace(x, name=name, channels=sizes[1], sides=tuple(sizes[2:]))


def repeated(grower, x):
    """Keras's upsampling, along the last side."""
    sides, axes = (*x.sides[:-1], 2 * x.sides[-1]), len(x.sides) + 2
    x = grower.op(grower.op(x, "Unsqueeze", np.array([axes])), "Tile", np.array([*[1] * axes, 2]))
    return replace(grower.op(x, "Reshape", np.array([1, x.channels, *sides])), sides=sides)


def interpolated(grower, x):
    sides = tuple(grower.pick([2 * size, size + 3, size // 2 + 1]) for size in x.sides)
    rules = grower.pick(["half_pixel", "align_corners", "asymmetric", "pytorch_half_pixel"])
    amounts = "", "", np.array([1, x.channels, *sides])
    x = grower.op(x, "Resize", *amounts, mode="linear", coordinate_transformation_mode=rules)
    return replace(x, sides=sides)


def transposed(grower, x):
    random, axes, groups = grower.random, len(x.sides), grower.pick([1, 1, 2 - x.channels % 2])
    kernel, strides = random.integers(1, 5, axes), random.choice([1, 2, 2, 2, 3], axes)
    dilations, extra = random.choice([1, 1, 1, 2], axes), random.integers(0, strides)
    full = (np.array(x.sides) - 1) * strides + (kernel - 1) * dilations + 1 + extra
    pads, each = np.minimum(random.integers(0, 3, (2, axes)), (full - 1) // 2), grower.pick([1, 3])
    weights = grower.g.weights(x.channels, each, *kernel.tolist(), bits=grower.pick([1, 2, 4]))
    geometry = {"strides": strides, "dilations": dilations, "output_padding": extra, "pads": pads}
    attributes = {key: values.ravel().tolist() for key, values in geometry.items()}
    bias = random.integers(-4, 5, each * groups) / 2
    name = grower.g.op("ConvTranspose", x.name, weights, bias, group=groups, **attributes)
    name = grower.g.batch_norm(name, each * groups)
    return replace(x, name=name, channels=each * groups, sides=tuple((full - sum(pads)).tolist()))


def through_the_batch(grower, x):
    """PyTorch's channel shuffle by halves, or Keras's dense layer over the last side."""
    op, shape = grower.op, [1, x.channels, *x.sides]
    if x.channels % 2 == 0 and grower.chance(0.5):
        pairs = op(x, "Reshape", np.array([x.channels // 2, 2, -1]))
        halves = op(pairs, "Transpose", perm=[1, 0, 2])
        halves = op(halves, "Reshape", np.array([2, 1, -1, *x.sides]))
        return replace(op(halves, "Gather", np.int64(1), axis=0), channels=x.channels // 2)
    rows = op(x, "Reshape", np.array([-1, shape[-1]]))
    rows = op(rows, "MatMul", grower.g.weights(shape[-1], 5, bits=2))
    return replace(op(rows, "Reshape", np.array([*shape[:-1], 5])), sides=(*x.sides[:-1], 5))


GROWING = [repeated, interpolated, transposed]
"""The operators that make a map larger."""
OTHERS = [curve, curve, gated, paired, per_pixel, with_a_constant, through_the_batch]
