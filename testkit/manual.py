"""Finds the commands and the Python code that the project's pages show."""

import re
import shlex
import textwrap
from dataclasses import dataclass
from pathlib import Path

from testkit.programs import ROOT

PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/**/*.md", "examples/**/*.md")
    for path in ROOT.glob(pattern)
)
SHELL, PYTHON = "sh", "python"
_OTHER_LANGUAGES = {"", "text", "toml", "json", "csv", "c", "cpp", "cmake", "ini", "verilog"}
_BLOCK = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
_LIKE_A_COMMAND = re.compile(r"^(\$ )?(edgeq [a-z]+( -|$| \S+\.)|python3? \S+\.py)", re.MULTILINE)


@dataclass(frozen=True)
class Command:
    """One shell command, without its comment."""

    text: str

    @property
    def words(self):
        """The program's name and its arguments, less any variables before or pipe behind them."""
        simple = re.sub(r"^(\w+=\S* )+", "", re.split(r" (?:\||\d?>|&)", self.text)[0])
        program, *arguments = shlex.split(simple)
        name = Path(program).name if program.startswith(".venv/") else program
        return ["python" if name == "python3" else name, *arguments]

    @property
    def needs_a_shell(self):
        return bool(re.search(r"^\w+=|[|<>&;*$`]", self.text))

    @property
    def edgeq_arguments(self):
        """What edgeq is given, whether it is started by its name or by `-m edgeq`."""
        words = self.words
        for at, word in enumerate(words):
            if word == "edgeq" and (at == 0 or words[at - 1] == "-m"):
                return words[at + 1 :]
        return None


@dataclass(frozen=True)
class Code:
    """One block of Python."""

    text: str


def commands_of(block):
    joined = re.sub(r"\\\n|(?<=&&)\n", " ", re.sub(r"(^| +)#.*", "", block, flags=re.MULTILINE))
    return [
        Command(" ".join(text.split())) for text in re.split(r"&&|; |\n", joined) if text.strip()
    ]


def shown_in(text):
    """Each Command and Code of a page's fenced blocks, in order. No block goes unrecognised."""
    found, blocks = [], _BLOCK.findall(text)
    assert 2 * len(blocks) == text.count("```"), "a fence is not closed, or not alone on its line"
    for language, block in blocks:
        block = textwrap.dedent(block)
        if language == SHELL:
            found += commands_of(block)
        elif language == PYTHON:
            found.append(Code(block))
        else:
            assert language in _OTHER_LANGUAGES, f"use {SHELL}, {PYTHON} or text, not {language}"
            assert not _LIKE_A_COMMAND.search(block), f"mark this block as {SHELL}:\n{block}"
    return found


def shown_on(page):
    return shown_in((ROOT / page).read_text(encoding="utf-8"))


def mentions_on(page):
    """The words of each span of code in a page's running text."""
    text = _BLOCK.sub("", (ROOT / page).read_text(encoding="utf-8"))
    return [span.split() for span in re.findall(r"`([^`]+)`", text) if span.strip()]
