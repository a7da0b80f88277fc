"""How a model's task is found and stored, and what each task makes of its outputs."""

import numpy as np
import onnx
import pytest

import edgeq
from edgeq.api.model import compiled
from edgeq.compiler.scoring import report_score
from edgeq.tasks import Classify, CrossEntropy, OutputError, UnknownTask
from testkit.graphs import Builder

LOGITS = np.log(np.array([[0.1, 0.7, 0.2], [0.5, 0.25, 0.25]], np.float32))


def linear(path, *ending, **metadata):
    """A float model that gives its three inputs as scores, through the operators of `ending`."""
    g = Builder(3)
    x = g.op("Gemm", "x", np.eye(3))
    for op in ending:
        x = g.op(op, x, **({"axis": 1} if op == "ArgMax" else {}))
    model = g.model(x)
    onnx.helper.set_model_props(model, {f"edgeq.{key}": text for key, text in metadata.items()})
    onnx.save(model, path)
    return path


def dense_map(path, **metadata):
    g = Builder(2, 3, 3)
    model = g.model(g.op("Conv", "x", np.ones((2, 2, 1, 1))))
    onnx.helper.set_model_props(model, {f"edgeq.{key}": text for key, text in metadata.items()})
    onnx.save(model, path)
    return path


@pytest.mark.parametrize(
    ("ending", "expected"),
    [
        ((), [0.7, 0.5]),
        (("Softmax",), [0.7, 0.5]),
        (("Softmax", "Identity"), [0.7, 0.5]),
        (("LogSoftmax",), [0.7, 0.5]),
        (("Sigmoid",), [0.7 / 1.7, 0.5 / 1.5]),
        (("ArgMax",), None),
    ],
)
def test_confidence_is_a_probability_however_the_model_ends(tmp_path, ending, expected):
    result = edgeq.run(linear(tmp_path / "m.onnx", *ending), LOGITS)
    assert result.predictions.tolist() == [1, 0]
    assert result.confidences == (expected and pytest.approx(expected, rel=1e-4))


def test_precision_and_recall_are_none_without_samples():
    score = Classify(output="y", class_count=3).score(
        np.array([0, 0, 0, 1]), np.array([0, 0, 2, 0])
    )
    assert (score.value, score.precision, score.recall) == (0.5, (2 / 3, None, 0), (2 / 3, 0, None))


def test_quantize_stores_the_task_only_where_more_than_a_shape_tells_it(tmp_path):
    def stored(data):
        edgeq.quantize(
            linear(tmp_path / "f.onnx"), data, output=tmp_path / "q.onnx", precision="int8"
        )
        return compiled(tmp_path / "q.onnx").graph.metadata.get("edgeq.task")

    samples = np.tile(LOGITS, (8, 1))
    assert stored(samples) is None
    assert stored((samples, samples.argmax(axis=1))) == "classify"
    task = compiled(tmp_path / "q.onnx").task
    assert (task.is_certain, task.loss) == (True, CrossEntropy(task.output, 3))


def test_a_stated_task_must_be_known_and_must_suit_the_outputs(tmp_path):
    with pytest.raises(edgeq.EdgeqError, match=r"task 'translate'.*Upgrade"):
        edgeq.load(linear(tmp_path / "m.onnx", task="translate"))
    with pytest.raises(edgeq.EdgeqError, match="the task classify needs one score"):
        edgeq.load(dense_map(tmp_path / "m.onnx", task="classify"))


def test_an_unknown_task_is_judged_by_its_outputs_error(tmp_path):
    model = compiled(dense_map(tmp_path / "m.onnx"))
    task, samples = model.task, model.open_inputs(model.random_inputs(4))
    assert (type(task), task.loss, task.metadata()) == (UnknownTask, OutputError(), {})
    truth = task.decode(model.run(samples), None)
    assert task.score(truth, 1.25 * truth).value == pytest.approx(0.25)
    page = report_score(tmp_path, model, task, "host", samples, truth, 1.25 * truth)
    assert "Output error</span><b>25.00%" in page.read_text(encoding="utf-8")
