import csv

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.io import loadmat

import loopwright as lw
from loopwright import blocks
from loopwright.solver.reporting import exports

COLUMNS = ["t", "2-a.y", "2_a.y[0,0]", "2_a.y[0,1]"]


@pytest.fixture(scope="module")
def result():
    diagram = lw.Diagram()
    diagram.add("2-a", blocks.Sine())
    diagram.add("2_a", blocks.Equations(outputs={"y": "[[t / 3, -t]]"}))
    return lw.simulate(diagram, stop=1, times=np.linspace(0, 1, 8), record=["2-a.y", "2_a.y"])


def rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.reader(file))


def test_csv_and_pandas_keep_every_bit(result, tmp_path):
    result.save(tmp_path / "r.CSV")
    header, *body = rows(tmp_path / "r.CSV")
    expected = np.column_stack([result.t, result["2-a.y"], result["2_a.y"][:, 0]])
    frame = result.to_pandas().reset_index()
    assert header == list(frame) == COLUMNS
    assert_array_equal(np.array(body, dtype=float), expected)
    assert_array_equal(frame, expected)


def test_npz_keeps_names_and_shapes(result, tmp_path):
    result.save(tmp_path / "r.npz")
    with np.load(tmp_path / "r.npz") as saved:
        assert list(saved) == ["t", "2-a.y", "2_a.y"]
        assert_array_equal(saved["2_a.y"], result["2_a.y"], strict=True)


def test_mat_has_distinct_valid_names(result, tmp_path):
    result.save(tmp_path / "r.mat")
    saved = loadmat(tmp_path / "r.mat")
    names = {variable.item(): name.item() for variable, name in saved["names"]}
    assert names == {"t": "t", "x2_a_y": "2-a.y", "x2_a_y_2": "2_a.y"}
    assert_array_equal(saved["x2_a_y_2"], result["2_a.y"])


@pytest.mark.parametrize(("suffix", "column"), [(".csv", "2-a.y"), (".npz", "2-a.y"), (".mat", "x2_a_y")])
def test_a_saved_record_plays_back(result, tmp_path, suffix, column):
    result.save(path := tmp_path / f"r{suffix}")
    diagram = lw.Diagram()
    diagram.add("log", blocks.Samples(file=path, columns=column))
    assert_array_equal(lw.simulate(diagram, stop=1, times=result.t)["log.y"], result["2-a.y"])


def test_a_bad_suffix_writes_nothing(result, tmp_path):
    with pytest.raises(lw.LoopwrightError, match=r"\.csv, \.npz, \.mat"):
        result.save(tmp_path / "r.xls")
    assert not list(tmp_path.iterdir())


def test_the_table_of_a_sweep_names_its_failures(tmp_path):
    diagram = lw.Diagram()
    diagram.add("plant", blocks.Equations(states={"x": 1}, parameters={"a": 0}, derivatives={"x": "a * x**2"}))
    runs = lw.sweep(diagram, {"plant.a": [-1, 2]}, stop=1)
    frame = exports.table(runs)
    assert list(frame) == ["plant.a", "ok", "plant.x", "failure"]
    assert frame.iloc[0].tolist() == [-1, True, pytest.approx(0.5, rel=1e-5), ""]
    assert "plant" in frame.failure[1]
    for suffix in exports.SUFFIXES:
        exports.save_table(runs, tmp_path / f"s{suffix}")
    assert [row[1] for row in rows(tmp_path / "s.csv")] == ["ok", "True", "False"]
    assert np.load(tmp_path / "s.npz")["failure"][1] == frame.failure[1]
    assert loadmat(tmp_path / "s.mat")["plant_a"].ravel().tolist() == [-1, 2]
