"""What planning needs from any board with a microcontroller, and boards that have no port."""

from typing import Annotated

from msgspec import Meta

from edgeq.csource import BOARDS_DIR
from edgeq.hardware.board_file import BoardFile, WholeNumber
from edgeq.hardware.chips import KIB, MHZ
from edgeq.hardware.cores import CORES, Core

PORTABLE_DIR = BOARDS_DIR / "portable"
_FORMATS = "arduino", "platformio", "zephyr", "cmake", "esp-idf", "c"
_MOST_KIB, _MOST_MHZ = 2**20, 4000


class McuBoard(BoardFile, frozen=True, kw_only=True):
    """A core with its clock, its flash and its RAM."""

    clock_mhz: WholeNumber
    flash_kib: WholeNumber
    ram_kib: WholeNumber

    @property
    def core(self) -> Core:
        raise NotImplementedError

    @property
    def chip_name(self) -> str:
        """The name under which tuning files keep this board's timings."""
        raise NotImplementedError

    @property
    def code_bytes(self) -> int:
        """The flash that the firmware keeps for its code."""
        raise NotImplementedError

    @property
    def reserved_ram_bytes(self) -> int:
        """The RAM that the firmware keeps for itself."""
        raise NotImplementedError

    @property
    def processor(self) -> str:
        """The name of what runs the model, for tables."""
        return self.core.name

    @property
    def clock_hz(self) -> int:
        return self.clock_mhz * MHZ

    @property
    def flash_bytes(self) -> int:
        return self.flash_kib * KIB

    @property
    def ram_bytes(self) -> int:
        return self.ram_kib * KIB

    @property
    def model_room(self) -> int:
        return self.flash_bytes - self.code_bytes

    @property
    def work_room(self) -> int:
        return self.ram_bytes - self.reserved_ram_bytes


class PortableBoard(McuBoard, frozen=True, kw_only=True):
    """A board whose firmware its vendor's tools build, from an export with the portable agent."""

    EXAMPLE = PORTABLE_DIR / "nano-33-ble.toml"

    cpu: Annotated[str, Meta(description="a string")]
    format: Annotated[str, Meta(description="a string")] = "cmake"
    reserved_flash_kib: WholeNumber = 64
    reserved_ram_kib: WholeNumber = 4

    @classmethod
    def any_with(cls, core: str) -> "PortableBoard":
        """A board with that core, whose memory limits no plan."""
        return cls(name=core, cpu=core, clock_mhz=1, flash_kib=_MOST_KIB, ram_kib=_MOST_KIB)

    def value_problem(self) -> str | None:
        for key, names in ("cpu", CORES), ("format", _FORMATS):
            if (name := getattr(self, key)) not in names:
                return f"has {key} = {name!r}. Use one of: {', '.join(names)}."
        limits = {
            "clock_mhz": range(1, _MOST_MHZ + 1),
            "flash_kib": range(1, _MOST_KIB + 1),
            "ram_kib": range(1, _MOST_KIB + 1),
            "reserved_flash_kib": range(self.flash_kib),
            "reserved_ram_kib": range(self.ram_kib),
        }
        return self._limit_problem(limits)

    @property
    def core(self) -> Core:
        return CORES[self.cpu]

    @property
    def chip_name(self) -> str:
        return self.name

    @property
    def code_bytes(self) -> int:
        return self.reserved_flash_kib * KIB

    @property
    def reserved_ram_bytes(self) -> int:
        return self.reserved_ram_kib * KIB

    @property
    def methods(self) -> list[str]:
        """edgeq has no route of its own to such a board."""
        return []

    def wiring(self) -> str:
        return "--port, or usb_ids in a board file"

    @property
    def export_advice(self) -> str:
        """How the board gets a model."""
        choice = "--core" if self.name == self.cpu else "--board"
        return (
            f"Run `edgeq export MODEL --format {self.format} {choice} {self.name} --agent`, upload "
            "its agent example with the board's own tools, and then run `edgeq bench`."
        )


def portable_board_names() -> list[str]:
    return sorted(path.stem for path in PORTABLE_DIR.glob("*.toml"))
