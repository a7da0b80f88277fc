"""Rearrangements: a new index on the same tensor where that will do, and otherwise a gather."""

from dataclasses import replace
from typing import assert_never

from edgeq.csource import FORMAT
from edgeq.lower.context import Lowering
from edgeq.lower.movement import moved
from edgeq.lower.values import Activation, Tail, Value
from edgeq.ops import Rearrange, moves
from edgeq.ops.moves import Index


def lower_rearrange(state: Lowering, op: Rearrange) -> Value:
    def on_samples(indices: list[Index]) -> Index:
        result: Index = op.move(*(index[None] for index in indices))[0, ...]
        return result

    match move := op.move:
        case moves.Identity():
            return state.value(op)
        case (
            moves.Reshape()
            | moves.Transpose()
            | moves.Squeeze()
            | moves.Unsqueeze()
            | moves.Shuffle()
        ):
            value = state.value(op)
            if isinstance(value, Tail):
                return value.then(op)
            return replace(value, index=on_samples([value.index]))
        case moves.Concat():
            values, most = _inputs(state, op), FORMAT["MAX_INPUTS"]
            while len(values) > 1:
                values = [moved(state, op.name, values[:most], on_samples), *values[most:]]
            return values[0]
        case moves.Take():
            indices, axis = move.indices.ravel(), move.axis - 1
            picked = moved(state, op.name, _inputs(state, op), lambda x: x[0].take(indices, axis))
            return replace(picked, index=picked.index.reshape(op.shape))
        case moves.Slice() | moves.Tile() | moves.Pad() | moves.Resize():
            return moved(state, op.name, _inputs(state, op), on_samples, op.fill or 0)
        case _:
            assert_never(move)


def _inputs(state: Lowering, op: Rearrange) -> list[Activation]:
    return [state.activation(op.name, name) for name in op.inputs]
