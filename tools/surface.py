"""Lists all that a user's program may rely on, one fact to a line.

A release keeps its list in tests/formats, and every later one must still print each of its lines.
"""

import argparse
import dataclasses
import inspect
import re
import tempfile
import typing
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import typer

import edgeq
from edgeq.cli.app import app

_COMMENT = re.compile(r"/\*.*?\*/", re.DOTALL)


def function_facts(name: str, function: Callable[..., Any]) -> Iterator[str]:
    """The required arguments share a line, so that another one changes it."""
    parameters = [x for x in inspect.signature(function).parameters.values() if x.name != "self"]
    required = [x.name for x in parameters if x.default is x.empty and x.kind != x.VAR_KEYWORD]
    yield f"{name}({', '.join(required)})"
    for place, x in enumerate(parameters):
        if x.kind == x.VAR_KEYWORD:
            (options,) = typing.get_args(x.annotation)
            yield from (f"{name} takes {key}" for key in options.__annotations__)
        elif x.kind == x.KEYWORD_ONLY:
            yield f"{name} takes {x.name}"
        else:
            yield f"{name} takes {x.name} as argument {place}"


def classes_in(hint: Any) -> Iterator[type]:
    if dataclasses.is_dataclass(hint) and isinstance(hint, type):
        yield hint
    for part in typing.get_args(hint):
        yield from classes_in(part)


def class_facts(name: str, kind: type) -> Iterator[str]:
    """A class that is not exported is known only by the field that leads to it."""
    yield name
    for member, value in inspect.getmembers(kind):
        if member[0] != "_" and inspect.isfunction(value):
            yield from function_facts(f"{name}.{member}", value)
        elif member[0] != "_" and isinstance(value, property):
            yield f"{name}.{member}"
    for field in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        yield f"{name}.{field.name}"
        for inner in classes_in(field.type):
            yield from class_facts(f"{name}.{field.name}", inner)


def python_facts() -> Iterator[str]:
    for name in edgeq.__all__:
        value = getattr(edgeq, name)
        if isinstance(value, type):
            yield from class_facts(f"edgeq.{name}", value)
        if inspect.isfunction(value) or value in (edgeq.Calibrator, edgeq.Data):
            yield from function_facts(f"edgeq.{name}", value)
    with edgeq.emulate(board="stm32", tcp=0) as served:
        for made in edgeq.load(), served:
            yield from (f"edgeq.{type(made).__name__}.{x}" for x in vars(made) if x[0] != "_")


def command_facts() -> Iterator[str]:
    program: Any = typer.main.get_command(app)
    for name, command in {"": program, **program.commands}.items():
        start = f"edgeq {name}".strip()
        yield " ".join([start, *(max(x.opts, key=len) for x in command.params if x.required)])
        for x in command.params:
            yield from (f"{start} takes {word}" for word in x.opts + x.secondary_opts)


def header_facts(path: Path) -> Iterator[str]:
    code = _COMMENT.sub("", path.read_text().split("/* The rest is private. */")[0])
    facts = re.findall(r"^#define (\w+)[ (]", code, re.MULTILINE)
    facts += re.findall(r"^ +(EQ_\w+ = -?\d+)", code, re.MULTILINE)
    facts += re.findall(r"^(?:typedef \w+|\}) (\w+);", code, re.MULTILINE)
    facts += re.findall(r"^(?!typedef|enum)(\w[^;{#]*);", code, re.MULTILINE)
    return (f"{path.name}: {' '.join(fact.split())}" for fact in facts)


def c_facts() -> Iterator[str]:
    with tempfile.TemporaryDirectory(prefix="edgeq-") as folder:
        edgeq.export(format="c", name="net", output=folder)
        for header in "edgeq.h", "eq_export.h", "net.h":
            yield from header_facts(Path(folder, header))


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    print(*sorted({*python_facts(), *command_facts(), *c_facts()}), sep="\n")
