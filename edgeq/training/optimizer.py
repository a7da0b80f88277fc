"""Muon for the weights of layers that a norm follows, and Adam for all other parameters."""

from collections.abc import Collection, Iterable

import torch
from torch import Tensor, nn

_MOMENTUM = 0.9
_MUON_SPEED = 2.0
"""Muon's learning rate over Adam's."""
_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315
"""The odd polynomial that takes all singular values towards 1 (Jordan et al., 2024)."""
_ROUNDS = 3
_AVERAGE = "exp_avg"
"""Adam's name for the moving average of the gradient, which is all the state that Muon has."""


class Optimizer:
    def __init__(
        self, parameters: Iterable[nn.Parameter], matrices: Collection[Tensor], dtype: torch.dtype
    ) -> None:
        """Muon takes the `matrices` among the `parameters`, and multiplies them in `dtype`."""
        self._parameters, self._dtype = list(parameters), dtype
        self._muon: dict[Tensor, dict[str, Tensor]] = {
            matrix: {_AVERAGE: torch.zeros_like(matrix)} for matrix in matrices
        }
        self._others = [x for x in self._parameters if x not in self._muon]
        self._adam = torch.optim.Adam(self._others, foreach=True)

    @torch.no_grad()
    def update(self, rate: float) -> None:
        """Moves the parameters, and clears their gradients."""
        self._adam.param_groups[0]["lr"] = rate
        self._adam.step()
        for matrix, state in self._muon.items():
            assert matrix.grad is not None
            average = state[_AVERAGE].lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = _orthogonal(matrix.grad.lerp_(average, _MOMENTUM).to(self._dtype))
            # Behind a norm only the direction counts, so a fixed size keeps the rate's meaning.
            size = matrix.norm()
            matrix.add_(direction, alpha=-_MUON_SPEED * rate).mul_(size / matrix.norm())
        for parameter in self._parameters:
            parameter.grad = None

    def state(self) -> dict[int, dict[str, Tensor]]:
        """Each parameter's state, by the parameter's number."""
        states = self._adam.state | self._muon
        return {number: states[x] for number, x in enumerate(self._parameters) if x in states}

    def restore(self, state: dict[int, dict[str, Tensor]]) -> None:
        """Also takes a state that Adam alone left: Muon goes on from its average."""
        saved: dict[Tensor, dict[str, Tensor]]
        saved = {x: state[number] for number, x in enumerate(self._parameters) if number in state}
        for matrix, own in self._muon.items():
            own[_AVERAGE].copy_(saved[matrix][_AVERAGE])
        adam = {number: saved[x] for number, x in enumerate(self._others) if x in saved}
        self._adam.load_state_dict({**self._adam.state_dict(), "state": adam})


def _orthogonal(matrix: Tensor) -> Tensor:
    """Roughly the nearest matrix whose singular values are all 1."""
    if len(matrix) > matrix.shape[1]:
        return _orthogonal(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    x: Tensor = matrix / (matrix.norm() + 1e-20)
    for _ in range(_ROUNDS):
        gram = x @ x.T
        x = x.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), x, beta=linear)
    return x
