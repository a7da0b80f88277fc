"""The lines of a text file, as editors, spreadsheets and loggers save it."""

import gzip
import re
import zlib
from pathlib import Path

from edgeq.data.array_files import GZIP
from edgeq.errors import EdgeqError, warn
from edgeq.files import read_file
from edgeq.text import decoded


def lines_of(path: Path, title: str) -> list[str]:
    """A logger pads its file with NULs, which are left out."""
    data = read_file(path, "data")
    if data.startswith(GZIP):
        try:
            data = gzip.decompress(data)
        except (OSError, EOFError, zlib.error) as error:
            raise EdgeqError(f"{title} is cut short or damaged ({error}). Copy it again.") from None
    # Files that were joined have a byte-order mark in the middle. DOS ends a file with Ctrl-Z.
    text = decoded(data).replace("\ufeff", "").removesuffix("\x1a")
    lines = re.split(r"\r\n|\r|\n", text)
    if "\0" not in text:
        return lines
    cut = [n for n, line in enumerate(lines, 1) if line.endswith("\0") and line.strip("\0")]
    lines = [line.strip("\0") for line in lines]
    if any(re.search(r"[\0-\x08\x0e-\x1a]", line) for line in lines):
        raise EdgeqError(
            f"{title} is not a NumPy, IDX, picture or CSV file, or has NUL bytes within a line. "
            "Save it as one of those; a spreadsheet as CSV in UTF-8."
        )
    if cut:
        warn(f"{title} has NUL bytes at the end of line {cut[0]}. Check that the line is whole.")
    return lines
