"""Lays records out as the bytes of an image, in either version."""

import zlib
from collections.abc import Sequence
from itertools import accumulate

from edgeq.csource import FORMAT
from edgeq.plan.kernel_list import KERNELS
from edgeq.plan.layout import round_up
from edgeq.plan.records import Fill, PlanRecord, StepRecord, TensorRecord

_CRC_END = FORMAT.offset("eq_header", "model_hash")
"""The header's CRC covers everything from this offset on."""


def seal(data: bytes) -> bytes:
    """The image with its CRC filled in."""
    crc = zlib.crc32(data[_CRC_END:]).to_bytes(4, "little")
    return data[: _CRC_END - 4] + crc + data[_CRC_END:]


class _Blocks:
    """The parameters, weights, operands and patterns, from `start` on. Equal ones are shared."""

    def __init__(self, start: int) -> None:
        self.end = start
        self.offsets: dict[bytes, int] = {}

    def add(self, block: bytes) -> int:
        """Returns the block's offset in the image."""
        block = block.ljust(round_up(len(block), 4), b"\0")
        if block not in self.offsets:
            self.offsets[block] = self.end
            self.end += len(block)
        return self.offsets[block]


def _pack_tensor(tensor: TensorRecord) -> bytes:
    height, width, channels = tensor.shape
    return FORMAT.pack(
        "eq_tensor",
        layout=FORMAT[f"LAYOUT_{tensor.layout}"],
        height=height,
        width=width,
        channels=channels,
        offset=tensor.offset + (FORMAT["STATE_START"] if tensor.is_state else 0),
    )


def _pack_step(step: StepRecord, version: int, blocks: _Blocks) -> bytes:
    inputs = [operand.tensor for operand in step.inputs]
    if version >= 2:
        operands = (
            FORMAT.pack("eq_operand", **vars(x), reserved=0) for x in (*step.inputs, step.output)
        )
        inputs = [blocks.add(b"".join(operands))]
    params = step.params
    for loop in step.loops:
        params += FORMAT.pack("eq_loop", repeats=loop.repeats, step_count=len(loop.steps))
        params += b"".join(_pack_step(inner, version, blocks) for inner in loop.steps)
    return FORMAT.pack(
        "eq_step",
        kernel=KERNELS[step.kernel],
        input_count=len(step.inputs),
        inputs=inputs + [0] * (FORMAT["MAX_INPUTS"] - len(inputs)),
        output=step.output.tensor,
        scratch_offset=step.scratch_offset,
        scratch_bytes=step.scratch_bytes,
        params_offset=blocks.add(params),
        params_bytes=round_up(len(params), 4),
        weights_offset=blocks.add(step.weights),
        weights_bytes=round_up(len(step.weights), 4),
    )


def _pack_tables(plan: PlanRecord, version: int, blocks: _Blocks) -> bytes:
    tensors = map(_pack_tensor, plan.tensors)
    steps = (_pack_step(step, version, blocks) for step in plan.steps)
    shrinks = (FORMAT.pack("eq_shrink", **vars(shrink)) for shrink in plan.shrinks)
    return b"".join([*tensors, *steps, *shrinks])


def _pack_plan(plan: PlanRecord, tables_offset: int) -> bytes:
    return FORMAT.pack(
        "eq_plan",
        height=FORMAT.pack("eq_side", **vars(plan.height)),
        width=FORMAT.pack("eq_side", **vars(plan.width)),
        max_batch=plan.max_batch,
        pixel_bytes=plan.pixel_bytes,
        output_bytes=plan.output_bytes,
        tensor_count=len(plan.tensors),
        step_count=len(plan.steps),
        tables_offset=tables_offset,
    )


def _pack_extension(needs: Sequence[int], state: Sequence[Fill], blocks: _Blocks) -> bytes:
    size = sum(fill.size for fill in state)
    parts = [FORMAT.pack("eq_extension", state_bytes=size, fill_count=len(state), reserved=[0, 0])]
    parts += [number.to_bytes(4, "little") for number in needs]
    for fill in state:
        if fill.size % 4 or len(fill.pattern) % 4:
            raise ValueError("a fill and its pattern must be whole words")
        parts.append(
            FORMAT.pack(
                "eq_fill",
                words=fill.size // 4,
                pattern_offset=blocks.add(fill.pattern),
                pattern_words=len(fill.pattern) // 4,
            )
        )
    return b"".join(parts)


def pack_image(
    plans: Sequence[PlanRecord],
    model_hash: bytes,
    state: Sequence[Fill] = (),
    version: int | None = None,
) -> bytes:
    """Unless `version` is given, the image has the lowest that can hold it, so that firmware from
    an earlier release can take it."""
    steps = [step for plan in plans for step in plan.steps]
    tensors = [tensor for plan in plans for tensor in plan.tensors]
    lowest = 2 if state else max(*(x.version for x in steps), *(x.version for x in tensors))
    version = lowest if version is None else version
    if not lowest <= version <= FORMAT["IMAGE_VERSION"]:
        raise ValueError(f"version {version} of the image cannot hold these plans")
    needs = sorted({KERNELS[name] for step in steps for name in step.kernels()})

    def middle(blocks: _Blocks) -> list[bytes]:
        """The extension and the tables. Their sizes do not depend on where the blocks lie."""
        extension = _pack_extension(needs, state, blocks) if version >= 2 else b""
        return [extension, *(_pack_tables(plan, version, blocks) for plan in plans)]

    plans_end = FORMAT.size("eq_header") + len(plans) * FORMAT.size("eq_plan")
    _, *starts, end = accumulate(map(len, middle(_Blocks(0))), initial=plans_end)
    blocks = _Blocks(end)
    tables = middle(blocks)
    header = FORMAT.pack(
        "eq_header",
        magic=FORMAT["IMAGE_MAGIC"],
        version=version,
        bytes=blocks.end,
        crc=0,
        model_hash=model_hash,
        kernels=len(needs) if version >= 2 else sum(1 << number for number in needs),
        arena_bytes=max(plan.arena_bytes for plan in plans),
        input_bytes=max(x.height.most * x.width.most * x.pixel_bytes for x in plans),
        output_bytes=max(plan.output_bytes for plan in plans),
        plan_count=len(plans),
    )
    records = (_pack_plan(plan, start) for plan, start in zip(plans, starts, strict=True))
    return seal(b"".join([header, *records, *tables, *blocks.offsets]))
