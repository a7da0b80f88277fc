"""The promises of edgeq.h: error codes, freestanding builds, and no warnings."""

import numpy as np
import pytest

from edgeq.csource import API, FORMAT, RUNTIME_DIR, describe_status, runtime_sources
from edgeq.host import library
from edgeq.plan.image import seal, write_image
from edgeq.plan.kernel_list import build_flags
from edgeq.plan.planner import plan
from edgeq.toolchain import C_FLAGS, zig_folder
from testkit.networks import Maker
from testkit.programs import call, check_call, require


def image_of(shape=(2, 20, 3), high=3, low=0):
    maker = Maker(1, shape, high)
    maker.low = low
    return write_image(plan(maker.network()))


class Raw:
    def __init__(self, data, skew=0):
        self.ffi, self.c = library.load()
        self.memory = self.ffi.new("uint32_t[]", len(data) // 4 + 2)
        start = self.ffi.cast("char *", self.memory) + skew
        self.ffi.memmove(start, data, len(data))
        self.model = self.ffi.new("eq_model *")
        self.status = self.c.eq_open(self.model, start, len(data))

    def run(self, values, arena_bytes, skew=0):
        arena, output = self.ffi.new("uint32_t[]", 4096), self.ffi.new("char[]", 4096)
        start = self.ffi.cast("char *", arena) + skew
        return self.c.eq_run(
            self.model, values.astype(np.uint8).tobytes(), output, start, arena_bytes
        )


def with_word(data, index, value):
    return data[: 4 * index] + value.to_bytes(4, "little") + data[4 * index + 4 :]


@pytest.mark.parametrize(
    ("error", "change"),
    [
        ("MAGIC", lambda data: with_word(data, 0, 0)),
        ("VERSION", lambda data: with_word(data, 1, FORMAT["IMAGE_VERSION"] + 1)),
        ("TRUNCATED", lambda data: data[:-4]),
        ("TRUNCATED", lambda data: data[:8]),
        ("CRC", lambda data: data[:-1] + b"\x55"),
        ("KERNEL", lambda data: seal(with_word(data, 6, 1 << 31))),
        ("MALFORMED", lambda data: seal(with_word(data, 7, 4))),
    ],
)
def test_a_bad_image_is_refused_and_cannot_run(error, change):
    raw = Raw(change(image_of().data))
    assert raw.status == API[f"ERR_{error}"]
    assert raw.run(np.zeros(120), 4096) == API["ERR_ARGUMENT"]


def test_short_or_misaligned_memory_is_refused():
    image, values = image_of(), np.zeros(120)
    assert Raw(image.data, skew=2).status == API["ERR_ALIGNMENT"]
    raw, size = Raw(image.data), image.header["arena_bytes"]
    assert raw.run(values, size) == API["OK"]
    assert raw.run(values, size - 1) == API["ERR_ARENA"]
    assert raw.run(values, size, skew=1) == API["ERR_ALIGNMENT"]


@pytest.mark.parametrize("shape", [(2, 20, 3), (1, 1, 120)])
@pytest.mark.parametrize(("low", "high"), [(0, 3), (-1, 2), (0, 1), (-127, 254), (0, 15)])
def test_an_input_outside_the_quantizers_range_is_refused(shape, low, high):
    raw = Raw(image_of(shape, high, low).data)
    for place in 0, 4, 119:
        for value in range(256):
            values = np.full(120, low)
            values[place] = value
            is_valid = (value - low) % 256 <= high
            assert raw.run(values, 16384) == (API["OK"] if is_valid else API["ERR_INPUT_RANGE"])


def test_every_status_has_words():
    statuses = [status for status in range(1, 64) if API.name_of("ERR_", status)]
    assert statuses
    assert not [status for status in statuses if describe_status(status).startswith("error")]


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [
        ["gcc"],
        ["gcc", "-O0"],
        ["arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m4"],
        ["arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m4", "-O0"],
        ["arm-none-eabi-gcc", "-mthumb", "-mcpu=cortex-m4", "-DEQ_PORTABLE"],
        ["clang"],
        ["clang", "--target=arm-none-eabi", "-mcpu=cortex-m4", "-DEQ_PORTABLE"],
        ["clang", "--target=arm-none-eabi", "-mcpu=cortex-m0plus"],
        ["clang", "--target=riscv32-none-elf", "-march=rv32imc"],
    ],
    ids=" ".join,
)
def test_compiles_without_warnings(flags, tmp_path):
    compiler, *options = flags
    command = [zig_folder() / "zig", "clang"] if compiler == "clang" else [require(compiler)]
    if compiler == "clang":
        options += ["-nostdinc", "-isystem", zig_folder() / "lib/include"]
    strict = ["-pedantic", "-Wconversion", "-Wshadow", f"-I{RUNTIME_DIR}"]
    sources = [*runtime_sources(), RUNTIME_DIR / "agent/eq_agent.c"]
    done = call(*command, *C_FLAGS, *strict, *options, "-c", *sources, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.slow
def test_needs_no_libc_has_no_mutable_global_and_links_only_the_kernels_asked_for(tmp_path):
    flags = [*C_FLAGS, "-mthumb", "-mcpu=cortex-m4", f"-I{RUNTIME_DIR}", "-nostdlib", "-r"]
    flags += ["-mfloat-abi=hard", "-mfpu=fpv4-sp-d16"]
    compiler, nm = require("arm-none-eabi-gcc"), require("arm-none-eabi-nm")
    check_call(compiler, *flags, *runtime_sources(), "-o", tmp_path / "all.o")
    kinds = {line.split()[-2] for line in check_call(nm, tmp_path / "all.o").splitlines()}
    assert "T" in kinds and kinds <= set("TtRr")

    def linked(*defines):
        listing = RUNTIME_DIR / "eq_kernel_list.c"
        check_call(compiler, *flags, *defines, listing, "-o", tmp_path / "few.o")
        return [name for name in check_call(nm, "-u", tmp_path / "few.o").split() if "eq_" in name]

    ends = ["eq_kernel_input", "eq_kernel_output"]
    assert linked("-DEQ_KERNELS=3") == linked(*build_flags(["input", "output"], 1)) == ends
    assert linked(*build_flags(["loop"])) == ["eq_kernel_loop", "eq_loader_2"]
