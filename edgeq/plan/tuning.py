"""The tuning file: for each device and layer, the variants that were measured to be best."""

import dataclasses
import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec

from edgeq.errors import EdgeqError, some, warn
from edgeq.files import read_file
from edgeq.network import Conv, Layer, Tensor, Window
from edgeq.plan.fusion import Operation
from edgeq.plan.kernels import Variant, variants_of
from edgeq.plan.planner import Plan, Step
from edgeq.plan.preferences import preferring

_FORMAT, _VERSION = "edgeq-tuning", 1
_MOST_BYTES = 2**26
_TRUST = {"simulated": 0, "modelled": 1, "measured": 2}


@dataclass(frozen=True, order=True)
class Device:
    chip: str
    core: str
    clock_mhz: int

    def __str__(self) -> str:
        return f"{self.chip} at {self.clock_mhz} MHz"


@dataclass(frozen=True)
class Choice:
    kernel: str
    settings: dict[str, int]
    cycles: int
    scratch_bytes: int


@dataclass(frozen=True)
class Entry:
    timing: str
    fastest: Choice
    least_scratch: Choice


Tuning = dict[tuple[Device, str], Entry]
"""The entries, by device and layer_key()."""


class _Kind(msgspec.Struct):
    """The keys that every version of the file has."""

    format: str
    version: int


class _Row(msgspec.Struct, forbid_unknown_fields=True):
    device: Device
    layer: str
    timing: str
    fastest: Choice
    least_scratch: Choice

    def __post_init__(self) -> None:
        if self.timing not in _TRUST:
            raise ValueError(f"the timing {self.timing!r:.40} is unknown")


class _File(_Kind):
    entries: list[_Row]


def variant_for(choice: Choice, variants: list[Variant]) -> Variant | None:
    wanted = choice.kernel, choice.settings
    return next((x for x in variants if (x.kernel, x.settings) == wanted), None)


def layer_key(operation: Operation) -> str:
    """All that an operation's speed depends on. That excludes names and weights' values."""

    def tensor(x: Tensor) -> str:
        return "x".join(map(str, x.shape)) + f"/{x.bits}"

    def part(layer: Layer) -> str:
        words = [type(layer).__name__.lower()]
        for value in (getattr(layer, x.name) for x in dataclasses.fields(layer)):
            if isinstance(value, Window):
                words.append(
                    "{}x{} stride {}x{} pad {}x{} dilation {}x{}".format(*vars(value).values())
                )
        if hasattr(layer, "weights"):
            bits = int(abs(layer.weights).max()).bit_length() + (0 in layer.weights)
            words.append(f"over {layer.weights.shape[3]} weights {min(bits, 9)}")
            words.append(f"fill {getattr(layer, 'pad_code', 0)}")
        return " ".join(words)

    layers = [x for x in vars(operation).values() if isinstance(x, Layer)]
    inputs = " + ".join(map(tensor, operation.inputs))
    return " > ".join([inputs, *map(part, layers), tensor(operation.output)])


def merged(older: Tuning, newer: Tuning) -> Tuning:
    """The newer entry wins, unless it is the emulator's and the older a real board's."""
    return older | {
        key: entry
        for key, entry in newer.items()
        if key not in older or _TRUST[entry.timing] >= _TRUST[older[key].timing]
    }


def tuning_file(tuning: Tuning) -> bytes:
    entries = [
        {"device": asdict(device), "layer": layer, **asdict(tuning[device, layer])}
        for device, layer in sorted(tuning)
    ]
    for entry in entries:
        for name in "fastest", "least_scratch":
            entry[name]["settings"] = dict(sorted(entry[name]["settings"].items()))
    whole = {"format": _FORMAT, "version": _VERSION, "entries": entries}
    return (json.dumps(whole, indent=2) + "\n").encode()


def parse_tuning(data: bytes, title: str) -> Tuning:
    """Returns all of the file or raises an error, so that a failed load changes nothing."""
    try:
        if len(data) > _MOST_BYTES:
            raise ValueError(f"it has over {_MOST_BYTES:,} bytes")
        whole = json.loads(data)
        kind = msgspec.convert(whole, _Kind)
        if kind.format != _FORMAT:
            raise ValueError("it is another kind of file")
        if kind.version != _VERSION:
            raise EdgeqError(
                f"{title} has version {kind.version}, and this edgeq reads version "
                f"{_VERSION}. Upgrade edgeq, or run `edgeq tune` with --reset."
            )
        rows = msgspec.convert(whole, _File).entries
        if msgspec.to_builtins(rows) != whole["entries"]:
            raise ValueError("a device or a choice has an unknown key")
    except (msgspec.ValidationError, ValueError, RecursionError) as error:
        raise EdgeqError(
            f"{title} cannot be parsed ({error!s:.200}). Restore it, or run `edgeq tune` with "
            "--reset."
        ) from None
    return {(x.device, x.layer): Entry(x.timing, x.fastest, x.least_scratch) for x in rows}


def read_tuning(path: Path) -> Tuning:
    return parse_tuning(read_file(path, "tuning file", _MOST_BYTES + 1), f"The tuning file {path}")


def entries_for(path: Path, wanted: Device | str) -> dict[str, Entry]:
    """The entries of one device, by layer. A core's name stands for the only device that has it."""
    tuning = read_tuning(path)
    devices = sorted({device for device, _ in tuning})
    found = [device for device in devices if wanted in (device, device.core)]
    if len(found) != 1:
        raise EdgeqError(
            f"The tuning file {path} has {'several devices' if found else 'no entries'} for "
            f"{wanted}. It holds {some(map(str, devices)) or 'nothing'}. Run `edgeq tune` for this "
            f"board{', into a file of its own' if found else ''}."
        )
    return {layer: entry for (device, layer), entry in tuning.items() if device == found[0]}


def is_tunable(step: Step, core: str) -> bool:
    return isinstance(step.call.layer, Conv) and len(variants_of(step.call, core)) > 1


def tuned(plan: Plan, entries: dict[str, Entry], core: str, arena_limit: int | None) -> Plan:
    """The plan with the measured variants. Where one does not fit, the cost model's stays."""
    missing = []

    def wishes(step: Step) -> Iterator[Variant]:
        if not is_tunable(step, core):
            return
        variants, entry = variants_of(step.call, core), entries.get(layer_key(step.call))
        if entry is None or (fastest := variant_for(entry.fastest, variants)) is None:
            missing.append(step.operation.layer.name)
            return
        yield fastest
        fallback = variant_for(entry.least_scratch, variants)
        if fallback and step.variant.scratch_bytes <= fallback.scratch_bytes:
            yield fallback

    result = preferring(plan, wishes, arena_limit)
    if missing:
        warn(
            f"The tuning file has no entry for {some(missing)}, so the cost model chose there. "
            "Run `edgeq tune` for this model to add them."
        )
    return result
