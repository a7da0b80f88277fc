"""Every command and Python block of every page runs exactly as it is written.

Each page runs from top to bottom in a folder of its own, where `testkit.users_files` supplies what
it expects a user to have. `reason_not_to_run` has the exceptions, and those are still parsed.
"""

import argparse
import itertools
import os
import re
import runpy
import shutil
import signal
import socket
import subprocess
import sys
import tomllib
from pathlib import Path
from unittest import mock

import pytest
import typer

import edgeq
from edgeq.cli.app import app
from edgeq.hardware.fpga_board import fpga_board_names
from testkit.manual import PAGES, Code, Command, mentions_on, shown_in, shown_on
from testkit.programs import ROOT, check_call, require
from testkit.users_files import FILES, VARIABLES

PROGRAM = typer.main.get_command(app)
PAGES_WITH_BLOCKS = [page for page in PAGES if "```" in (ROOT / page).read_text(encoding="utf-8")]

NOT_RUN_HERE = {
    "python tools/figures.py": "test_figures.py measures each of its rows",
    "python tools/sweep_shapes.py": "it takes minutes; test_tools.py runs two shapes",
    "python tools/scaling.py": "it takes minutes",
    "python examples/fashion_mnist/quantize.py": "it trains for 25 minutes",
    "python examples/fashion_mnist/quantize.py --epochs 0": "test_examples.py runs it",
    "python examples/exercises/run.py": "test_examples.py runs it",
    "python examples/brevitas_recipe.py --images 4000": "test_examples.py runs it",
    "pytest examples/test_my_model.py": "test_examples.py runs it",
}
MOST_EPOCHS = 3
PROGRAMS_OF_TOOLS = {"tools/helium_instructions.py": "qemu-system-arm"}
PAGES_ABOUT_A_BUILD = {"docs/boards.md"}
"""These pages take it that `edgeq build` has been run."""
NEEDS_SYNTHESIS = "placing and routing takes minutes; test_fpga_bitstream.py does it"


def parsed(command):
    """The name and the parameters of an edgeq command, by edgeq's own parser."""
    name, *arguments = command.edgeq_arguments
    if name.startswith("-") or "--help" in arguments:
        return name, {}
    assert name in PROGRAM.commands, f"edgeq has no command {name!r}"
    return name, PROGRAM.commands[name].make_context(name, arguments).params


def installs(words):
    return words[0] in ("pip", "apt-get", "source", ".") or words[:3] == ["python", "-m", "venv"]


def runs_the_suite(words):
    is_an_example = any(word.startswith("examples/") for word in words)
    return words[0] == ".ci/run" or (words[0] == "pytest" and not is_an_example)


def reason_not_to_run(command):
    if installs(command.words):
        return "it installs packages"
    if runs_the_suite(command.words):
        return "it runs these very tests"
    if not command.edgeq_arguments:
        return NOT_RUN_HERE.get(command.text)
    name, options = parsed(command)
    target = options.get("board") if name == "tune" else options.get("on")
    uses_a_board = target not in ("host", "reference") and (
        target or name in ("flash", "bench", "selftest")
    )
    if uses_a_board and options["port"] != "emu":
        return "it needs a real board"
    is_for_an_fpga = name == "build" and options["board"] in fpga_board_names()
    if is_for_an_fpga and "--no-bitstream" not in command.words:
        return NEEDS_SYNTHESIS
    if options.get("epochs") and str(options["data"]).startswith("/usr/share/datasets/"):
        return "it trains on a whole data set"
    return None


class ParsedError(Exception):
    """Ends a script as soon as its arguments are accepted."""


def parse_script(path, arguments):
    """Starts a script, and stops it once its own parser has accepted the arguments."""
    parse = argparse.ArgumentParser.parse_args

    def parse_and_stop(parser):
        parse(parser, arguments)
        raise ParsedError

    with (
        mock.patch.object(argparse.ArgumentParser, "parse_args", parse_and_stop),
        pytest.raises(ParsedError),
    ):
        runpy.run_path(str(ROOT / path), run_name="__main__")


def check_syntax(command):
    words = command.words
    if command.edgeq_arguments:
        parsed(command)
    elif words[0] == "pip":
        project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
        for extras in re.findall(r"\.\[(.*?)\]", command.text):
            assert set(extras.split(",")) <= project["optional-dependencies"].keys()
    elif words[0] == "python" and words[1].endswith(".py"):
        source = (ROOT / words[1]).read_text()
        # A script that needs PyTorch to start is left to the test that runs it.
        if words[2:] and "\nimport torch\n" not in source:
            assert "argparse" in source
            parse_script(words[1], words[2:])


@pytest.mark.parametrize("page", PAGES_WITH_BLOCKS)
def test_a_pages_blocks_parse(page):
    for item in shown_on(page):
        if isinstance(item, Code):
            compile(item.text, page, "exec")
        else:
            check_syntax(item)


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_text_names_real_commands_options_and_tools(page):
    for words in mentions_on(page):
        if words[0] == "edgeq" and words[1:] and words[1].isalpha() and words[1].islower():
            assert words[1] in PROGRAM.commands, words
            known = {x for parameter in PROGRAM.commands[words[1]].params for x in parameter.opts}
            options = re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(words))
            assert set(options) <= known | {"--help"}, words
        for word in words:
            if re.fullmatch(r"(tools|tests|testkit|examples)/[\w/]+\.py", word):
                source = (ROOT / word).read_text()
                assert all(f'"{x}"' in source for x in words if x.startswith("--")), words


