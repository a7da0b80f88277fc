"""Writes a plan as the image that eq_loader.v takes."""

import struct
import zlib
from dataclasses import dataclass
from functools import cached_property

from edgeq.fpga.format import CONSTANTS
from edgeq.fpga.planner import EnginePlan
from edgeq.fpga.program import Program

_HEADER = struct.Struct("<3IQI4H")
_HEADER_NAMES = (
    *("magic", "version", "geometry", "model_hash", "crc"),
    *("input_address", "input_bytes", "output_address", "output_words"),
)
_SEGMENT = struct.Struct("<2H")
_SEGMENT_BYTES = 1 << 14
_FEATURES_SHIFT = 24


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
    def geometry(self) -> int:
        """The engine's sizes, without the features that version 2 adds to them."""
        return self.header["geometry"] % (1 << _FEATURES_SHIFT)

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


def _features(program: Program) -> int:
    engine = program.engine
    used = {
        "GRAPHS": engine.runs_graphs,
        "DOUBLE": engine.is_double,
        "PAGES": program.loading.paged,
    }
    return sum(CONSTANTS[f"FEATURE_{name}"] for name in used if used[name] and program.version > 1)


def write_engine_image(plan: EnginePlan) -> EngineImage:
    program, outputs, word_bytes = plan.program, plan.outputs, plan.engine.word_bytes
    # The loader has to check the paged weights too. It writes them where they are overwritten.
    weight_memory = 1 << CONSTANTS["WEIGHTS_BIT"]
    body = b"".join(_SEGMENT.pack(weight_memory, len(x)) + x for x in program.paged_segments())
    body += b"".join(_segments(*part, word_bytes) for part in program.contents())
    body += _SEGMENT.pack(program.address, 0)
    header = _HEADER.pack(
        *(CONSTANTS["IMAGE_MAGIC"], program.version),
        plan.engine.geometry | _features(program) << _FEATURES_SHIFT,
        *(int.from_bytes(plan.network.digest(), "little"), zlib.crc32(body)),
        *(0, plan.source.bytes, outputs[0].target_address, sum(x.target.words for x in outputs)),
    )
    return EngineImage(_sealed(header + body))


def as_hex(data: bytes, word_bytes: int = 1) -> bytes:
    """The text for $readmemh, with a little-endian word on each line."""
    words = (data[at : at + word_bytes] for at in range(0, len(data), word_bytes))
    return "".join(f"{word[::-1].hex()}\n" for word in words).encode()
