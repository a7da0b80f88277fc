"""The rules of conftest.py, on a small suite of its own."""

import os
import shutil
import sys

import pytest

from testkit.programs import ROOT, call

pytestmark = pytest.mark.slow

SUITE = {
    "test_outside.py": "def test_plain(): pass\ndef test_outside(corpus): assert corpus.is_dir()",
    "test_skips.py": "import pytest\ndef test_skips(): pytest.skip('no program')",
    "test_module.py": "import pytest\npytest.importorskip('no_such_module')",
}


@pytest.mark.parametrize(
    ("variables", "arguments", "summary"),
    [
        ({}, [], "1 passed, 2 skipped, 1 deselected"),
        ({"EDGEQ_NO_SKIPS": "1"}, [], "1 failed, 1 passed, 1 deselected, 1 error"),
        ({"EDGEQ_CORPUS": "."}, ["test_outside.py"], "2 passed"),
        ({"EDGEQ_CORPUS": "."}, ["test_outside.py", "-m", "not slow"], "1 passed, 1 deselected"),
        ({"EDGEQ_CORPUS": "missing"}, ["test_outside.py"], "1 passed, 1 error"),
    ],
)
def test_what_runs_and_what_may_skip(tmp_path, variables, arguments, summary):
    shutil.copy(ROOT / "tests/conftest.py", tmp_path)
    for name, text in (SUITE | {"pytest.ini": "[pytest]\nmarkers = slow"}).items():
        (tmp_path / name).write_text(text)
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("EDGEQ_", "PYTEST_"))}
    command = sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors", *arguments
    done = call(*command, cwd=tmp_path, env=kept | variables | {"PYTHONPATH": str(ROOT)})
    assert done.stdout.splitlines()[-1].startswith(f"{summary} in "), done.stdout
