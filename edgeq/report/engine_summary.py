"""The sizes in a plan for the FPGA engine. They are read from the plan, never estimated."""

from edgeq.errors import some
from edgeq.fpga.input_layers import input_layers, input_table
from edgeq.fpga.loading import paging_cycles
from edgeq.fpga.planner import EnginePlan, EngineStep
from edgeq.plan.layout import ceil_div
from edgeq.report.summary import LayerInfo

PAGED = "_paged"
"""Ends the kernel's name of a step that reads weights from the flash."""


def describe_step(step: EngineStep) -> LayerInfo:
    """An add goes by the name of the largest convolution that it computes."""
    stage, source_bytes = step.stage, sum(source.bytes for source in step.sources)
    main = max(stage.terms, key=lambda term: term.conv.weights.size)
    return LayerInfo(
        name=main.conv.name,
        kernel=stage.kernel + (PAGED if step.is_paged else ""),
        output_shape=stage.output.shape,
        weight_bits=8 if main.is_wide else 1,
        input_bits=main.source.bits,
        output_bits=stage.output.bits,
        macs=stage.macs,
        weight_bytes=step.weight_bytes,
        live_bytes=source_bytes + step.target.bytes,
        cycles=step.cycles,
        input_elements=sum(source.size for source in stage.sources),
        input_qwords=ceil_div(source_bytes, 4),
        output_elements=stage.output.size,
        output_qwords=ceil_div(step.target.bytes, 4),
        kernel_elements=sum(term.conv.weights.size for term in stage.terms),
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
    stages = [
        step.stage for step in plan.steps[1:] if step.stage.output not in plan.network.outputs
    ]
    inner = [stage.name for stage in stages if stage.macs and stage.kernel == "engine_w8"]
    if inner:
        found.append(
            f"These are not W1A2 convolutions, so they use the multipliers, which are "
            f"{plan.engine.lanes >> plan.engine.is_double} times slower than the array: "
            f"{some(inner)}."
        )
    if paged := plan.program.loading.paged:
        cycles = sum(paging_cycles(block, plan.engine) for block in paged)
        found.append(
            f"The engine's memory has no room for {sum(x.rows.size for x in paged):,} bytes of the "
            f"weights, so each run reads them from the flash. That is {cycles / plan.cycles:.0%} "
            "of its time, which a smaller model or a larger FPGA would save."
        )
    return tuple(found)
