"""Values as C text."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_COLUMNS = 100


def string(text: str) -> str:
    """A UTF-8 string literal, which is also safe inside a comment. It has no trigraph."""
    data = text.encode(errors="backslashreplace")
    unsafe = b'"\\?*' if b"/*" in data or b"*/" in data else b'"\\?'
    escaped = (chr(x) if 32 <= x < 127 and x not in unsafe else f"\\{x:03o}" for x in data)
    return '"' + "".join(escaped) + '"'


def real(value: float) -> str:
    """The nearest finite float."""
    most = float(np.finfo(np.float32).max)
    return str(np.float32(np.clip(value, -most, most))) + "f"


def sides(shape: tuple[int, ...]) -> str:
    return "".join(f"[{size}]" for size in shape or (1,))


def type_name(dtype: np.dtype[Any]) -> str:
    return "float" if dtype.kind == "f" else f"{dtype.name}_t"


def initializer(items: Iterable[str]) -> str:
    """The lines between an array's braces. An item has no space."""
    return textwrap.fill(
        " ".join(f"{item}," for item in items),
        _COLUMNS,
        initial_indent="    ",
        subsequent_indent="    ",
        break_on_hyphens=False,
    )


def words(data: bytes) -> str:
    return initializer(f"0x{word:08x}" for word in np.frombuffer(data, "<u4").tolist())


class Tables:
    """Turns an array into an expression in `i`, with a constant table only where one is needed."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, str], str] = {}

    @property
    def definitions(self) -> list[str]:
        return [
            f"static const {kind} {name}[] = {{\n{items}\n}};"
            for (kind, items), name in self._names.items()
        ]

    def _table(self, kind: str, items: Iterable[str]) -> str:
        return self._names.setdefault((kind, initializer(items)), f"table{len(self._names)}")

    def real(self, values: NDArray[Any]) -> str:
        """An expression for values[i]."""
        row, rows = _without_repeats(values.reshape(-1, 1))
        if len(rows) == 1:
            return real(rows.item())
        return f"{self._table('float', map(real, rows.flat))}[{row}]"

    def row(self, values: NDArray[Any]) -> str:
        """A pointer to the row values[i]."""
        row, rows = _without_repeats(values)
        table = self._table("float", map(real, rows.flat))
        return table if len(rows) == 1 else f"{table} + {row} * {rows.shape[1]}u"

    def place(self, places: NDArray[np.intp]) -> str:
        """An expression for places[i]. A transposed array has a stride for each digit of i."""
        places = places.ravel()
        count, first = len(places), int(places[0])
        terms, period, found = [f"{first}u"] if first else [], 1, np.full(len(places), first)
        while period < count:
            gaps = np.diff(places[::period])
            size, stride = int(np.append(gaps != gaps[0], True).argmax()) + 1, abs(int(gaps[0]))
            found += np.arange(count) // period % size * stride
            terms.append(_digit(period, size, count) + (f" * {stride}u" if stride != 1 else ""))
            period *= size
        if (found == places).all():
            return " + ".join(terms) or "i"
        kind = type_name(np.min_scalar_type(places.max()))
        return f"{self._table(kind, map(str, places))}[i]"


def _digit(period: int, size: int, count: int) -> str:
    """An expression for i / period % size, for an i below `count`."""
    quotient = f"i / {period}u" if period > 1 else "i"
    return f"{quotient} % {size}u" if period * size < count else quotient


def _without_repeats(values: NDArray[Any]) -> tuple[str, NDArray[Any]]:
    """The fewest rows that give all the rows, and the expression that picks row i from them."""
    changes = np.flatnonzero((values[1:] != values[:-1]).any(axis=1)) + 1
    period = math.gcd(len(values), *changes.tolist())
    rows = values[::period]
    sizes = (size for size in range(1, len(rows) + 1) if len(rows) % size == 0)
    size = next(size for size in sizes if (rows[size:] == rows[:-size]).all())
    return _digit(period, size, len(values)), rows[:size]