def test_every_named_exception_is_still_on_a_page():
    assert NOT_RUN_HERE.keys() <= {item.text for page in PAGES for item in shown_on(page)}


class Reader:
    """Follows one page in the current folder, as its reader would."""

    def __init__(self, monkeypatch):
        self._monkeypatch, self._variables = monkeypatch, {"edgeq": edgeq}
        self._has_build = True

    def follow(self, item):
        print(f"$ {item.text}")
        if isinstance(item, Code):
            self._run_code(item.text)
            return
        reason, name = reason_not_to_run(item), (item.edgeq_arguments or [None])[0]
        if name == "build":
            self._has_build = reason != NEEDS_SYNTHESIS
        if runs_the_suite(item.words) and item.words[0] == "pytest":
            few = "--collect-only", "-n0", "tests/docs/test_docs.py"
            check_call(sys.executable, "-m", *item.words, *few, cwd=ROOT)
        if not reason and (self._has_build or name not in ("flash", "bench", "emulate")):
            self._run_command(item, name)

    def _run_code(self, code):
        furnish(re.findall(r'(?<!output=)"([\w.]+)/?"', code))
        if re.search(r"torch\.|edgeq\.train|epochs=|loader", code):
            self._variables["torch"] = pytest.importorskip("torch")
        for name in VARIABLES.keys() - self._variables.keys():
            if re.search(rf"\b{name}\b", code):
                self._variables[name] = VARIABLES[name]()
        exec(code, self._variables)

    def _run_command(self, command, name):
        words = command.words
        furnish(word for before, word in itertools.pairwise(words) if before != "-o")
        if name == "train" or "--epochs" in words:
            pytest.importorskip("torch")
        for tool in PROGRAMS_OF_TOOLS.keys() & words:
            require(PROGRAMS_OF_TOOLS[tool])
        if words[0] == "cd":
            self._monkeypatch.chdir(words[1])
        elif name == "emulate":
            serve_until_ctrl_c(command)
        elif words[0] == "edgeq" and not command.needs_a_shell:
            assert not PROGRAM.main(with_few_epochs(words[1:]), "edgeq", standalone_mode=False), (
                command.text
            )
        else:
            if words[0] == "cc":
                require("cc")
            print(check_call("bash", "-o", "pipefail", "-c", command.text))


def with_few_epochs(words):
    """The examples' long schedules would show nothing more on the stand-ins."""
    return [
        str(min(int(word), MOST_EPOCHS)) if before == "--epochs" else word
        for before, word in itertools.pairwise(["", *words])
    ]


def furnish(words):
    for name in FILES.keys() & {word.rstrip("/") for word in words}:
        if not Path(name).exists():
            FILES[name](Path(name))


def serve_until_ctrl_c(command):
    started = [sys.executable, "-m", "edgeq", *command.edgeq_arguments]
    with subprocess.Popen(started, stdout=subprocess.PIPE, text=True) as server:
        announcement = server.stdout.readline()
        server.send_signal(signal.SIGINT)
        server.communicate()
    assert announcement, command.text


@pytest.fixture
def reader(tmp_path, monkeypatch):
    for name in "examples", "tools":
        shutil.copytree(ROOT / name, tmp_path / name, ignore=shutil.ignore_patterns("__pycache__"))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    # torchrun would take one fixed port, which another test may hold.
    with socket.create_server(("127.0.0.1", 0)) as free:
        monkeypatch.setenv("PET_MASTER_PORT", str(free.getsockname()[1]))
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    return Reader(monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES_WITH_BLOCKS if shown_on(page)])
def test_a_page_runs_as_it_is_written(reader, page):
    if page in PAGES_ABOUT_A_BUILD:
        edgeq.build(board="stm32")
    for item in shown_on(page):
        reader.follow(item)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("edgeq info missing.onnx", "missing.onnx"),
        ("edgeq flash --no-such-option", "no-such-option"),
        ("edgeq inform", "no command 'inform'"),
        ("cat missing.txt | sort", "missing.txt"),
    ],
)
def test_a_wrong_command_fails(reader, text, message):
    with pytest.raises(Exception) as caught:
        reader.follow(Command(text))
    assert message in str(caught.value)


def test_a_wrong_option_of_a_tool_that_is_not_run_fails():
    with pytest.raises(SystemExit):
        check_syntax(Command("python tools/scaling.py --no-such-option"))


def test_blocks_are_split_into_commands():
    page = "```sh\na -x \\\n  1  # why\nb &&\n  c\n```\n\n```python\nd()\n```\n"
    assert shown_in(page) == [Command("a -x 1"), Command("b"), Command("c"), Code("d()\n")]
    for fence in "```", "```bash":
        with pytest.raises(AssertionError, match="sh"):
            shown_in(f"{fence}\nedgeq info\n```\n")
