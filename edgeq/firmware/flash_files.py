"""The flash contents of an ELF file, as .bin, Intel HEX and UF2."""

import io
import struct

from elftools.elf.elffile import ELFFile

ERASED = b"\xff"

UF2_BLOCK = struct.Struct("<8I476sI")
"""A block is two magic words, flags, address, size, number, count, family, data, and a
third magic word."""
UF2_MAGIC = (0x0A32_4655, 0x9E5D_5157, 0x0AB1_6F30)
UF2_HAS_FAMILY = 0x2000


def flash_segments(elf: bytes) -> dict[int, bytes]:
    """The contents of flash by physical address, in ascending order."""
    segments = ELFFile(io.BytesIO(elf)).iter_segments("PT_LOAD")
    return dict(sorted((s["p_paddr"], s.data()) for s in segments if s["p_filesz"]))


def to_bin(segments: dict[int, bytes]) -> bytes:
    start, joined = min(segments), b""
    for address, data in segments.items():
        joined = joined.ljust(address - start, ERASED) + data
    return joined


def to_hex(start: int, data: bytes) -> bytes:
    """The Intel HEX file. `start` is a multiple of 16, so no record crosses a 64 KiB boundary."""

    def record(kind: int, address: int, payload: bytes) -> str:
        body = bytes([len(payload), address >> 8 & 0xFF, address & 0xFF, kind]) + payload
        return f":{body.hex().upper()}{-sum(body) & 0xFF:02X}\r\n"

    lines = []
    for offset in range(0, len(data), 16):
        address = start + offset
        if offset == 0 or address % 0x10000 == 0:
            lines.append(record(4, 0, (address >> 16).to_bytes(2, "big")))
        lines.append(record(0, address, data[offset : offset + 16]))
    return "".join([*lines, record(1, 0, b"")]).encode()


def to_uf2(start: int, data: bytes, family: int) -> bytes:
    """The UF2 file for a Pico, whose ROM wants whole pages, in order from a sector's start."""
    pages = [data[offset : offset + 256].ljust(256, ERASED) for offset in range(0, len(data), 256)]
    return b"".join(
        UF2_BLOCK.pack(
            *UF2_MAGIC[:2],
            UF2_HAS_FAMILY,
            *(start + 256 * number, len(page), number, len(pages), family, page),
            UF2_MAGIC[2],
        )
        for number, page in enumerate(pages)
    )


def boot2_crc(data: bytes) -> int:
    """The CRC that the RP2040's ROM checks: 0x04C11DB7, high bit first, with no final inversion."""
    crc = 0xFFFF_FFFF
    for byte in data:
        crc ^= byte << 24
        for _ in range(8):
            crc = crc << 1 ^ (0x1_04C1_1DB7 if crc >> 31 else 0)
    return crc


def seal_boot2(elf: bytes) -> bytes:
    """Fills in the last word of the 256 bytes with which an RP2040's flash begins."""
    start = next(ELFFile(io.BytesIO(elf)).iter_segments("PT_LOAD"))["p_offset"]
    crc = boot2_crc(elf[start : start + 252]).to_bytes(4, "little")
    return elf[: start + 252] + crc + elf[start + 256 :]
