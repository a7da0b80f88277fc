"""Builds the ELF file: start-up, the board's port, the serial agent, the runtime and a model."""

import bisect
import importlib.metadata
import io
import tempfile
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from edgeq.cache import cache_path, is_kept, keep
from edgeq.csource import BOARDS_DIR, RUNTIME_DIR, runtime_files, runtime_sources
from edgeq.errors import EdgeqError
from edgeq.files import write_files
from edgeq.firmware.flash_files import seal_boot2
from edgeq.hardware.board import Board
from edgeq.hardware.chips import MHZ
from edgeq.plan.image import Image
from edgeq.plan.kernel_list import FLOAT_KERNELS, HOST_KERNELS, KERNELS, build_flags
from edgeq.plan.layout import round_up
from edgeq.toolchain import C_FLAGS, run_zig, zig_folder

LINKER_SCRIPT = BOARDS_DIR / "cortex_m" / "firmware.ld"
_KERNEL_LIST = RUNTIME_DIR / "eq_kernel_list.c"


def work_bytes(image: Image) -> int:
    """The agent's work memory: the arena, one buffer for input and output, and the state."""
    buffer = max(image.header["input_bytes"], image.header["output_bytes"])
    return round_up(image.header["arena_bytes"] + buffer, 4) + image.state_bytes


def _folders(board: Board) -> list[Path]:
    ports = [BOARDS_DIR / name for name in board.family.folders]
    return [RUNTIME_DIR / "agent", *ports]


def _port_sources(board: Board) -> list[Path]:
    return [path for folder in _folders(board) for path in sorted(folder.glob("*.[cS]"))]


def firmware_sources(board: Board) -> list[Path]:
    return runtime_sources() + _port_sources(board)


def _board_defines(board: Board) -> dict[str, object]:
    """The macros that cortex_m/port.h lists."""
    number = board.family.pin_number
    defines: dict[str, object] = {
        "BOARD_NAME": f'"{board.escaped_name}"',
        f"FAMILY_{board.family.name.upper()}": 1,
        "CLOCK_HZ": board.clock_hz,
        "CONSOLES": "".join(
            f"CONSOLE({uart.upper()},{number(pins.tx)},{number(pins.rx)})"
            for uart, pins in board.console_pins.items()
        ),
    }
    if board.family.write_bytes:
        defines["WRITE_BYTES"] = board.family.write_bytes
    for bus, limits in enumerate(zip(*(chip.bus_mhz for chip in board.all_chips), strict=True), 1):
        defines[f"APB{bus}_MAX_HZ"] = min(limits) * MHZ
    return defines


def wanted_kernels(image: Image) -> list[str]:
    """The kernels that firmware has where they all fit, in the order of their numbers: every
    integer one, so that it can take other models, and the float ones only if `image` has any."""
    has_floats = not FLOAT_KERNELS.isdisjoint(image.kernels)
    left_out = HOST_KERNELS if has_floats else HOST_KERNELS | FLOAT_KERNELS
    return sorted(KERNELS.keys() - left_out, key=KERNELS.__getitem__)


def board_flags(board: Board, image: Image, more_kernels: Iterable[str] = ()) -> list[str]:
    """The options that any compiler needs. The FPU is on only if `image` has float kernels."""
    has_floats, fpu = not FLOAT_KERNELS.isdisjoint(image.kernels), board.core.fpu
    return [
        *C_FLAGS,
        *board.core.flags,
        *(("-mfloat-abi=softfp", f"-mfpu={fpu}") if has_floats and fpu else ("-mfloat-abi=soft",)),
        *("-ffunction-sections", "-fdata-sections", "-fomit-frame-pointer", "-fno-unroll-loops"),
        *(f"-I{folder}" for folder in (RUNTIME_DIR, *_folders(board))),
        *build_flags({*image.kernels, *more_kernels}),
        *(f"-D{name}={value}" for name, value in _board_defines(board).items()),
    ]


def write_link_inputs(board: Board, image: Image, folder: Path) -> None:
    """Writes the two files that model.S and the linker script include."""
    family = board.family
    regions = {
        "CODE (rx)": (family.flash_start, family.code_bytes),
        "MODEL (r)": (family.flash_start + family.code_bytes, board.model_room),
        "RESERVED (rw)": (family.ram_start, family.reserved_ram_bytes),
        "WORK (rw)": (family.ram_start + family.reserved_ram_bytes, board.work_room),
    }
    lines = [
        f"    {name} : ORIGIN = {start:#x}, LENGTH = {size:#x}\n"
        for name, (start, size) in regions.items()
    ]
    memory = f"MEMORY\n{{\n{''.join(lines)}}}\n"
    write_files({folder / "model.eqb": image.data, folder / "memory.ld": memory.encode()})


def compile_objects(flags: list[str], sources: list[Path], folder: Path) -> list[str]:
    """Compiles into `folder`, and returns the objects' names."""
    headers: list[str | Path] = ["-nostdinc", "-isystem", zig_folder() / "lib" / "include"]
    run_zig(["clang", "--target=arm-none-eabi", *flags, *headers, "-c", *sources], folder)
    return [f"{source.stem}.o" for source in sources]


def _runtime_objects(flags: list[str], folder: Path) -> list[str]:
    """Puts the runtime's objects into `folder`, and returns their names. They are cached, as they
    take most of a build's time. A cache that is damaged or cannot be written costs only that."""
    flags = [flag for flag in flags if not flag.startswith(("-D", "-I"))]
    settings = flags, importlib.metadata.version("ziglang")
    path = cache_path("objects", runtime_files(), settings).with_suffix(".zip")
    if is_kept(path):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(folder)
            return archive.namelist()
    names = compile_objects([*flags, f"-I{RUNTIME_DIR}"], runtime_sources(), folder)
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for name in names:
            archive.write(folder / name, name)
    with suppress(EdgeqError):
        keep({path: packed.getvalue()})
    return names


def _link_all_that_fit(board: Board, image: Image, objects: list[str], folder: Path) -> None:
    """Leaves out the newest kernels that `image` does not need, until the code fits its slot."""
    spare = [name for name in wanted_kernels(image) if name not in image.kernels]

    def overflows(count: int) -> bool:
        compile_objects(board_flags(board, image, spare[:count]), [_KERNEL_LIST], folder)
        try:
            options = "-T", LINKER_SCRIPT, "--gc-sections", "-n"
            run_zig(["ld.lld", *options, *objects, "-o", "linked"], folder)
        except EdgeqError as error:
            if "region 'CODE'" not in str(error):
                raise
            return True
        (folder / "linked").replace(folder / "elf")
        return False

    # Each link of the bisection that fits has more kernels than those before it.
    if not bisect.bisect(range(len(spare) + 1), False, key=overflows):
        raise EdgeqError(
            f"This model's kernels ({', '.join(image.kernels)}) need more than the "
            f"{board.family.code_bytes // 1024} KiB that {board.name}'s firmware has for code. "
            "Use fewer precisions, or `edgeq export --agent` in firmware of your own."
        )


def link_firmware(board: Board, image: Image) -> bytes:
    """The ELF file. It holds no path and no time, so the same inputs give the same bytes."""
    with tempfile.TemporaryDirectory(prefix="edgeq-") as name:
        folder = Path(name)
        write_link_inputs(board, image, folder)
        flags = board_flags(board, image)
        objects = _runtime_objects(flags, folder)
        objects += compile_objects(flags, _port_sources(board), folder)
        _link_all_that_fit(board, image, objects, folder)
        elf = (folder / "elf").read_bytes()
    return seal_boot2(elf) if board.family.has_boot2 else elf
