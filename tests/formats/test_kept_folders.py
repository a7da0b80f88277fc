"""Build folders and exports of each release, which every later release must still take."""

import json
import zipfile
from pathlib import Path

import pytest

import edgeq
from edgeq import EdgeqError
from edgeq.targets.build_folder import read_build

KEPT = Path(__file__).parent


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("kept", ["build-1-whole.zip", "fpga-build-1-whole.zip"])
def test_a_folder_without_a_list_of_its_files_is_replaced_but_for_the_users(tmp_path, kept):
    zipfile.ZipFile(KEPT / kept).extractall(tmp_path)
    (tmp_path / "firmware.uf2").write_text("mine")
    with pytest.raises(EdgeqError, match=r"would overwrite 'firmware\.uf2' in"):
        edgeq.build(board="pico", output=tmp_path)
    (tmp_path / "firmware.uf2").rename(tmp_path / "mine.uf2")
    result = edgeq.build(board="pico", output=tmp_path)
    found = {x.relative_to(tmp_path).as_posix() for x in tmp_path.rglob("[!.]*") if x.is_file()}
    assert found == {*result.files, "mine.uf2"}


def test_the_saved_parts_of_a_page_take_new_scores(tmp_path):
    zipfile.ZipFile(KEPT / "build-1-whole.zip").extractall(tmp_path)
    edgeq.evaluate(output=tmp_path)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(words in page for words in ("on stm32", "Precision and recall", "One run, modelled"))
