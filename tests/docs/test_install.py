"""An installed edgeq works outside the checkout, with no compiler on the PATH."""

import json
import os
import shutil
import sys

import pytest

from testkit.programs import ROOT, check_call, require

pytestmark = pytest.mark.slow

PIP = [sys.executable, "-m", "pip"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]


def from_wheel(source):
    check_call(*PIP, "wheel", *OFFLINE, "-w", source / "dist", source)
    return next(source.glob("dist/*.whl"))


def from_git(source):
    git = [
        require("git"),
        "-C",
        source,
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.org",
    ]
    for command in ["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Test"]:
        check_call(*git, *command)
    return f"git+{source.as_uri()}"


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.mark.parametrize("package", [from_wheel, from_git])
def test_build_bench_and_verify(tmp_path, cache, package):
    source, site, work = tmp_path / "source", tmp_path / "site pâckages", tmp_path / "work"
    for name in "edgeq", "runtime_c", "boards":
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", "LICENSE", ".gitignore":
        shutil.copy(ROOT / name, source)
    check_call(*PIP, "install", *OFFLINE, "--target", site, package(source))
    shutil.rmtree(source)
    work.mkdir()
    changes = {"PATH": str(work), "PYTHONPATH": str(site), "EDGEQ_CACHE": str(cache)}

    def python(*arguments):
        return check_call(sys.executable, *arguments, cwd=work, env=os.environ | changes)

    assert str(site) in python("-c", "import edgeq.csource as c; print(c.RUNTIME_DIR)")
    python("-m", "edgeq", "build", "--board", "stm32")
    assert json.loads(python("-m", "edgeq", "bench", "--port", "emu", "--json"))["verified"]
    assert json.loads(python("-m", "edgeq", "verify", "--json"))["verified"]
    python("-m", "edgeq", "export", "--format", "zephyr", "-o", "zephyr")
    python("-m", "edgeq", "export", "--format", "verilog", "-o", "verilog")
    assert list(work.glob("zephyr/**/*.c"))
    assert list(work.glob("verilog/eq_*.v"))
