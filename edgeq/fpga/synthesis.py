"""Makes a board's bitstream with Yosys and nextpnr. The cache keeps it, as it holds no model."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from edgeq.cache import cache_path, is_kept, keep
from edgeq.errors import EdgeqError
from edgeq.fpga.floorplan import fix_places
from edgeq.fpga.hard_registers import pack_registers
from edgeq.fpga.sources import board_files, constraints_name, top_name, verilog_names
from edgeq.fpga.tools import announce, folder_with, run_tool, tool_version
from edgeq.hardware.fpga_board import FpgaBoard
from edgeq.hardware.fpga_chips import ECP5, ICE40

_NETLIST, _PLACED, _REPORT = "netlist.json", "placed.txt", "timing.json"
_SEEDS = (1, 2, 3)


@dataclass(frozen=True)
class _Flow:
    defines: str
    synthesis: str
    """Yosys's commands. The last one takes more options."""
    placing: tuple[str, ...]
    packing: tuple[str, ...]
    bitstream: str
    logic: dict[str, str]
    memories: dict[str, str]
    """`logic` and `memories` give nextpnr's name of each resource, by its name in reports."""


_FLOWS = {
    ICE40: _Flow(
        defines="-DEQ_ICE40_DSP",
        # The columns' controls are merged again, so that each fits a global net: a local enable
        # would cut the sums' carry chains. Rare enables and resets make it slow to place, as a
        # tile's cells share one of each, so they become logic.
        synthesis=(
            "synth_ice40 -device u -top {top} -run :coarse; setattr -unset keep t:$dff; "
            "synth_ice40 -device u -spram -run coarse:map_ffs; dfflegalize -mince 8 -minsrst 8 "
            "-cell $_DFF_P_ 0 -cell $_DFFE_PP_ 0 -cell $_SDFF_PP?_ 0 -cell $_SDFFCE_PP?P_ 0; "
            "synth_ice40 -device u -run map_ffs:"
        ),
        placing=("--asc", _PLACED, "--pcf"),
        packing=("icepack",),
        bitstream="firmware.bin",
        logic={"logic cells": "ICESTORM_LC", "DSP blocks": "ICESTORM_DSP"},
        memories={"block RAMs": "ICESTORM_RAM", "SPRAMs": "ICESTORM_SPRAM"},
    ),
    ECP5: _Flow(
        defines="",
        synthesis="synth_ecp5 -nowidelut -top {top}",
        placing=("--speed", "6", "--textcfg", _PLACED, "--lpf"),
        packing=("ecppack", "--compress"),
        bitstream="firmware.bit",
        logic={"LUTs": "TRELLIS_COMB", "flip-flops": "TRELLIS_FF", "multipliers": "MULT18X18D"},
        memories={"block RAMs": "DP16KD"},
    ),
}
BITSTREAM_NAMES = {family: flow.bitstream for family, flow in _FLOWS.items()}


@dataclass(frozen=True)
class Usage:
    used: int
    available: int


@dataclass(frozen=True)
class Figures:
    logic: dict[str, Usage]
    memories: dict[str, Usage]
    fmax_hz: int
    """The highest clock, by nextpnr's timing analysis of the whole design."""


@dataclass(frozen=True)
class Bitstream:
    data: bytes
    figures: Figures


def synthesis_script(board: FpgaBoard, top: str) -> str:
    flow, names = _FLOWS[board.chip.family], " ".join(verilog_names(board_files(board)))
    return f"read_verilog {flow.defines} {names}; {flow.synthesis.format(top=top)}"


def _placing_options(board: FpgaBoard) -> list[str]:
    return [
        *(f"--{board.chip.device}", "--package", board.package, "--json", _NETLIST),
        *("--placer", "static", "--report", _REPORT, "--timing-allow-fail", "--quiet"),
        *(*_FLOWS[board.chip.family].placing, constraints_name(board)),
    ]


def _fmax_hz(report: dict[str, Any]) -> int:
    return int(1e6 * min(clock["achieved"] for clock in report["fmax"].values()))


def _place_and_route(board: FpgaBoard, folder: Path) -> dict[str, Any]:
    """nextpnr's report of the first placement that reaches the clock."""
    best = 0
    for seed in _SEEDS:
        missed = f"The best so far reaches only {best / 1e6:.1f} MHz. " if best else ""
        announce(f"{missed}Placing and routing, try {seed} of {len(_SEEDS)}.")
        options = [*_placing_options(board), "--seed", str(seed)]
        run_tool(f"nextpnr_{board.chip.family}", options, folder)
        report: dict[str, Any] = json.loads((folder / _REPORT).read_bytes())
        if (best := max(best, _fmax_hz(report))) >= board.clock_hz:
            return report
    raise EdgeqError(
        f"The engine misses its clock on {board.name}: it reaches {best / 1e6:.1f} MHz, not "
        f"{board.clock_hz / 1e6:g}. Give --board a copy of the board's file with a lower clock_mhz."
    )


def _prepare_ecp5(board: FpgaBoard, path: Path) -> None:
    netlist = json.loads(path.read_bytes())
    module = netlist["modules"][top_name(board)]
    pack_registers(module)
    if board.engine.is_double:
        fix_places(module)
    path.write_bytes(json.dumps(netlist).encode())


def _make(board: FpgaBoard) -> Bitstream:
    flow = _FLOWS[board.chip.family]
    wait = "a quarter of an hour or so" if board.engine.is_double else "some minutes"
    announce(f"making the bitstream for {board.name}. That takes {wait}, once for all models.")
    with folder_with(board_files(board)) as folder:
        script = synthesis_script(board, top_name(board))
        run_tool("yosys", ["-q", "-p", f"{script} -json {_NETLIST}"], folder)
        if board.chip.family == ECP5:
            _prepare_ecp5(board, folder / _NETLIST)
        report = _place_and_route(board, folder)
        run_tool(flow.packing[0], [*flow.packing[1:], _PLACED, flow.bitstream], folder)
        data = (folder / flow.bitstream).read_bytes()
    logic, memories = (
        {title: Usage(**report["utilization"][name]) for title, name in names.items()}
        for names in (flow.logic, flow.memories)
    )
    return Bitstream(data, Figures(logic, memories, _fmax_hz(report)))


def bitstream_for(board: FpgaBoard) -> Bitstream:
    versions = tool_version("yosys"), tool_version(f"nextpnr_{board.chip.family}")
    settings = versions, synthesis_script(board, top_name(board)), _placing_options(board)
    path = cache_path("bitstream", board_files(board), settings).with_suffix(".json")
    if is_kept(path):
        return msgspec.json.decode(path.read_bytes(), type=Bitstream)
    bitstream = _make(board)
    keep({path: msgspec.json.encode(bitstream)})
    return bitstream
