"""The rules that hold for all tests, and the fixtures that several packages' tests share."""

import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import edgeq
from testkit import benchmarks
from testkit.boards import Clock

OUTSIDE_DATA = {
    "corpus": "EDGEQ_CORPUS",
    "cycle_meter": "EDGEQ_METER",
    "datasets": "EDGEQ_DATASETS",
}
"""The fixtures for files that are no part of the project, and the variable with each one's path."""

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


def _absent_data():
    return {fixture for fixture, variable in OUTSIDE_DATA.items() if not os.environ.get(variable)}


def pytest_report_header():
    if variables := sorted(OUTSIDE_DATA[fixture] for fixture in _absent_data()):
        return f"left out: the tests of outside data that need {', '.join(variables)}"
    return []


@pytest.hookimpl(tryfirst=True)  # `-m` must see the marks that are added here
def pytest_collection_modifyitems(config, items):
    """A test of outside data counts as slow, and is left out where that data is absent."""
    absent = _absent_data()
    config.hook.pytest_deselected(items=[x for x in items if absent & set(x.fixturenames)])
    items[:] = [x for x in items if not absent & set(x.fixturenames)]
    for item in items:
        if OUTSIDE_DATA.keys() & item.fixturenames:
            item.add_marker(pytest.mark.slow)
    # The FPGA's tests come first, as they are the longest. One worker then compiles their tools.
    items.sort(key=lambda item: item.path.parent.name != "fpga")


def _forbid_skip(report):
    """With EDGEQ_NO_SKIPS set, as in CI, a test or a module that would be skipped fails."""
    if report.skipped and os.environ.get("EDGEQ_NO_SKIPS") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"EDGEQ_NO_SKIPS is set: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _forbid_skip((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _forbid_skip((yield))


def _outside_path(fixture):
    variable = OUTSIDE_DATA[fixture]
    path = Path(os.environ[variable]).resolve()
    assert path.exists(), f"{variable} names {path}, which is missing. Correct it, or unset it."
    return path


@pytest.fixture(scope="session")
def corpus():
    """The folder of other people's models, with their golden outputs."""
    return _outside_path("corpus")


@pytest.fixture(scope="session")
def cycle_meter():
    """The script that counted the cycles of the CMSIS-NN baseline."""
    return _outside_path("cycle_meter")


@pytest.fixture(scope="session")
def datasets():
    """The folder of packed public data sets."""
    return _outside_path("datasets")


@pytest.fixture(scope="session")
def seeded_model(tmp_path_factory):
    """A function from the name of a model in `testkit.benchmarks` to its file."""
    folder = tmp_path_factory.mktemp("seeded")
    return lambda name: benchmarks.save(name, folder)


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
