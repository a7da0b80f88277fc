"""The C runtime as one flat folder, whose copies can all be linked into one program.

Every external symbol is weak, so the linker keeps one copy of it. Its name ends in a digest of the
sources, so copies from different versions of edgeq stay apart. No file depends on the model.
"""

import functools
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from edgeq.csource import RUNTIME_DIR, runtime_sources
from edgeq.firmware.export.rendering import render
from edgeq.firmware.export.symbols import Definition, definitions, words_in_switched_macros

PUBLIC_HEADER, EXPORT_HEADER = "edgeq.h", "eq_export.h"
_EVERY_KERNEL = "eq_kernel_list"
_INCLUDE = re.compile(r'^([ \t]*#[ \t]*include[ \t]*)"(.+)"', re.MULTILINE)


class Runtime:
    def __init__(self, files: Mapping[str, str]) -> None:
        """`files` is one flat folder: each file's text by its name."""
        self._originals = files
        self._defined: dict[str, list[Definition]] = defaultdict(list)
        self._sources: dict[str, set[str]] = defaultdict(set)
        """The files that define each external symbol, on one core or another."""
        self._uses: dict[str, set[str]] = defaultdict(set)
        """The words that each external symbol or header's function brings with it."""
        for found in definitions(files):
            if found.is_in_header and not found.is_external:
                self._uses[found.name] |= found.words
            else:
                self._defined[found.source].append(found)
        for source, defined in self._defined.items():
            words = self._words_in(source)
            for symbol in (found.name for found in defined if found.is_external):
                self._sources[symbol].add(source)
                self._uses[symbol] |= words

        self._files = {name: self._adapted(name) for name in files}
        symbols = sorted(self._sources)
        unnamed = render(EXPORT_HEADER, symbols=symbols, digest="")
        self.digest = hashlib.sha256(repr((self._files, unnamed)).encode()).hexdigest()[:8]
        self._files[EXPORT_HEADER] = render(EXPORT_HEADER, symbols=symbols, digest=self.digest)

    def files_for(self, texts: Iterable[str]) -> dict[str, str]:
        """The files that C code needs, and those for edgeq.h's functions that add no kernel."""
        code = re.sub(r"/\*.*?\*/", "", "\n".join(texts), flags=re.DOTALL)
        symbols = self._reached_from(re.findall(r"\w+", re.sub(r'".*"', "", code)))
        for word in set(re.findall(r"\w+", self._originals[PUBLIC_HEADER])):
            if _EVERY_KERNEL not in (reached := self._reached_from([word])) - symbols:
                symbols |= reached
        sources = {name for symbol in symbols for name in self._sources.get(symbol, ())}
        headers = {name for _, name in _INCLUDE.findall(code)} & self._originals.keys()
        names = {EXPORT_HEADER, *self._with_includes([PUBLIC_HEADER, *sources, *headers])}
        return {name: self._files[name] for name in sorted(names)}

    def _reached_from(self, words: Iterable[str]) -> set[str]:
        return _closure(self._uses.keys() & words, lambda x: self._uses.keys() & self._uses[x])

    def _words_in(self, source: str) -> set[str]:
        texts = (self._originals[name] for name in self._with_includes([source]))
        own = (found.words for found in self._defined[source])
        return set().union(*own, *map(words_in_switched_macros, texts))

    def _with_includes(self, names: Iterable[str]) -> set[str]:
        return _closure(names, lambda x: [name for _, name in _INCLUDE.findall(self._originals[x])])

    def _adapted(self, name: str) -> str:
        lines = self._originals[name].splitlines(keepends=True)
        for found in reversed(self._defined[name]):
            if found.is_external:
                lines.insert(found.line - 1, f"EQ_SHARED({found.name})\n")
        return render(
            "runtime_file",
            text="".join(lines),
            needs_export_header=name.endswith(".c") or name == PUBLIC_HEADER,
            words=set().union(*(found.words for found in self._defined[name])),
        )


def _closure(first: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> set[str]:
    reached: set[str] = set()
    waiting = list(first)
    while waiting:
        if (name := waiting.pop()) not in reached:
            reached.add(name)
            waiting += neighbours(name)
    return reached


def _flat_name(path: Path) -> str:
    """A file's exported name starts with eq_, so that it cannot clash with a user's own."""
    name = "_".join(path.relative_to(RUNTIME_DIR).parts[1:]) or path.name
    return name if name.startswith(("eq_", "edgeq.")) else f"eq_{name}"


def _flat_files(sources: Iterable[Path]) -> dict[str, str]:
    """The sources and all that they include."""
    paths: dict[str, Path] = {}
    files: dict[str, str] = {}

    def add(path: Path) -> str:
        def include(match: re.Match[str]) -> str:
            places = (path.parent / match[2], RUNTIME_DIR / match[2])
            return f'{match[1]}"{add(next(filter(Path.is_file, places)).resolve())}"'

        name = _flat_name(path)
        if name not in paths:
            paths[name] = path
            files[name] = _INCLUDE.sub(include, path.read_text(encoding="utf-8"))
        assert paths[name] == path, f"{paths[name]} and {path} would both be exported as {name}"
        return name

    for source in sources:
        add(source)
    return dict(sorted(files.items()))


@functools.cache
def shipped_runtime() -> Runtime:
    extras = [*RUNTIME_DIR.glob("export/*.c"), RUNTIME_DIR / "agent" / "eq_agent.c"]
    return Runtime(_flat_files([*runtime_sources(), *extras]))
