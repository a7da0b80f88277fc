"""The engine with its streams, set up for one model, for the user's own design."""

import re
from dataclasses import replace

import jinja2
import numpy as np

from edgeq.errors import EdgeqError
from edgeq.fpga.image import as_hex, write_engine_image
from edgeq.fpga.input_layers import behind_input_layers, input_table, input_thresholds
from edgeq.fpga.planner import EnginePlan, fitted_engine_plan
from edgeq.fpga.sources import Files, engine_parameters, shipped
from edgeq.fpga.storage import Packing
from edgeq.hardware.fpga_board import FpgaBoard
from edgeq.hardware.fpga_chips import ICE40
from edgeq.network import Network

DEFAULT_FPGA_BOARD = "icebreaker"
_SAMPLES = 2


def _input_parameters(plan: EnginePlan, name: str) -> dict[str, object]:
    source = plan.source
    return {
        "LOW": plan.network.input_low,
        "CHANNELS": plan.network.input.channels,
        "TABLE": f'"{name}_table.hex"' if input_table(plan.network) else '""',
        "IS_PACKED": int(source.packing is Packing.CODES),
        "USED": source.shape[2],
        "SPARE": source.depth - source.shape[2],
        "FILL": source.fill,
    }


def verilog_files(network: Network, board: FpgaBoard, name: str) -> Files:
    """The export's files by name. The module is `name`_top, as `name` may be a Verilog keyword."""
    if not re.fullmatch(r"[A-Za-z_]\w*", name, flags=re.ASCII):
        raise EdgeqError(f"{name!r} cannot name a module. Use letters, digits and underscores.")
    plan, scaling, raw_type = fitted_engine_plan(network, board, has_flash=False), {}, None
    if not network.input.is_codes:
        rows = (",".join(map(str, row)) + "\n" for row in input_thresholds(network).T)
        scaling, raw_type = (
            {f"{name}_scaling.csv": "".join(rows).encode()},
            network.input_dtype.name,
        )
        network = behind_input_layers(network)
        plan = replace(plan, network=network)
    image, targets = write_engine_image(plan), [step.target for step in plan.outputs]
    codes = np.random.default_rng(0).integers(
        0, network.input.high + 1, (_SAMPLES, network.input.size)
    )
    samples = (codes + network.input_low).astype(network.input_dtype)
    outputs = b"".join(map(plan.expected_bytes, samples))
    fields = {
        "name": name,
        "chip": board.chip.title,
        "is_ice40": board.chip.family == ICE40,
        "engine": engine_parameters(board.engine),
        "coding": _input_parameters(plan, name),
        "word_bits": 8 * board.engine.word_bytes,
        "cycles": plan.cycles,
        "samples": _SAMPLES,
        "image_bytes": len(image.data),
        "input_bytes": network.input.size,
        "input_shape": network.input.shape,
        "input_kind": "signed" if network.input_low < 0 else "unsigned",
        "raw_type": raw_type,
        "input_low": network.input_low,
        "input_high": network.input_low + network.input.high,
        "output_words": sum(target.words for target in targets),
        "outputs": [(target.shape, target.packing is Packing.SCORES) for target in targets],
    }
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("edgeq.fpga"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    texts = {"README.md": "README.md", f"{name}_top.v": "top.v", f"{name}_bench.v": "bench.v"}
    table = input_table(network)
    return {
        **{
            k: templates.get_template(f"{v}.jinja").render(fields).encode()
            for k, v in texts.items()
        },
        f"{name}_model.hex": as_hex(image.data),
        f"{name}_inputs.hex": as_hex(samples.tobytes()),
        f"{name}_outputs.hex": as_hex(outputs, board.engine.word_bytes),
        **({f"{name}_table.hex": as_hex(table.tables.tobytes())} if table else {}),
        **scaling,
        **shipped("streams"),
        **shipped("engine"),
    }
