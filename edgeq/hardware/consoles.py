"""Checks a board's consoles against the pins to which its chips can route their UARTs."""

from collections import Counter
from collections.abc import Mapping, Sequence

from edgeq.hardware.chips import Chip, Pins, Uart


def shared_uarts(chips: Sequence[Chip]) -> dict[str, Uart]:
    """The UARTs that all of `chips` have, each with the pins that it reaches on all of them."""
    return {
        name: Uart(
            tuple(pin for pin in first.tx if all(pin in chip.uarts[name].tx for chip in chips)),
            tuple(pin for pin in first.rx if all(pin in chip.uarts[name].rx for chip in chips)),
        )
        for name, first in sorted(chips[0].uarts.items())
        if all(name in chip.uarts for chip in chips)
    }


def _choices(uart: Uart) -> str:
    if uart.tx == uart.rx:
        return f"any two of {', '.join(uart.tx)}"
    return f"tx from {', '.join(uart.tx)}, and rx from {', '.join(uart.rx)}"


def _pins_problem(name: str, pins: Pins, uarts: Mapping[str, Uart]) -> str:
    others = [other for other, uart in uarts.items() if uart.reaches(pins)]
    hint = f" Or name the console {' or '.join(others)}, which has those pins." if others else ""
    if uarts[name].reaches(Pins(pins.rx, pins.tx)):
        hint = " They may be swapped: tx is the pin on which the chip sends."
    return (
        f"puts {name} on tx = {pins.tx!r} and rx = {pins.rx!r}, which it cannot reach. Choose "
        f"{_choices(uarts[name])}.{hint}"
    )


def consoles_problem(
    consoles: Sequence[str], pins: Mapping[str, Pins], chips: Sequence[Chip]
) -> str | None:
    """Completes "The board file X ...", unless the chips can have these consoles on these pins."""
    uarts, default_pins = shared_uarts(chips), chips[0].family.default_pins
    if not set(consoles) <= set(uarts):
        return f"has consoles = {list(consoles)}. Choose from {list(uarts)}."
    if unused := [name for name in pins if name not in consoles]:
        return (
            f"has pins.{unused[0]}, and consoles = {list(consoles)}. Give pins only for these, or "
            "add it to the consoles."
        )
    used: Counter[str] = Counter()
    for name in dict.fromkeys(consoles):
        chosen = pins.get(name) or default_pins.get(name)
        if chosen is None:
            return (
                f'gives no pins for {name}. Add pins.{name} = {{ tx = "{uarts[name].tx[0]}", '
                f'rx = "{uarts[name].rx[0]}" }}, with {_choices(uarts[name])}.'
            )
        if not uarts[name].reaches(chosen):
            return _pins_problem(name, chosen, uarts)
        used.update([chosen.tx, chosen.rx])
    if twice := [pin for pin, count in used.items() if count > 1]:
        return f"uses the pin {twice[0]} twice. Give each tx and rx a pin of its own."
    return None
