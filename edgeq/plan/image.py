"""The image (.eqb) that the C runtime executes: what it needs, and how Plans become one."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from edgeq.csource import FORMAT
from edgeq.plan.image_writer import pack_image, seal
from edgeq.plan.kernel_list import names_of, numbers_in
from edgeq.plan.layout import layout_of
from edgeq.plan.planner import Plan, io_bytes
from edgeq.plan.records import Fill, PlanRecord, TensorRecord
from edgeq.plan.shapes import Coverage
from edgeq.plan.state import initial_patterns
from edgeq.plan.step_records import step_record

__all__ = ["Image", "plan_record", "seal", "write_image", "write_plans"]


@dataclass(frozen=True)
class Image:
    data: bytes

    @cached_property
    def header(self) -> dict[str, int]:
        """The fields of eq_header."""
        return FORMAT.unpack("eq_header", self.data)

    @property
    def version(self) -> int:
        return self.header["version"]

    @property
    def step_count(self) -> int:
        """The number of steps in the first plan."""
        return FORMAT.unpack("eq_plan", self.data[FORMAT.size("eq_header") :])["step_count"]

    @property
    def model_hash(self) -> str:
        return self.header["model_hash"].to_bytes(8, "little").hex()

    @property
    def kernels(self) -> tuple[str, ...]:
        """The names of the kernels that a runtime must have."""
        if self.version < 2:
            return names_of(numbers_in(self.header["kernels"]))
        listed = self._extension[FORMAT.size("eq_extension") :][: 4 * self.header["kernels"]]
        words = (listed[at : at + 4] for at in range(0, len(listed), 4))
        return names_of(int.from_bytes(word, "little") for word in words)

    @property
    def state_bytes(self) -> int:
        """The size of what the model keeps between runs."""
        if self.version < 2:
            return 0
        return FORMAT.unpack("eq_extension", self._extension)["state_bytes"]

    @property
    def _extension(self) -> bytes:
        """The bytes from version 2's eq_extension on."""
        plans = self.header["plan_count"] * FORMAT.size("eq_plan")
        return self.data[FORMAT.size("eq_header") + plans :]


def plan_record(plan: Plan, coverage: Coverage) -> PlanRecord:
    numbers = {tensor: number for number, tensor in enumerate([*plan.offsets, *plan.state.offsets])}
    shapes = {x: link.ring_shape for cascade in plan.cascades for x, link in cascade.rings.items()}
    tensors = [
        TensorRecord(layout_of(x), shapes.get(x, x.shape), at) for x, at in plan.offsets.items()
    ]
    tensors += (
        TensorRecord(layout_of(x), x.shape, at, True) for x, at in plan.state.offsets.items()
    )
    shrinks = [coverage.shrinks[tensor] for tensor in plan.offsets] if coverage.shrinks else []
    return PlanRecord(
        height=coverage.height,
        width=coverage.width,
        pixel_bytes=plan.network.input.channels * plan.network.input_dtype.itemsize,
        output_bytes=io_bytes(plan.network)[1],
        arena_bytes=plan.arena_bytes,
        tensors=tuple(tensors),
        steps=tuple(step_record(steps, numbers) for steps in plan.runtime_steps),
        shrinks=tuple(side for sides in shrinks for side in sides),
        max_batch=coverage.max_batch,
    )


def write_image(plan: Plan, version: int | None = None) -> Image:
    """The image for the one shape of the plan's network."""
    return write_plans([(plan, Coverage.exact(plan.network))], version)


def write_plans(plans: Sequence[tuple[Plan, Coverage]], version: int | None = None) -> Image:
    """A shape runs on the first plan that covers it. The version is by default the lowest that can
    hold the plans."""
    digest, *others = (plan.network.digest() for plan, _ in plans)
    model_hash = hashlib.sha256(b"".join([digest, *others])).digest()[:8] if others else digest
    state = [Fill(*both) for both in initial_patterns(plans[0][0].network)]
    return Image(pack_image([plan_record(*both) for both in plans], model_hash, state, version))
