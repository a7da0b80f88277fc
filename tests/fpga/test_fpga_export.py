"""The exported Verilog and its test bench, in Icarus, which also shows any unknown bit."""

import re

import pytest

import edgeq
from edgeq.api.model import compiled
from edgeq.fpga.export import verilog_files
from edgeq.fpga.sources import verilog_names
from edgeq.hardware.board import load_fpga_board
from testkit.engine_networks import EngineMaker
from testkit.programs import check_call, require

pytestmark = pytest.mark.slow


def small_network(shape, high, *layers):
    maker = EngineMaker(2, shape, high, outputs=[3])
    for layer in layers:
        getattr(maker, layer)()
    return maker.network()


def verdict(files, folder):
    for name, data in files.items():
        (folder / name).write_bytes(data)
    check_call(require("iverilog"), "-o", "bench", *verilog_names(files), cwd=folder)
    return check_call("vvp", "bench", cwd=folder).splitlines()[0]


@pytest.mark.parametrize(
    ("board", "shape", "high", "layers"),
    [
        ("icebreaker", (2, 3, 3), 255, ["lookup", "layer", "codes", "average", "scores"]),
        ("icebreaker", (1, 3, 5), 3, ["layer", "codes"]),
    ],
)
def test_the_bench_passes(tmp_path, board, shape, high, layers):
    files = verilog_files(small_network(shape, high, *layers), load_fpga_board(board), "wire")
    assert verdict(files, tmp_path) == "PASS"


def test_the_bench_passes_for_a_graph_with_two_outputs(tmp_path):
    maker = EngineMaker(2, (1, 2, 3), 3)
    maker.same_conv(3, 1, side=1, is_depthwise=True)
    maker.extra_outputs.append(maker.last)
    maker.add_codes(maker.input, 3)
    files = verilog_files(maker.network(), load_fpga_board("ulx3s-25f"), "net")
    assert verdict(files, tmp_path) == "PASS"
    assert re.search(rb"1 x 2 x 3 signed.*\n.*1 x 2 x 3 codes.*out_last", files["README.md"])


@pytest.mark.parametrize(
    ("file", "failure"), [("outputs", "an output is wrong"), ("model", "the model was refused")]
)
def test_the_bench_can_fail(tmp_path, file, failure):
    network = small_network((1, 1, 3), 255, "average")
    files = verilog_files(network, load_fpga_board("icebreaker"), "net")
    files[f"net_{file}.hex"] = b"f" + files[f"net_{file}.hex"][1:]
    assert verdict(files, tmp_path) == f"FAIL: {failure}"


def test_a_name_must_be_an_identifier():
    with pytest.raises(edgeq.EdgeqError, match="cannot name a module"):
        verilog_files(compiled(None).network, load_fpga_board("icebreaker"), 'a");')
