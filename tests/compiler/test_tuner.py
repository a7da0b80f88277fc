"""`edgeq tune`, and the tuning file."""

import json

import pytest

import edgeq
from edgeq import EdgeqError, EdgeqWarning
from edgeq.api.model import compiled
from edgeq.compiler.planning import plan_for
from edgeq.hardware.board import load_board
from edgeq.plan.tuning import layer_key, merged, read_tuning, tuning_file
from testkit.graphs import Builder

pytestmark = pytest.mark.slow


def save_model(path, layers, seed=0):
    g, channels = Builder(16, 3, 18, seed=seed), 16
    x = g.quant("x")
    for outputs in layers:
        x = g.conv(x, channels, outputs, pads=[1, 1, 1, 1], name=f"to{outputs}")
        x, channels = g.quant(g.batch_norm(x, outputs)), outputs
    return g.save(path, x)


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    model = save_model(folder / "m.onnx", [8])
    return model, edgeq.tune(model, board="stm32", port="emu", output=folder / "t.json")


def conv_step(model, **options):
    loaded = edgeq.load(model, **options)
    return plan_for(compiled(loaded).network, load_board("stm32"), compiled(loaded).planning)[
        0
    ].steps[1]


def test_a_tuned_build_takes_the_measured_cycles(tuned, tmp_path):
    model, result = tuned
    (layer,) = result.layers
    assert (result.timing, layer.variants > 1) == ("modelled", True)
    assert layer.fastest.cycles <= min(layer.default_cycles, layer.least_scratch.cycles)
    edgeq.build(model, board="stm32", output=tmp_path, tuning=result.file)
    bench = edgeq.bench(tmp_path, port="emu")
    assert bench.verified
    assert bench.layers[1].cycles == pytest.approx(layer.fastest.cycles, rel=0.02)


def test_the_file_decides_and_its_fallback_serves_a_small_arena(tuned, tmp_path):
    model, result = tuned
    lean = result.layers[0].least_scratch
    step = conv_step(model)
    assert step.variant.scratch_bytes > lean.scratch_bytes
    ram = step.live_bytes - step.variant.scratch_bytes + lean.scratch_bytes
    assert conv_step(model, tuning=result.file, ram=ram).variant.settings == lean.settings
    with pytest.raises(EdgeqError, match=f"at least {ram:,} bytes, and --ram is {ram - 4:,}"):
        conv_step(model, ram=ram - 4)

    fields = json.loads(result.file.read_text())
    fields["entries"][0]["fastest"] = fields["entries"][0]["least_scratch"]
    (tmp_path / "edited.json").write_text(json.dumps(fields))
    assert conv_step(model, tuning=tmp_path / "edited.json").variant.settings == lean.settings
    options = {"format": "c", "tuning": tmp_path / "edited.json", "output": tmp_path / "c"}
    for target in {"board": "stm32"}, {"core": "cortex-m4"}:
        assert edgeq.export(model, **target, **options).arena_bytes == ram


def test_entries_are_for_parameters_not_weights_and_a_partial_match_warns(tuned, tmp_path):
    model, result = tuned
    other = save_model(tmp_path / "m.onnx", [8, 5], seed=1)
    with pytest.warns(EdgeqWarning, match="no entry for 'to5', so"):
        step = conv_step(other, tuning=result.file)
    assert layer_key(step.operation) == layer_key(conv_step(model).operation)


def test_merging_resetting_and_the_same_bytes_in_any_order(tuned, tmp_path):
    model, result = tuned
    other, a, b = save_model(tmp_path / "m.onnx", [3]), tmp_path / "a.json", tmp_path / "b.json"
    options = {"board": "stm32", "port": "emu"}
    assert edgeq.tune(other, output=a, **options).entries == 1
    edgeq.tune(model, output=a, **options)
    again = edgeq.tune(model, output=b, merge=[result.file], **options)
    assert (again.timing, again.layers[0].variants) == (None, 0)
    assert edgeq.tune(other, output=b, **options).entries == 2
    assert a.read_bytes() == b.read_bytes()
    edgeq.tune(model, output=a, reset=True, **options)
    assert a.read_bytes() == result.file.read_bytes()


def test_a_real_boards_entry_outlives_the_emulators(tuned, tmp_path):
    text = tuned[1].file.read_text()
    (tmp_path / "real.json").write_text(text.replace("modelled", "measured"))
    modelled, measured = read_tuning(tuned[1].file), read_tuning(tmp_path / "real.json")
    assert tuning_file(merged(measured, modelled)) == tuning_file(merged(modelled, measured))
    assert b"measured" in tuning_file(merged(measured, modelled))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:-9], "cannot be parsed"),
        (lambda text: text.replace('"cycles": ', '"cycles": 0.'), "cannot be parsed"),
        (lambda text: text.replace('"timing"', '"timings"'), "cannot be parsed"),
        (
            lambda text: text.replace('"version": 1', '"version": 2'),
            "has version 2.*reads version 1",
        ),
    ],
)
def test_a_bad_file_is_refused_and_left_as_it_is(tuned, tmp_path, change, message):
    model, result = tuned
    path, text = tmp_path / "bad.json", change(result.file.read_text())
    path.write_text(text)
    with pytest.raises(EdgeqError, match=message):
        edgeq.build(model, board="stm32", output=tmp_path / "out", tuning=path)
    with pytest.raises(EdgeqError, match=message):
        edgeq.tune(model, board="stm32", port="emu", output=path)
    assert (path.read_text(), list(tmp_path.iterdir())) == (text, [path])


def test_another_device_is_an_error(tuned):
    with pytest.raises(EdgeqError, match=r"no entries for .*2040.* It holds '.*401"):
        edgeq.info(tuned[0], board="pico", tuning=tuned[1].file)


def test_over_a_port_the_agent_stores_each_trial(tuned, tmp_path):
    model, result = tuned
    other = edgeq.build(save_model(tmp_path / "m.onnx", [8], 1), board="stm32", output=tmp_path)
    with edgeq.emulate(other.folder, tcp=0) as served, pytest.warns(match="edgeq flash"):
        edgeq.tune(model, board="stm32", port=served.port, output=tmp_path / "t.json")
    assert (tmp_path / "t.json").read_bytes() == result.file.read_bytes()
