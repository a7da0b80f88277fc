"""One operator of a TFLite file, as its translation sees it."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import tflite
from numpy.typing import NDArray

from edgeq.frontend.graph import LiteRtKernel

_ACTIVATION = tflite.ActivationFunctionType
BOUNDS = {
    "RELU": (0.0, np.inf),
    "RELU6": (0.0, 6.0),
    "RELU_N1_TO_1": (-1.0, 1.0),
    "RELU_0_TO_1": (0.0, 1.0),
}
_FUSED = {
    _ACTIVATION.RELU: "RELU",
    _ACTIVATION.RELU6: "RELU6",
    _ACTIVATION.RELU_N1_TO_1: "RELU_N1_TO_1",
}
_KERNELS = {
    "CONV_2D": LiteRtKernel("conv"),
    "DEPTHWISE_CONV_2D": LiteRtKernel("conv"),
    "TRANSPOSE_CONV": LiteRtKernel("conv"),
    "FULLY_CONNECTED": LiteRtKernel("dense"),
    "ADD": LiteRtKernel("add"),
    "SUB": LiteRtKernel("sub"),
    "MUL": LiteRtKernel("mul"),
    "MEAN": LiteRtKernel("mean"),
    "AVERAGE_POOL_2D": LiteRtKernel("average"),
    "RESIZE_BILINEAR": LiteRtKernel("average"),
}


class RefusedError(Exception):
    """Why an operator cannot be translated, and what to use instead."""


class FileReader(Protocol):
    dilations: dict[int, list[int]]

    def shape(self, tensor: int) -> list[int]: ...
    def unknown_axes(self, tensor: int) -> list[int]: ...
    def dtype(self, tensor: int) -> np.dtype[Any]: ...
    def quantization(self, tensor: int) -> tuple[NDArray[Any], NDArray[Any], int] | None: ...
    def array(self, tensor: int) -> NDArray[Any] | None: ...
    def real(self, tensor: int) -> str: ...
    def as_tflite(self, tensor: int) -> str: ...
    def from_tflite(self, real: str, axes: int) -> str: ...
    def node(self, op: str, *inputs: Any, **attributes: Any) -> str: ...
    def emit(self, op: str, *inputs: Any, count: int = 1, **attributes: Any) -> list[str]: ...


@dataclass(frozen=True)
class Operator:
    reader: FileReader
    kind: str
    inputs: list[int]
    outputs: list[int]
    table: Any

    def options(self, name: str) -> Any:
        options = getattr(tflite, f"{name}Options")()
        options.Init(self.table.Bytes, self.table.Pos)
        return options

    def axes(self, position: int = 0) -> int:
        return len(self.reader.shape(self.inputs[position]))

    def kernel(self) -> LiteRtKernel:
        """How it rounds, if its result is quantized."""
        reader, kernel = self.reader, _KERNELS.get(self.kind, LiteRtKernel("other"))
        if kernel.kind == "conv" and reader.dtype(self.inputs[1]) == np.uint8:
            return LiteRtKernel("uint8")
        if kernel.kind == "mul" and any(reader.array(x) is not None for x in self.inputs):
            return LiteRtKernel("other")
        if self.kind == "QUANTIZE" and reader.quantization(self.inputs[0]):
            return LiteRtKernel("conv")
        if kernel.kind not in ("add", "sub", "mean"):
            return kernel
        inputs = self.inputs[: 1 if kernel.kind == "mean" else 2]
        grids = [grid for grid in map(reader.quantization, inputs) if grid]
        if len(grids) < len(inputs):
            return LiteRtKernel("other")
        return LiteRtKernel(
            kernel.kind,
            tuple(float(scale[0]) for scale, _, _ in grids),
            tuple(int(zero[0]) - np.iinfo(zero.dtype).min for _, zero, _ in grids),
            next((i for i, x in enumerate(inputs) if reader.array(x) is not None), None),
        )

    def real(self, position: int = 0) -> str:
        return self.reader.real(self.inputs[position])

    def reals_from(self, position: int) -> list[str]:
        """An optional input that is left out has the number -1."""
        return [self.reader.real(tensor) for tensor in self.inputs[position:] if tensor >= 0]

    def constant(self, position: int) -> NDArray[np.int64]:
        if (array := self.reader.array(self.inputs[position])) is None:
            raise RefusedError(
                "an axis or a step is computed. Convert it with a fixed input shape."
            )
        return array.astype(np.int64)

    def in_tflite_layout(self, op: str, *constants: Any, **attributes: Any) -> str:
        """Adds an operator whose arguments count TFLite's axes. The transposes cost nothing."""
        result = self.reader.node(
            op, self.reader.as_tflite(self.inputs[0]), *constants, **attributes
        )
        return self.back(result)

    def back(self, real: str) -> str:
        return self.reader.from_tflite(real, len(self.reader.shape(self.outputs[0])))

    def activated(self, real: str, options: Any) -> str:
        fused = options.FusedActivationFunction()
        if fused in _FUSED:
            return self.reader.node("Clip", real, *BOUNDS[_FUSED[fused]])
        if fused != _ACTIVATION.NONE:  # TFLite's own kernels skip or refuse the others
            raise RefusedError("its fused activation is no ReLU. Make that an operator of its own.")
        return real
