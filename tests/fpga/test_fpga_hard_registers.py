"""Which flip-flops move into an ECP5's blocks."""

from edgeq.fpga.hard_registers import pack_registers

CLOCK = 1


def cell(kind, inputs, outputs, **parameters):
    return {
        "type": kind,
        "parameters": parameters,
        "connections": {port: [bit] for port, bit in (inputs | outputs).items()},
        "port_directions": dict.fromkeys(inputs, "input") | dict.fromkeys(outputs, "output"),
    }


def flip_flop(source, target, reset="0", **parameters):
    return cell(
        "TRELLIS_FF", {"CLK": CLOCK, "DI": source, "LSR": reset}, {"Q": target}, **parameters
    )


def packed(outputs, **cells):
    pack_registers({"cells": cells, "ports": {"out": {"bits": outputs}}})
    return cells


def multiplier():
    return cell("MULT18X18D", {"A0": 12, "A1": "0", "B0": 13}, {"P0": 14, "P1": 15})


def test_a_multiplier_takes_the_registers_on_both_sides():
    around = {"a": flip_flop(2, 12), "b": flip_flop(3, 13), "p": flip_flop(14, 24)}
    cells = packed([24, 13], dsp=multiplier(), **around)
    assert set(cells) == {"dsp", "b"}  # something else reads b
    pins = {port: bit for port, (bit,) in cells["dsp"]["connections"].items()}
    assert pins == {
        **{"A0": 2, "A1": "0", "B0": 3, "P0": 24, "P1": 15},
        **{"CLK0": CLOCK, "CE0": "1", "RST0": "0"},
    }
    assert set(cells["dsp"]["parameters"]) == {"REG_INPUTA_CLK", "REG_INPUTB_CLK", "REG_OUTPUT_CLK"}


def test_a_register_with_a_reset_or_an_enable_stays():
    around = {"a": flip_flop(2, 12), "b": flip_flop(3, 13, 9), "p": flip_flop(14, 24, CEMUX="CE")}
    assert packed([24], dsp=multiplier(), **around) == around | {"dsp": multiplier()}


def test_a_memory_port_takes_its_register_only_if_nothing_else_reads_it():
    def modes(width):
        memory = cell("DP16KD", {}, {"DOA0": 2, "DOB0": 3}, DATA_WIDTH_B=f"{width:b}")
        cells = packed([2, 12, 13], memory=memory, a=flip_flop(2, 12), b=flip_flop(3, 13))
        return [memory["parameters"].get(f"REGMODE_{side}") for side in "AB"], len(cells)

    assert modes(18) == ([None, "OUTREG"], 2)
    assert modes(36) == ([None, None], 3)
