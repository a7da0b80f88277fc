"""What `export --agent` adds to a model: its templates' values, and the file that `bench` reads."""

import itertools
from dataclasses import dataclass
from typing import Any

import msgspec

AGENT_SUFFIX = "_agent.json"
AGENT_FILE_VERSION = 1


class SavedLayer(msgspec.Struct):
    """One layer of a model, as `bench` names it."""

    name: str
    kernel: str
    macs: int
    number: int | None = None
    cascade: int | None = None


def runtime_steps(layers: list[SavedLayer]) -> list[SavedLayer]:
    """The layers as the runtime steps through them, for which a whole cascade is one."""
    steps: list[SavedLayer] = []
    for cascade, grouped in itertools.groupby(layers, lambda layer: layer.cascade):
        group = list(grouped)
        name, macs = f"{group[0].name} to {group[-1].name}", sum(x.macs for x in group)
        steps += [SavedLayer(name, "loop", macs)] if cascade else group
    return steps


class AgentFile(msgspec.Struct):
    """NAME_agent.json, which lies beside NAME_image.eqb."""

    format_version: int
    board: str
    board_definition: dict[str, Any]
    image_crc: int
    layers: list[SavedLayer]
    probes: list[tuple[bytes, bytes]]
    """Two inputs as the runtime takes them, each with the reference's output."""


@dataclass(frozen=True)
class ExportedAgent:
    file: AgentFile
    board_name: str
    """The name in the hello, as the inside of a C string."""
    clock_hz: int
    """The core's clock, or 0 if no board was named."""
    work_bytes: int
