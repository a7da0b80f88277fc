"""Build folders and exports of each release, which every later release must still take."""

import json
import zipfile
from pathlib import Path

import pytest

import edgeq
from edgeq import EdgeqError
from edgeq.targets.build_folder import read_build

KEPT = Path(__file__).parent


def test_a_build_folder_and_the_firmware_in_it(tmp_path):
    zipfile.ZipFile(KEPT / "build-1.zip").extractall(tmp_path)
    assert edgeq.bench(tmp_path, port="emu").verified
    report = json.loads((tmp_path / "report.json").read_text())
    (tmp_path / "report.json").write_text(json.dumps(report | {"format_version": 3}))
    with pytest.raises(EdgeqError, match="newer edgeq"):
        read_build(tmp_path)


def test_an_export_is_replaced_without_a_leftover(tmp_path):
    zipfile.ZipFile(KEPT / "export-1.zip").extractall(tmp_path)
    result = edgeq.export(format="cmake", name="old", output=tmp_path)
    found = {x.relative_to(tmp_path).as_posix() for x in tmp_path.rglob("*") if x.is_file()}
    assert "old.c" in result.removed
    assert found == {*result.files, "edgeq-export.json"}
