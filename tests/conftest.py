import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import edgeq
from testkit.boards import Clock

# The tests already run on all cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# A shell starts a background job with Ctrl-C ignored, and programs would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """With EDGEQ_NO_SKIPS set, as in CI, a test that would be skipped fails."""
    report = yield
    if report.skipped and os.environ.get("EDGEQ_NO_SKIPS"):
        report.outcome = "failed"
        report.longrepr = f"EDGEQ_NO_SKIPS is set: {report.longrepr[-1]}"
    return report


def pytest_collection_modifyitems(items):
    """The FPGA's come first, as they are the longest. One worker then compiles their tools."""
    items.sort(key=lambda item: not item.path.name.startswith("test_fpga"))


def _path_from(variable, what):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} is not set to {what}")
    return Path(os.environ[variable]).resolve()


@pytest.fixture(scope="session")
def corpus():
    return _path_from("EDGEQ_CORPUS", "the folder of the test corpus")


@pytest.fixture(scope="session")
def cycle_meter():
    return _path_from("EDGEQ_METER", "the m4meter.py that counted the baseline's cycles")


@pytest.fixture(scope="session")
def example_build(tmp_path_factory):
    return edgeq.build(board="stm32", output=tmp_path_factory.mktemp("example"))


@pytest.fixture
def clock(monkeypatch):
    return Clock(monkeypatch)


@pytest.fixture(autouse=True)
def no_real_hardware(monkeypatch):
    """A board that is plugged into this computer must never be found, let alone flashed."""
    monkeypatch.setattr("edgeq.device.ports.comports", list)
    monkeypatch.setattr("edgeq.device.drives.mount_points", list)
