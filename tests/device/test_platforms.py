"""What Windows, macOS, WSL and the boards' own drives report, played by stand-ins."""

import errno
from pathlib import Path
from types import SimpleNamespace

import pytest
from serial.tools.list_ports_common import ListPortInfo

import edgeq
from edgeq.device import drives, ports
from edgeq.device.drives import mount_points
from edgeq.device.flashing.connection import Connection
from edgeq.device.flashing.drive import choose_drive
from edgeq.hardware.board import load_board, load_fpga_board
from testkit.boards import flasher_for, small_case


def test_a_microbit_in_maintenance_mode_is_not_written_to(tmp_path):
    def drive_in(mode):
        (tmp_path / "DETAILS.TXT").write_text(f"Unique ID: 99043602\r\nDaplink Mode: {mode}\r\n")
        return choose_drive([drives.identify(tmp_path)], load_board("microbit-v2"))

    assert drive_in("Interface").path == tmp_path
    with pytest.raises(edgeq.EdgeqError, match=r"maintenance mode.*reset button"):
        drive_in("Bootloader")


@pytest.mark.parametrize(
    ("platform", "mounts"),
    [
        ("linux", {"/": "ext4", "/media/me/RPI RP2": "vfat", "/net": "nfs4"}),
        ("linux", {"/": "ext4", "/mnt/e": "9p"}),
        ("darwin", {"/": "apfs", "/Volumes/MICROBIT": "msdos", "/Volumes/share": "smbfs"}),
        ("win32", {"C:\\": "NTFS", "E:\\": "FAT", "D:\\": ""}),
    ],
)
def test_only_the_fat_drive_is_looked_at(monkeypatch, platform, mounts):
    def partitions(all):
        assert not (all and platform == "win32"), "that would wait for network drives"
        listed = {at: kind for at, kind in mounts.items() if all or kind != "9p"}
        return [SimpleNamespace(mountpoint=at, fstype=kind) for at, kind in listed.items()]

    monkeypatch.setattr(drives.psutil, "disk_partitions", partitions)
    monkeypatch.setattr(drives, "sys", SimpleNamespace(platform=platform))
    assert mount_points() == [Path(list(mounts)[1])]


@pytest.mark.parametrize("is_named", [False, True])
def test_a_drive_that_macos_hides_is_not_called_missing(tmp_path, monkeypatch, is_named):
    def forbidden(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    connection = Connection(load_board("pico"), None, tmp_path if is_named else None)
    flasher = flasher_for("pico", small_case(1), connection)
    monkeypatch.setattr(drives, "mount_points", lambda: [tmp_path])
    monkeypatch.setattr(Path, "open", forbidden)
    with pytest.raises(edgeq.EdgeqError, match="access to removable volumes"):
        flasher.flash(["drive"])


def usb_port(device, vid, pid, **fields):
    port = ListPortInfo(device, skip_link_detection=True)
    vars(port).update(vid=vid, pid=pid, **fields)
    return port


@pytest.mark.parametrize(
    ("platform", "listed", "given"),
    [
        ("darwin", "/dev/cu.usbmodem1103", "/dev/tty.usbmodem1103"),
        ("win32", "COM12", "com12"),
        ("win32", "COM12", r"\\.\COM12"),
    ],
)
def test_a_port_by_its_other_name_still_leads_to_its_drive(monkeypatch, platform, listed, given):
    monkeypatch.setattr(ports, "comports", lambda: [usb_port(listed, 0x0483, 0x374B)])
    monkeypatch.setattr(ports, "sys", SimpleNamespace(platform=platform))
    board = load_board("nucleo-f411re")
    assert not Connection(board, given, None).may_be_anothers_drive
    assert Connection(board, given + "0", None).may_be_anothers_drive


def test_windows_may_list_a_port_with_no_product_id(monkeypatch):
    found = [usb_port("COM3", 0x1234, None), usb_port("COM4", 0x0483, 0x374B)]
    monkeypatch.setattr(ports, "comports", lambda: found)
    assert ports.find_port(load_board("stm32")) == "COM4"


@pytest.mark.parametrize(
    ("devices", "field", "values"),
    [
        (["/dev/ttyUSB9", "/dev/ttyUSB10"], "location", ["1-2:1.0", "1-2:1.1"]),
        (["COM7", "COM5"], "serial_number", ["IB12A", "IB12B"]),
        (["/dev/cu.usbserial-ib0", "/dev/cu.usbserial-ib1"], "location", ["20-1", "20-1"]),
    ],
)
def test_the_second_channel_is_found_whatever_its_number(monkeypatch, devices, field, values):
    found = [
        usb_port(device, 0x0403, 0x6010, **{field: value})
        for device, value in zip(devices, values, strict=True)
    ]
    monkeypatch.setattr(ports, "comports", lambda: found)
    assert ports.find_port(load_fpga_board("icebreaker")) == devices[1]
