"""Every tool still starts, and those that no other test runs still do a little of their work."""

import importlib
import sys

import pytest

from testkit.programs import ROOT, check_call, require

TOOLS = sorted(x.relative_to(ROOT) for x in ROOT.glob("tools/**/*.py") if x.stem != "__init__")


@pytest.mark.parametrize("path", TOOLS, ids=str)
def test_a_tool_imports_and_says_what_it_is_for(path):
    assert importlib.import_module(".".join(path.with_suffix("").parts)).__doc__


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "needs", "printed"),
    [
        ("sweep_shapes.py --count 2", [], "| Shapes | Drawn |"),
        ("export_matrix.py --footprint", ["arm-none-eabi-gcc"], "bytes of code"),
        ("mutate_models.py . --count 3", [], "{'"),
        ("random_graphs.py --count 3", [], " 0 failed"),
        ("fpga.py models icebreaker tfc_w1a2.onnx", ["verilator"], "tfc_w1a2.onnx: exact"),
        ("fpga.py random icebreaker 1", ["verilator"], "1 random networks: exact"),
    ],
)
def test_a_long_tool_at_a_small_size(seeded_model, tmp_path, command, needs, printed):
    for program in needs:
        require(program)
    (tmp_path / "tfc_w1a2.onnx").write_bytes(seeded_model("tfc_w1a2").read_bytes())
    name, *arguments = command.split()
    assert printed in check_call(sys.executable, ROOT / "tools" / name, *arguments, cwd=tmp_path)
