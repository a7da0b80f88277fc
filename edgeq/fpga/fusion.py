"""Groups a Network's layers into stages.

A stage starts with a convolution, which may have a global average before or behind it; or with the
add of two; or with a move. Sums are never stored, so each of their readers computes them again.
"""

from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from edgeq.fpga.digits import with_digits_joined
from edgeq.fpga.format import UnfitError
from edgeq.fpga.input_layers import behind_input_layers
from edgeq.fpga.joins import can_add_under, gains_and_thresholds
from edgeq.fpga.moves import move_terms, with_codes_moved
from edgeq.fpga.stages import MOST_LEVELS, Stage, Term, cannot_run
from edgeq.fpga.support import unsupported
from edgeq.hardware.fpga_chips import Engine
from edgeq.network import (
    Affine,
    Conv,
    Gather,
    Layer,
    Network,
    Pool,
    SumPool,
    Tensor,
    Threshold,
    Window,
    sums_tensor,
)

Kind = TypeVar("Kind", bound=Layer)
Unstored = dict[Tensor, list[Layer]]
"""For each tensor that is never in the memory, the layers that make it of those that are."""
_TOO_WIDE = "its output is wider than 2 bits. Put a 2-bit quantizer behind it."
_NO_CODES = "its input is not a quantizer's codes. Put one of 2 bits in front of it."


def _pointwise(name: str, source: Tensor, weights: NDArray[np.int16]) -> Conv:
    sums = sums_tensor(source.shape[0], source.shape[1], weights, source.high)
    return Conv(name, (source,), sums, weights, Window(1, 1))


def _identity(name: str, source: Tensor) -> Conv:
    if not source.is_codes:
        raise UnfitError(_NO_CODES)
    return _pointwise(name, source, np.ones((source.channels, 1, 1, 1), np.int16))


def _recoding(name: str, codes: Tensor) -> Threshold:
    """A threshold layer that gives the same codes again."""
    levels = np.tile(np.arange(1, MOST_LEVELS + 1), (codes.channels, 1))
    return Threshold(name, (codes,), codes, levels, np.zeros(codes.channels, np.bool_))


def _take(layers: list[Layer], kind: type[Kind]) -> Kind | None:
    """Removes the first layer, if it is of this kind."""
    if layers and isinstance(layer := layers[0], kind):
        del layers[0]
        return layer
    return None


def _term(conv: Conv) -> Term:
    if not -128 <= conv.weights.min() <= conv.weights.max() <= 127:
        raise UnfitError("its weights do not fit a signed byte. Use a narrow-range quantizer.")
    return Term.of(conv)


def _plain_stage(layers: list[Layer]) -> Stage:
    name, source, output = layers[0].name, layers[0].inputs[0], layers[-1].output
    first_average, given = _take(layers, SumPool), _take(layers, Conv)
    average = first_average or _take(layers, SumPool)
    pool = None if average else _take(layers, Pool)
    finish: Threshold | Affine | None = _take(layers, Threshold) or _take(layers, Affine)
    if pool and not finish and output.bits == 2:
        finish = _recoding(name, output)
    if not source.is_codes:
        raise UnfitError(_NO_CODES)
    if layers or (pool and not isinstance(finish, Threshold)):
        raise UnfitError(_TOO_WIDE)

    conv = given or _identity(name, source)
    if first_average and given:
        if given.window != Window(1, 1, given.window.stride_y, given.window.stride_x):
            raise UnfitError("it pads an average. Use a dense layer there.")
        conv = _pointwise(given.name, source, given.weights)
    excess = np.zeros(output.channels, np.int64)
    if average:
        gain = conv.weights.sum(axis=(1, 2, 3), dtype=np.int64) if first_average else 1
        excess += average.zero * conv.output.shape[0] * conv.output.shape[1] * gain
    negate = finish.negate if isinstance(finish, Threshold) else np.zeros(len(excess), np.bool_)
    signs = np.where(negate, -1, 1).astype(np.int16)
    term = _term(replace(conv, weights=conv.weights * signs[:, None, None, None]))
    kernel = "engine_w8" if term.is_wide else "engine_w1a2"
    return Stage(
        name=conv.name,
        kernel="engine_depthwise" if given and 1 < given.groups == source.channels else kernel,
        terms=(term,),
        gains=None,
        output=output,
        macs=given.macs if given else 0,
        is_averaged=average is not None,
        excess=excess * signs,
        finish=finish,
        pool=pool,
        minimum=pool.minimum ^ negate if pool else np.zeros_like(negate),
    )


