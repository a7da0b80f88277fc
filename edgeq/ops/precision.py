"""How wide a layer's weights and inputs are."""

import re
from dataclasses import dataclass

from edgeq.errors import EdgeqError

FLOAT_BITS = 32


@dataclass(frozen=True)
class Precision:
    weight_bits: int
    input_bits: int
    """The bits of its input. 8 stands for the scheme's width, which may be 16."""

    @property
    def is_float(self) -> bool:
        return self.input_bits == FLOAT_BITS

    @property
    def is_narrow(self) -> bool:
        return min(self.weight_bits, self.input_bits) < 8

    def is_wider_than(self, other: "Precision") -> bool:
        """Whether its weights are, or its inputs."""
        return self.weight_bits > other.weight_bits or self.input_bits > other.input_bits

    def __str__(self) -> str:
        names = {precision: name for name, precision in _NAMED.items()}
        return names.get(self, f"w{self.weight_bits}a{self.input_bits}")


INT8, FP16, FP32 = Precision(8, 8), Precision(16, FLOAT_BITS), Precision(32, FLOAT_BITS)
_NAMED = {"int8": INT8, "fp16": FP16, "fp32": FP32}


def parse_precision(text: str) -> Precision:
    name = str(text).strip().lower()
    if name in _NAMED:
        return _NAMED[name]
    if not (match := re.fullmatch(r"w([0-9]{1,3})a([0-9]{1,3})", name)):
        raise EdgeqError(f"There is no precision {text!r}. Use w1a2, int8, fp16 or fp32.")
    precision = Precision(int(match[1]), int(match[2]))
    if not (1 <= precision.weight_bits <= 8 and 2 <= precision.input_bits <= 8):
        raise EdgeqError(
            f"The precision {text!r} has a bit width out of range. Use 1 to 8 bits for weights and "
            "2 to 8 for activations, as in w1a2."
        )
    return precision
