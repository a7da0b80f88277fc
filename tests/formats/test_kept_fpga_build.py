"""An FPGA build of each released format, which every later release must still run."""

import zipfile
from pathlib import Path

import pytest

import edgeq
from testkit.engine_networks import needs_verilator


@needs_verilator
@pytest.mark.slow
def test_a_build_folder_and_the_engine_image_in_it(tmp_path):
    zipfile.ZipFile(Path(__file__).parent / "fpga-build-1.zip").extractall(tmp_path)
    assert edgeq.bench(tmp_path, port="emu").verified
