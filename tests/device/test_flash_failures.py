"""Each way that flashing fails has its own message, and erases nothing where it can be known."""

import dataclasses
import errno
import os
import re
import shutil
from types import SimpleNamespace

import msgspec
import pytest
import serial

import edgeq
from edgeq.device import drives, link, ports
from edgeq.device.agent import Agent
from edgeq.device.emulator.flash_memory import FlashMemory
from edgeq.device.emulator.port import EmulatedPort
from edgeq.device.emulator.virtual_board import VirtualBoard
from edgeq.device.emulator.virtual_drive import VirtualDrive
from edgeq.device.flashing.connection import Connection, EmulatedConnection
from edgeq.hardware.board import load_board
from testkit.boards import flasher_for, running_board, small_case

OLD, NEW = small_case(1), small_case(2)
ST_LINK, ADAPTER = (0x0483, 0x374B), (0x1A86, 0x7523)
pytestmark = [pytest.mark.usefixtures("clock"), pytest.mark.slow]


def refused(pattern):
    return pytest.raises(edgeq.EdgeqError, match=re.compile(pattern, re.DOTALL))


class Desk:
    """Virtual boards behind made-up USB ports and mounted drives."""

    def __init__(self, monkeypatch, clock, folder):
        self.ports, self.drives, self.folder = {}, [], folder
        monkeypatch.setattr(ports, "comports", lambda: [info for info, _ in self.ports.values()])
        monkeypatch.setattr(drives, "mount_points", lambda: [d.folder for d in self.drives])
        monkeypatch.setattr(serial, "serial_for_url", self.open)
        monkeypatch.setattr(Connection, "pause", lambda _: (clock.sleep(0.25), self.poll()))

    def plug(self, virtual, usb=None, drive=False):
        if usb:
            number = len(self.ports)
            fields = {
                "device": f"port{number}",
                "serial_number": f"S{number}",
                "description": "USB",
                "location": f"1-{number}:1.0",
            }
            self.ports[number] = SimpleNamespace(vid=usb[0], pid=usb[1], **fields), virtual
        if drive:
            self.drives.append(VirtualDrive(virtual, self.folder / f"drive{len(self.drives)}"))
        return virtual

    def poll(self):
        for drive in list(self.drives):
            drive.poll()

    def open(self, name, exclusive, **settings):
        for info, virtual in self.ports.values():
            if info.device == name:
                port = EmulatedPort(virtual, **settings)
                port.port = name
                return port
        raise serial.SerialException(errno.ENOENT, "could not open port")

    def flash(self, name, method=None, port=None, drive=None):
        board = load_board(name)
        flasher = flasher_for(name, NEW, Connection(board, port, drive))
        return flasher.flash([method] if method else board.methods), flasher

    def refuses(self, pattern, *arguments, **options):
        """Checks that flashing fails with this message, and leaves every board's flash alone."""
        boards = [virtual for _, virtual in self.ports.values()] + [d._board for d in self.drives]
        before = [bytes(virtual.flash.data) for virtual in boards]
        with refused(pattern):
            self.flash(*arguments, **options)
        self.poll()
        assert [virtual.flash.data for virtual in boards] == before


@pytest.fixture
def desk(monkeypatch, clock, tmp_path):
    return Desk(monkeypatch, clock, tmp_path)


def blank(name):
    return VirtualBoard(load_board(name))


def in_bootloader(name="blackpill-f411", **options):
    virtual = running_board(name, OLD)
    virtual.start_bootloader(**options)
    return virtual


def test_a_nucleo_takes_its_drive_first_and_its_agent_after_that(desk):
    desk.plug(blank("nucleo-f411re"), ST_LINK, drive=True)
    assert [desk.flash("nucleo-f411re")[0] for _ in range(2)] == ["drive", "agent"]
    assert desk.flash("stm32")[0] == "drive", "firmware for another board is replaced"


def test_no_port_at_all(desk):
    desk.refuses("No serial port.*only carry power.*brltty.*No board's USB drive", "stm32")
    desk.refuses("BOOTSEL.*--port emu", "pico")
    with refused("--port emu"):
        edgeq.run(on="stm32")


def test_a_silent_bootloader(desk):
    desk.plug(blank("blackpill-f411"), ADAPTER)
    desk.refuses("Set BOOT0 high and then press reset.*RX to PA9", "blackpill-f411")


