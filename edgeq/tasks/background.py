"""The classes that stand for nothing of note."""

_NAMES = {"background", "background noise", "silence", "unknown", "noise", "other", "none", "idle"}


def is_background(name: str) -> bool:
    """Speech Commands marks these with underscores, as in _silence_."""
    return name.startswith("_") or name.lower().replace("_", " ").replace("-", " ") in _NAMES
