"""edgeq.toml: a project's defaults for the commands' options."""

import csv
import difflib
import inspect
import io
import re
import sys
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from edgeq.cli.data_options import DataOptions
from edgeq.errors import EdgeqError
from edgeq.files import read_file
from edgeq.text import decoded

PROJECT_FILE = Path("edgeq.toml")

# What a key outside the sections means for a command, where that is not its option of that name.
# The project's data is for testing, so the commands that make its model never learn from it.
_MAKING: dict[str, str | None] = {
    "model": "output",
    "data": None,
    "labels": None,
    "split": None,
    "shape": None,
}
_MEANINGS: dict[str, dict[str, str | None]] = {
    "bench": {"on": None},
    "build": {"folder": "output"},
    "eval": {"folder": "output"},
    "emulate": {"board": None},
    "export": dict.fromkeys(["mean", "std", "raw-type", "classes"]),  # they describe the data
    "quantize": _MAKING | {"board": None},  # a board changes what --max-drop looks for
    "train": _MAKING,
    "tune": {"tuning": "output"},
}
_ONLY_IN_SECTIONS = {"output", "json"}
_RUN_ON_THE_HOST = {"run", "eval", "verify"}
_SOURCES, _PARTS_OF_A_SOURCE = ("data", "input"), ("labels", "split")

_Flag = bool | int | str
_Value = str | int | float | list[str | int | float | bool | list[int]]
"""What a key may hold. Its option then checks the value as if it had been typed."""


def _by_key(command: Any) -> dict[str, Any]:
    """A command's parameters, each by its long option without the dashes, or else by its name."""
    return {max(x.opts, key=len).lstrip("-").lower(): x for x in command.params if x.expose_value}


def _read() -> dict[str, Any]:
    text = decoded(read_file(PROJECT_FILE, "project file"))
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "Put a Windows path in single quotes." if "\\" in text else "Correct it."
        raise EdgeqError(f"{PROJECT_FILE} is not valid TOML: {error}. {hint}") from None


def _check(given: Mapping[str, Any], parameters: Mapping[str, Any], where: str) -> None:
    import msgspec

    _check_keys(given, set(parameters), where)
    for key, value in given.items():
        parameter, start = parameters[key], f"{PROJECT_FILE} has {key} = {value!r}{where}"
        kind = _Flag if getattr(parameter, "is_flag", False) else _Value
        try:
            msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            raise EdgeqError(f"{start} ({error}). Give what --{key} takes.") from None
        for item in value if isinstance(value, list) and value else [value]:
            if item in ("", []):
                raise EdgeqError(f"{start}, which is empty. Give a value, or remove the line.")
            if re.search(r"[\0-\x1f]", str(item)):
                raise EdgeqError(
                    f"{start}, where a backslash has made a control character. Put a Windows path "
                    "in single quotes."
                )


def _check_keys(given: Mapping[str, Any], known: set[str], where: str) -> None:
    for key in sorted(given.keys() - known):
        close = difflib.get_close_matches(key.lower(), sorted(known), 1)
        advice = f"Did you mean {close[0]!r}?" if close else "Use an option's name from --help."
        if not where and key in _ONLY_IN_SECTIONS:
            advice = "Put it in a command's section, such as [build]."
        raise EdgeqError(f"{PROJECT_FILE} has the unknown key {key!r}{where}. {advice}")


def _as_typed(value: Any, parameter: Any) -> Any:
    """The value as it would be typed. A list is given again and again, or with commas between its
    items; an item that has a comma itself stands in quotes."""
    if not isinstance(value, list):
        return [str(value)] if parameter.multiple else str(value)
    if parameter.multiple and not all(isinstance(item, int) for item in value):
        return [",".join(map(str, x)) if isinstance(x, list) else str(x) for x in value]
    csv.writer(line := io.StringIO(), lineterminator="").writerow(value)
    return _as_typed(line.getvalue(), parameter)


def project_defaults(
    commands: Mapping[str, Any], name: str, arguments: list[str]
) -> dict[str, Any]:
    """The defaults of the command `name`, by parameter. The whole file is checked in any case."""
    if not PROJECT_FILE.exists():
        return {}
    fields, keys = _read(), {other: _by_key(command) for other, command in commands.items()}
    sections = {key: value for key, value in fields.items() if isinstance(value, dict)}
    shared = {key: value for key, value in fields.items() if key not in sections}
    every = {key: x for own in keys.values() for key, x in own.items()}
    _check(shared, {key: x for key, x in every.items() if key not in _ONLY_IN_SECTIONS}, "")
    _check_keys(sections, set(keys), "")
    for other, section in sections.items():
        _check(section, keys[other], f" in [{other}]")

    meanings, section, own = _MEANINGS.get(name, {}), sections.get(name, {}), keys[name]
    if meanings.get("model") == "output" and "model" in shared and "output" not in section:
        _refuse_replacing(Path(str(shared["model"])), name, arguments)
    source_key = next((key for key in _SOURCES if key in own), "data")
    source = _given(source_key, shared | section, arguments)
    chosen = {meanings.get(key, key): x for key, x in _for_source(shared, source).items()}
    chosen.update(_for_source(section, source).items())
    target = _given("on", chosen, arguments)
    if target in ("host", "reference") or (target is None and name in _RUN_ON_THE_HOST):
        chosen.pop("port", None)
    if name == "verify" and source is None:  # it then reads no data
        for parameter in inspect.signature(DataOptions).parameters:
            chosen.pop(parameter.replace("_", "-"), None)
    defaults = {own[key].name: _as_typed(x, own[key]) for key, x in chosen.items() if key in own}
    if defaults:
        print(f"Using {PROJECT_FILE}.", file=sys.stderr)
    return defaults


def _for_source(table: dict[str, Any], source: object) -> dict[str, Any]:
    """The table, less its labels and split if they belong to other data than `source`."""
    named = [Path(str(table[key])).absolute() for key in _SOURCES if key in table]
    if not named or Path(str(source)).absolute() in named:
        return table
    return {key: value for key, value in table.items() if key not in _PARTS_OF_A_SOURCE}


def _refuse_replacing(model: Path, name: str, arguments: list[str]) -> None:
    """The project's model is the output of `quantize` and `train`, unless it is the user's own."""
    from edgeq.compiler.output_files import is_our_model

    if any(re.match(r"-o|--output(=|$)", argument) for argument in arguments):
        return
    if model.is_file() and read_file(model, "model", 1) and not is_our_model(model):
        raise EdgeqError(
            f"{PROJECT_FILE} names the model {model}, which edgeq did not write, and `{name}` "
            f"would replace it. Give another output with -o, or with `output` in [{name}]."
        )


def _given(key: str, chosen: Mapping[Any, Any], arguments: list[str]) -> object:
    words = [word for argument in arguments for word in argument.split("=", 1)]
    return words[words.index(f"--{key}") + 1] if f"--{key}" in words[:-1] else chosen.get(key)
