"""CSV files, as spreadsheets and loggers save them."""

import numpy as np
import pytest

from edgeq import Data, EdgeqError
from edgeq.data import InputSpec, open_dataset

CLEAN = "a,b,c,label\n0.5,-1234.25,3,cat\n1e-3,2,0,dog\n"
VALUES = np.float32([[0.5, -1234.25, 3], [1e-3, 2, 0]])
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def dataset(text, shape=(3,), is_channels_last=False, stored=None, **options):
        (tmp_path / "x.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        spec = InputSpec(shape, is_channels_last, stored)
        return open_dataset(Data(tmp_path / "x.csv", **options), spec)

    return dataset


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        GERMAN,
        GERMAN.replace("1234", "1.234"),
        GERMAN.replace(";", "\t").encode("utf-16"),
        "sep=;\n" + GERMAN,
        ("Größen;;;\nvom 3. Mai 2024;;;\n;;;\n" + GERMAN + ";;;\n").encode("cp1252"),
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        "Run 7\n\n" + CLEAN.replace("\n", ",,\r"),
        "# logger 2\n# " + CLEAN.replace("cat\n", "cat\n# restarted\n"),
        CLEAN.replace("cat\n", "cat\na,b,c,label\n"),
        CLEAN.replace(",", " , ").replace("-1234", "\u22121\xa0234"),
        CLEAN.replace(",", "   "),
        CLEAN.replace("-1234.25", '"-1,234.25"'),
        CLEAN.replace("-1234.25", '"-1234,25"').replace("0.5", '"0,5"'),
        CLEAN.split("\n", 1)[1],
        ",a,b,c,Label\n0,0.5,-1234.25,3,cat\n1,1e-3,2,0,dog",
        "0,1,2,label\n" + CLEAN.split("\n", 1)[1],
        CLEAN.replace("label\n", "label,remarks\n").replace("cat\n", "cat,\n")[:-1] + ",tired",
    ],
    ids=range(18),
)
def test_every_spelling_gives_the_clean_result(read, text):
    data = read(text)
    np.testing.assert_array_equal(data.floats(), VALUES)
    assert (data.classes, data.labels(2).tolist()) == (("cat", "dog"), [0, 1])


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "no rows of numbers"),
        ("a,b,c\n\n", {}, "no rows of numbers"),
        (CLEAN.replace("1e-3", "NaN"), {}, "'NaN' in line 3, column 'a', which is NaN"),
        (CLEAN.replace("0.5", "n/a"), {}, "'n/a' in line 2, column 'a', which is no number"),
        (CLEAN.replace("0.5,-1234.25", "?,?"), {}, "'\\?' in line 2"),
        (CLEAN.replace("1e-3", "#DIV/0!"), {}, "'#DIV/0!' in line 3"),
        (CLEAN.replace("1e-3", ""), {}, "an empty cell in line 3"),
        (CLEAN.replace("1e-3", "1e99"), {}, "too large"),
        (CLEAN + "1,2,3,dog\n1,2", {}, "2 cells in line 5, and 4"),
        (GERMAN.replace("1e-3", "1.5"), {}, "'1.5' in line 3.*decimal comma"),
        ("a;b;c\n1,234;2;3\n", {}, "'1,234' in line 2, which may have decimals or thousands"),
        ("0.5,1,2,1\n", {}, "4 columns.*takes 3.*--label-column"),
        (CLEAN, {"label_column": "kind"}, "no column 'kind'.*'a', 'b', 'c', 'label'"),
        (CLEAN, {"columns": ["a", "b", "d"]}, "no column 'd'"),
        ("1,2,3\n", {}, "never guesses a scaling"),
        (CLEAN, {"raw_type": "int16"}, "not int16"),
        (b"\xd0\xcf\x11\xe0\0\0", {}, "spreadsheet as CSV"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_cannot_be_read_is_named(read, text, options, message):
    with pytest.raises(EdgeqError, match=message):
        read(text, **options).floats()


def test_rows_of_pixels_with_a_numbered_label_column(read):
    data = read("1,10,20,30,40\n0,0,0,0,255\n", (2, 1, 2), std=10, label_column=1)
    assert (data.floats()[0].ravel().tolist(), data.labels(2).tolist()) == ([1, 2, 3, 4], [1, 0])
    assert data.preprocessing.raw_type == "uint8"
    data = read("10,20,30,40\n", (2, 1, 2), std=10, layout="channels-last")
    assert data.floats().ravel().tolist() == [1, 3, 2, 4]


LOG = "time (s),x,y,who,activity\n" + "".join(
    f"10:00:{t:02},{t},{-t},{t // 9},{'walk' if t < 5 else 'run'}\n" for t in range(12)
)


@pytest.mark.parametrize(
    ("shape", "is_last"), [((2, 3), False), ((3, 2), True), ((1, 3, 2), False), ((2, 1, 3), False)]
)
def test_windows_stay_within_one_label_and_group(read, shape, is_last):
    data = read(LOG, shape, is_last, std=1, group_column="who", window_step=2)
    times = np.array([0, 2, 5, 9])[:, None] + np.arange(3)
    expected = np.stack([times, -times], axis=1 if shape[0] == 2 else 2)
    np.testing.assert_array_equal(data.floats(), expected.reshape(-1, *shape))
    assert (data.labels(2).tolist(), data.preprocessing.raw_type) == ([1, 1, 0, 0], "int16")


def test_a_later_log_is_read_by_the_stored_column_names(read):
    stored = read(LOG, (2, 3), std=1, group_column="who").preprocessing
    data = read("Y;extra;X\n1;0;4\n2;0;5\n3;0;6\n", (2, 3), stored=stored)
    assert (data.floats().tolist(), data.has_labels) == ([[[4, 5, 6], [1, 2, 3]]], False)
    with pytest.raises(EdgeqError, match="no 3 rows in a run"):
        read("x,y\n1,2\n", (2, 3), stored=stored)
