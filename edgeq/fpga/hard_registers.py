"""Moves flip-flops into an ECP5's block RAMs and multipliers, which Yosys does not do.

Without its output register, a block RAM takes most of a cycle to give its word, and so does a
multiplier. Only flip-flops without an enable or a reset are moved, so the design stays the same.
The ports and parameters are those of Lattice's FPGA Libraries Reference Guide.
"""

import re
from collections import defaultdict
from typing import Any

Cell = dict[str, Any]
Bit = int | str
"""A net's number in Yosys's JSON, or a constant."""
_PLAIN = {"CEMUX": "1", "CLKMUX": "CLK", "LSRMUX": "LSR"}


def _bits(cell: Cell, pattern: str) -> dict[str, Bit]:
    ports = cell["connections"].items()
    return {port: bits[0] for port, bits in ports if bits and re.fullmatch(pattern, port)}


def _is_plain(cell: Cell) -> bool:
    """Whether this is a flip-flop that takes its input at every rising edge."""
    if cell["type"] != "TRELLIS_FF" or cell["connections"].get("LSR", ["0"]) != ["0"]:
        return False
    return all(cell["parameters"].get(name, x).strip() == x for name, x in _PLAIN.items())


class _Netlist:
    def __init__(self, module: dict[str, Any]) -> None:
        self.cells: dict[str, Cell] = module["cells"]
        self._readers: dict[Bit, set[str]] = defaultdict(set)
        self._flip_flops: dict[Bit, str] = {}
        for name, cell in self.cells.items():
            for port, bits in cell["connections"].items():
                for bit in bits if cell["port_directions"][port] == "input" else []:
                    self._readers[bit].add(name)
            if _is_plain(cell):
                self._flip_flops[cell["connections"]["Q"][0]] = name
        for port, wire in module["ports"].items():
            for bit in wire["bits"]:
                self._readers[bit].add(port)

    def _pin(self, flip_flop: str, port: str) -> Bit:
        bit: Bit = self.cells[flip_flop]["connections"][port][0]
        return bit

    def take_outputs(self, cell: Cell, pattern: str) -> Bit | None:
        """If each of these outputs feeds only a flip-flop, removes those and gives the clock."""
        used = {port: bit for port, bit in _bits(cell, pattern).items() if self._readers[bit]}
        behind = {port: min(self._readers[bit]) for port, bit in used.items()}
        are_plain = all(
            name in self.cells and _is_plain(self.cells[name]) for name in behind.values()
        )
        if not (used and are_plain) or any(len(self._readers[bit]) > 1 for bit in used.values()):
            return None
        clock = self._pin(min(behind.values()), "CLK")
        for port, name in behind.items():
            cell["connections"][port] = [self._pin(name, "Q")]
            del self._flip_flops[self._pin(name, "Q")], self.cells[name]
        return clock

    def take_inputs(self, name: str, pattern: str) -> Bit | None:
        """If flip-flops drive all of these inputs, reads past those and gives their clock."""
        cell = self.cells[name]
        nets = {port: bit for port, bit in _bits(cell, pattern).items() if isinstance(bit, int)}
        if not nets or any(bit not in self._flip_flops for bit in nets.values()):
            return None
        clock = self._pin(self._flip_flops[min(nets.values())], "CLK")
        for port, bit in nets.items():
            cell["connections"][port] = [earlier := self._pin(self._flip_flops[bit], "DI")]
            self._readers[earlier].add(name)
        for bit in set(nets.values()):
            self._readers[bit].remove(name)
            if not self._readers[bit]:
                flip_flop = self._flip_flops.pop(bit)
                self._readers[self._pin(flip_flop, "DI")].remove(flip_flop)
                del self.cells[flip_flop]
        return clock


def _pack_multiplier(netlist: _Netlist, name: str) -> None:
    cell = netlist.cells[name]
    clocks = {
        ("INPUTA", "INPUTB"): netlist.take_inputs(name, r"[AB]\d+"),
        ("OUTPUT",): netlist.take_outputs(cell, r"P\d+"),
    }
    for registers, clock in clocks.items():
        if clock is not None:
            cell["parameters"] |= {f"REG_{register}_CLK": "CLK0" for register in registers}
            cell["connections"] |= {"CLK0": [clock], "CE0": ["1"], "RST0": ["0"]}
            cell["port_directions"] |= dict.fromkeys(["CLK0", "CE0", "RST0"], "input")


def _pack_memory(netlist: _Netlist, cell: Cell) -> None:
    """A memory of 36 bits gives its word on the outputs of both ports."""
    is_one_port = int(cell["parameters"]["DATA_WIDTH_B"], 2) == 36
    for sides in ["AB"] if is_one_port else ["A", "B"]:
        if netlist.take_outputs(cell, rf"DO[{sides}]\d+") is not None:
            cell["parameters"] |= {f"REGMODE_{side}": "OUTREG" for side in sides}
            cell["connections"] |= {f"OCE{side}": ["1"] for side in sides}


def pack_registers(module: dict[str, Any]) -> None:
    """Changes a flat module of Yosys's JSON, which has one clock."""
    netlist = _Netlist(module)
    for name, cell in list(netlist.cells.items()):
        if cell["type"] == "MULT18X18D":
            _pack_multiplier(netlist, name)
    for cell in list(netlist.cells.values()):
        if cell["type"] == "DP16KD":
            _pack_memory(netlist, cell)
