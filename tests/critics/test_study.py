"""The study's tables and files, and the command that runs it."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from loopwright.cli import main
from loopwright.library.critics import Trials, tracking_design, tracking_test, trials
from loopwright.library.critics.study import Study

FILES = {"tables.md", "tests.csv", "curves.png", "boxes.png"}


def ending_at(*finals):
    """Trials with two tests each. Those that end at NaN diverged at step 2,500."""
    ends = {seed: 2500.0 for seed, final in enumerate(finals) if np.isnan(final)}
    return Trials(tuple(range(len(finals))), np.array([0, 4000]), np.array([[1.125, final] for final in finals]), ends)


STUDY = Study(
    {
        ("basic", 1): ending_at(0.3, np.nan, 0.1, 0.5),
        ("basic", 4): ending_at(0.1, 0.2, 0.2, 0.4),
        ("basic", 8): ending_at(*[np.nan] * 4),
    }
)


def command(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(["dhp-study", *map(str, arguments)])
    return ended.value.code


def read_tests(folder):
    with open(folder / "tests.csv") as file:
        return list(csv.DictReader(file))


def test_diverged_trials_are_counted_and_left_out_of_the_statistics():
    first, _, hopeless = (row[3:] for row in STUDY.stability()[1:])
    assert first == ["3/4", "0.3000", "0.200 to 0.400", "2,500"]
    assert hopeless[:3] == ["0/4", "-", "-"]
    assert STUDY.comparisons()[1:] == [["basic", "4", "1", "2/3", "-0.1000"]]


def test_a_case_with_no_stable_trial_is_saved_with_the_rest(tmp_path):
    STUDY.save(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == FILES
    rows = [row for row in read_tests(tmp_path) if row["case"] == "8"]
    assert [(row["diverged_at"], row["step"]) for row in rows] == [("2500", "0")] * 4


def test_command_runs_the_trials_that_it_is_asked_for(tmp_path, capsys):
    options = ["--seeds", 2, "--steps", 4100, "--case", 4, "--sets", "poor", "--set", "utility.Q=1,1,0"]
    assert command(tmp_path / "new", *options) == 0
    design = tracking_design(4, "poor").with_parameters({"utility.Q": [1, 1, 0]})
    expected = trials(design, tracking_test(), [0, 1], every=4000, stop=4100)
    assert_array_equal([float(row["mse"]) for row in read_tests(tmp_path / "new")], expected.scores.ravel())
    assert f"{np.median(expected.scores[:, -1]):.4f}" in capsys.readouterr().out


def test_command_names_its_mistakes(tmp_path, capsys):
    (tmp_path / "taken").write_text("kept")
    assert command(tmp_path / "taken") == command(tmp_path, "--case", 9) == 1
    errors = capsys.readouterr().err
    assert "Cannot make the folder" in errors and "no case 9" in errors
