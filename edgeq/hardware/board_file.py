"""What the files of all boards share: the common keys, and checking a file against its type."""

import difflib
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self, get_args

import msgspec
from msgspec import Meta

from edgeq.csource import PROTOCOL
from edgeq.errors import EdgeqError

# Each key's description completes "Make it ...".
_UsbId = Annotated[str, Meta(pattern=r"^[0-9a-f]{4}:[0-9a-f]{4}\Z")]
WholeNumber = Annotated[int, Meta(description="a whole number, without quotes")]


class BoardFile(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A board as its TOML file defines it. The name is the file's, and is not a key."""

    EXAMPLE: ClassVar[Path]
    """A shipped file for users to copy."""

    name: str
    description: Annotated[str, Meta(description="a string")] = ""
    usb_ids: Annotated[
        list[_UsbId], Meta(description="a list of strings, each like '0483:374b'")
    ] = msgspec.field(default_factory=list)
    adapter: Annotated[bool, Meta(description="true or false, without quotes")] = False

    @classmethod
    def from_fields(cls, name: str, fields: dict[str, Any], title: str) -> Self:
        """The board that `fields` define. `title` names their source in errors."""
        problem = cls._form_problem(fields)
        if problem is None:
            board = msgspec.convert(fields | {"name": name}, cls)
            if (problem := board.value_problem()) is None:
                return board
        raise EdgeqError(f"The board file {title} {problem}")

    @classmethod
    def _form_problem(cls, fields: dict[str, Any]) -> str | None:
        """Checks one key at a time, so that the message can say what that key takes."""
        keys = {key.name: key for key in msgspec.structs.fields(cls) if key.name != "name"}
        for name, value in fields.items():
            if name not in keys:
                close = difflib.get_close_matches(name.lower(), keys, n=1)
                hint = f" Did you mean {close[0]!r}?" if close else ""
                return f"has the unknown key {name!r}.{hint} The keys are: {', '.join(keys)}."
            try:
                msgspec.convert(value, keys[name].type)
            except msgspec.ValidationError:
                form = get_args(keys[name].type)[-1].description
                return f"has {name} = {value!r:.200}. Make it {form}."
        if missing := [name for name, key in keys.items() if key.required and name not in fields]:
            return f"lacks {', '.join(missing)}. Start from a copy of {cls.EXAMPLE}."
        return None

    def value_problem(self) -> str | None:
        """Completes "The board file X ...", if the hardware cannot be as the file says."""
        raise NotImplementedError

    def _limit_problem(self, limits: dict[str, range]) -> str | None:
        for key, allowed in limits.items():
            if (value := getattr(self, key)) not in allowed:
                multiple = f", a multiple of {allowed.step}" if allowed.step > 1 else ""
                return f"has {key} = {value}. Use {allowed[0]} to {allowed[-1]}{multiple}."
        return None

    @property
    def definition(self) -> dict[str, Any]:
        """The keys and their values, for JSON. `from_fields` reads them back."""
        return {key: value for key, value in msgspec.to_builtins(self).items() if key != "name"}

    @property
    def firmware_name(self) -> bytes:
        """The name as the board's hello gives it."""
        return self.name.encode(errors="replace")[: PROTOCOL["BOARD_NAME_BYTES"]]

    @property
    def escaped_name(self) -> str:
        """That name inside a C string. It is all escapes, so it stays text whatever it holds."""
        return "".join(f"\\{byte:03o}" for byte in self.firmware_name)


def adapter_wiring(tx: str, rx: str) -> str:
    """How to attach an adapter to a board that sends on `tx` and receives on `rx`."""
    return f"a 3.3 V USB serial adapter's RX to {tx}, its TX to {rx}, and ground to ground"
