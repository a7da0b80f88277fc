"""A board's USB drive, as a folder: a firmware file that is put there is flashed, and vanishes."""

from pathlib import Path
from typing import TYPE_CHECKING

from edgeq.device.emulator.registers import BoardFault
from edgeq.files import write_files
from edgeq.firmware.flash_files import ERASED, UF2_BLOCK, UF2_HAS_FAMILY, UF2_MAGIC

if TYPE_CHECKING:
    from edgeq.device.emulator.virtual_board import VirtualBoard

_IDENTITY = {
    ".bin": ("MBED.HTM", '<meta http-equiv="refresh" content="0; url=?code={}02210000"/>\r\n'),
    ".hex": ("DETAILS.TXT", "Unique ID: {}360200000000\r\n"),
    ".uf2": ("INFO_UF2.TXT", "UF2 Bootloader v3.0\nModel: Raspberry Pi RP2\nBoard-ID: {}\n"),
}


def _hex_pieces(data: bytes) -> dict[int, bytes]:
    pieces, base = {}, 0
    for line in data.decode("ascii").split():
        record = bytes.fromhex(line.removeprefix(":"))
        if len(record) < 5 or sum(record) % 256 or record[0] != len(record) - 5 or record[0] > 32:
            raise ValueError("a record of the hex file cannot be decoded")
        if record[3] == 0:
            pieces[base + int.from_bytes(record[1:3], "big")] = record[4:-1]
        elif record[3] == 4:
            base = int.from_bytes(record[4:-1], "big") << 16
        elif record[3] == 1:
            return pieces
    raise ValueError("the hex file has no end")


def _uf2_pieces(data: bytes, own_family: int | None) -> dict[int, bytes]:
    """A Pico's ROM ignores blocks that are not for it, and waits for all of the others."""
    pieces, count = {}, -1
    for block in UF2_BLOCK.iter_unpack(data[: len(data) // 512 * 512]):
        first, second, flags, address, size, _, blocks, family, payload, last = block
        is_ours = (flags, size, family) == (UF2_HAS_FAMILY, 256, own_family)
        if (first, second, last) == UF2_MAGIC and is_ours and address % 256 == 0:
            pieces[address], count = payload[:size], blocks
    if len(pieces) != count:
        raise ValueError("blocks of the UF2 file are missing")
    return pieces


class VirtualDrive:
    def __init__(self, board: "VirtualBoard", folder: Path) -> None:
        self._board, self.folder = board, folder
        self._suffix = Path(board.board.family.drive_file).suffix
        self._sizes: dict[Path, int] = {}
        name, text = _IDENTITY[self._suffix]
        write_files({folder / name: text.format(board.board.drive_ids[0]).encode()})

    def poll(self) -> None:
        """Takes a file that has not grown since the last call."""
        files = [path for path in self.folder.iterdir() if path.suffix.lower() == self._suffix]
        before, self._sizes = self._sizes, {path: path.stat().st_size for path in files}
        for path, size in self._sizes.items():
            if size and before.get(path) == size:
                (self.folder / "FAIL.TXT").unlink(missing_ok=True)
                try:
                    self._board.flash.load(self._contents(path.read_bytes()))
                except (ValueError, BoardFault) as error:
                    write_files({self.folder / "FAIL.TXT": f"error: {error}\r\n".encode()})
                path.unlink()
                self._board.reset()

    def _contents(self, data: bytes) -> bytes:
        if self._suffix == ".bin":
            return data
        flash, contents = self._board.flash, bytearray()
        pieces = (
            _hex_pieces(data)
            if self._suffix == ".hex"
            else _uf2_pieces(data, self._board.board.family.uf2_family)
        )
        for address, piece in sorted(pieces.items()):
            if not 0 <= address - flash.start < len(flash.data):
                raise ValueError(f"the address {address:#x} is outside the flash")
            contents += ERASED * (address - flash.start - len(contents)) + piece
        return bytes(contents)
