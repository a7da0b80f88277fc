"""Requests and replies over a serial port: framing, CRC and retries. See eq_protocol.h."""

import sys
import time
import zlib
from contextlib import suppress

import serial

from edgeq.csource import PROTOCOL, describe_status
from edgeq.errors import EdgeqError

END, ESC = bytes([PROTOCOL["SLIP_END"]]), bytes([PROTOCOL["SLIP_ESC"]])
_ESCAPED_END = ESC + bytes([PROTOCOL["SLIP_ESC_END"]])
_ESCAPED_ESC = ESC + bytes([PROTOCOL["SLIP_ESC_ESC"]])
_HEADER_BYTES = PROTOCOL.size("eq_frame_header")
_LONGEST_FRAME = 2 * (_HEADER_BYTES + PROTOCOL["MAX_DATA"] + 8)
_COST_BYTES = PROTOCOL.size("eq_cost")
_REPLY_BYTES = {"RUN": _COST_BYTES, "STEP": _COST_BYTES, "ERASE": 4}

PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
"""The errors of a port whose device goes away. pyserial lets those of termios through."""
if sys.platform != "win32":
    import termios

    PORT_ERRORS += (termios.error,)

_SETTING_ERRORS: tuple[type[Exception], ...] = (ValueError, NotImplementedError, *PORT_ERRORS)
RESEND_SECONDS = 0.5
PATIENCE_SECONDS = 4.0
_FAST_TRIES = 4
"""A board that leaves so many sends of a request unanswered at its second rate gets the first."""


class NoAnswerError(EdgeqError):
    """Nothing on the port speaks this version of the protocol."""


class UnpluggedError(EdgeqError):
    """The port's device has gone away."""


def unplugged(port: serial.SerialBase, error: Exception) -> EdgeqError:
    return UnpluggedError(
        f"The port {port.port} stopped working ({error}). Check the cable, plug the board in "
        "again, and repeat the command."
    )


def encode_frame(body: bytes) -> bytes:
    body += zlib.crc32(body).to_bytes(4, "little")
    return END + body.replace(ESC, _ESCAPED_ESC).replace(END, _ESCAPED_END) + END


def decode_frame(frame: bytes) -> bytes | None:
    """The body of what lay between two END bytes, or None if it is damaged."""
    data = frame.replace(_ESCAPED_END, END).replace(_ESCAPED_ESC, ESC)
    body, crc = data[:-4], int.from_bytes(data[-4:], "little")
    return body if len(body) >= _HEADER_BYTES and zlib.crc32(body) == crc else None


