"""The Verilog of a board, with its generated header and its pin constraints."""

import re
import zlib
from collections.abc import Iterable

from edgeq.csource import PROTOCOL
from edgeq.fpga.format import CONSTANTS
from edgeq.hardware.fpga_board import FPGA_DIR, SLOT_ADDRESS, SLOT_BITS, FpgaBoard
from edgeq.hardware.fpga_chips import ICE40, Engine

Files = dict[str, bytes]

_PROTOCOL_NAMES = (
    *("PROTOCOL_VERSION", "MAX_DATA", "SLIP_END", "SLIP_ESC", "SLIP_ESC_END", "SLIP_ESC_ESC"),
    *("CMD_HELLO", "CMD_WRITE", "CMD_READ", "CMD_RUN", "CMD_STEP"),
    *("CMD_ERASE", "CMD_PROGRAM", "CMD_OPEN"),
    *("AGENT_VERSION", "AGENT_REQUEST", "AGENT_RESTARTED"),
)
_FRONT_VERSION = 1
"""The hello's `runtime_version`. The engine does not change with the C runtime."""
_HELLO_ADDRESS = 384
_FILTER_EDGES_MHZ = (17, 26, 44, 66, 101)
"""An iCE40's FILTER_RANGE rises at each of these speeds of its phase detector."""
_REAL_CHIP = 0xFF << 24
"""The `cpu_id` of a real FPGA. A simulated one has zero."""
_SIMULATED_BIT_CYCLES = 4


def shipped(folder: str) -> Files:
    return {path.name: path.read_bytes() for path in sorted((FPGA_DIR / folder).iterdir())}


def verilog_names(files: Iterable[str]) -> list[str]:
    return [name for name in files if name.endswith(".v")]


def engine_parameters(engine: Engine) -> dict[str, int]:
    return {name.upper(): value for name, value in vars(engine).items()}


def bit_cycles(board: FpgaBoard, is_real: bool) -> tuple[int, int]:
    """The cycles of a bit at the UART's first rate, and at its fastest."""
    if not is_real:
        return _SIMULATED_BIT_CYCLES, _SIMULATED_BIT_CYCLES
    first = PROTOCOL["BAUD"]
    return round(board.clock_hz / first), round(board.clock_hz / (board.fast_baud or first))


def _logic() -> Files:
    return shipped("engine") | shipped("front")


def engine_crc(board: FpgaBoard) -> int:
    """Identifies the design. The front gives it as the `code_crc` of its hello.

    Comments and spacing do not count, so a change to them sends no board to its programmer.
    """
    settings = board.engine, board.pll, sorted(board.pins.items()), board.high_pins, board.fast_baud
    verilog = b"".join([*_logic().values(), *shipped("tops").values()])
    return zlib.crc32(b" ".join(re.sub(rb"//.*", b"", verilog).split()) + repr(settings).encode())


def _hello(board: FpgaBoard, is_real: bool) -> bytes:
    first = PROTOCOL.pack(
        "eq_hello",
        runtime_version=_FRONT_VERSION,
        image_version=1,
        kernels=board.engine.geometry,
        clock_hz=board.clock_hz,
        timer=PROTOCOL["TIMER_CYCCNT"],
        cpu_id=_REAL_CHIP if is_real else 0,
        code_crc=engine_crc(board),
        stores_models=1,
        model_room=1 << SLOT_BITS,
        work_room=board.engine.memory_bytes,
        model_status=0,
        model_hash=bytes(8),
        image_crc=0,
        board=board.firmware_name.ljust(PROTOCOL["BOARD_NAME_BYTES"], b"\0"),
    )
    link = PROTOCOL.pack("eq_hello_link", fast_baud=(board.fast_baud or 0) if is_real else 0)
    extension = PROTOCOL.pack(
        "eq_hello_extension",
        bytes=PROTOCOL.size("eq_hello_extension") + len(link),
        newest_image_version=CONSTANTS["IMAGE_VERSION"],
        write_bytes=PROTOCOL["PROGRAM_ALIGN"],
        timer_hz=board.clock_hz,
    )
    return first + extension + link + board.engine.geometry.to_bytes(4, "little")


