"""The study of Rogers, Shannon and Lendaris (2001): eight ways to treat the antecedents, from two starting points."""

import csv
import io
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from loopwright.errors import LoopwrightError
from loopwright.files import FilePath, write_text
from loopwright.library.critics.tracking import CASES, SETS, STEPS, STEPS_BETWEEN_TESTS, tracking_design, tracking_test
from loopwright.library.critics.training import Trials, trials
lazy from loopwright.library.critics import figures

Table = list[list[str]]
"""Rows of cells, of which the first has the headings."""

_RIVALS = ((4, 1), (4, 8), (4, 3), (2, 1), (7, 5))
"""The pairs of cases on which the paper's claims rest."""


@dataclass(frozen=True)
class Study:
    """The trials of each pair of a choice of sets and a case."""

    trials: dict[tuple[str, int], Trials]

    def stability(self) -> Table:
        """How many trials were stable, and the quartiles of their last test."""
        rows = [["Sets", "Case", "Antecedents", "Stable", "Median MSE", "Quartiles", "Diverged at step"]]
        for (sets, case), runs in self.trials.items():
            final, errors = runs.stable[:, -1], ["-", "-"]
            if len(final):
                low, median, high = np.quantile(final, [0.25, 0.5, 0.75])
                errors = [f"{median:.4f}", f"{low:.3f} to {high:.3f}"]
            failures = "; ".join(f"{step:,.0f}" for step in sorted(runs.diverged_at.values()))
            rows.append([sets, str(case), CASES[case], f"{len(final)}/{len(runs.seeds)}", *errors, failures or "-"])
        return rows

    def comparisons(self) -> Table:
        """One case's last test against another's, seed by seed, where both were stable."""
        rows = [["Sets", "Case", "Against", "Ends lower on", "Median difference"]]
        for sets, (case, rival) in product(SETS, _RIVALS):
            if (sets, case) in self.trials and (sets, rival) in self.trials:
                gaps = self.trials[sets, case].scores[:, -1] - self.trials[sets, rival].scores[:, -1]
                if len(gaps := gaps[~np.isnan(gaps)]):
                    wins = f"{np.sum(gaps < 0)}/{len(gaps)}"
                    rows.append([sets, str(case), str(rival), wins, f"{np.median(gaps):+.4f}"])
        return rows

    def to_csv(self) -> str:
        """Every test of every trial, and the step at which the trial diverged, if it did."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["sets", "case", "seed", "diverged_at", "step", "mse"])
        for (sets, case), runs in self.trials.items():
            for seed, scores in zip(runs.seeds, runs.scores, strict=True):
                end = int(runs.diverged_at[seed]) if seed in runs.diverged_at else None
                tests = zip(runs.t, scores, strict=True)
                writer.writerows([sets, case, seed, end, int(t), mse] for t, mse in tests if not np.isnan(mse))
        return text.getvalue()

    def save(self, folder: FilePath) -> None:
        """Write the tables, the tests, the learning curves and the box plots."""
        make_folder(folder)
        write_text(Path(folder, "tables.md"), f"{_markdown(self.stability())}\n{_markdown(self.comparisons())}")
        write_text(Path(folder, "tests.csv"), self.to_csv())
        figures.study_curves(self.trials, Path(folder, "curves.png"))
        figures.study_boxes(self.trials, Path(folder, "boxes.png"))


def run_study(
    seeds: Sequence[int],
    cases: Sequence[int] = tuple(CASES),
    sets: Sequence[str] = tuple(SETS),
    steps: int = STEPS,
    parameters: Mapping[str, Any] | None = None,
    report: Callable[[str, int, Trials], None] | None = None,
) -> Study:
    """Train every case from every choice of sets, once for each seed, with a test every 4,000 steps.

    `parameters` are overrides for every design. `report` is given the sets, the case and its trials as each ends.
    """
    designs = {
        (name, case): tracking_design(case, name).with_parameters(parameters or {})
        for name, case in product(sets, cases)
    }
    test, done = tracking_test(), {}
    for key, design in designs.items():
        done[key] = trials(design, test, seeds, every=STEPS_BETWEEN_TESTS, stop=steps)
        if report:
            report(*key, done[key])
    return Study(done)


def make_folder(folder: FilePath) -> None:
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LoopwrightError(f"Cannot make the folder '{folder}': {error.strerror}.") from error


def _markdown(table: Table) -> str:
    headings, *rows = table
    return "".join(f"| {' | '.join(row)} |\n" for row in [headings, ["---"] * len(headings), *rows])
