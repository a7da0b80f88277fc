import sys

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def reseeded_tflite_constants():
    """A test draws the same numbers whichever tests ran before it."""
    if files := sys.modules.get("testkit.tflite_files"):
        files.RANDOM.bit_generator.state = np.random.default_rng(1).bit_generator.state
