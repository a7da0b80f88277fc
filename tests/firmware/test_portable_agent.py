"""Exports with the agent, built by other people's tools, at the far end of a serial port."""

import json
import os
import shutil
import zipfile
from types import SimpleNamespace

import numpy as np
import pytest
import serial

import edgeq
from edgeq import EdgeqError
from edgeq.device import ports
from edgeq.hardware.mcu_board import portable_board_names
from testkit.compilers import WARNINGS, gcc_for
from testkit.graphs import Builder
from testkit.programs import ROOT, check_call, cli, on_a_pty, on_qemu, require

pytestmark = pytest.mark.slow
ECOSYSTEMS = ROOT / "tests/ecosystems"
VENDORS_HEADERS = [
    *("zephyr/device.h", "zephyr/drivers/uart.h", "zephyr/kernel.h"),
    *("driver/usb_serial_jtag.h", "esp_timer.h", "freertos/FreeRTOS.h", "sdkconfig.h"),
    *("hardware/clocks.h", "pico/stdio_usb.h", "pico/stdlib.h"),
]


def dense_model(path, seed=0):
    """Its input takes two requests."""
    g = Builder(300, seed=seed)
    return g.save(path, g.dense(g.quant("x"), 300, 5, bits=8))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return dense_model(tmp_path_factory.mktemp("agent") / "net.onnx")


def cmake_build(source, build, *options, target="all", **variables):
    require("make")
    environment = os.environ | variables
    check_call(require("cmake"), "-S", source, "-B", build, *options, env=environment)
    check_call("cmake", "--build", build, "--target", target)


@pytest.fixture(scope="module")
def built(model):
    """An export for no particular board, and its agent for this computer."""
    folder = edgeq.export(model, format="cmake", agent=True, output=model.parent / "net").folder
    cmake_build(folder, model.parent / "build", "-DEDGEQ_OPTIMIZATION=", target="net_agent")
    return SimpleNamespace(folder=folder, program=model.parent / "build/net_agent")


def test_every_command_through_an_agent_that_cmake_built(model, built, tmp_path):
    samples = edgeq.load(model).random_inputs(3)
    expected = edgeq.run(model, samples, on="reference").outputs
    np.savez(tmp_path / "data.npz", x=samples, y=expected.argmax(1))
    with on_a_pty(built.program) as port:
        timed = edgeq.bench(built.folder, port=port)
        assert (timed.verified, timed.unit, timed.timing) == (True, "nanoseconds", "simulated")
        assert [layer.macs for layer in timed.layers] == [0, 1500, 0]
        for target in "cortex-m4", "nano-33-ble", "stm32":
            assert edgeq.verify(model, on=target, port=port).verified
        target = {"on": "cortex-m4", "port": port}
        assert (edgeq.run(model, samples, **target).outputs == expected).all()
        assert edgeq.evaluate(model, tmp_path / "data.npz", **target).accuracy == 1
        with pytest.raises(EdgeqError, match=r"holds another model.*export with --agent"):
            edgeq.verify(dense_model(tmp_path / "other.onnx", 1), **target)


def test_arduino_builder(model, tmp_path):
    require("g++")
    library, build = tmp_path / "libraries/net", tmp_path / "build"
    edgeq.export(model, format="arduino", board="uno-r4", agent=True, output=library)
    build.mkdir()
    folders = ["-hardware", ECOSYSTEMS / "arduino", "-hardware", "/usr/share/arduino-builder"]
    folders += ["-tools", build, "-libraries", library.parent, "-build-path", build]
    sketch = library / "examples/net_agent/net_agent.ino"
    check_call(require("arduino-builder"), *folders, "-fqbn", "test:host:host", sketch)
    with on_a_pty(build / "program") as port:
        timed = edgeq.bench(library, port=port)
    assert (timed.verified, timed.board, timed.clock_hz) == (True, "uno-r4", 48_000_000)


@pytest.mark.parametrize(
    ("format", "project", "mhz"),
    [
        ("zephyr", "samples/net_agent", 64),
        ("esp-idf", "examples/net_agent", 160),
        ("cmake", "examples/net_pico", 125),
    ],
)
def test_a_vendors_project_against_stand_ins(model, tmp_path, format, project, mhz):
    folder, headers = tmp_path / "net", tmp_path / "include"
    edgeq.export(model, format=format, board="nano-33-ble", agent=True, output=folder)
    for name in VENDORS_HEADERS:
        (headers / name).parent.mkdir(parents=True, exist_ok=True)
        (headers / name).write_text('#include "stand_ins.h"\n')
    cmake_build(
        folder / project,
        tmp_path / "build",
        f"-DCMAKE_C_FLAGS=-I{headers} -I{ECOSYSTEMS} -Wall -Wextra -Werror",
        f"-DZephyr_DIR={ECOSYSTEMS / 'zephyr'}",
        f"-DKCONFIG={folder / project / 'prj.conf'}",
        IDF_PATH=str(ECOSYSTEMS / "esp-idf"),
        PICO_SDK_PATH=str(ECOSYSTEMS / "pico-sdk"),
    )
    with on_a_pty(tmp_path / "build/firmware") as port:
        timed = edgeq.bench(folder, port=port)
    assert (timed.verified, timed.clock_hz) == (True, mhz * 10**6)


