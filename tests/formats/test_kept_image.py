"""Images of each release, which every later release must still take."""

import json
from pathlib import Path

import numpy as np
import pytest

from edgeq import EdgeqError
from edgeq.csource import FORMAT
from edgeq.host.runtime import HostRuntime
from edgeq.plan.image import Image, seal
from testkit.boards import emulated_runtime

KEPT = Path(__file__).parent
IMAGE = Image((KEPT / "image-1.eqb").read_bytes())
RUNS = json.loads((KEPT / "image-1.json").read_text())


def output_of(runtime, data, size):
    runtime.write_input(data)
    runtime.run()
    return runtime.read_output()[:size]


@pytest.mark.parametrize("open_image", [HostRuntime, emulated_runtime])
def test_an_image_with_several_plans(open_image):
    runtime = open_image(IMAGE)
    for run in RUNS:
        runtime.set_shape(1, run["width"])
        assert output_of(runtime, bytes.fromhex(run["input"]), 12).hex() == run["output"]


def test_an_image_of_each_kernel():
    kept, kernels = np.load(KEPT / "kernels-1.npz"), 0
    for number in range(len(kept) // 3):
        data, given, expected = (
            kept[f"{x} {number}"].tobytes() for x in ("image", "input", "output")
        )
        assert output_of(HostRuntime(Image(data)), given, len(expected)) == expected
        kernels |= Image(data).header["kernels"]
    assert kernels == 2 ** FORMAT["KERNEL_COUNT"] - 1, "keep an image of each new kernel too"


def test_a_newer_image_is_refused():
    with pytest.raises(EdgeqError, match="format version that this runtime does not read"):
        HostRuntime(Image(seal(IMAGE.data[:4] + b"\x02" + IMAGE.data[5:])))
