"""A loaded model."""

import os
from pathlib import Path
from typing import Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edgeq.compiler.batches import Progress
from edgeq.compiler.example import EXAMPLE_MODEL, EXAMPLE_SAMPLES
from edgeq.compiler.model import CompiledModel
from edgeq.compiler.planning import PlanOptions
from edgeq.data import Data
from edgeq.errors import EdgeqError
from edgeq.files import PathLike
from edgeq.targets import HOST, load_target

__all__ = [
    "EXAMPLE_MODEL",
    "EXAMPLE_SAMPLES",
    "Model",
    "ModelLike",
    "Outputs",
    "Progress",
    "compiled",
    "load",
    "one_or_all",
]

Outputs = NDArray[np.float32] | dict[str, NDArray[np.float32]]


class Model:
    """A model, lowered to integers wherever it is quantized. `edgeq.load` makes one.

    It never reads its file again, and it can be pickled, as for a pool of processes.
    """

    def __init__(self, path: Path, options: PlanOptions | None = None) -> None:
        self._compiled = model = CompiledModel.from_file(path, options)
        self.path = path
        self.input_shape = model.input_shape
        """The shape of one sample, as the source graph takes it."""
        self.output_shapes = model.output_shapes
        """The shape of each output for one sample, by its name."""
        self.classes = model.classes
        """The names of the classes, where the model's file has them."""

    def random_inputs(self, count: int, seed: int = 0) -> NDArray[np.float32]:
        """Noise over the input quantizer's range, or else -1 to 1, and a little more."""
        return self._compiled.random_inputs(count, seed)

    def run(
        self,
        inputs: Data | ArrayLike | PathLike,
        on: str = HOST,
        *,
        port: str | None = None,
        progress: Progress | None = None,
    ) -> Outputs:
        """The real outputs, batch first and laid out as in the source; by name if several.

        Float `inputs` are as the source takes them. Integers are raw data, and need a scaling.
        """
        model, is_plain = self._compiled, on == HOST and port is None and progress is None
        if is_plain and (outputs := model.run_one_again(inputs)):
            return one_or_all(outputs)
        target = load_target(on, "target")
        return one_or_all(target.run(model, model.open_inputs(inputs), port, progress))


def one_or_all(outputs: dict[str, NDArray[np.float32]]) -> Outputs:
    return outputs if len(outputs) > 1 else next(iter(outputs.values()))


ModelLike = Model | PathLike | None


def load(path: PathLike | None = None, **options: Unpack[PlanOptions]) -> Model:
    """Reads an ONNX, QONNX or TFLite file; without one, the bundled example.

    The options are `ram`, `tuning`, `shapes`, `profile` and `front_end`. They hold wherever the
    model is used.
    """
    if not isinstance(path, str | os.PathLike | None):
        raise EdgeqError(
            f"The model is given as {type(path).__name__!r}, and edgeq takes the path of an ONNX, "
            "QONNX or TFLite file. Save it first, as with onnx.save() or torch.onnx.export(), and "
            "give that file's path."
        )
    return Model(EXAMPLE_MODEL if path is None else Path(path), options)


def compiled(model: ModelLike = None, options: PlanOptions | None = None) -> CompiledModel:
    """What the rest of edgeq works on, for any model that a public function is given."""
    if not isinstance(model, Model):
        return compiled(load(model, **options or {}))
    own = model._compiled
    return own.with_options(options) if options else own
