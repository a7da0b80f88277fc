"""A model's input as the rows of a signal."""

from dataclasses import replace

import numpy as np

from edgeq.errors import EdgeqError
from edgeq.lower import InputCoding, Lowered
from edgeq.network import Gather, Network
from edgeq.ops.grids import Floats
from edgeq.ops.moves import Index
from edgeq.streaming.hops import time_axis


def is_signal(lowered: Lowered) -> bool:
    """Whether the model is plainly over time: it has state, or a layer slides along one side."""
    height, width, _ = lowered.network.input.shape
    return lowered.network.has_state or (lowered.input.shows_layout and (height > 1) != (width > 1))


def rows_of(lowered: Lowered) -> Index:
    """The places in the Network's input, as (row, element of the row).

    Time is the first side, as in a log, unless the model has a longer one behind its channels: as
    in PyTorch's spectrograms, or in front of a dense layer that shows no layout.
    """
    tensor, coding = lowered.network.input, lowered.input
    height, width, channels = tensor.shape
    places = np.arange(tensor.size).reshape(tensor.shape)
    columns = len(coding.preprocessing.columns) if coding.preprocessing else 0
    if height == width == 1 and columns and channels % columns == 0:
        return places.reshape(-1, columns)
    if not lowered.network.has_state:
        if height == 1 < width < channels and not coding.shows_layout and columns != channels:
            return np.asarray(places[0].T)
        if 1 < height < width and not coding.is_channels_last:
            return places.swapaxes(0, 1).reshape(width, -1)
    return places.reshape(tensor.shape[time_axis(tensor)], -1)


def with_rows_first(network: Network, rows: Index) -> Network:
    """The network for an input whose rows lie one after another."""
    tensor = network.input
    is_in_order = (rows.ravel() == np.arange(rows.size)).all()
    if is_in_order and len(rows) == tensor.shape[time_axis(tensor)]:
        return network
    source, index = replace(tensor, shape=(1, len(rows), rows.shape[1])), np.argsort(rows.ravel())
    order = Gather(
        "input order", (source,), tensor, index.reshape(tensor.shape), np.zeros(tensor.channels)
    )
    return replace(network, input=source, layers=(order, *network.layers))


def row_coding(coding: InputCoding, rows: Index, title: str) -> InputCoding:
    """The coding of one row, which must be that of every row."""
    places = coding.order.ravel()[rows]

    def of_a_row(by_element: Floats) -> Floats:
        values = np.broadcast_to(by_element, coding.order.size)[places]
        if (values != values[0]).any():
            raise EdgeqError(
                f"The model {title} scales each time of its window differently, which a stream "
                "cannot do. Run it on whole windows, with --window-step."
            )
        return np.array(values[0])

    if scaling := coding.preprocessing:
        mean, std = (tuple(of_a_row(x.ravel()).tolist()) for x in scaling.scaling(coding.shape))
        mean, std = (x[:1] if len(set(x)) == 1 else x for x in (mean, std))
        scaling = replace(scaling, mean=mean, std=std, is_channels_last=True, layout=None)
    return replace(
        coding,
        shape=rows.shape[1:],
        chain=coding.chain.with_operands(of_a_row),
        quantizer=coding.quantizer and coding.quantizer.spread_by(of_a_row),
        order=np.arange(rows.shape[1]).reshape(1, 1, -1),
        preprocessing=scaling,
    )


def span_coding(row: InputCoding, network: Network) -> InputCoding:
    """The coding of as many rows as `network` takes."""
    tensor, (width,) = network.input, row.shape

    def repeated(of_a_row: Floats) -> Floats:
        return np.resize(of_a_row, tensor.size)

    return replace(
        row,
        shape=(tensor.size // width, width),
        chain=row.chain.with_operands(repeated),
        quantizer=row.quantizer and row.quantizer.spread_by(repeated),
        order=np.arange(tensor.size).reshape(tensor.shape),
    )
