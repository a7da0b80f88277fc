"""edgeq replaces the single files that it wrote, and no others. Its cache checks its entries."""

import os
import threading

import numpy as np
import pytest

import edgeq
from edgeq.cache import cache_path, folder_lock, is_kept, keep
from edgeq.compiler.output_files import checked_model_output
from testkit.graphs import Builder


def refused():
    return pytest.raises(edgeq.EdgeqError, match="exists, and edgeq did not write it")


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_run_replaces_its_own_outputs_but_not_the_same_values_from_the_user(tmp_path, save):
    path = tmp_path / ("out.npy" if save is np.save else "out.npz")
    path.touch()
    edgeq.run(output=path)
    outputs = edgeq.run(inputs=edgeq.load().random_inputs(2), output=path).outputs
    saved = np.load(path)
    np.testing.assert_array_equal(saved if save is np.save else saved["scores"], outputs)
    save(path, outputs)
    mine = path.read_bytes()
    with refused():
        edgeq.run(output=path)
    assert path.read_bytes() == mine


def test_tune_does_not_reset_a_file_that_is_no_tuning(tmp_path):
    (tmp_path / "package.json").write_text("{}")
    with refused():
        edgeq.tune(board="stm32", port="emu", output=tmp_path / "package.json", reset=True)


def test_only_a_model_that_edgeq_wrote_may_be_replaced(tmp_path):
    g = Builder(4)
    source = g.save(tmp_path / "f.onnx", g.op("Gemm", "x", np.eye(4)))
    written = edgeq.quantize(source, np.eye(4), output=tmp_path / "q.onnx", precision="int8").output
    assert checked_model_output(written, [source]) == written
    with refused():
        checked_model_output(source, [])


@pytest.mark.parametrize("damaged", [b"", b"who", b"whale", b"whole\0"])
def test_a_damaged_cache_entry_is_not_kept(tmp_path, monkeypatch, damaged):
    monkeypatch.setenv("EDGEQ_CACHE", str(tmp_path))
    path = cache_path("program", {"a.c": b"int a;"}, ())
    assert not is_kept(path)
    keep({path: b"whole"}, executable=True)
    assert (is_kept(path), os.access(path, os.X_OK)) == (True, True)
    path.write_bytes(damaged)
    assert not is_kept(path)


def test_a_folder_has_one_lock_under_any_name_and_no_file_of_it(tmp_path):
    def second():
        with folder_lock(tmp_path / "other" / ".."):
            entered.set()

    entered, thread = threading.Event(), threading.Thread(target=second)
    with folder_lock(tmp_path):
        thread.start()
        assert not entered.wait(0.2)
    thread.join()
    assert (entered.is_set(), list(tmp_path.iterdir())) == (True, [])
