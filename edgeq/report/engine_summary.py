"""The sizes in a plan for the FPGA engine. They are read from the plan, never estimated."""

from edgeq.errors import some
from edgeq.fpga.input_layers import input_layers, input_table
from edgeq.fpga.planner import EnginePlan, EngineStep
from edgeq.plan.layout import ceil_div
from edgeq.report.summary import LayerInfo


def describe_step(step: EngineStep) -> LayerInfo:
    stage = step.stage
    return LayerInfo(
        name=stage.conv.name,
        kernel=stage.kernel,
        output_shape=stage.output.shape,
        weight_bits=8 if stage.is_wide else 1,
        input_bits=stage.source.bits,
        output_bits=stage.output.bits,
        macs=stage.macs,
        weight_bytes=step.weight_bytes,
        live_bytes=step.source.bytes + step.target.bytes,
        cycles=step.cycles,
        input_elements=stage.source.size,
        input_qwords=ceil_div(step.source.bytes, 4),
        output_elements=stage.output.size,
        output_qwords=ceil_div(step.target.bytes, 4),
        kernel_elements=stage.conv.weights.size,
        kernel_qwords=ceil_div(step.weight_bytes, 4),
        kn2row_col_block=0,
        kn2row_table_bytes=0,
        kn2row_accumulator_bytes=0,
        kn2row_bytes=0,
        scratch_bytes=0,
    )


def notes(plan: EnginePlan) -> tuple[str, ...]:
    found = []
    if table := input_table(plan.network):
        found.append(
            f"The table of {table.name!r}, from raw input to codes, is applied in front of the "
            "engine: by edgeq before it sends a sample, or by the exported Verilog."
        )
    elif input_layers(plan.network):
        found.append(
            f"The engine takes codes, and its cycles leave out scaling the raw "
            f"{plan.network.input_dtype.name} input. edgeq does that before it sends a sample, and "
            "the Verilog export gives the thresholds."
        )
    inner = [step.stage.conv.name for step in plan.steps[1:-1] if step.stage.is_wide]
    if inner:
        found.append(
            f"These are not W1A2 convolutions, so they use the multipliers, which are "
            f"{plan.engine.lanes} times slower than the array: {some(inner)}."
        )
    return tuple(found)
