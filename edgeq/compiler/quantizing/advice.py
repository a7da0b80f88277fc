"""The `edgeq train` command that `quantize` recommends after a large loss."""

import dataclasses
import os
import shlex
from pathlib import Path

import numpy as np

from edgeq.data import Data


def teacher_command(
    teacher: Path | None, data: Data | None, output: Path | None, board: str | None = None
) -> str:
    """It has the user's own files and data options. Capitals stand for what has no file."""
    source = data.source if data else None
    words = ["edgeq", "train", "--teacher", str(teacher or "FLOAT.onnx"), "--data"]
    words.append(os.fspath(source) if isinstance(source, str | os.PathLike) else "DATA.npz")
    if data:
        words += _data_options(data)
    return shlex.join([*words, "--board", board or "stm32", "-o", str(output or "OUT.onnx")])


def _data_options(data: Data) -> list[str]:
    words = []
    for field in dataclasses.fields(data):
        value, option = getattr(data, field.name), field.name.replace("_", "-")
        if value is None or field.name in ("source", "groups"):
            continue
        if isinstance(value, bool):
            words.append(f"--{option}" if value else f"--no-{option}")
        elif isinstance(value, str | os.PathLike):
            words += [f"--{option}", os.fspath(value)]
        elif field.name != "labels":  # labels in an array go into DATA.npz
            words += [f"--{option}", ",".join(map(_item, np.ravel(value).tolist()))]
    return words


def _item(value: object) -> str:
    """One entry of a list with commas, as the command line reads it."""
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    text = str(value)
    return '"{}"'.format(text.replace('"', '""')) if "," in text or '"' in text else text