def _board_header(board: FpgaBoard, is_real: bool) -> bytes:
    hello, pll = _hello(board, is_real), board.pll
    detector_mhz = board.oscillator_mhz / pll.input_divider
    slow, fast = bit_cycles(board, is_real)
    values: dict[str, int | str] = {
        **engine_parameters(board.engine),
        "BIT_CYCLES": slow,
        "FAST_BIT_CYCLES": fast,
        "SPI_HALF_CYCLES": board.engine.spi_half_cycles,
        "HURRIES_FLASH": f"1'b{int(not is_real)}",
        "SLOT_ADDRESS": f"24'h{SLOT_ADDRESS:06X}",
        "SLOT_BITS": SLOT_BITS,
        "PLL_INPUT_DIVIDER": pll.input_divider,
        "PLL_MULTIPLIER": pll.multiplier,
        "PLL_OUTPUT_DIVIDER": pll.output_divider,
        "PLL_FILTER": 1 + sum(detector_mhz >= edge for edge in _FILTER_EDGES_MHZ),
        **({"HIGH_PINS": len(board.high_pins)} if board.high_pins else {}),
        **{name: PROTOCOL[name] for name in _PROTOCOL_NAMES},
        "HELLO": f"{8 * len(hello)}'h{hello[::-1].hex()}",
        "HELLO_BYTES": len(hello),
        "HELLO_ADDRESS": _HELLO_ADDRESS,
        "HELLO_STATUS": PROTOCOL.offset("eq_hello", "model_status"),
        "HELLO_HASH": PROTOCOL.offset("eq_hello", "model_hash"),
        "HELLO_NAME": PROTOCOL.offset("eq_hello", "board"),
    }
    lines = [
        "// Written by edgeq, from the board's file and eq_protocol.h.",
        *("`ifndef EQ_BOARD_VH", "`define EQ_BOARD_VH"),
        *(f"`define EQ_{name} {value}" for name, value in values.items()),
        "`endif\n",
    ]
    return "\n".join(lines).encode()


def system_files(board: FpgaBoard, is_real: bool) -> Files:
    """eq_system and all below it.

    Unless `is_real`, its UART runs as fast as it can, and so does its SPI outside of a run.
    """
    return _logic() | {"eq_board.vh": _board_header(board, is_real)}


def top_name(board: FpgaBoard) -> str:
    return f"eq_top_{board.chip.family}"


def constraints_name(board: FpgaBoard) -> str:
    return "pins.pcf" if board.chip.family == ICE40 else "pins.lpf"


def _constraints(board: FpgaBoard) -> bytes:
    pins = board.pins | {f"high[{i}]": pin for i, pin in enumerate(board.high_pins)}
    if board.chip.family == ICE40:
        lines = [f"set_io -pullup yes {name} {pin}" for name, pin in pins.items()]
        lines.append(f"set_frequency oscillator {board.oscillator_mhz}")
    else:
        lines = [
            f'LOCATE COMP "{name}" SITE "{pin}";\nIOBUF PORT "{name}" PULLMODE=UP IO_TYPE=LVCMOS33;'
            for name, pin in pins.items()
        ]
        lines.append(f'FREQUENCY PORT "oscillator" {board.oscillator_mhz} MHZ;')
        lines.append("SYSCONFIG CONFIG_IOVOLTAGE=3.3 MASTER_SPI_PORT=DISABLE;")
    return "\n".join([*lines, ""]).encode()


def board_files(board: FpgaBoard) -> Files:
    """All the files that a bitstream is made from."""
    top = f"{top_name(board)}.v"
    own = {top: shipped("tops")[top], constraints_name(board): _constraints(board)}
    return system_files(board, is_real=True) | own
