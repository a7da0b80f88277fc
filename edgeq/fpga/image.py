"""Writes a plan as the image that eq_loader.v takes."""

import struct
import zlib
from dataclasses import dataclass
from functools import cached_property

from edgeq.fpga.format import CONSTANTS
from edgeq.fpga.planner import EnginePlan

_HEADER = struct.Struct("<3IQI4H")
_HEADER_NAMES = (
    *("magic", "version", "geometry", "model_hash", "crc"),
    *("input_address", "input_bytes", "output_address", "output_words"),
)
_SEGMENT = struct.Struct("<2H")
_SEGMENT_BYTES = 1 << 14


@dataclass(frozen=True)
class EngineImage:
    data: bytes

    @cached_property
    def header(self) -> dict[str, int]:
        """The header's fields. `crc` is the segments', and tells two plans of one model apart."""
        return dict(zip(_HEADER_NAMES, _HEADER.unpack_from(self.data), strict=True))

    @property
    def model_hash(self) -> str:
        return self.header["model_hash"].to_bytes(8, "little").hex()

    @property
    def is_whole(self) -> bool:
        return len(self.data) > _HEADER.size and _sealed(self.data[:-4]) == self.data


def _sealed(data: bytes) -> bytes:
    return data + zlib.crc32(data).to_bytes(4, "little")


def _segments(address: int, data: bytes, word_bytes: int) -> bytes:
    parts = [(at, data[at : at + _SEGMENT_BYTES]) for at in range(0, len(data), _SEGMENT_BYTES)]
    return b"".join(
        _SEGMENT.pack(address + at // word_bytes, len(part)) + part for at, part in parts
    )


def write_engine_image(plan: EnginePlan) -> EngineImage:
    first, last, word_bytes = plan.steps[0], plan.steps[-1], plan.engine.word_bytes
    body = _segments(first.address, plan.program, word_bytes)
    body += _segments(1 << CONSTANTS["WEIGHTS_BIT"], plan.resident, word_bytes)
    body += _SEGMENT.pack(first.address, 0)
    header = _HEADER.pack(
        *(CONSTANTS["IMAGE_MAGIC"], CONSTANTS["IMAGE_VERSION"], plan.engine.geometry),
        *(int.from_bytes(plan.network.digest(), "little"), zlib.crc32(body)),
        *(0, first.source.bytes, last.target_address, last.target.words),
    )
    return EngineImage(_sealed(header + body))


def as_hex(data: bytes, word_bytes: int = 1) -> bytes:
    """The text for $readmemh, with a little-endian word on each line."""
    words = (data[at : at + word_bytes] for at in range(0, len(data), word_bytes))
    return "".join(f"{word[::-1].hex()}\n" for word in words).encode()
