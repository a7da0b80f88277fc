"""Writes a chain's functions as ONNX nodes. One that the opset lacks is spelled out."""

import math
from typing import Any, assert_never

import numpy as np

from edgeq.ops.chain import Function
from edgeq.quantizer.onnx_builder import OnnxBuilder, Operand

_GELU_SLOPE = math.sqrt(8 / math.pi)


def write_function(file: OnnxBuilder, name: str, function: Function, x: str, output: str) -> None:
    def node(operator: str, *inputs: Operand | float, to: str = "", **attributes: Any) -> str:
        operands = [np.array(value) if isinstance(value, float) else value for value in inputs]
        return file.node(name, operator, operands, to or file.new_tensor(name), **attributes)

    def times_x(gate: str) -> None:
        node("Mul", x, gate, to=output)

    kind, operand = function
    is_on = kind == "leaky" or not function.is_curve or operand.all()
    assert is_on, "only the lowering turns a curve off for some channels"
    match kind:
        case "max" if not operand.any() and operand.size == 1:
            node("Relu", x, to=output)
        case "add" | "mul" | "div" | "max" | "min":
            node(kind.capitalize(), x, operand, to=output)
        case "leaky" if operand.size == 1:
            node("LeakyRelu", x, to=output, alpha=operand.item())
        case "leaky":
            node("PRelu", x, operand, to=output)
        case "sigmoid" | "tanh" | "elu" | "softplus" | "erf" | "exp":
            node(kind.capitalize(), x, to=output)
        case "square":
            times_x(x)
        case "hard_swish":
            times_x(node("HardSigmoid", x, alpha=1 / 6, beta=0.5))
        case "silu":
            times_x(node("Sigmoid", x))
        case "mish":
            times_x(node("Tanh", node("Softplus", x)))
        case "gelu":
            times_x(node("Add", node("Mul", node("Erf", node("Div", x, math.sqrt(2))), 0.5), 0.5))
        case "gelu_tanh":
            slope = node("Add", node("Mul", node("Mul", x, x), 0.044715 * _GELU_SLOPE), _GELU_SLOPE)
            times_x(node("Sigmoid", node("Mul", x, slope)))
        case _:
            assert_never(kind)
