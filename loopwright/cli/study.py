"""The command that reruns the published study of dual heuristic programming."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from loopwright.cli import options
from loopwright.cli.terminal import say, show_table
lazy from loopwright.library.critics import Trials
lazy from loopwright.library.critics.study import make_folder, run_study
lazy from loopwright.library.critics.tracking import CASES, SETS, STEPS


def dhp_study(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="Where the tables and the figures go.")],
    seeds: Annotated[int, Option(min=1, max=1000, help="The number of trials of each case.")] = 18,
    steps: Annotated[int | None, Option(min=1, help="The length of a trial. By default, the paper's 240,000.")] = None,
    cases: Annotated[list[int] | None, Option("--case", help="Run only this case, from 1 to 8. Repeatable.")] = None,
    sets: Annotated[
        list[str] | None, Option(metavar="NAME", help="Start only from these membership sets: basic or poor.")
    ] = None,
    overrides: options.Overrides = None,
) -> None:
    """Rerun the adaptive critic study of Rogers, Shannon and Lendaris."""
    parameters = {path: options.parse_value(text) for path, text in options.assignments(overrides).items()}
    make_folder(folder)  # If that cannot be done, it should fail now and not after minutes of training.
    study = run_study(range(seeds), cases or list(CASES), sets or list(SETS), steps or STEPS, parameters, _say_done)
    study.save(folder)
    for headings, *rows in (study.stability(), study.comparisons()):
        if rows:
            say()
            show_table(headings, rows)
    say(f"\nWrote the tables and the figures to {folder}")


def _say_done(sets: str, case: int, runs: Trials) -> None:
    say(f"Case {case}, {sets} sets: {len(runs.stable)} of {len(runs.seeds)} stable")