def test_a_bootloader_whose_first_byte_was_a_hello_needs_a_reset(desk):
    virtual = desk.plug(in_bootloader(), ADAPTER)
    desk.refuses("No edgeq firmware answers", "blackpill-f411", "agent")
    desk.refuses("press reset", "blackpill-f411")
    virtual.start_bootloader()
    assert desk.flash("blackpill-f411")[0] == "rom"


def test_the_wrong_uart(desk):
    desk.plug(in_bootloader("nucleo-f401re", move_cable=False), ST_LINK)
    desk.refuses("does not listen on the UART behind port0.*PA9", "nucleo-f401re", "rom")


def test_the_l4s_rom_does_listen_on_its_usb_port(desk):
    desk.plug(in_bootloader("nucleo-l476rg", move_cable=False), ST_LINK)
    assert desk.flash("nucleo-l476rg")[0] == "rom"


@pytest.mark.parametrize(
    ("number", "message"),
    [(errno.EACCES, "permission denied.*dialout"), (errno.EBUSY, "busy.*monitor.*ModemManager")],
)
def test_a_port_that_will_not_open(desk, monkeypatch, number, message):
    def fail(*_, **__):
        raise serial.SerialException(number, "could not open port")

    desk.plug(running_board("stm32", OLD), ST_LINK, drive=True)
    monkeypatch.setattr(serial, "serial_for_url", fail)
    desk.refuses(message, "stm32")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="there are no pseudo-terminals")
def test_a_real_pty_that_is_in_use_or_gone(tmp_path):
    near, far = os.openpty()
    with ports.open_serial(os.ttyname(far)), refused("is busy"):
        ports.open_serial(os.ttyname(far))
    with ports.open_serial(os.ttyname(far)) as port, refused("stopped working"):
        os.close(near)
        Agent(port)
    os.close(far)
    with refused("does not exist"):
        ports.open_serial(str(tmp_path / "ttyACM0"))


def test_a_port_that_is_renamed_after_the_reset(desk):
    desk.plug(blank("stm32"), ST_LINK, drive=True)
    poll = desk.poll
    desk.poll = lambda: (poll(), setattr(desk.ports[0][0], "device", "port7"))
    _, flasher = desk.flash("stm32")
    assert (flasher.verified, flasher.notes) == (True, ["The port port0 is now port7."])
    desk.refuses("port0: it does not exist.*new name after a reset.*port7", "stm32", port="port0")


def test_several_boards(desk):
    first, second = (desk.plug(blank("stm32"), ST_LINK, drive=True) for _ in range(2))
    desk.refuses("Several boards.*port0, port1.*--port", "stm32")
    desk.refuses("Several boards.*drive0.*drive1.*--drive", "stm32", port="port1")
    desk.refuses("Several boards.*drive0.*drive1.*--drive", "stm32", port="port1", method="drive")
    assert desk.flash("stm32", port="port1", drive=desk.drives[1].folder)[1].verified
    assert (first.flash.is_erased(0, 8), second.flash.is_erased(0, 8)) == (True, False)


def test_a_named_port_never_leads_to_another_boards_drive(desk):
    desk.plug(running_board("nucleo-f411re", OLD), ST_LINK, drive=True)
    desk.plug(running_board("nucleo-l476rg", OLD), ST_LINK, drive=True)
    desk.plug(running_board("blackpill-f411", OLD), ADAPTER)
    for port in "port1", "port2":
        desk.refuses("runs firmware for.*which drive belongs", "nucleo-f411re", port=port)


def test_an_adapter_that_leads_elsewhere_leaves_a_pico_unverified(desk):
    desk.plug(blank("blackpill-f411"), ADAPTER)
    desk.plug(blank("pico"), drive=True)
    _, flasher = desk.flash("pico")
    assert not flasher.verified
    assert "does not reach this firmware" in flasher.notes[0]


