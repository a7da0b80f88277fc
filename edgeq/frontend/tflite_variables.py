"""TFLite's variables, in which a streaming model keeps what it has heard so far.

A variable holds a tensor's stored numbers, and whatever reads it applies its own scale. A subgraph
of CALL_ONCE gives the initial values.
"""

from dataclasses import dataclass

import numpy as np

from edgeq.frontend.tflite_operator import FileReader, Operator, RefusedError

VARIABLE_OPERATORS = ("CALL_ONCE", "VAR_HANDLE", "READ_VARIABLE", "ASSIGN_VARIABLE")


@dataclass
class _Variable:
    number: int
    initial: str | None = None
    """This and the next two name the values that it has, in TFLite's layout."""
    recalled: str | None = None
    assigned: str | None = None
    form: tuple[list[int], str] | None = None
    """Its shape and its type."""


class Variables:
    def __init__(self, input_name: str) -> None:
        self._input = input_name
        self._by_name: dict[tuple[bytes, bytes], _Variable] = {}
        self._by_handle: dict[tuple[bool, int], _Variable] = {}
        self.is_initializing = False
        """Whether the operators are those of CALL_ONCE's subgraph."""

    def declare(self, op: Operator) -> None:
        options = op.options("VarHandle")
        name = options.Container() or b"", options.SharedName() or b""
        variable = self._by_name.setdefault(name, _Variable(len(self._by_name)))
        self._by_handle[self.is_initializing, op.outputs[0]] = variable

    def _variable(self, op: Operator, tensor: int) -> _Variable:
        """The operator's variable, which `tensor` is read from or assigned to."""
        variable = self._by_handle[self.is_initializing, op.inputs[0]]
        shape, kind = form = op.reader.shape(tensor), op.reader.dtype(tensor).name
        is_scaled = kind in ("int8", "uint8") and op.reader.quantization(tensor) is not None
        if not (is_scaled or kind == "float32"):
            raise RefusedError(f"its variable holds {kind}. Convert it as float32 or as int8.")
        if not 2 <= len(shape) <= 4 or shape[0] != 1:
            raise RefusedError(
                f"its variable has the shape {shape}. Give it a batch axis of 1, and one to three "
                "more."
            )
        if variable.form not in (None, form):
            raise RefusedError("its variable changes its shape or type. Keep to one of each.")
        variable.form = form
        return variable

    def read(self, op: Operator) -> str:
        reader, variable = op.reader, self._variable(op, op.outputs[0])
        if variable.assigned is None and variable.recalled is None:
            if variable.initial is None:
                raise RefusedError("its variable has no initial value. Convert it with one.")
            kind = reader.dtype(op.outputs[0])
            variable.recalled = reader.node(
                "READ_VARIABLE",
                *(self._input, variable.initial),
                variable=variable.number,
                lowest=None if kind.kind == "f" else np.iinfo(kind).min,
            )
        stored = variable.assigned or variable.recalled
        if grid := reader.quantization(op.outputs[0]):
            stored = reader.node("DequantizeLinear", stored, *grid[:2])
        return op.back(str(stored))

    def assign(self, op: Operator) -> None:
        reader, variable = op.reader, self._variable(op, op.inputs[1])
        stored = reader.as_tflite(op.inputs[1])
        if grid := reader.quantization(op.inputs[1]):
            stored = reader.node("QuantizeLinear", stored, *grid[:2])
        if self.is_initializing:
            variable.initial = stored
        else:
            variable.assigned = stored

    def updates(self, reader: FileReader) -> tuple[str, ...]:
        """Adds a node for each variable whose last value the next run reads."""
        return tuple(
            reader.node("ASSIGN_VARIABLE", x.assigned, x.recalled)
            for x in self._by_name.values()
            if x.assigned and x.recalled
        )
