"""Images of each release, which every later release must still take."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest

import edgeq
from edgeq import EdgeqError
from edgeq.host.runtime import HostRuntime
from edgeq.plan.image import Image, seal
from edgeq.plan.kernel_list import KERNELS
from testkit.boards import emulated_runtime

KEPT = Path(__file__).parent
IMAGE = Image((KEPT / "image-1.eqb").read_bytes())
RUNS = json.loads((KEPT / "image-1.json").read_text())


def output_of(runtime, data, size):
    runtime.write_input(data)
    runtime.run()
    return runtime.read_output()[:size]


@pytest.mark.parametrize("open_image", [HostRuntime, emulated_runtime])
@pytest.mark.parametrize("version", [1, 2])
def test_an_image_with_several_plans(version, open_image):
    image = Image((KEPT / f"image-{version}.eqb").read_bytes())
    assert image.version == version
    runtime = open_image(image)
    for run in RUNS:
        runtime.set_shape(1, run["width"])
        assert output_of(runtime, bytes.fromhex(run["input"]), 12).hex() == run["output"]


def kept_runs(path):
    kept = np.load(path)
    for number in range(len(kept) // 3):
        yield [kept[f"{x} {number}"].tobytes() for x in ("image", "input", "output")]


def test_an_image_of_each_kernel():
    """The runs of one image share a runtime, since it may have state."""
    runs = [run for path in sorted(KEPT.glob("kernels-*.npz")) for run in kept_runs(path)]
    for data, own in itertools.groupby(runs, key=lambda run: run[0]):
        runtime = HostRuntime(Image(data))
        for _, given, expected in own:
            assert output_of(runtime, given, len(expected)) == expected
    missing = KERNELS.keys() - {name for data, _, _ in runs for name in Image(data).kernels}
    assert not missing, "run tools/keep_image.py for each new kernel"


def test_a_model_that_version_1_can_hold_is_still_written_in_it(tmp_path):
    """Firmware from release 0.1 takes no other version as an update."""
    edgeq.export(KEPT / "model-1.onnx", format="c", name="net", shapes=[(2, 40)], output=tmp_path)
    assert Image((tmp_path / "net_image.eqb").read_bytes()).version == 1


def test_a_newer_image_is_refused():
    with pytest.raises(EdgeqError, match="format version that this runtime does not read"):
        HostRuntime(Image(seal(IMAGE.data[:4] + b"\x03" + IMAGE.data[5:])))
