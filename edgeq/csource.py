"""The C sources that ship with edgeq, and the constants and structs that their headers define."""

import operator
import re
import struct
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from pycparser import CParser, c_ast

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the two folders inside the package; a checkout has them beside it.
_ROOT = _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent
RUNTIME_DIR = _ROOT / "runtime_c"
BOARDS_DIR = _ROOT / "boards"

_SCALARS = {
    "uint8_t": "B",
    "int8_t": "b",
    "uint16_t": "H",
    "int16_t": "h",
    "uint32_t": "I",
    "int32_t": "i",
}
_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "<<": operator.lshift,
    "|": operator.or_,
}


def runtime_sources() -> list[Path]:
    """The C files of the runtime, without the serial agent."""
    return sorted([*RUNTIME_DIR.glob("*.c"), *RUNTIME_DIR.glob("kernels/*.c")])


def runtime_files() -> dict[str, bytes]:
    """The text of all that a compiled runtime depends on."""
    return {path.name: path.read_bytes() for path in RUNTIME_DIR.rglob("*.[ch]")}


def declarations(*paths: Path) -> str:
    """The headers without the comments and preprocessor lines, which no C parser here reads."""
    text = "".join(path.read_text(encoding="utf-8") for path in paths)
    ignored = r"/\*.*?\*/|^#ifdef __cplusplus.*?^#endif|^#(?:\\\n|[^\n])*"
    return re.sub(ignored, " ", text, flags=re.DOTALL | re.MULTILINE)


def _is_pointer(member: Any) -> bool:
    return isinstance(member.type, c_ast.PtrDecl)


class Header:
    """The enum constants and the structs of C headers.

    A struct can be packed if it holds only fixed-width integers, arrays of them and such structs.
    One that C would pad is an error.
    """

    def __init__(self, *paths: Path) -> None:
        self._constants: dict[str, int] = {}
        self._structs: dict[str, dict[str, struct.Struct]] = {}
        self._alignments = {name: struct.calcsize(code) for name, code in _SCALARS.items()}
        known = f"typedef int size_t, {', '.join(_SCALARS)};"
        for declared in CParser().parse(known + declarations(*paths)).ext:
            kind = declared.type.type if isinstance(declared, c_ast.Typedef) else declared.type
            if isinstance(kind, c_ast.Enum):
                self._add_constants(kind.values.enumerators)
            elif isinstance(kind, c_ast.Struct) and not any(map(_is_pointer, kind.decls)):
                self._add_struct(declared.name, kind.decls)

    def _add_constants(self, enumerators: Sequence[Any]) -> None:
        value = -1
        for each in enumerators:
            value = self._value(each.value) if each.value else value + 1
            self._constants[each.name.removeprefix("EQ_")] = value

    def _value(self, node: Any) -> int:
        match node:
            case c_ast.Constant():
                return int(node.value.rstrip("uUlL"), 0)
            case c_ast.ID():
                return self[node.name.removeprefix("EQ_")]
            case c_ast.UnaryOp(op="-"):
                return -self._value(node.expr)
            case c_ast.BinaryOp() if node.op in _OPERATORS:
                return _OPERATORS[node.op](self._value(node.left), self._value(node.right))
        raise ValueError(f"the constant expression at {node.coord} is not supported")

    def _add_struct(self, name: str, members: Sequence[Any]) -> None:
        fields: dict[str, struct.Struct] = {}
        end, widest = 0, 1
        for member in members:
            is_array = isinstance(member.type, c_ast.ArrayDecl)
            (kind,) = (member.type.type if is_array else member.type).type.names
            count = self._value(member.type.dim) if is_array else 1
            if member.bitsize or end % self._alignments[kind]:
                raise ValueError(f"{name}.{member.name} is a bit-field, or has padding before it")
            code = f"{count}{_SCALARS[kind]}" if kind in _SCALARS else f"{count * self.size(kind)}s"
            fields[member.name] = struct.Struct(f"<{code}")
            end, widest = end + fields[member.name].size, max(widest, self._alignments[kind])
        if end % widest:
            raise ValueError(f"{name} has padding at its end")
        self._structs[name], self._alignments[name] = fields, widest

    def __getitem__(self, name: str) -> int:
        """The constant EQ_`name`."""
        return self._constants[name]

    def starting_with(self, prefix: str) -> dict[str, int]:
        """The constants that start with EQ_`prefix`, by the rest of their names."""
        found = self._constants.items()
        return {name.removeprefix(prefix): x for name, x in found if name.startswith(prefix)}

    def name_of(self, prefix: str, value: int) -> str | None:
        """The rest of the name of the constant that starts with EQ_`prefix` and has `value`."""
        return next((name for name, x in self.starting_with(prefix).items() if x == value), None)

    def size(self, name: str) -> int:
        return sum(field.size for field in self._structs[name].values())

    def offset(self, name: str, field: str) -> int:
        fields = self._structs[name]
        return sum(fields[key].size for key in list(fields)[: list(fields).index(field)])

    def pack(self, name: str, /, **values: int | bytes | Sequence[int]) -> bytes:
        """Packs one struct. An array is a sequence, or its bytes; a nested struct is its bytes."""
        fields = self._structs[name]
        if values.keys() != fields.keys():
            raise TypeError(f"{name} has the fields {list(fields)}, not {list(values)}")
        parts = []
        for key, field in fields.items():
            value = values[key]
            if isinstance(value, bytes):
                parts.append(field.pack(*field.unpack(value)))
            else:
                parts.append(
                    field.pack(*value) if isinstance(value, Sequence) else field.pack(value)
                )
        return b"".join(parts)

    def unpack(self, name: str, data: bytes) -> dict[str, int]:
        """The struct at the start of `data`. An array comes as one little-endian number."""
        values, start = {}, 0
        for key, field in self._structs[name].items():
            signed = field.format in ("<1b", "<1h", "<1i")
            values[key] = int.from_bytes(data[start : start + field.size], "little", signed=signed)
            start += field.size
        return values


API = Header(RUNTIME_DIR / "edgeq.h")
FORMAT = Header(RUNTIME_DIR / "eq_params.h", RUNTIME_DIR / "eq_format.h")
PROTOCOL = Header(RUNTIME_DIR / "agent" / "eq_protocol.h")

_STATUS_MESSAGES = {
    "ARGUMENT": "a call had a bad argument",
    "ALIGNMENT": "the image or the arena is misaligned",
    "MAGIC": "there is no model image",
    "VERSION": "the model image has a format version that this runtime does not read",
    "TRUNCATED": "the model image is cut short",
    "CRC": "the model image is damaged",
    "KERNEL": "the model needs a kernel that this runtime lacks",
    "MALFORMED": "the model image is malformed",
    "ARENA": "the model needs more RAM than there is",
    "INPUT_RANGE": "an input is outside the range of the input quantizer",
    "SHAPE": "the model was not built for an input of this shape",
    "STATE": "the model has state, and was given no memory for it",
}


def describe_status(status: int) -> str:
    """An eq_status, in words."""
    return _STATUS_MESSAGES.get(API.name_of("ERR_", status) or "", f"error {status}")
