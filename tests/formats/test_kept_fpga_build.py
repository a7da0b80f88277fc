"""FPGA builds of each released format, which every later release must still run."""

import json
import zipfile
from pathlib import Path

import pytest

import edgeq
from edgeq.csource import API
from edgeq.device.agent import Agent
from edgeq.device.emulator.port import EmulatedPort
from edgeq.device.emulator.virtual_fpga import VirtualFpga
from edgeq.device.ports import SETTINGS
from edgeq.fpga.image import EngineImage
from edgeq.hardware.board import load_fpga_board
from testkit.engine_networks import needs_verilator

pytestmark = [needs_verilator, pytest.mark.slow]
KEPT = Path(__file__).parent


@pytest.mark.parametrize(
    ("kept", "folder", "version"),
    [
        ("fpga-build-1.zip", "", 1),
        ("fpga-build-2.zip", "icebreaker", 2),
        ("fpga-build-2.zip", "ulx3s-25f", 2),
        ("fpga-build-2.zip", "ulx3s-85f", 2),
    ],
)
def test_a_build_folder_and_the_engine_image_in_it(tmp_path, kept, folder, version):
    zipfile.ZipFile(KEPT / kept).extractall(tmp_path)
    assert EngineImage((tmp_path / folder / "model.eqb").read_bytes()).header["version"] == version
    assert edgeq.bench(tmp_path / folder, port="emu").verified


def test_an_image_of_version_1_on_todays_double_engine(tmp_path):
    zipfile.ZipFile(KEPT / "fpga-build-1-ecp5.zip").extractall(tmp_path)
    path = tmp_path / "ulx3s-85f/report.json"
    report = json.loads(path.read_text())
    today = load_fpga_board("ulx3s-85f")
    report["board_definition"] |= {"clock_mhz": today.clock_mhz, "max_baud": today.max_baud}
    path.write_text(json.dumps(report))
    assert edgeq.bench(path.parent, port="emu").verified


def test_an_image_for_an_engine_with_other_units_is_no_model():
    image = bytearray(zipfile.ZipFile(KEPT / "fpga-build-2.zip").read("icebreaker/model.eqb"))
    image[11] |= 1
    virtual = VirtualFpga(load_fpga_board("icebreaker"), bytes(image))
    assert Agent(EmulatedPort(virtual, **SETTINGS)).hello.model_status == API["ERR_KERNEL"]
