"""From a model's Networks to its image, under the options that the user chose."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from edgeq.compiler.profiles import Profile
from edgeq.errors import EdgeqError
from edgeq.files import PathLike
from edgeq.hardware.cores import DEFAULT_CORE
from edgeq.hardware.fpga_board import FpgaBoard
from edgeq.hardware.mcu_board import McuBoard
from edgeq.host.processor import host_core
from edgeq.network import Network
from edgeq.plan.image import Image, write_plans
from edgeq.plan.planner import Plan, Planner, io_buffer_bytes
from edgeq.plan.preferences import sharing_weights
from edgeq.plan.shapes import Coverage, plan_at
from edgeq.plan.state import StateLayout
from edgeq.plan.trade import RamChoice, ram_choices
from edgeq.plan.tuning import Device, entries_for, tuned
from edgeq.report.summary import fit

if TYPE_CHECKING:
    from edgeq.host.runtime import HostRuntime


class PlanOptions(TypedDict, total=False):
    """The keyword arguments that say how a model is planned."""

    ram: int | None
    """The most bytes that the arena may take."""
    tuning: PathLike | None
    """A file from `tune`."""
    shapes: Sequence[Sequence[int]] | None
    """Shapes of one sample, in place of the model's own. For implicit-batch, the batch is first."""
    profile: str | None
    """How shapes are planned: optimal (the default), range, range+optimal or implicit-batch."""
    front_end: str | None
    """The settings of a sound's front end, to put before a model that takes features."""


@dataclass(frozen=True)
class Planning:
    ram: int | None = None
    tuning: Path | None = None
    profile: Profile | None = None


def refuse_for_engine(planning: Planning | None, board: FpgaBoard) -> None:
    """Refuses the options that only the C runtime has."""
    planning = planning or Planning()
    has_shapes = planning.profile is not None and not planning.profile.is_plain
    causes = {
        "--ram has no use, as the engine's memories have one size": planning.ram is not None,
        "--tuning has no use, as the engine has no kernels to choose": planning.tuning is not None,
        "a second --shape or a --profile has no use, as the engine runs one shape": has_shapes,
    }
    for cause, applies in causes.items():
        if applies:
            raise EdgeqError(f"{board.name} has an FPGA, where {cause}. Leave it out.")


def device_of(board: McuBoard) -> Device:
    return Device(board.chip_name, board.core.name, board.clock_mhz)


def _beside_the_arena(network: Network) -> int:
    return io_buffer_bytes(network) + StateLayout.of(network).size


def plan_for(
    network: Network, target: McuBoard | str | None, planning: Planning | None = None
) -> tuple[Plan, Image]:
    """The plan that runs `network`, and the image with the plans for all shapes.

    `target` is a board or the name of a core. Without one, as on the host, no tuning applies.
    """
    planning = planning or Planning()
    shapes = planning.profile.plans if planning.profile else [(network, Coverage.exact(network))]
    limits = [] if planning.ram is None else [planning.ram]
    if isinstance(target, McuBoard):
        limits.append(target.work_room - max(_beside_the_arena(x) for x, _ in shapes))
    limit = min(limits, default=None)
    core = target.core.name if isinstance(target, McuBoard) else target or DEFAULT_CORE

    entries = None
    if planning.tuning and target:
        device = device_of(target) if isinstance(target, McuBoard) else target
        entries = entries_for(planning.tuning, device)
    plans: list[tuple[Plan, Coverage]] = []
    for shaped, coverage in shapes:
        # A limit of the user's own is there to be used. A range's tensors shrink, and rings cannot.
        result = Planner(shaped, core).plan(limit, planning.ram is None, not coverage.shrinks)
        if entries is not None:
            result = tuned(result, entries, core, limit)
        if plans:
            stored = {step.weights for earlier, _ in plans for step in earlier.steps}
            result = sharing_weights(result, stored, core, limit)
        _check_ram(result, planning.ram)
        plans.append((result, coverage))
    selected = next(result for result, coverage in plans if coverage.takes(network))
    return plan_at(selected, network), write_plans(plans)


def choices_for(
    network: Network, board: McuBoard | None, planning: Planning
) -> tuple[RamChoice, ...]:
    """How `--ram` trades memory for cycles. With several shapes, one limit serves several plans,
    so there is no such list."""
    if planning.profile and not planning.profile.is_plain:
        return ()
    if board is None:
        return ram_choices(Planner(network), None)
    return ram_choices(
        Planner(network, board.core.name), board.work_room - _beside_the_arena(network)
    )


def _check_ram(result: Plan, ram: int | None) -> None:
    if ram is not None and result.arena_bytes > ram:
        peak = max(result.steps, key=lambda step: step.live_bytes).operation.layer.name
        raise EdgeqError(
            f"The model needs an arena of at least {result.arena_bytes:,} bytes, and --ram is "
            f"{ram:,}. Allow that much, or use a smaller map or fewer channels at {peak!r}."
        )


def fitted_plan(
    network: Network, board: McuBoard, planning: Planning | None = None
) -> tuple[Plan, Image]:
    result, image = plan_for(network, board, planning)
    if problems := fit(result, image, board).problems:
        raise EdgeqError(" ".join([f"The model does not fit {board.name}.", *problems]))
    return result, image


def open_host(network: Network, planning: Planning | None) -> tuple[Plan, "HostRuntime"]:
    """Plans for this computer's processor, to which no tuning applies, and opens the image."""
    from edgeq.host.runtime import HostRuntime

    result, image = plan_for(network, host_core(), planning and replace(planning, tuning=None))
    runtime = HostRuntime(image)
    runtime.set_shape(*network.input.shape[:2])
    return result, runtime
