"""`bench --on host`."""

import json

import pytest

import edgeq
from edgeq import EdgeqError
from edgeq.targets import host_bench
from testkit.graphs import Builder
from testkit.programs import cli


@pytest.fixture
def model(tmp_path):
    g = Builder(64)
    return g.save(tmp_path / "m.onnx", g.dense(g.quant("x"), 64, 4))


def test_a_model_is_timed_in_nanoseconds(model):
    result = edgeq.bench(model, on="host")
    assert (result.verified, result.timing, result.unit) == (True, "measured", "nanoseconds")
    assert result.seconds == result.cycles / 1e9 > 0
    assert [layer.macs for layer in result.layers] == [0, 256, 0]


def test_a_wrong_output_is_noticed(model, monkeypatch):
    monkeypatch.setattr(host_bench.HostRuntime, "read_output", lambda _: b"wrong")
    assert not edgeq.bench(model, on="host").verified


@pytest.mark.parametrize(
    ("options", "message"),
    [({"on": "pico"}, "only --on host"), ({"on": "host", "port": "emu"}, "port is for a board")],
)
def test_options_that_contradict(model, options, message):
    with pytest.raises(EdgeqError, match=message):
        edgeq.bench(model, **options)


@pytest.mark.slow
def test_a_projects_port_is_left_out_and_a_build_is_taken(example_build, tmp_path):
    (tmp_path / "edgeq.toml").write_text('port = "emu"\n')
    done = cli("bench", example_build.folder, "--on", "host", "--json", cwd=tmp_path)
    assert json.loads(done.stdout)["verified"]
    assert "chosen for stm32" in done.stderr
