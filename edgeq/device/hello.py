"""What a board says about itself, in any version of the hello. See eq_protocol.h."""

from dataclasses import dataclass
from typing import Self

from edgeq.csource import PROTOCOL
from edgeq.plan.kernel_list import names_of, numbers_in

_FIRST_BYTES, _EXTENSION_BYTES = PROTOCOL.size("eq_hello"), PROTOCOL.size("eq_hello_extension")
_LINK_BYTES = PROTOCOL.size("eq_hello_link")


@dataclass(frozen=True)
class Hello:
    board: bytes
    runtime_version: int
    image_versions: range
    """The versions of the image that the board reads."""
    kernel_mask: int
    """Bit N is set if the board has kernel N. An FPGA gives its engine's geometry instead."""
    clock_hz: int
    timer: int
    timer_hz: int
    cpu_id: int
    code_crc: int | None
    """The CRC of the firmware, or None if the board cannot tell."""
    write_bytes: int | None
    """The bytes that the flash programs at once, or None if the board stores no models."""
    model_room: int
    work_room: int
    model_status: int
    model_hash: int
    image_crc: int
    fast_baud: int = 0
    """The second rate of the board's UART, if it has one."""

    @classmethod
    def parse(cls, reply: bytes) -> Self | None:
        """The hello in a reply's payload, or None if it is malformed."""
        if len(reply) < _FIRST_BYTES:
            return None
        fields, rest = PROTOCOL.unpack("eq_hello", reply), reply[_FIRST_BYTES:]
        oldest, mask = fields.pop("image_version"), fields.pop("kernels")
        newest, write_bytes, timer_hz = oldest, PROTOCOL["PROGRAM_ALIGN"], fields["clock_hz"]
        if rest:
            more = PROTOCOL.unpack("eq_hello_extension", rest.ljust(_EXTENSION_BYTES, b"\0"))
            if not _EXTENSION_BYTES <= more["bytes"] <= len(rest):
                return None
            newest, write_bytes = more["newest_image_version"], more["write_bytes"]
            timer_hz, mask = more["timer_hz"], int.from_bytes(rest[more["bytes"] :], "little")
            if len(link := rest[_EXTENSION_BYTES : more["bytes"]]) >= _LINK_BYTES:
                fields |= PROTOCOL.unpack("eq_hello_link", link)
        stores_models = fields.pop("stores_models")
        if stores_models and (not write_bytes or PROTOCOL["MAX_DATA"] % write_bytes):
            return None
        if not (fields["clock_hz"] and timer_hz and oldest <= newest):
            return None
        return cls(
            board=fields.pop("board")
            .to_bytes(PROTOCOL["BOARD_NAME_BYTES"], "little")
            .rstrip(b"\0"),
            image_versions=range(oldest, newest + 1),
            kernel_mask=mask,
            timer_hz=timer_hz,
            code_crc=fields.pop("code_crc") or None,
            write_bytes=write_bytes if stores_models else None,
            **fields,
        )

    @property
    def kernels(self) -> tuple[str, ...]:
        """The names of a microcontroller's kernels."""
        return names_of(numbers_in(self.kernel_mask))

    @property
    def is_portable(self) -> bool:
        """Whether this is the portable agent, in firmware that the user built from an export."""
        return self.timer in (PROTOCOL["TIMER_OTHER"], PROTOCOL["TIMER_WALL"])

    @property
    def is_emulated(self) -> bool:
        """Whether this is edgeq's own emulated board, whose CPUID names no maker."""
        return self.cpu_id >> 24 == 0
