"""Tuning files of each release, which every later release must still take."""

from pathlib import Path

import pytest

import edgeq
from edgeq.plan.tuning import parse_tuning, read_tuning, tuning_file

KEPT = Path(__file__).parent
FILE = KEPT / "tuning-1.json"


def convolutions(tuning):
    info = edgeq.info(KEPT / "model-1.onnx", board="stm32", shapes=[(2, 40)], tuning=tuning)
    return [(x.kernel, x.scratch_bytes) for x in info.layers if x.kernel.startswith("conv")]


def test_it_is_written_again_byte_for_byte():
    assert tuning_file(read_tuning(FILE)) == FILE.read_bytes()


def test_each_of_its_choices_is_obeyed(tmp_path):
    """Its fastest variants are the cost model's too, so only its others show that it is read."""
    assert convolutions(FILE) == [("conv_direct", 560), ("conv_table", 6344)]
    text = FILE.read_text().replace('"fastest"', "@").replace('"least_scratch"', '"fastest"')
    (tmp_path / "swapped.json").write_text(text.replace("@", '"least_scratch"'))
    assert convolutions(tmp_path / "swapped.json") == [("conv_direct", 68), ("conv_direct", 440)]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"cycles": 13760', '"cycles": true', r"Expected `int`.*entries\[0\]\.fastest\.cycles"),
        ('"strip": 5', '"strip": "5"', r"Expected `int`.*fastest\.settings"),
        ('"chip"', '"colour": 1, "chip"', "unknown key"),
        ('"layer"', '"layers"', "`layer"),
        ('"modelled"', '"guessed"', "the timing 'guessed' is unknown"),
        ('"edgeq-tuning"', '"edgeq-build"', "another kind of file"),
    ],
)
def test_a_damaged_one_is_refused_with_the_place_and_the_next_step(old, new, message):
    with pytest.raises(edgeq.EdgeqError, match=f"^It cannot be parsed .*{message}.*--reset"):
        parse_tuning(FILE.read_text().replace(old, new).encode(), "It")
