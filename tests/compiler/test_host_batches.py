"""Batches on the host: threads, their limit, progress, Ctrl-C, and what a Model keeps."""

import threading
import time

import numpy as np
import pytest

import edgeq
from edgeq.compiler import planning
from edgeq.host.runtime import HostRuntime
from edgeq.host.slices import Slicer
from testkit.graphs import Builder


@pytest.fixture
def calls(monkeypatch):
    """The thread and the number of samples of each call into C."""
    seen, run_samples = [], HostRuntime.run_samples

    def recorded(self, samples):
        seen.append((threading.get_ident(), len(samples)))
        return run_samples(self, samples)

    monkeypatch.setattr(HostRuntime, "run_samples", recorded)
    return seen


@pytest.mark.slow
def test_any_number_of_threads_gives_the_same_outputs(monkeypatch, calls):
    model = edgeq.load()
    samples = model.random_inputs(1100)
    expected = np.concatenate([model.run(sample[None]) for sample in samples])
    np.testing.assert_array_equal(expected[:3], model.run(samples[:3], on="reference"))
    for threads in 1, 4:
        monkeypatch.setenv("EDGEQ_THREADS", str(threads))
        calls.clear()
        reports = []
        outputs = model.run(samples, progress=lambda *step, seen=reports: seen.append(step))
        np.testing.assert_array_equal(outputs, expected)
        assert reports == sorted(reports) and reports[-1] == (1100, 1100)
        assert sum(count for _, count in calls) == 1100 > len(calls) * 2
        assert (len({thread for thread, _ in calls}) > 1) == (threads > 1)


def test_a_loop_over_single_samples_is_checked_like_any_other_call():
    model = edgeq.load()
    sample = model.random_inputs(1)
    for given in sample, sample + np.float32(0.001), sample.astype(np.float64), sample[..., ::-1]:
        expected = model.run(given, on="reference")
        np.testing.assert_array_equal([model.run(given), model.run(given)], [expected] * 2)
    with pytest.raises(edgeq.EdgeqError, match="NaN"):
        model.run(sample * np.nan)
    with pytest.raises(edgeq.EdgeqError, match="shape"):
        model.run(sample[..., 1:])


def test_a_single_samples_map_is_contiguous_in_every_call(tmp_path):
    g = Builder(8, 4, 5)
    model = edgeq.load(g.save(tmp_path / "m.onnx", g.conv(g.quant("x"), 8, 8)))
    first, second = (model.run(model.random_inputs(1)) for _ in range(2))
    assert (second.shape, second.data.c_contiguous) == (first.shape, True)


def test_a_model_is_planned_once(monkeypatch):
    model, planned, plan_for = edgeq.load(), [], planning.plan_for
    monkeypatch.setattr(planning, "plan_for", lambda *x: planned.append(x) or plan_for(*x))
    for count in 1, 3:
        edgeq.run(model, model.random_inputs(count))
    assert len(planned) == 1


@pytest.mark.parametrize("value", ["0", "-1", "two", "1.5", "9" * 5000])
def test_a_bad_limit_is_refused(monkeypatch, value):
    monkeypatch.setenv("EDGEQ_THREADS", value)
    with pytest.raises(edgeq.EdgeqError, match=r"EDGEQ_THREADS is .* whole number"):
        edgeq.run()


def test_threads_work_at_the_same_time_and_only_the_caller_reports():
    together, reporters = threading.Barrier(3), set()
    Slicer().run(3, 3, lambda _: together.wait(30), lambda _: reporters.add(threading.get_ident()))
    assert reporters == {threading.get_ident()}


@pytest.mark.parametrize("error", [KeyboardInterrupt, edgeq.EdgeqError])
def test_an_interruption_or_an_error_ends_all_threads_after_their_slices(error):
    """Ctrl-C arrives on the calling thread. The error here is a helper's."""
    caller, before, parts = threading.get_ident(), threading.active_count(), []

    def work(part):
        parts.append(part)
        time.sleep(0.03)
        if (threading.get_ident() == caller) == (error is KeyboardInterrupt):
            raise error("stop")

    with pytest.raises(error, match="stop"):
        Slicer().run(1000, 2, work, lambda _: None)
    assert threading.active_count() == before
    assert sum(part.stop - part.start for part in parts) < 500