@pytest.mark.parametrize(("board", "core"), [("teensy-4.1", "cortex-m7"), ("esp32-c3", "rv32imc")])
def test_the_bundled_example_on_qemu(tmp_path, board, core):
    edgeq.export(format="c", name="net", board=board, agent=True, output=tmp_path)
    sources, program = [*tmp_path.glob("*.c"), ROOT / "testkit/c/agent_main.c"], tmp_path / "elf"
    options = ["-O1", *WARNINGS, "-I", tmp_path, "-nostdlib", "-Wl,-z,noexecstack"]
    if core == "rv32imc":
        options.append("-Wl,--no-relax")  # nothing sets the global pointer
        cable = on_a_pty(require("qemu-riscv32"), program)
    else:
        options += [
            "-mfloat-abi=soft",
            "-Wl,--section-start=.vectors=0,-Ttext=0x100,-Tdata=0x20000000",
        ]
        cable = on_qemu("mps2-an500", program)
    check_call(*gcc_for(core), *options, *sources, "-lgcc", "-o", program)
    with cable as port:
        timed = edgeq.bench(tmp_path, port=port)
    assert (timed.verified, timed.cpu, timed.timing) == (True, core, "simulated")
    assert timed.cycles > 0


class FaultyCable:
    """A port that damages every third transfer, in each direction."""

    def __init__(self, port):
        self._port, self._random, self.faults = port, np.random.default_rng(0), 0

    def __getattr__(self, name):
        return getattr(self._port, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._port.close()

    def _damaged(self, data):
        if len(data) < 2 or self._random.integers(3):
            return data
        self.faults += 1
        at = self._random.integers(len(data))
        changes = b"", bytes([data[at] ^ 4]), b"boot: \xc0\r\n" + data[at : at + 1]
        return data[:at] + changes[self.faults % 3] + data[at + 1 :]

    def write(self, data):
        return self._port.write(self._damaged(data))

    def read(self, size):
        return self._damaged(self._port.read(size))


def test_noise_and_boot_messages_cost_only_retries(built, monkeypatch):
    monkeypatch.setattr("edgeq.device.link.RESEND_SECONDS", 0.02)
    with on_a_pty(built.program) as name:
        cable = FaultyCable(ports.open_serial(name))
        monkeypatch.setattr(ports, "open_serial", lambda _: cable)
        assert edgeq.bench(built.folder, port=name).verified
    assert cable.faults > 3


@pytest.mark.parametrize("serial_number", ["7C:DF", None])
def test_opening_resets_the_board_and_its_port_comes_back_renamed(
    model, built, monkeypatch, serial_number
):
    def vanish(_):
        listed[:] = [None, None, name]
        raise serial.SerialException("device disconnected")

    def usb_ports():
        device = listed.pop(0) if listed[1:] else listed[0]
        return [ports.UsbPort(device, "2341:805a", serial_number, "", "1-2")] if device else []

    def open_serial(device):
        if device == name:
            return really_open(device)
        if listed != ["old"]:
            raise EdgeqError("it does not exist")
        return SimpleNamespace(port=device, write=vanish, reset_input_buffer=list, close=list)

    listed, really_open = ["old"], ports.open_serial
    monkeypatch.setattr(ports, "usb_ports", usb_ports)
    monkeypatch.setattr(ports, "open_serial", open_serial)
    with on_a_pty(built.program) as name:
        assert edgeq.verify(model, on="nano-33-ble", samples=1).verified
    assert listed == [name]


def test_a_board_without_a_port_has_a_fit_and_names_its_export():
    fits = {name: edgeq.info(board=name).fits for name in portable_board_names()}
    assert fits["esp32-s3"] and fits["teensy-4.1"]
    refused = cli("build", "--board", "esp32-s3")
    assert "export MODEL --format arduino --board esp32-s3 --agent" in refused.stderr
    with pytest.raises(EdgeqError, match="no emulator"):
        edgeq.verify(on="uno-r4", port="emu")


@pytest.mark.parametrize(
    ("change", "message"),
    [({"image_crc": 1}, "damaged"), ({"probes": 3}, "damaged"), ({"format_version": 2}, "newer")],
)
def test_a_changed_agent_file_is_refused(built, tmp_path, change, message):
    path = shutil.copytree(built.folder, tmp_path / "net") / "net_agent.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(EdgeqError, match=message):
        edgeq.bench(path.parent, port="unopened")


def test_two_agents_in_a_folder_are_not_guessed_between(model, tmp_path):
    for name in "ab":
        edgeq.export(model, format="c", name=name, agent=True, output=tmp_path)
    with pytest.raises(EdgeqError, match=r"several models.*a_agent\.json"):
        edgeq.bench(tmp_path)
    with pytest.raises(EdgeqError, match="No serial port was found for cortex-m4"):
        edgeq.bench(tmp_path / "b_agent.json")


def test_a_build_in_the_same_folder_comes_first_and_says_so(model, tmp_path):
    edgeq.build(model, board="stm32", output=tmp_path)
    edgeq.export(model, format="c", agent=True, output=tmp_path)
    with (
        pytest.warns(edgeq.EdgeqWarning, match=r"For its export, give .*net_agent\.json"),
        pytest.raises(EdgeqError, match="No serial port was found for stm32"),
    ):
        edgeq.bench(tmp_path)


def test_the_kept_agent_file_checks_the_firmware_of_its_export(tmp_path):
    zipfile.ZipFile(ROOT / "tests/formats/agent-1.zip").extractall(tmp_path)
    sources = [*tmp_path.glob("src/*.c"), tmp_path / "examples/net_agent.c"]
    check_call(require("gcc"), "-I", tmp_path / "src", *sources, "-o", tmp_path / "agent")
    with on_a_pty(tmp_path / "agent") as port:
        assert edgeq.bench(tmp_path, port=port).verified
