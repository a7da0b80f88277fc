"""Neural networks with 1-bit weights and 2-bit activations on microcontrollers.

The names below are the public interface, and every submodule is private. Each is imported when
it is first used, so that `import edgeq` and `edgeq --help` stay quick.
"""

import importlib
from typing import TYPE_CHECKING

from edgeq.errors import EdgeqError, EdgeqWarning

__version__ = "0.1.0"

__all__ = [
    "BenchResult",
    "BoardsResult",
    "BuildResult",
    "Calibrator",
    "Data",
    "DoctorResult",
    "EdgeqError",
    "EdgeqWarning",
    "Emulation",
    "EvalResult",
    "ExportResult",
    "FlashResult",
    "Model",
    "ModelInfo",
    "QuantizeResult",
    "RunResult",
    "TuneResult",
    "VerifyResult",
    "bench",
    "boards",
    "build",
    "doctor",
    "emulate",
    "evaluate",
    "export",
    "flash",
    "info",
    "load",
    "quantize",
    "run",
    "tune",
    "verify",
]

if TYPE_CHECKING:
    from edgeq.api.benchmark import BenchResult, bench
    from edgeq.api.builder import BuildResult, build
    from edgeq.api.compare import VerifyResult, verify
    from edgeq.api.describe import ModelInfo, info
    from edgeq.api.emulation import Emulation, emulate
    from edgeq.api.exporter import ExportResult, export
    from edgeq.api.flasher import FlashResult, flash
    from edgeq.api.inventory import BoardsResult, DoctorResult, boards, doctor
    from edgeq.api.model import Model, load
    from edgeq.api.predict import EvalResult, RunResult, evaluate, run
    from edgeq.api.tuner import TuneResult, tune
    from edgeq.compiler.quantizing.calibrator import Calibrator
    from edgeq.compiler.quantizing.quantize import quantize
    from edgeq.compiler.quantizing.result import QuantizeResult
    from edgeq.data import Data
else:
    _MODULES = {
        "api.benchmark": ("BenchResult", "bench"),
        "api.builder": ("BuildResult", "build"),
        "api.compare": ("VerifyResult", "verify"),
        "api.describe": ("ModelInfo", "info"),
        "api.emulation": ("Emulation", "emulate"),
        "api.exporter": ("ExportResult", "export"),
        "api.flasher": ("FlashResult", "flash"),
        "api.inventory": ("BoardsResult", "DoctorResult", "boards", "doctor"),
        "api.model": ("Model", "load"),
        "api.predict": ("Data", "EvalResult", "RunResult", "evaluate", "run"),
        "compiler.quantizing.calibrator": ("Calibrator",),
        "compiler.quantizing.quantize": ("quantize",),
        "compiler.quantizing.result": ("QuantizeResult",),
        "api.tuner": ("TuneResult", "tune"),
    }

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(importlib.import_module(f"edgeq.{module}"), name)
        raise AttributeError(f"module 'edgeq' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
