"""The graph rewrite that puts a quantizer in front of everything that needs one.

A tensor gets one quantizer that all its readers share, as wide as the widest layer that it reaches.
A narrower layer gets a second one behind that.
"""

import math
from dataclasses import dataclass, replace
from typing import assert_never

from edgeq.ops import (
    Blend,
    Combine,
    Elementwise,
    FakeQuant,
    Linear,
    Op,
    Pooling,
    Rearrange,
    Reduce,
    Stepped,
)
from edgeq.ops.grids import Scheme
from edgeq.ops.names import Names
from edgeq.ops.precision import FLOAT_BITS
from edgeq.quantizer.choice import feeders
from edgeq.quantizer.entry import entry_tensor
from edgeq.quantizer.net import Net
from edgeq.quantizer.roles import (
    Role,
    is_average,
    is_smooth,
    keeps_codes,
    multiplies_codes,
    only_selects,
    role_of,
)


@dataclass(frozen=True)
class _Form:
    """What the lowering will have made of a tensor."""

    levels: float = math.inf
    """The highest code, if it is codes of one scale."""
    is_float: bool = False
    is_curved: bool = False
    """Whether it follows a Sigmoid or the like, which only a quantizer turns into integers."""
    is_averaged: bool = False
    is_monotonic: bool = True
    """Whether a max-pool may go in front of the functions that it follows."""
    is_given: bool = False
    """Whether it is the codes of the source's own quantizer, which need no other."""


def with_quantizers(net: Net, wide: Scheme) -> Net:
    """`wide` is the scheme of every tensor that is not narrower than 8 bits."""
    return _Placer(net, wide).place()


