"""Turns the bytes of a user's file into text."""

import math

_ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


def decoded(data: bytes) -> str:
    """The text in the first of `_ENCODINGS` that fits all of the bytes. The library's guess from
    the look of a text goes wrong on numbers with a few accents, so it judges by just one byte."""
    import charset_normalizer

    matches = charset_normalizer.from_bytes(
        data,
        steps=1,
        chunk_size=1,
        threshold=math.inf,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,
    )
    return str(matches.best())
