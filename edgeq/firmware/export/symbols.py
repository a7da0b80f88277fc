"""Finds what each C file defines and uses, on any core.

The files are preprocessed with every branch of every conditional switched on, so that one pass
sees the code for all cores, with the names that macros make.
"""

import re
import tempfile
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

from edgeq.toolchain import run_zig

_TOKEN = re.compile(r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|\w+|\S""")
_MACRO = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)((?:.*\\\n)*.*)", re.MULTILINE)
_GUARD = re.compile(r"^#ifndef (\w+_H)\n#define \1$", re.MULTILINE)
_SWITCHED_OFF = re.compile(
    r"^#ifdef __cplusplus\n(?s:.*?)^#endif"
    r"|^[ \t]*#[ \t]*(?:if|elif|else|endif|error|include[ \t]*<)(?:.*\\\n)*.*",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Definition:
    """A function or an object. `line` is in `source`, even where a header has the text."""

    name: str
    source: str
    line: int
    is_external: bool
    is_in_header: bool
    words: frozenset[str]


class _Token(NamedTuple):
    text: str
    source: str
    line: int
    is_in_header: bool


def definitions(files: Mapping[str, str]) -> list[Definition]:
    """`files` is one flat folder: each file's text by its name."""
    tokens = _tokens(_preprocess(files))
    by_source = groupby(tokens, key=lambda token: token.source)
    return [found for _, part in by_source for found in _definitions_in(list(part))]


def words_in_switched_macros(text: str) -> set[str]:
    """The preprocessor keeps only the last of a macro's bodies, so it misses these."""
    macros = _MACRO.findall(text)
    counts = Counter(name for name, _ in macros)
    return {word for name, body in macros if counts[name] > 1 for word in _TOKEN.findall(body)}


def _with_every_branch(text: str) -> bytes:
    """The text without its conditionals. Each line keeps its number."""
    text = _GUARD.sub("#pragma once\n", text)
    return _SWITCHED_OFF.sub(lambda match: "\n" * match[0].count("\n"), text).encode()


def _preprocess(files: Mapping[str, str]) -> str:
    lines = ["#define __attribute__(ignored)"]
    for name, text in files.items():
        if name.endswith(".c"):
            lines += [f'#include "{name}"', *(f"#undef {own}" for own, _ in _MACRO.findall(text))]
    with tempfile.TemporaryDirectory(prefix="edgeq-") as temporary:
        folder = Path(temporary)
        for name, text in files.items():
            (folder / name).write_bytes(_with_every_branch(text))
        (folder / "all").write_text("\n".join(lines), encoding="utf-8")
        run_zig(["clang", "-E", "-w", "-undef", "-xc", "all", "-o", "all.i"], folder)
        return (folder / "all.i").read_text(encoding="utf-8")


def _tokens(preprocessed: str) -> Iterator[_Token]:
    source, line, is_in_header = "", 0, True
    for text in preprocessed.split("\n"):
        if marker := re.match(r'# (\d+) "(?:.*[/\\])?(.*)"', text):
            is_in_header = not marker[2].endswith(".c")
            if not is_in_header:
                source, line = marker[2], int(marker[1])
            continue
        if not text.lstrip().startswith("#"):
            yield from (_Token(word, source, line, is_in_header) for word in _TOKEN.findall(text))
        line += not is_in_header


def _definitions_in(tokens: Sequence[_Token]) -> Iterator[Definition]:
    start, depth = 0, 0
    outline: list[str] = []  # a declaration without what is inside its brackets
    for end, token in enumerate(tokens, start=1):
        if depth == 0:
            outline.append(token.text)
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        is_function = outline[-2:] == ["(", "{"] and "=" not in outline
        if depth == 0 and (is_function or token.text == ";"):
            first, words = tokens[start], frozenset(part.text for part in tokens[start:end])
            for name in _declared_names(outline) if is_function or "=" in outline else ():
                is_external = "static" not in outline
                yield Definition(
                    name, first.source, first.line, is_external, first.is_in_header, words
                )
            start, outline = end, []
    assert depth == 0, f"the brackets of {tokens[0].source} do not balance within each #if branch"


def _declared_names(outline: Sequence[str]) -> Iterator[str]:
    for is_comma, declarator in groupby(outline, key=lambda word: word == ","):
        if not is_comma:
            yield next(name for name, after in pairwise(declarator) if after in ("(", "[", "="))
