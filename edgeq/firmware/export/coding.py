"""The nodes before a Network and after it, as C statements on a float `x` of element `i`."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, assert_never

import numpy as np
from numpy.typing import NDArray

from edgeq.firmware.export import c_text
from edgeq.firmware.export.c_text import Tables
from edgeq.lower.coding import InputCoding, OutputCoding
from edgeq.network import Network, Rounding
from edgeq.ops import Elementwise, Quantize, Rank, Rearrange, Softmax
from edgeq.ops.chain import Chain, Function
from edgeq.ops.quantizers import Quantizer, Staircase

Spread = Callable[[NDArray[Any]], NDArray[Any]]
"""A function that gives a constant's value for each i."""


def _function(function: Function, spread: Spread, tables: Tables) -> str:
    kind, operand = function
    match kind:
        case "add":
            form = "x + {0}"
        case "mul":
            form = "x * {0}"
        case "div":
            form = "x / {0}"
        case "max":
            form = "x < {0} ? {0} : x"
        case "min":
            form = "x > {0} ? {0} : x"
        case "leaky":
            form = "x < 0 ? x * {0} : x"
        case _:
            is_own = kind in ("sigmoid", "tanh")
            curve = f"eq_real_{kind}(x)" if is_own else f"eq_curve(EQ_FUNCTION_{kind.upper()}, x)"
            if operand.all():
                return curve
            form = f"{{0}} > 0 ? {curve} : x"
    return form.format(tables.real(spread(operand)))


def _chain(chain: Chain, spread: Spread, tables: Tables) -> Iterator[str]:
    return (_function(function, spread, tables) for function in chain.functions)


def _quantizer(quantizer: Quantizer, spread: Spread, tables: Tables) -> Iterator[str]:
    """x's values in turn, as Quantizer.integers() has them."""
    if isinstance(quantizer, Staircase):
        row = tables.row(np.stack([spread(x) for x in quantizer.thresholds], axis=1))
        yield f"eq_real_staircase(x, {row}, {len(quantizer.thresholds)})"
        return
    yield from _chain(Chain().then("div", quantizer.scale), spread, tables)
    add_zero = _chain(Chain().then("add", quantizer.zero), spread, tables)
    if quantizer.rounding is None:
        yield from (*add_zero, "x >= 0 ? 1.0f : -1.0f")
        return
    rounded = f"eq_real_round(x, EQ_ROUND_{quantizer.rounding.name})"
    if quantizer.rounds_first:
        yield rounded
    yield from add_zero
    yield f"eq_real_clamp(x, {c_text.real(quantizer.low)}, {c_text.real(quantizer.high)})"
    yield rounded


def input_expressions(coding: InputCoding, network: Network, tables: Tables) -> list[str]:
    """x's values in turn, as InputCoding.encode() has them. i counts the Network's elements."""

    def spread(constant: NDArray[Any]) -> NDArray[Any]:
        return np.broadcast_to(constant, coding.order.size)[coding.order.ravel()]

    chain, quantizer, shift = coding.chain, coding.quantizer, Chain()
    if coding.preprocessing and not coding.raw_is_code:
        mean, std = coding.preprocessing.scaling(coding.shape)
        chain = Chain().then("mul", std.ravel()).then("add", mean.ravel())
        quantizer = None if network.input.is_float else _whole_numbers(network)
    elif quantizer:
        shift = shift.then("add", network.input_low - quantizer.low)
    return [
        *_chain(chain, spread, tables),
        *(_quantizer(quantizer, spread, tables) if quantizer else ()),
        *_chain(shift, spread, tables),
    ]


def _whole_numbers(network: Network) -> Quantizer:
    low = network.input_low
    return Quantizer(np.ones(()), np.zeros(()), low, low + network.input.high, Rounding.HALF_EVEN)


@dataclass(frozen=True)
class DecoderStage:
    """An eq_stage of eq_decoder.h: x's first value, and its next ones."""

    name: str
    first: str
    expressions: list[str]


def byte_offset(coding: OutputCoding, network: Network, tables: Tables) -> str:
    """Where element i of the source graph's tensor lies in the caller's output."""
    size = network.outputs[coding.number].dtype.itemsize
    place, start = tables.place(coding.index), network.output_offsets[coding.number]
    offset = place if size == 1 else f"{size}u * ({place})"
    return f"{start}u + {offset}" if start else offset


