"""Samples and labels, from the files and arrays that people have."""

from edgeq.data.dataset import Dataset
from edgeq.data.opening import discover, open_dataset, shape_of
from edgeq.data.options import Data, DataLike, as_data
from edgeq.data.readers import splits_of
from edgeq.data.source import Answers, InputSpec, Kind, Windows

__all__ = [
    "Answers",
    "Data",
    "DataLike",
    "Dataset",
    "InputSpec",
    "Kind",
    "Windows",
    "as_data",
    "discover",
    "open_dataset",
    "shape_of",
    "splits_of",
]
