"""Rewrites that spare copies: a Pad becomes its reader's padding, and two moves become one."""

from dataclasses import replace

import numpy as np

from edgeq.network import Conv, FloatConv, Gather, Layer, Network, Pool, SumPool, Tensor, Window

Windowed = Conv | FloatConv | Pool | SumPool


def with_pads_folded(network: Network) -> Network:
    """A Gather that has lost all its readers is still among the layers."""
    readers = network.reader_counts()
    made: dict[Tensor, Layer] = {}
    for layer in network.layers:
        source = made.get(layer.inputs[0]) if len(layer.inputs) == 1 else None
        merged: Layer | None = None
        if isinstance(source, Gather) and len(source.inputs) == 1:
            if isinstance(layer, Gather) and readers[source.output] == 1:
                merged = _composed(source, layer)
            elif isinstance(layer, Windowed):
                merged = _reading_through(source, layer)
        made[layer.output] = merged or layer
    return replace(network, layers=tuple(made.values()))


def reaches_padding(layer: Windowed) -> bool:
    """Whether any window leaves the map."""
    window, (height, width, _) = layer.window, layer.inputs[0].shape
    bottom = (layer.output.shape[0] - 1) * window.stride_y + window.rows
    right = (layer.output.shape[1] - 1) * window.stride_x + window.columns
    return bool(window.pad_top or window.pad_left) or bottom > height or right > width


def _fills(gather: Gather) -> set[float]:
    """The values that the gather fills in."""
    return set(gather.fill[(gather.index < 0).any(axis=(0, 1))].tolist())


def _composed(first: Gather, second: Gather) -> Gather | None:
    index = np.where(second.index < 0, -1, first.index.ravel()[second.index])
    if not (fills := _fills(first)):
        return replace(second, inputs=first.inputs, index=index)
    if len(fills | _fills(second)) > 1:
        return None
    fill = np.full_like(second.fill, fills.pop())
    return replace(second, inputs=first.inputs, index=index, fill=fill)


def _border(gather: Gather) -> tuple[int, int] | None:
    """The rows above and the columns to the left, if all that the gather does is add a border."""
    source, index = gather.inputs[0], gather.index
    top, left, _ = map(int, np.unravel_index(np.argmax(index >= 0), index.shape))
    inside = index[top : top + source.shape[0], left : left + source.shape[1]]
    is_border = np.array_equal(inside, np.arange(source.size).reshape(source.shape))
    return (top, left) if is_border and (index >= 0).sum() == source.size else None


def _touches_the_map(window: Window, source: Tensor, output: Tensor) -> bool:
    """Whether every window holds a pixel of the map."""
    return (
        window.pad_top < window.rows
        and window.pad_left < window.columns
        and (output.shape[0] - 1) * window.stride_y - window.pad_top < source.shape[0]
        and (output.shape[1] - 1) * window.stride_x - window.pad_left < source.shape[1]
    )


def _reading_through(pad: Gather, layer: Windowed) -> Windowed | None:
    """`layer`, reading the input of `pad`, if its own padding can stand for the border."""
    (source,), fills, border = pad.inputs, _fills(pad), _border(pad)
    if border is None or len(fills) != 1 or source.bits != pad.output.bits:
        return None
    (fill,), own = fills, layer.window
    window = replace(own, pad_top=own.pad_top + border[0], pad_left=own.pad_left + border[1])
    moved = replace(layer, inputs=(source,), window=window)
    match moved:
        case Conv():
            agrees = fill == moved.pad_code or not reaches_padding(layer)
            is_dense = isinstance(layer, Conv) and layer.is_dense
            is_code = source.is_codes and fill <= source.high
            return (
                replace(moved, pad_code=int(fill)) if agrees and is_code and not is_dense else None
            )
        case FloatConv():
            return moved if fill == 0 else None
        case SumPool():
            return moved if fill == moved.zero else None
        case Pool():
            never_wins = not source.is_float and fill <= source.low and not moved.minimum.any()
            if never_wins and _touches_the_map(window, source, layer.output):
                return replace(moved, only_whole_windows=False)
            return None