class _Placer:
    def __init__(self, net: Net, wide: Scheme) -> None:
        self._net, self._wide, self._shapes = net, wide, net.shapes
        self._names = Names([*self._shapes, *(op.output for op in net.tail)])
        self._ops: list[Op] = []
        self._forms = {net.input: _Form(is_float=True)}
        self._made: dict[tuple[str, Scheme], str] = {}
        self._needs = dict.fromkeys(net.outputs, FLOAT_BITS)
        """The input bits of the widest layer that a tensor reaches."""
        for op in reversed(net.ops):
            bits = op.precision.input_bits if isinstance(op, Linear) else self._needs[op.output]
            bits = max(bits, 8) if multiplies_codes(op) or isinstance(op, Stepped) else bits
            for name in op.inputs:
                self._needs[name] = max(self._needs.get(name, 0), bits)
        self._to_share = {x.inputs[0] for x in net.layers if not x.precision.is_float}
        self._to_share |= {op.inputs[0] for op in net.ops if is_average(op)}
        self._to_share |= {x for op in net.ops if role_of(op) is Role.PRODUCT for x in op.inputs}
        self._soon_codes = {name for name in self._to_share if self._needs[name] < FLOAT_BITS}
        """Tensors whose quantizer, or a later one that can move up to them, all readers share."""
        readers = net.reader_counts()
        for op in reversed(net.ops):
            if only_selects(op) and op.output in self._soon_codes:
                self._soon_codes.update(name for name in op.inputs if readers[name] == 1)

    def place(self) -> Net:
        net, fed_by = self._net, feeders(self._net)
        entry = entry_tensor(net)
        has_codes = any(not fed_by[x.name] and not x.precision.is_float for x in net.layers)
        has_codes &= not all(isinstance(op, Stepped) for op in net.ops if entry in op.inputs)
        shared: dict[str, str] = {}

        def share(name: str) -> None:
            if name == entry and has_codes:
                shared[name] = self._quantized(name, 8, is_input=True)
            elif name in self._to_share:
                shared[name] = self._quantized(name, self._needs[name])

        share(net.input)
        for op in net.ops:
            inputs = tuple(shared.get(name, name) for name in op.inputs)
            if multiplies_codes(op) and not any(self._forms[name].is_float for name in inputs):
                inputs = tuple(self._quantized(name, 8) for name in inputs)
            inputs = tuple(self._operand(op, name) for name in inputs)
            self._ops.append(replace(op, inputs=inputs))
            self._forms[op.output] = self._form_of(self._ops[-1])
            if not self._forms[op.output].is_averaged:
                share(op.output)
        return net.with_ops(self._ops)

    def _operand(self, op: Op, name: str) -> str:
        """The tensor that `op` is to read in place of `name`."""
        form = self._forms[name]
        if isinstance(op, Linear):
            bits = op.precision.input_bits
            keeps_average = form.is_averaged and op.precision.weight_bits == 8
            return self._quantized(name, max(bits, 8) if keeps_average else bits)
        if is_smooth(op) and not form.is_float and self._wide.bits == 8 <= self._needs[op.output]:
            return self._quantized(name, 8)
        if form.is_curved and not form.is_float and self._needs_integers(op, form):
            return self._quantized(name, 8)
        return name

    def _needs_integers(self, op: Op, form: _Form) -> bool:
        """Whether the lowering would fall back to floats if a curve were pending at this op."""
        match role := role_of(op):
            case Role.LAYER | Role.SUM | Role.AVERAGE | Role.FILL | Role.PRODUCT:
                return True
            case Role.SELECTION if op.output in self._soon_codes:
                return False
            case Role.SELECTION if isinstance(op, Rearrange):
                return len(op.inputs) > 1 or op.fill is not None
            case Role.SELECTION:
                return isinstance(op, Combine) or not form.is_monotonic
            case Role.FRONT_END | Role.FUNCTION | Role.SOFTMAX | Role.QUANTIZER:
                return False
            case _:
                assert_never(role)

    def _quantized(self, name: str, bits: int, is_input: bool = False) -> str:
        """The tensor in at most `bits`, through a quantizer unless it is that narrow already."""
        form, scheme = self._forms[name], self._wide if bits == 8 else Scheme(bits)
        if form.is_curved and not is_input:
            scheme = replace(scheme, bits=min(scheme.bits, 8))
        if bits == FLOAT_BITS or form.is_given or form.levels <= scheme.levels:
            return name
        if (name, scheme) not in self._made:
            output = self._made[name, scheme] = self._names.new(f"{name}_quantized")
            self._shapes[output] = self._shapes[name]
            self._ops.append(
                FakeQuant(output, (name,), output, self._shapes[name], scheme, is_input)
            )
            self._forms[output] = _Form(scheme.levels)
        return self._made[name, scheme]

    def _form_of(self, op: Op) -> _Form:
        forms = [self._forms[name] for name in op.inputs]
        if isinstance(op, Stepped):
            return _Form(op.quantizer.high - op.quantizer.low, is_given=True)
        if forms[0].is_given and keeps_codes(op):
            return forms[0]
        mixed = _Form(
            is_float=any(form.is_float for form in forms),
            is_curved=any(form.is_curved for form in forms),
            is_monotonic=all(form.is_monotonic for form in forms),
        )
        match role := role_of(op):
            case Role.LAYER:
                assert isinstance(op, Linear)
                return _Form(is_float=op.precision.is_float)
            case Role.FRONT_END:
                return _Form()
            case Role.SOFTMAX:
                return _Form(is_curved=True)
            case Role.AVERAGE:
                return _Form(forms[0].levels * self._summed(op), mixed.is_float, is_averaged=True)
            case Role.FUNCTION:
                assert isinstance(op, Elementwise)
                is_curved = mixed.is_curved or op.chain.is_curved
                is_monotonic = mixed.is_monotonic and op.chain.is_monotonic
                return replace(mixed, is_curved=is_curved, is_monotonic=is_monotonic)
            case Role.SELECTION if len(forms) == 1:
                return forms[0]
            case Role.SELECTION | Role.FILL | Role.SUM | Role.PRODUCT | Role.QUANTIZER:
                return mixed
            case _:
                assert_never(role)

    def _summed(self, op: Op) -> float:
        """How many values an average adds up, if it divides all its sums alike."""
        if isinstance(op, Reduce):
            return math.prod(self._shapes[op.inputs[0]]) / math.prod(op.shape)
        if isinstance(op, Blend):
            return math.inf
        assert isinstance(op, Pooling)
        is_even = (op.factors == op.factors[0, 0]).all()
        return op.sweep.window.height * op.sweep.window.width if is_even else math.inf


def with_early_quantizers(net: Net) -> Net:
    """The same function, with each quantizer moved in front of the pads, joins and max-pools that
    only it reads, so that those work on narrow codes and not on 32-bit sums."""
    readers, shapes = net.reader_counts(), net.shapes
    names = Names([*shapes, *(op.output for op in net.tail)])
    made: dict[str, Op] = {}

    def place(op: Op) -> None:
        source = made.get(op.inputs[0])
        if not (isinstance(op, FakeQuant) and source and only_selects(source)) or (
            readers[source.output] > 1
        ):
            made[op.output] = op
            return
        del made[source.output]
        copies = {name: names.new(f"{name}_quantized") for name in dict.fromkeys(source.inputs)}
        for name, copy in copies.items():
            place(replace(op, inputs=(name,), output=copy, shape=shapes[name]))
        inputs = tuple(copies[name] for name in source.inputs)
        made[op.output] = replace(source, inputs=inputs, output=op.output)

    for op in net.ops:
        place(op)
    return net.with_ops(made.values())
