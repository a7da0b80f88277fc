"""Counts the cycles of an exported detector on a Cortex-M4F, with the finding of its boxes.

    python tools/detector_cycles.py MODEL PICTURES

The export is built by clang, and runs under the emulator's cycle model. The network's time hardly
depends on the picture, so it runs on the first alone; the boxes are found in each.
"""

import argparse
import io
import tempfile
from pathlib import Path

import numpy as np
import unicorn
from elftools.elf.elffile import ELFFile
from unicorn import arm_const as arm

import edgeq
from edgeq import reference
from edgeq.api.model import compiled
from edgeq.device.emulator.cycles import CycleModel
from edgeq.device.emulator.machine import new_unicorn
from edgeq.firmware import link
from edgeq.hardware.board import load_board
from edgeq.toolchain import run_zig

_ENTRIES = """
#include "net.h"
static EQ_ARENA(arena, NET_ARENA_BYTES);
static eq_box boxes[NET_MOST_BOXES];
int run_net(void *data) { return net_run(data, data, arena, sizeof arena); }
int find_boxes(void *data) { return net_detect(data, NET_THRESHOLD, 1, 1, boxes, NET_MOST_BOXES); }
"""
_RETURN, _DATA, _REGION = 0x100, 0x2000_0000, 0x100_0000
_BOARD = "stm32"


def built(model: Path, folder: Path) -> ELFFile:
    edgeq.export(model, format="c", name="net", board=_BOARD, output=folder)
    (folder / "net_example.c").unlink()
    (folder / "entries.c").write_text(_ENTRIES)
    core, sources = load_board(_BOARD).core, sorted(folder.glob("*.c"))
    flags = [*link.C_FLAGS, *core.flags, "-mfloat-abi=softfp", f"-mfpu={core.fpu}", f"-I{folder}"]
    link.compile_objects([*flags, "-Wno-missing-prototypes", "-fno-unroll-loops"], sources, folder)
    objects = [f"{source.stem}.o" for source in sources]
    run_zig(["ld.lld", "--entry=run_net", *objects, "-o", "elf"], folder)
    return ELFFile(io.BytesIO((folder / "elf").read_bytes()))


def call(elf: ELFFile, function: str, data: bytes) -> tuple[int, int]:
    """The function's result and its cycles."""
    processor = load_board(_BOARD).core
    core = new_unicorn(processor)
    for start in 0, _DATA:
        core.mem_map(start, _REGION)
    for segment in elf.iter_segments("PT_LOAD"):
        core.mem_write(segment["p_vaddr"], segment.data())
    model = CycleModel(processor.name, core.mem_read)
    core.hook_add(unicorn.UC_HOOK_BLOCK, model.on_block)
    core.mem_write(_DATA, data)
    core.reg_write(arm.UC_ARM_REG_R0, _DATA)
    core.reg_write(arm.UC_ARM_REG_SP, _DATA + _REGION - 16)
    core.reg_write(arm.UC_ARM_REG_LR, _RETURN | 1)
    (symbol,) = elf.get_section_by_name(".symtab").get_symbol_by_name(function)
    core.emu_start(symbol["st_value"] | 1, _RETURN)
    return core.reg_read(arm.UC_ARM_REG_R0), model.cycles


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("pictures", type=Path)
    parser.add_argument("--split")
    args = parser.parse_args()
    model, data = compiled(args.model), edgeq.Data(args.pictures, split=args.split)
    with tempfile.TemporaryDirectory() as folder:
        elf = built(args.model, Path(folder))
    inputs = model.lowered.input.encode(model.open_inputs(data).floats())
    status, cycles = call(elf, "run_net", inputs[0].astype(model.network.input_dtype).tobytes())
    outputs = (reference.run(model.network, sample).tobytes() for sample in inputs)
    counts, finding = np.transpose([call(elf, "find_boxes", output) for output in outputs])
    assert status == 0 and counts.tolist() == list(map(len, edgeq.run(args.model, data).boxes))
    print(f"The network takes {cycles:,} cycles, and finding the boxes at most {finding.max():,}.")


if __name__ == "__main__":
    main()
