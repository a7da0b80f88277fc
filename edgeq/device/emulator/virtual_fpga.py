"""A simulated FPGA board: the Verilog that ships, with a flash and a cable on its pins."""

import shutil
import struct
import subprocess
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path

from edgeq.device.emulator.peripherals import LineSettings
from edgeq.device.emulator.registers import BoardFault
from edgeq.errors import EdgeqError
from edgeq.files import write_files
from edgeq.firmware.flash_files import ERASED
from edgeq.fpga.simulator import simulator_program
from edgeq.fpga.sources import Files, bit_cycles, system_files
from edgeq.hardware.fpga_board import SLOT_ADDRESS, SLOT_BITS, FpgaBoard

_PACKET = struct.Struct("<2I")


def _stop(process: subprocess.Popen[bytes]) -> None:
    process.kill()
    with suppress(OSError):  # it has not read all that it was sent
        process.communicate()


class VirtualFpga:
    """The VirtualDevice of a board with an FPGA."""

    timed_instructions = None

    def __init__(self, board: FpgaBoard, slot: bytes = b"", design: Files | None = None) -> None:
        """A configured board whose flash holds `slot`.

        It lasts as long as this object. Its UART and SPI run as fast as they can, unless it is
        given a `design` that has the board's own rates.
        """
        self.board = board
        folder = tempfile.mkdtemp(prefix="edgeq-flash-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.slot_file = Path(folder, "slot.bin")
        write_files({self.slot_file: slot.ljust(1 << SLOT_BITS, ERASED)})
        program = simulator_program(design or system_files(board, is_real=False))
        self._bit_cycles = bit_cycles(board, is_real=design is not None)
        self.cycles = 0
        """The cycles of all exchanges, each from its first start bit until the line is quiet."""
        self._command = [str(program), str(self.slot_file), str(SLOT_ADDRESS)]
        self._switch_on()

    def _switch_on(self) -> None:
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(self._command, stdin=pipe, stdout=pipe, stderr=pipe)
        self._switch_off = weakref.finalize(self, _stop, self._process)

    def reset(self) -> None:
        """Cuts the power, and brings it back. Only the flash is left as it was."""
        self._switch_off()
        self._switch_on()

    def start_bootloader(self) -> None:
        raise EdgeqError(f"{self.board.name} has no serial bootloader. Leave out --bootloader.")

    def drive(self, folder: Path) -> None:
        """An FPGA board has no USB drive."""

    def exchange(self, data: bytes, line: LineSettings | None = None) -> bytes:
        """Sends `data` down the cable, and returns the answer.

        The cable has the protocol's first rate, unless `line` has the board's second.
        """
        slow, fast = self._bit_cycles
        rate = fast if line and line.baud == self.board.fast_baud else slow
        process = self._process
        assert process.stdin and process.stdout and process.stderr
        with suppress(OSError):  # it has ended, and says why below
            process.stdin.write(_PACKET.pack(len(data), rate) + data)
            process.stdin.flush()
        if len(words := process.stdout.read(_PACKET.size)) < _PACKET.size:
            cause = process.stderr.read().decode(errors="replace").strip() or "it was killed"
            raise BoardFault(cause)
        length, cycles = _PACKET.unpack(words)
        self.cycles += cycles
        return process.stdout.read(length)
