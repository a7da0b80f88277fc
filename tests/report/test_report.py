"""report.html."""

import html.parser
import json
import re

import numpy as np
import onnx
import pytest
from PIL import Image

import edgeq
from testkit.graphs import Builder

NAME = '</td><script>alert("x")</script>\x1b'


class Page(html.parser.HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed((folder / "report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data

    def all(self, wanted):
        return [attributes for tag, attributes in self.tags if tag == wanted]


def classifier(path, *sides, seed=0):
    g = Builder(3, *sides, seed=seed)
    x = g.quant("x", scale=0.25)
    branch = g.conv(x, 3, 3, (3,) * len(sides), pads=[1] * 2 * len(sides), name=NAME)
    x = g.op("Flatten", g.quant(g.op("Add", branch, x)))
    model = g.model(g.dense(x, 3 * np.prod(sides), 2))
    onnx.helper.set_model_props(model, {"edgeq.classes": json.dumps(["<b>cat", "dog"])})
    onnx.save(model, path)
    model = edgeq.load(path)
    x = model.random_inputs(6)
    labels = edgeq.run(model, x).predictions ^ [1, 1, 0, 0, 0, 0]
    return model, (x, labels)


@pytest.mark.slow
def test_build_bench_and_eval_each_add_their_part(tmp_path):
    model, data = classifier(tmp_path / "m.onnx", 4, 4)
    built = edgeq.build(model, board="stm32", output=tmp_path)
    assert "512.0 KiB" in Page(tmp_path).text
    assert "Confusion" not in Page(tmp_path).text
    cycles = edgeq.bench(tmp_path, port="emu").cycles
    assert edgeq.evaluate(model, data, output=tmp_path).report == tmp_path / "report.html"

    page = Page(tmp_path)
    for words in f"{cycles:,} cycles", "modelled", "66.67%", "<b>cat", NAME[:-1] + "\\x1b":
        assert words in page.text
    assert (len(page.all("img")), len(page.all("circle"))) == (2, len(built.layers))
    assert len(page.all("path")) == len(built.layers)  # a chain's links, and the skip
    assert page.all("script") == []
    sources = [x[key] for _, x in page.tags for key in ("src", "href") if key in x]
    assert all(source.startswith("data:") for source in sources)
    assert not re.search(r"url\(|@import", page.text)

    edgeq.build(model, board="pico", output=tmp_path)
    assert "66.67%" in Page(tmp_path).text
    assert "modelled" not in Page(tmp_path).text

    other, data = classifier(tmp_path / "other.onnx", 4, 4, seed=1)
    before = (tmp_path / "report.html").read_bytes()
    with pytest.warns(edgeq.EdgeqWarning, match="another model"):
        assert edgeq.evaluate(other, data, output=tmp_path).report is None
    assert (tmp_path / "report.html").read_bytes() == before


def test_eval_alone_draws_signals_and_survives_damaged_parts(tmp_path):
    model, data = classifier(tmp_path / "m.onnx", 9)
    (tmp_path / ".report-parts.json").write_text('{"version": 1, "info": {}}')
    edgeq.evaluate(model, data, output=tmp_path)
    assert len(Page(tmp_path).all("polyline")) == 2 * 3
    with pytest.warns(edgeq.EdgeqWarning, match="no new report.html"):
        assert edgeq.evaluate(model, data, output=model.path).correct == 4


def test_the_page_names_every_misclassified_file_and_scores_each_class(tmp_path):
    g = Builder(1, 2, 2)
    scores = g.op("Gemm", g.op("Flatten", "x"), np.array([[-1.0, 1.0]] * 4), np.array([2.0, -2.0]))
    model = g.save(tmp_path / "m.onnx", scores)
    for folder, shades in {"dark": [0] * 10 + [255] * 30, "light": [255] * 10}.items():
        (tmp_path / "data" / folder).mkdir(parents=True)
        for number, shade in enumerate(shades):
            Image.new("L", (2, 2), shade).save(tmp_path / "data" / folder / f"{folder}{number}.png")
    result = edgeq.evaluate(model, edgeq.Data(tmp_path / "data", std=255), output=tmp_path)
    assert (result.precision, result.recall) == ((1, 0.25), (0.25, 1))
    text = Page(tmp_path).text
    assert set(re.findall(r"\w+\.png", text.replace("/", " "))) >= {
        f"dark{i}.png" for i in range(10, 40)
    }
    assert "dark9.png" not in text
    assert re.search(r"dark40\s*100.00%\s*25.00%\s*light10\s*25.00%\s*100.00%", text)


@pytest.mark.parametrize(
    "change", [lambda _: b"mine", lambda page: page.replace(b"Network", b"Net")]
)
def test_eval_keeps_a_page_that_is_the_users(tmp_path, change):
    page = edgeq.evaluate(output=tmp_path).report
    page.write_bytes(mine := change(page.read_bytes()))
    with pytest.warns(edgeq.EdgeqWarning, match="edgeq did not write it"):
        assert edgeq.evaluate(output=tmp_path).report is None
    assert page.read_bytes() == mine


CURVE = [{"epochs": 1, "loss": 0.9, "value": 0.5}, {"epochs": 2.5, "loss": 0.25, "value": 0.875}]


@pytest.mark.parametrize(
    ("entry", "is_drawn"),
    [
        ({"curve": CURVE}, True),
        ({"curve": CURVE[1:]}, True),
        ({"curve": CURVE, "version": 2}, False),
        ({"curve": []}, False),
        ({"curve": [CURVE[1] | {"loss": float("nan")}]}, False),
    ],
)
def test_a_learning_curve_is_drawn_unless_it_is_damaged_or_newer(tmp_path, entry, is_drawn):
    _, data = classifier(path := tmp_path / "m.onnx", 9)
    text = json.dumps({"version": 1, "metric": "accuracy"} | entry)
    onnx.helper.set_model_props(model := onnx.load(path), {"edgeq.training": text})
    onnx.save(model, path)
    edgeq.evaluate(path, data, output=tmp_path)
    for words in "Accuracy on held-out samples 87.50%", "0.25 after 2.5 epochs":
        assert (words in Page(tmp_path).text) == is_drawn