class Link:
    def __init__(self, port: serial.SerialBase) -> None:
        self._port = port
        self._sequence = 0
        self._unframed = b""
        self._has_answered = self._has_noise = self._is_fast = False

    def speed_up(self, baud: int) -> None:
        """Goes on at the board's second rate, for as long as that works."""
        try:
            self._port.baudrate = baud
        except _SETTING_ERRORS:
            self._slow_down(f"cannot be set to {baud:,} baud")
            return
        self._is_fast = True
        # An FTDI bridge holds each reply back for 16 ms, unless asked not to. Only Linux can ask.
        with suppress(AttributeError, *_SETTING_ERRORS):
            self._port.set_low_latency_mode(True)

    def _slow_down(self, cause: str) -> None:
        self._port.baudrate, self._is_fast = PROTOCOL["BAUD"], False
        print(
            f"edgeq: {self._port.port} {cause}, so it goes on at {PROTOCOL['BAUD']:,}. To stay "
            "there, leave max_baud out of a copy of the board's file.",
            file=sys.stderr,
        )

    def request(
        self, command: str, payload: bytes = b"", seconds: float = PATIENCE_SECONDS
    ) -> bytes:
        """The reply's payload, which must come within `seconds`.

        The request is sent again until it is answered. That is safe, because the agent answers a
        repeated request from memory.
        """
        self._sequence = (self._sequence + 1) % 256
        code = PROTOCOL[f"CMD_{command}"]
        header = PROTOCOL.pack(
            "eq_frame_header",
            version=PROTOCOL["PROTOCOL_VERSION"],
            command=code,
            sequence=self._sequence,
            status=0,
        )
        deadline = time.monotonic() + seconds
        try:
            # Whatever is waiting is left over from earlier requests, or from another program's.
            self._port.reset_input_buffer()
            tries = 0
            while time.monotonic() < deadline:
                if self._is_fast and tries == _FAST_TRIES:
                    self._slow_down(f"gets no answer at {self._port.baudrate:,} baud")
                tries += 1
                self._port.write(encode_frame(header + payload))
                if (reply := self._receive(code)) is not None:
                    return self._whole(command, payload, reply)
        except PORT_ERRORS as error:
            raise unplugged(self._port, error) from None
        raise self._silence()

    def _whole(self, command: str, payload: bytes, reply: bytes) -> bytes:
        """A reply may be longer than this version needs, so that later ones can add fields."""
        size = int.from_bytes(payload[4:], "little") if command == "READ" else None
        if len(reply) >= _REPLY_BYTES.get(command, 0) and size in (None, len(reply)):
            return reply
        raise self.malformed(command)

    def malformed(self, command: str) -> NoAnswerError:
        return NoAnswerError(
            f"The board on {self._port.port} gives a malformed reply to {command}. Replace its "
            "firmware, with `edgeq flash` by the board's drive or its ROM bootloader."
        )

    def _silence(self) -> EdgeqError:
        port = self._port.port
        if self._has_answered:
            return EdgeqError(
                f"The board on {port} stopped answering, or its bytes are lost or garbled on the "
                "way. Check its power, the cable and the ground wire, and repeat the command."
            )
        if self._has_noise:
            return NoAnswerError(
                f"Only garbled bytes come from {port}. If the board runs other firmware, use "
                "`edgeq flash`. Otherwise check the ground wire, and close other programs that use "
                "the port."
            )
        return NoAnswerError(
            f"No edgeq firmware answers on {port}. Check that this is the board's port, that "
            "`edgeq flash` has been run or an export's agent uploaded, and that it is not waiting "
            "in a bootloader."
        )

    def _receive(self, code: int) -> bytes | None:
        deadline = time.monotonic() + RESEND_SECONDS
        while time.monotonic() < deadline:
            received = self._port.read(max(self._port.in_waiting, 1))
            self._has_noise |= bool(received)
            *frames, rest = (self._unframed + received).split(END)
            self._unframed = rest[-_LONGEST_FRAME:]
            for body in filter(None, map(decode_frame, frames)):
                header = PROTOCOL.unpack("eq_frame_header", body)
                answers = header["command"], header["sequence"]
                if answers == (code | PROTOCOL["REPLY"], self._sequence):
                    self._has_answered = True
                    self._check(header)
                    return body[_HEADER_BYTES:]
        return None

    def _check(self, header: dict[str, int]) -> None:
        board, status = f"The board on {self._port.port}", header["status"]
        if header["version"] != PROTOCOL["PROTOCOL_VERSION"]:
            raise NoAnswerError(
                f"{board} speaks protocol version {header['version']}, and this edgeq speaks "
                f"{PROTOCOL['PROTOCOL_VERSION']}. Replace its firmware, with `edgeq flash` by the "
                "board's drive or its ROM bootloader."
            )
        if status == PROTOCOL["AGENT_RESTARTED"]:
            raise EdgeqError(
                f"{board} restarted in the middle of the work. Check its power, and repeat the "
                "command."
            )
        if status == PROTOCOL["AGENT_FLASH"]:
            raise EdgeqError(
                f"{board} could not erase or program its flash. Check its 3.3 V supply, and lift "
                "any write protection with STM32CubeProgrammer."
            )
        if status:
            is_request = status == PROTOCOL["AGENT_REQUEST"]
            cause = "it did not understand the request" if is_request else describe_status(status)
            raise EdgeqError(f"{board} refused: {cause}. Run `edgeq build` and `edgeq flash`.")
