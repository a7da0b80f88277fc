"""CSV files, as spreadsheets and loggers save them."""

import gzip

import numpy as np
import pytest

from edgeq import Data, EdgeqError, EdgeqWarning
from edgeq.data import InputSpec, open_dataset
from edgeq.text import decoded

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
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN + "\0" * 99,
        CLEAN.replace("cat\n", "cat\n\0\0\0"),
        CLEAN.replace("\n", ";\n"),
        CLEAN.replace("label\n", "label\n-,-,-,\n"),
        'Rate,100,Hz\n# a 5" disc,"of steel"\n' + CLEAN,
        '"a" "b" "c" "label"\n"1" 0.5 -1234.25 3 "cat"\n"2" 1e-3 2 0 "dog"',
        "410,435,460,label\n" + CLEAN.split("\n", 1)[1],
    ],
    ids=range(26),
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
        (CLEAN.replace("0.5,-1234.25,3", "n/a,n/a,n/a"), {}, "'n/a' in line 2"),
        (CLEAN.replace("0.5,-1234.25,3,cat", "0.5"), {}, "1 cells in line 2"),
        (",1.5,2\n3,4.5,1\n2,2,2\n", {}, "an empty cell in line 1"),
        (CLEAN + "1 2,3,4,cat\n", {}, "'1 2' in line 4"),
        (CLEAN.replace("cat", '"cat'), {}, "line 2.*quote"),
        (CLEAN + "9,9,9,Total\n", {}, "'Total' in line 4.*summary"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "cut short"),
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


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    "text", ["°C", "é,1", "€\n1", "µT;m/s²\n1;2", "1,2\n" * 900 + "Größe"], ids=range(5)
)
def test_short_texts_are_decoded_rightly(encoding, text):
    assert decoded(text.encode(encoding)) == text


def test_bytes_that_windows_1252_lacks_do_not_stop_a_file(read):
    assert read(b"a\x81,b,c\n0.5,1,2").floats().tolist() == [[0.5, 1, 2]]


def test_rows_are_read_by_the_stored_column_names_too(read):
    stored = read(CLEAN).preprocessing
    assert read("label,C,a,b\ncat,3,1.5,2", stored=stored).floats().tolist() == [[1.5, 2, 3]]
    assert read("1.5,2,3", stored=stored).floats().tolist() == [[1.5, 2, 3]]
    with pytest.raises(EdgeqError, match="no column 'b', which the model takes"):
        read("a,x,c\n1.5,2,3", stored=stored)
    by_number = read("9,1.5,2,3", columns=["2-4"]).preprocessing
    assert read("7,4.5,5,6", stored=by_number).floats().tolist() == [[4.5, 5, 6]]
    bands = read("410,435,460\n.5,.1,.2\n.3,.1,.1").preprocessing
    assert read("435,410,460\n500,7,600.5", stored=bands).floats().tolist() == [[7, 500, 600.5]]


@pytest.mark.parametrize(
    ("heading", "taken"),
    [
        ("millis,T,RH", ("T", "RH")),
        ("t,T,t_out", ("T", "t_out")),
        ("Time (ms),rise_time,h", ("rise_time", "h")),
        ("sample,thumb,index", ("thumb", "index")),
    ],
)
def test_a_sensor_is_not_taken_for_the_time(read, heading, taken):
    data = read(f"{heading}\n0,21.5,40\n100,21.75,39\n200,22,40\n", (2, 3), std=1)
    assert data.preprocessing.columns == taken
    assert data.floats().tolist() == [[[21.5, 21.75, 22], [40, 39, 40]]]


@pytest.mark.parametrize("heading", ["stamp,T,RH", "millis,RH,label"])
def test_the_time_never_stands_in_for_a_sensor(read, heading):
    with pytest.raises(EdgeqError, match="--columns"):
        read(f"{heading}\n0,21.5,1\n100,21.75,1\n200,22,1\n", (2, 3))


def test_an_index_that_completes_a_row_is_reported(read):
    with pytest.warns(EdgeqWarning, match="only with 'id'"):
        read("id,a,b\n1,0.5,2\n2,0.5,1\n")


@pytest.mark.parametrize(
    "names", [["#", "*"], ["ref", "#1"], ["#1", "#2"], ["7", "#"], ["#f00", "x"]]
)
def test_a_name_may_begin_with_a_hash(read, names):
    data = read(f"# notes\nlabel,p,q\n{names[0]},1.5,0.5\n# restart\n{names[1]},0.5,1.5\n", (2,))
    assert data.floats().tolist() == [[1.5, 0.5], [0.5, 1.5]]
    assert data.labels(2, names).tolist() == [0, 1]


@pytest.mark.parametrize("text", [CLEAN + "#1,2,3,cat", "3,cat\n" + CLEAN.split("\n", 1)[1]])
def test_rows_of_numbers_are_never_dropped_in_silence(read, text):
    with pytest.warns(EdgeqWarning, match="1 line.*left out"):
        np.testing.assert_array_equal(read(text).floats(), VALUES)


def test_headings_that_are_numbers(read):
    assert read("410,435\n0.75,0.25\n0.25,0.75", (2,)).floats()[:, 0].tolist() == [0.75, 0.25]
    assert len(read("1,2\n0.75,0.25\n2.25,3.75", (2,))) == 3
    for text in "410,435\n10.5,20\n30,12\n22,19", "435,410,460\n.1,.2,0\n.3,.1,0\n.2,.2,0":
        shape = (text.count(",") // 4 + 1,)
        with pytest.raises(EdgeqError, match=r"line 1.*--header"):
            read(text, shape)
        assert [len(read(text, shape, header=x)) for x in (True, False)] == [3, 4]


def test_a_slip_in_a_label_does_not_cut_a_run(read):
    rows = "".join(f"{i}.5,1,{label}\n" for i, label in enumerate(["café"] * 3 + ["Café."]))
    with pytest.warns(EdgeqWarning, match="read as 'café'"):
        assert len(read("x,y,label\n" + rows, (2, 4))) == 1
    assert len(read("x,y,label\n.5,1,1\n.5,1,1.0\n.5,1,1\n", (2, 3))) == 1


def test_the_description_says_what_was_understood(read, tmp_path):
    assert read(LOG, (2, 3), std=[2, 4], group_column="who").description.splitlines() == [
        f"The data set {tmp_path / 'x.csv'}: 3 windows of 2 x 3, channels first; a sensor log of "
        "12 rows, with a window every 3; columns 'x', 'y'; left out: 'time (s)'.",
        "Labels from the column 'activity' (2 different); 2 groups from the column 'who'; int16 "
        "values, scaled as (raw - 0) / [2, 4].",
    ]
