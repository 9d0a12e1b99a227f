"""The study of Rogers, Shannon and Lendaris (2001): eight ways to treat the antecedents, from two starting points.

Run it with `python -m loopwright.library.critics.study FOLDER`.
"""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from loopwright.errors import LoopwrightError
from loopwright.files import FilePath, write_text
from loopwright.library.critics.tracking import CASES, SETS, STEPS, STEPS_BETWEEN_TESTS, tracking_design, tracking_test
from loopwright.library.critics.training import Trials, trials

SEEDS = 18


@dataclass(frozen=True)
class Study:
    """The trials of each pair of a choice of sets and a case."""

    trials: dict[tuple[str, int], Trials]

    def table(self) -> str:
        """How many trials were stable, and the quartiles of their last test, in Markdown."""
        rows = [["Sets", "Case", "Antecedents", "Stable", "Median MSE", "Quartiles", "Diverged at step"], ["---"] * 7]
        for (sets, case), runs in self.trials.items():
            final, errors = runs.stable[:, -1], ["-", "-"]
            if len(final):
                low, median, high = np.quantile(final, [0.25, 0.5, 0.75])
                errors = [f"{median:.4f}", f"{low:.3f} to {high:.3f}"]
            failures = "; ".join(f"{step:,.0f}" for step in sorted(runs.diverged_at.values()))
            rows.append([sets, str(case), CASES[case], f"{len(final)}/{len(runs.seeds)}", *errors, failures or "-"])
        return "".join(f"| {' | '.join(row)} |\n" for row in rows)

    def to_csv(self) -> str:
        """Every test of every trial, and the step at which the trial diverged, if it did."""
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(["sets", "case", "seed", "diverged_at", "step", "mse"])
        for (sets, case), runs in self.trials.items():
            for seed, scores in zip(runs.seeds, runs.scores, strict=True):
                trial = [sets, case, seed, runs.diverged_at.get(seed)]
                writer.writerows([*trial, int(t), mse] for t, mse in zip(runs.t, scores, strict=True) if mse == mse)
        return text.getvalue()

    def save(self, folder: FilePath) -> None:
        """Write the stability table, the tests, the learning curves and the box plots."""
        from loopwright.library.critics import figures

        folder = _made(folder)
        write_text(folder / "stability.md", self.table())
        write_text(folder / "tests.csv", self.to_csv())
        figures.study_curves(self.trials, folder / "curves.png")
        figures.study_boxes(self.trials, folder / "boxes.png")


def run_study(
    seeds: Iterable[int] = range(SEEDS),
    cases: Sequence[int] = tuple(CASES),
    sets: Sequence[str] = tuple(SETS),
    steps: int = STEPS,
) -> Study:
    """Train every case from every choice of sets, once for each seed, with a test every 4,000 steps."""
    designs = {(name, case): tracking_design(case, name) for name, case in product(sets, cases)}
    seeds, test = tuple(seeds), tracking_test()
    return Study({key: trials(d, test, seeds, every=STEPS_BETWEEN_TESTS, stop=steps) for key, d in designs.items()})


def _made(folder: FilePath) -> Path:
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LoopwrightError(f"Cannot make the folder '{folder}': {error.strerror}.") from error
    return Path(folder)


def main(folder: Path, seeds: int = SEEDS, steps: int = STEPS) -> None:
    """Rerun the DHP study, and write its table and figures into FOLDER."""
    try:
        _made(folder)  # A folder that cannot be made should fail now, and not after minutes of training.
        study = run_study(range(seeds), steps=steps)
        print(study.table(), end="")
        study.save(folder)
    except LoopwrightError as error:
        raise SystemExit(str(error)) from None


if __name__ == "__main__":
    import typer

    typer.run(main)
