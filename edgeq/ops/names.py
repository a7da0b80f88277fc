"""Makes the names of ops and tensors distinct."""

from collections.abc import Iterable


class Names:
    """Hands out names that differ from each other and from those `taken`."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def new(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._taken:
            number += 1
            name = f"{wanted}_{number}"
        self._taken.add(name)
        return name
