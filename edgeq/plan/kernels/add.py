"""Adds two branches, alone or as a convolution's finish. See runtime_c/kernels/add.h."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from edgeq.csource import FORMAT
from edgeq.hardware.cores import KernelCosts
from edgeq.network import Affine
from edgeq.plan.add_estimate import Estimate, estimate_of, is_uniform
from edgeq.plan.fusion import Operation
from edgeq.plan.kernel_list import KERNELS
from edgeq.plan.kernels.costs import by_core
from edgeq.plan.kernels.packing import pack_finish
from edgeq.plan.kernels.variant import Variant
from edgeq.plan.layout import QWORD_CODES, ceil_div


def variants(operation: Operation, core: KernelCosts) -> Iterator[Variant]:
    layer = operation.layer
    if isinstance(layer, Affine) and (estimate := estimate_of(layer)):
        cycles = 400 + _cycles(layer, estimate, core)
        if layer.inputs[0].is_codes and not is_uniform(layer):
            cycles += layer.output.size * by_core(core, 10, 11)
        yield Variant("add", partial(_params, layer, estimate, None), cycles)


def behind(convolutions: Iterable[Variant], layer: Affine, core: KernelCosts) -> list[Variant]:
    """The variants of a convolution, with `layer` taking their results as they are made."""
    estimate = estimate_of(layer)
    assert estimate is not None
    cycles = 200 + _cycles(layer, estimate, core)
    if is_uniform(layer):
        cycles += layer.output.size * (0.5 + 100 / layer.output.channels)
    return [
        replace(
            x,
            caller="add",
            params=partial(_params, layer, estimate, x),
            other_cycles=x.other_cycles + cycles,
        )
        for x in convolutions
    ]


def _cycles(layer: Affine, estimate: Estimate, core: KernelCosts) -> float:
    height, width, channels = layer.output.shape
    doubt = estimate.doubtful_share(layer)
    each = doubt * by_core(core, 170, 330)
    if layer.output.bits == 8 and (estimate.low, estimate.high) != (0, 255):
        each += by_core(core, 13, 15)
    if is_uniform(layer):
        return layer.output.size * (each + by_core(core, 14.6, 60))
    calls = height * width * ceil_div(channels, QWORD_CODES)
    is_qwords = layer.output.bits == 2 and channels % QWORD_CODES == 0
    if core.has_dsp and is_qwords and (estimate.low, estimate.high) == (0, 3):
        redone = 1 - (1 - doubt) ** QWORD_CODES
        return layer.output.size * (each + 18 + 28 * redone)
    is_ragged = layer.output.bits == 2 and channels % QWORD_CODES
    call = by_core(core, 85, 120) + (60 if is_ragged else 0)
    return layer.output.size * (each + by_core(core, 21, 80)) + calls * call


def _params(layer: Affine, estimate: Estimate, convolution: Variant | None) -> bytes:
    finish, records = pack_finish(Operation(layer))
    shifts = [*layer.input_shifts, 0, 0]
    terms = estimate.terms
    if is_uniform(layer):
        records, terms = records[: len(records) // len(terms)], terms[:1]
    params = FORMAT.pack(
        "eq_add_params",
        convolution=KERNELS[convolution.kernel] if convolution else 0,
        is_uniform=int(is_uniform(layer)),
        lifts=list(estimate.lifts),
        low=estimate.low,
        high=estimate.high,
        exact=FORMAT.pack("eq_affine_params", input_shifts=shifts, finish=finish),
    )
    own = params + records + terms.astype("<i4").tobytes()
    return own + convolution.params() if convolution else own