class UsbPico:
    """A Pico on its own USB port: a drive in its boot ROM, and a serial port otherwise."""

    def __init__(self, desk, monkeypatch, mounts=True):
        self.desk, self.virtual, self.mounts = desk, blank("pico"), mounts
        self.number, self.drive, self.restarts = (
            100 * (1 + len(desk.drives) + len(desk.ports)),
            None,
            0,
        )
        start, reconfigure = self.virtual.reset, EmulatedPort._reconfigure_port
        self.virtual.reset = lambda: (start(), self.run())

        def on_settings(port):
            reconfigure(port)
            if port.board is self.virtual and port.baudrate == 1200:
                self.restarts += 1
                self.enter_boot_rom()

        monkeypatch.setattr(EmulatedPort, "_reconfigure_port", on_settings)
        self.enter_boot_rom()

    def enter_boot_rom(self):
        self.desk.ports.pop(self.number, None)
        self.number += 1
        if self.mounts:
            self.drive = VirtualDrive(self.virtual, self.desk.folder / f"pico{self.number}")
            self.desk.drives.append(self.drive)

    def run(self):
        self.desk.drives.remove(self.drive)
        fields = {"device": f"port{self.number}", "description": "", "location": f"1-{self.number}"}
        info = SimpleNamespace(vid=0x2E8A, pid=0x000A, serial_number=None, **fields)
        self.desk.ports[self.number] = info, self.virtual


def test_a_pico_needs_its_button_only_once(desk, monkeypatch):
    pico = UsbPico(desk, monkeypatch)
    for method, used, restarts in (None, "drive", 0), (None, "agent", 0), ("drive", "drive", 1):
        route, flasher = desk.flash("pico", method)
        assert (route, flasher.verified, pico.restarts) == (used, True, restarts)
        assert flasher.connection.port == f"port{pico.number}"
    pico.mounts = False
    desk.refuses("told to restart as a drive, and none came", "pico", "drive")


def test_one_of_two_picos_is_chosen_by_its_port_or_its_drive(desk, monkeypatch):
    first = UsbPico(desk, monkeypatch)
    desk.flash("pico")
    second = UsbPico(desk, monkeypatch)
    desk.refuses("Several boards are connected, on port101 and as", "pico")
    assert desk.flash("pico", "drive", port="port101")[1].connection.port == "port102"
    assert second.virtual.flash.is_erased(0, 8)
    _, flasher = desk.flash("pico", "drive", drive=second.drive.folder)
    assert (flasher.verified, flasher.connection.port, first.restarts) == (True, "port201", 1)


def test_a_wrong_chip(desk):
    desk.plug(in_bootloader("nucleo-f401re"), ADAPTER)
    desk.refuses(r"id 0x433 \(stm32f401xe\), and blackpill-f411 has stm32f411xe", "blackpill-f411")


def test_a_chip_with_too_little_flash(desk):
    virtual = blank("blackpill-f411")
    virtual.flash = FlashMemory(msgspec.structs.replace(virtual.board, flash_kib=256))
    virtual.flash.load(b"old firmware")
    desk.plug(virtual, ADAPTER).start_bootloader()
    desk.refuses("has 256 KiB flash, and blackpill-f411 has 512 KiB", "blackpill-f411")


def test_the_drive_of_another_board(desk, tmp_path):
    desk.plug(running_board("nucleo-l476rg", OLD), drive=True)
    desk.refuses("id '0765', and nucleo-f411re has 0740", "nucleo-f411re")
    desk.refuses("not a board's drive", "nucleo-f411re", drive=tmp_path)


def test_a_read_protected_chip(desk):
    desk.plug(in_bootloader(), ADAPTER).flash.is_read_protected = True
    desk.refuses("read-protected.*erases all of it.*stm32flash -k", "blackpill-f411")


def test_an_old_protocol_version(desk, monkeypatch):
    desk.plug(running_board("stm32", OLD), ST_LINK)
    monkeypatch.setitem(link.PROTOCOL._constants, "PROTOCOL_VERSION", 2)
    desk.refuses(
        "speaks protocol version 1, and this edgeq speaks 2. Replace its firmware", "stm32"
    )


@pytest.mark.parametrize(
    ("field", "value", "message"),
    [
        ("kernel_mask", 3, "lacks a kernel that this model needs: 'dense_direct'"),
        ("image_versions", range(2, 4), "reads image format 2 and not 1"),
        ("work_room", 8, "room"),
    ],
)
def test_firmware_that_cannot_take_the_model(desk, monkeypatch, field, value, message):
    greet = Agent._greet
    monkeypatch.setattr(
        Agent, "_greet", lambda *given: dataclasses.replace(greet(*given), **{field: value})
    )
    desk.plug(running_board("stm32", OLD), ST_LINK)
    desk.refuses(message, "stm32")


def test_compatible_firmware_from_another_build_is_kept_and_noted(desk, monkeypatch):
    greet = Agent._greet
    monkeypatch.setattr(
        Agent, "_greet", lambda *given: dataclasses.replace(greet(*given), code_crc=1)
    )
    desk.plug(running_board("stm32", OLD), ST_LINK)
    method, flasher = desk.flash("stm32")
    assert (method, flasher.verified) == ("agent", True)
    assert "not this build's" in flasher.notes[0]