def _addend(name: str, tensor: Tensor, unstored: Unstored) -> Conv:
    match unstored.get(tensor):
        case None:
            return _identity(name, tensor)
        case [Conv() as conv]:
            return conv
    raise UnfitError(
        "it adds something other than a convolution's sums or a quantizer's codes. Put a 2-bit "
        "quantizer in front of it."
    )


def _add_stage(layers: list[Layer], unstored: Unstored) -> Stage:
    output, add = layers[-1].output, _take(layers, Affine)
    assert add
    pool, threshold = _take(layers, Pool), _take(layers, Threshold)
    if layers or output.bits != 2:
        raise UnfitError(_TOO_WIDE)
    convs = [_addend(add.name, tensor, unstored) for tensor in add.inputs]
    threshold = threshold or _recoding(add.name, output)
    if pool and (pool.minimum ^ threshold.negate).any():
        raise UnfitError("a negative scale follows its pool. Put the quantizer before the pool.")
    gains, levels = gains_and_thresholds(add, threshold)
    return Stage(
        name=add.name,
        kernel="engine_add",
        terms=tuple(map(_term, convs)),
        gains=gains,
        output=output,
        macs=sum(conv.macs for conv in convs if conv.output in unstored),
        is_averaged=False,
        excess=np.zeros(output.channels, np.int64),
        finish=replace(threshold, thresholds=levels),
        pool=pool,
        minimum=np.zeros(output.channels, np.bool_),
    )


def _move_stage(gather: Gather) -> Stage:
    output, (terms, excess) = gather.output, move_terms(gather)
    return Stage(
        name=gather.name,
        kernel="engine_move",
        terms=terms,
        gains=None,
        output=output,
        macs=0,
        is_averaged=False,
        excess=excess,
        finish=_recoding(gather.name, output),
        pool=None,
        minimum=np.zeros(output.channels, np.bool_),
    )


def _stage(layers: list[Layer], unstored: Unstored) -> Stage:
    if isinstance(first := layers[0], Gather):
        return _move_stage(first)
    stage = _add_stage(layers, unstored) if len(first.inputs) > 1 else _plain_stage(layers)
    if any(source in unstored for source in stage.sources):
        raise UnfitError(_NO_CODES)
    return stage


def _takes_pool(stage: Stage, pool: Pool) -> bool:
    """Whether the pool behind a stage can become a part of it."""
    if stage.pool or stage.is_averaged or not stage.makes_codes or stage.kernel == "engine_move":
        return False
    return stage.gains is None or can_add_under(pool)


def _is_stored(layer: Layer, readers: list[Layer]) -> bool:
    """Whether a layer ends a stage, and does not become a part of those of its `readers`."""
    if isinstance(layer, Pool) and all(isinstance(reader, Threshold) for reader in readers):
        return False
    return isinstance(layer, Gather) or (layer.output.is_codes and not isinstance(layer, SumPool))


def find_stages(network: Network, engine: Engine) -> tuple[list[Stage], list[str]]:
    """The stages, or else a problem for each layer that the engine cannot run."""
    network = behind_input_layers(network)
    network = replace(network, layers=tuple(with_digits_joined(list(network.layers))))
    network = with_codes_moved(network)
    if problems := unsupported(network, engine):
        return [], problems
    counts = network.reader_counts()
    stages: dict[Tensor, Stage] = {}
    unstored: Unstored = {}
    for layer in network.layers:
        source, output = layer.inputs[0], layer.output
        before = stages.get(source) if counts[source] == 1 else None
        if before and isinstance(layer, Pool) and _takes_pool(before, layer):
            del stages[source]
            stages[output] = replace(before, output=output, pool=layer, minimum=layer.minimum)
            continue
        starts = isinstance(layer, Gather) or len(layer.inputs) > 1
        layers = [layer] if starts else [*unstored.get(source, []), layer]
        if not _is_stored(layer, [x for x in network.layers if output in x.inputs]):
            unstored[output] = layers
            if output not in network.outputs:
                continue
        try:
            stages[output] = stage = _stage(layers.copy(), unstored)
            is_read = output not in unstored and counts[output] > (output in network.outputs)
            if is_read and not stage.makes_codes and output.shape[:2] != (1, 1):
                raise UnfitError(_TOO_WIDE)
        except UnfitError as error:
            problems.append(cannot_run(layers[0].name, error))
    return ([], list(dict.fromkeys(problems))) if problems else (list(stages.values()), [])