def output_stages(
    coding: OutputCoding, network: Network, function: str, tables: Tables
) -> tuple[list[DecoderStage], str]:
    """OutputCoding.decode() as C functions named `function` and a number.

    Also gives the order in which to ask the last for its elements: line by line of a softmax.
    """
    kind = c_text.type_name(network.outputs[coding.number].dtype)
    read = f"(float)eq_output_{kind}(decoder->output, {byte_offset(coding, network, tables)})"
    scaling = Chain().then("mul", coding.scale).then("add", coding.offset)
    stages: list[DecoderStage] = []

    def add(first: str) -> None:
        stages.append(DecoderStage(f"{function}{len(stages)}", first, []))

    add(read)
    stages[0].expressions.extend(_chain(scaling, np.ravel, tables))
    lines: NDArray[Any] = np.zeros(coding.index.shape)
    for op in coding.tail:
        before, shape = stages[-1].name, lines.shape
        match op:
            case Rearrange():
                lines = lines.ravel()[op.places()]
                if (place := tables.place(op.places())) != "i":
                    add(f"{before}(decoder, {place})")
            case Softmax():
                is_log, axes = str(op.is_log).lower(), tuple(axis - 1 for axis in op.axes)
                add(f"eq_softmax(decoder, {before}, i, {_along(shape, axes)}, {is_log})")
                firsts = np.arange(lines.size).reshape(shape).min(axes, keepdims=True)
                lines = np.broadcast_to(firsts, shape)
            case Rank():
                along = _along(shape, (op.axis - 1,))
                add(f"eq_rank(decoder, {before}, i, {along}, {op.count}, {_flags(op)})")
                lines = lines.take(range(op.count), op.axis - 1)
            case Elementwise() | Quantize():
                if op.shape != shape:  # a constant broadcasts it
                    places = np.broadcast_to(np.arange(lines.size).reshape(shape), op.shape)
                    add(f"{before}(decoder, {tables.place(places)})")
                    lines = np.broadcast_to(lines, op.shape)
                stages[-1].expressions.extend(_elementwise(op, tables))
            case _:
                assert_never(op)
    return stages, tables.place(np.argsort(lines.ravel(), kind="stable"))


def _elementwise(op: Elementwise | Quantize, tables: Tables) -> Iterator[str]:
    def spread(constant: NDArray[Any]) -> NDArray[Any]:
        return np.broadcast_to(constant, (1, *op.shape)).ravel()

    if isinstance(op, Elementwise):
        return _chain(op.chain, spread, tables)
    return _quantizer(op.quantizer, spread, tables)


def _along(shape: tuple[int, ...], axes: tuple[int, ...]) -> str:
    """The length and the stride of neighbouring axes."""
    return f"{math.prod(shape[axis] for axis in axes)}, {math.prod(shape[axes[-1] + 1 :])}"


def _flags(op: Rank) -> str:
    flags = {"SMALLEST": not op.is_largest, "LAST_WINS": op.last_wins, "VALUES": op.is_values}
    return " | ".join(f"EQ_RANK_{name}" for name, is_set in flags.items() if is_set) or "0"


def keeps_the_top_score(coding: OutputCoding) -> bool:
    """Whether the largest integer stays the largest result, and in its place."""
    return all(
        (isinstance(op, Rearrange) and op.index is None)
        or (isinstance(op, Softmax) and max(op.shape) in [op.shape[x - 1] for x in op.axes])
        for op in coding.tail
    )


def described(coding: OutputCoding) -> list[str]:
    """The nodes that change an output's values after its scale and offset."""
    words: list[str] = []
    for op in coding.tail:
        match op:
            case Softmax():
                words.append("LogSoftmax" if op.is_log else "Softmax")
            case Rank():
                words.append("TopK" if op.count > 1 or op.is_values else "ArgMax")
            case Elementwise():
                words += [kind.capitalize() for kind, _ in op.chain.functions]
            case Quantize():
                words.append("Quant")
            case Rearrange():
                pass
            case _:
                assert_never(op)
    return words
