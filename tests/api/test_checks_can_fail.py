"""`verify` and `bench` notice a wrong result, and a damaged build."""

import dataclasses
import json
import shutil

import numpy as np
import pytest

import edgeq
from edgeq.plan import planner
from testkit.programs import cli


@pytest.fixture
def folder(example_build, tmp_path):
    return shutil.copytree(example_build.folder, tmp_path / "build")


def test_verify_names_the_first_layer_that_differs(monkeypatch):
    victim = [layer.name for layer in edgeq.info().layers if layer.kernel == "conv_table"][1]
    variants_of = planner.variants_of

    def wrong_variants(operation, core):
        if (conv := operation.layer).name == victim:
            flipped = dataclasses.replace(conv, weights=-conv.weights)
            operation = dataclasses.replace(operation, layer=flipped)
        return variants_of(operation, core)

    monkeypatch.setattr(planner, "variants_of", wrong_variants)
    result = edgeq.verify()
    assert (result.verified, result.mismatch.layer) == (False, victim)
    assert result.mismatch.actual != result.mismatch.expected


@pytest.mark.parametrize("probe", [0, -1])
@pytest.mark.slow
def test_bench_fails_on_a_wrong_output(folder, probe):
    probes = dict(np.load(folder / "probes.npz"))
    probes["outputs"][probe, 3] ^= 1
    np.savez(folder / "probes.npz", **probes)
    done = cli("bench", folder, "--port", "emu", "--json")
    assert (done.returncode, json.loads(done.stdout)["verified"]) == (1, False)
    assert "edgeq verify" in done.stderr


@pytest.mark.parametrize("name", ["report.json", "model.eqb", "probes.npz", "firmware.bin"])
def test_bench_refuses_a_truncated_build(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-100])
    with pytest.raises(edgeq.EdgeqError, match=r"damaged.*edgeq build"):
        edgeq.bench(folder, port="emu")


def test_bench_refuses_a_newer_build(folder):
    report = json.loads((folder / "report.json").read_text())
    (folder / "report.json").write_text(json.dumps(report | {"format_version": 3}))
    with pytest.raises(edgeq.EdgeqError, match="newer edgeq"):
        edgeq.bench(folder, port="emu")