def test_a_nack_on_erase(desk):
    virtual = desk.plug(in_bootloader(), ADAPTER)
    virtual.flash.sectors = virtual.flash.sectors[:1]
    desk.refuses(r"refused to erase sectors 0 to 3 \(NACK\)", "blackpill-f411")


def test_a_nack_on_write(desk):
    desk.plug(in_bootloader(), ADAPTER).flash.erase = lambda _: None
    desk.refuses(r"refused to write at 0x08000000 \(NACK\)", "blackpill-f411")


def test_a_write_protected_sector(desk):
    virtual = desk.plug(running_board("blackpill-f411", OLD), ADAPTER)
    virtual.flash.protected_sectors = {3}
    desk.refuses("could not erase or program.*write protection", "blackpill-f411")
    virtual.start_bootloader()
    with refused("0x0800c000 reads back wrong.*write-protected"):
        desk.flash("blackpill-f411")


def test_firmware_that_is_written_and_does_not_start(desk):
    desk.plug(blank("stm32"), ST_LINK, drive=True).reset = lambda: None
    with refused("was written, but it does not start. Press reset"):
        desk.flash("stm32")


def test_garbled_or_lost_bytes(desk):
    virtual = desk.plug(running_board("stm32", OLD), ST_LINK)
    exchange, answers = virtual.exchange, iter([True])
    virtual.exchange = lambda *sent: exchange(*sent)[::2]
    desk.refuses("Only garbled bytes", "stm32", "agent")
    virtual.exchange = lambda *sent: exchange(*sent) if next(answers, False) else b""
    desk.refuses("stopped answering, or its bytes are lost", "stm32", "agent")

    virtual.start_bootloader()
    virtual.exchange = lambda *sent: exchange(*sent)[:100]
    desk.refuses("bootloader on port0 stopped answering, or bytes were lost", "stm32", "rom")


def test_a_board_with_no_serial_port_is_written_and_unverified(desk):
    virtual = desk.plug(blank("pico"), drive=True)
    _, flasher = desk.flash("pico")
    assert not flasher.verified
    assert "RX to GP0, its TX to GP1" in flasher.notes[0]
    assert virtual.flash.data.startswith(flasher.firmware.flash)


def test_a_drive_that_disconnects_during_the_copy_is_normal(desk, monkeypatch):
    def eject(_):
        desk.poll(), desk.poll()
        shutil.rmtree(desk.drives.pop().folder)
        raise OSError(errno.EIO, "Input/output error")

    desk.plug(blank("pico"), ADAPTER, drive=True)
    flasher = flasher_for("pico", NEW, Connection(load_board("pico"), None, None))
    monkeypatch.setattr(os, "fsync", eject)
    assert (flasher.flash(["drive"]), flasher.verified, flasher.notes) == ("drive", True, [])


def test_a_drive_that_is_full_or_reports_a_failure(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    flasher = flasher_for("microbit-v2", NEW, EmulatedConnection(blank("microbit-v2"), tmp_path))
    good = flasher.firmware
    flasher.firmware = dataclasses.replace(good, drive_file=good.drive_file[:-13])
    with refused("could not write the firmware.*hex file"):
        flasher.flash(["drive"])
    flasher.firmware = good
    assert flasher.flash(["drive"]) == "drive", "an old FAIL.TXT does not count"
    monkeypatch.setattr(os, "fsync", full)
    with refused("No space left.*plug it in again"):
        flasher.flash(["drive"])


def test_methods_that_a_board_lacks(example_build):
    with refused("cannot be flashed by jtag. Use agent or rom or drive"):
        edgeq.flash(example_build.folder, port="emu", method="jtag")


def test_doctor(desk, monkeypatch):
    desk.plug(blank("microbit-v2"), (0x0D28, 0x0204), drive=True)
    monkeypatch.setattr("edgeq.targets.doctor.running_programs", lambda: {"brltty"})
    result = edgeq.doctor()
    states = [(check.name, check.state) for check in result.checks]
    assert states[:2] == [("host runtime", "ok"), ("toolchain and emulator", "ok")]
    assert (result.ok, states[3], states[5]) == (False, ("port0", "failed"), ("brltty", "note"))
    assert "may be microbit-v2" in result.checks[4].detail
