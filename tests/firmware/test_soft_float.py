"""The float arithmetic for cores without an FPU equals this computer's, bit for bit."""

import cffi
import numpy as np
import pytest

from edgeq.csource import BOARDS_DIR
from edgeq.reference.floats import _sigmoid
from edgeq.toolchain import run_zig

pytestmark = pytest.mark.slow
EDGES = [
    0,
    1,
    2,
    0x7FFFFF,
    0x800000,
    0x3F800000,
    0x3F800001,
    0x33800000,
    0x7F7FFFFF,
    0x7F800000,
    0x7FC00001,
]


@pytest.fixture(scope="module")
def c(tmp_path_factory):
    folder = tmp_path_factory.mktemp("soft")
    source = BOARDS_DIR / "cortex_m/soft_float.c"
    run_zig(["cc", "-O2", "-U__ARM_FP", "-shared", "-nostdlib", source, "-o", "soft.so"], folder)
    ffi = cffi.FFI()
    binary = "".join(
        f"uint32_t __aeabi_f{op}(uint32_t, uint32_t);" for op in ("add", "sub", "mul", "div")
    )
    ffi.cdef(binary + "uint32_t __aeabi_i2f(int32_t); int32_t __aeabi_f2iz(uint32_t);")
    return ffi.dlopen(str(folder / "soft.so"))


def operands():
    """Edge values with each other, random pairs, close pairs, and pairs with few bits, for ties."""
    random = np.random.default_rng(0)
    edges = np.array([*EDGES, *(edge | 1 << 31 for edge in EDGES)], np.uint32)
    a, b = random.integers(0, 2**32, (2, 100_000), np.uint32)
    near = a ^ b >> random.integers(4, 32, len(a)).astype(np.uint32)
    coarse = np.uint32(0xFFFFF800)
    left = [edges.repeat(len(edges)), a, a, a & coarse, a >> 7]
    right = [np.tile(edges, len(edges)), b, near, near & coarse, near >> 2]
    return np.concatenate(left), np.concatenate(right)


@pytest.mark.parametrize(
    ("name", "op"),
    [("add", np.add), ("sub", np.subtract), ("mul", np.multiply), ("div", np.divide)],
)
def test_arithmetic(c, name, op):
    a, b = operands()
    with np.errstate(all="ignore"):
        expected = op(a.view(np.float32), b.view(np.float32))
    actual = list(map(getattr(c, f"__aeabi_f{name}"), a.tolist(), b.tolist()))
    np.testing.assert_array_equal(
        actual, np.where(np.isnan(expected), 0x7FC00000, expected.view(np.uint32))
    )


def test_conversions(c):
    random = np.random.default_rng(0)
    whole = random.integers(-(2**31), 2**31, 50_000) >> random.integers(0, 32, 50_000)
    whole = np.append(whole, [-(2**31), 2**31 - 1])
    floats = list(map(c.__aeabi_i2f, whole.tolist()))
    np.testing.assert_array_equal(floats, whole.astype(np.float32).view(np.uint32))
    reals = (whole / 7).astype(np.float32)
    np.testing.assert_array_equal(
        list(map(c.__aeabi_f2iz, reals.view(np.uint32).tolist())), np.trunc(reals)
    )


def test_the_sigmoid_is_within_its_stated_error():
    x = np.linspace(-100, 100, 1_000_001, dtype=np.float32)
    assert np.abs(_sigmoid(x) - 1 / (1 + np.exp(-x.astype(np.float64)))).max() < 2e-7
