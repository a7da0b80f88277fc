"""report.html."""

import html.parser
import json
import re

import numpy as np
import onnx
import pytest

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
