# The public names. Type checkers read this file, and so does __init__.py.
from .api.benchmark import BenchResult as BenchResult
from .api.benchmark import bench as bench
from .api.board_check import selftest as selftest
from .api.builder import BuildResult as BuildResult
from .api.builder import build as build
from .api.compare import VerifyResult as VerifyResult
from .api.compare import verify as verify
from .api.describe import ModelInfo as ModelInfo
from .api.describe import info as info
from .api.emulation import Emulation as Emulation
from .api.emulation import emulate as emulate
from .api.exporter import ExportResult as ExportResult
from .api.exporter import export as export
from .api.flasher import FlashResult as FlashResult
from .api.flasher import flash as flash
from .api.inventory import BoardsResult as BoardsResult
from .api.inventory import DoctorResult as DoctorResult
from .api.inventory import boards as boards
from .api.inventory import doctor as doctor
from .api.model import Model as Model
from .api.model import load as load
from .api.predict import EvalResult as EvalResult
from .api.predict import RunResult as RunResult
from .api.predict import evaluate as evaluate
from .api.predict import run as run
from .api.quantizer import Calibrator as Calibrator
from .api.quantizer import QuantizeResult as QuantizeResult
from .api.quantizer import quantize as quantize
from .api.trainer import TrainResult as TrainResult
from .api.trainer import train as train
from .api.tuner import TuneResult as TuneResult
from .api.tuner import tune as tune
from .data import Data as Data
from .errors import EdgeqError as EdgeqError
from .errors import EdgeqWarning as EdgeqWarning

__version__: str
