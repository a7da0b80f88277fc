"""Gathers what the portable agent of an export needs, and what `bench` needs to check it."""

import msgspec

from edgeq.compiler.describe import ModelInfo, describe
from edgeq.compiler.example import probe_inputs
from edgeq.compiler.model import CompiledModel
from edgeq.errors import warn
from edgeq.firmware.export.agent import AGENT_FILE_VERSION, AgentFile, ExportedAgent, SavedLayer
from edgeq.firmware.link import work_bytes
from edgeq.hardware.mcu_board import McuBoard, PortableBoard
from edgeq.plan.image import Image
from edgeq.plan.planner import Plan


def saved_layers(info: ModelInfo) -> list[SavedLayer]:
    return msgspec.convert(info.layers, list[SavedLayer], from_attributes=True)


def reference_probes(model: CompiledModel) -> list[tuple[bytes, bytes]]:
    """Two inputs as the runtime takes them, each with the reference's output."""
    from edgeq import reference

    return [(x.tobytes(), reference.run(model.network, x).tobytes()) for x in probe_inputs(model)]


def exported_agent(
    model: CompiledModel, plan: Plan, image: Image, target: McuBoard | str
) -> ExportedAgent:
    """`target` is a board, or the name of a core."""
    board = PortableBoard.any_with(target) if isinstance(target, str) else target
    info = describe(model, plan, image, board)
    if info.problems:
        warn(" ".join([f"The model may not fit {board.name}.", *info.problems]))
    layers, probes = saved_layers(info), reference_probes(model)
    return ExportedAgent(
        AgentFile(
            AGENT_FILE_VERSION, board.name, board.definition, image.header["crc"], layers, probes
        ),
        board_name=board.escaped_name,
        clock_hz=0 if isinstance(target, str) else board.clock_hz,
        work_bytes=work_bytes(image),
    )
