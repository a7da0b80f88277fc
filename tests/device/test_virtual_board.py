"""An emulated board holds its memory only for as long as it is in use."""

import gc

import psutil
import pytest

from testkit.boards import emulated_runtime, running_board, small_case

IMAGE = small_case(1).image
MIB = 2**20


@pytest.fixture
def growth():
    """Gives the address space taken since the test began, with no garbage collection to help."""
    emulated_runtime(IMAGE, timed=True)
    gc.collect()
    gc.disable()
    before = psutil.Process().memory_info().vms
    yield lambda: psutil.Process().memory_info().vms - before
    gc.enable()


def test_boards_that_run_side_by_side_take_little_address_space(growth):
    boards = [emulated_runtime(IMAGE) for _ in range(4)]
    assert growth() < len(boards) * 64 * MIB


@pytest.mark.parametrize("timed", [False, True])
def test_a_board_that_is_dropped_is_freed_at_once(growth, timed):
    for _ in range(16):
        emulated_runtime(IMAGE, timed=timed)
    assert growth() < 128 * MIB


def test_a_reset_frees_the_core_that_ran_before(growth):
    virtual = running_board("stm32", small_case(1))
    for _ in range(16):
        virtual.reset()
    assert growth() < 128 * MIB
