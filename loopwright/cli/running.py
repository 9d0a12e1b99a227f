"""The commands that simulate."""

from pathlib import Path
from time import perf_counter
from typing import Annotated, Any

import numpy as np
from typer import Exit, Option

import loopwright as lw
from loopwright.cli import options
from loopwright.cli.options import check_target, open_diagram, split_names
from loopwright.cli.terminal import complain, counted, say, show_table
from loopwright.solver import designs
from loopwright.solver.records import Record
from loopwright.solver.reporting import exports
from loopwright.solver.reporting.choosing import choose
from loopwright.solver.reporting.summaries import SIGNAL_HEADINGS, brief, signal_rows
from loopwright.solver.results import Result
from loopwright.solver.sweeps import Sweep

_PLOT_SUFFIXES, _REPORT_SUFFIXES = (".png", ".svg", ".pdf"), (".html", ".htm")
_MOST_ROWS, _MOST_COLUMNS, _MOST_FAILURES = 20, 5, 3


def run(
    source: options.Source,
    overrides: options.Overrides = None,
    stop: options.Stop = None,
    solver: options.Solver = None,
    step: options.Step = None,
    rtol: options.Rtol = None,
    atol: options.Atol = None,
    seed: options.Seed = None,
    record: options.Recorded = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the record as .csv, .npz or .mat.")] = None,
    plot: options.Plot = None,
    report: Annotated[Path | None, Option(metavar="FILE", help="Write a .html page about the run.")] = None,
) -> None:
    """Simulate a diagram, and print a summary."""
    for path, suffixes in ((out, exports.SUFFIXES), (plot, _PLOT_SUFFIXES), (report, _REPORT_SUFFIXES)):
        check_target(path, suffixes)
    diagram = open_diagram(source, overrides, stop=stop, solver=solver, step=step, rtol=rtol, atol=atol, seed=seed)
    names, began = split_names(record), perf_counter()
    try:
        result = lw.simulate(diagram, record=names)
    except lw.SimulationError as error:
        if error.result is not None and len(error.result.t):
            # The record up to a failure helps to find its cause, but must not take a good one's place.
            out, plot, report = (path and path.with_stem(f"{path.stem}.partial") for path in (out, plot, report))
            write_files(error.result, _expanded(names, error.result), out, plot, report, note=str(error))
        raise
    shown = _expanded(names, result)
    summarise(result, diagram.name or source, perf_counter() - began, shown)
    write_files(result, shown, out, plot, report)


def _expanded(names: list[str] | None, record: Record) -> list[str]:
    """The names that were asked for or, if one is a pattern, the signals that they gave."""
    return record.signals if any("*" in name for name in names or ()) else names or []


def summarise(result: Result, title: str, seconds: float, names: list[str] | None = None) -> None:
    ending = f", stopped by '{result.stopped_by}'" if result.stopped_by else ""
    counts = [counted(len(result.t), "point"), *([counted(len(result.events), "event")] if result.events else [])]
    say(f"{title}: ran to t = {result.t[-1]:g}{ending}, in {seconds:.2g} s ({', '.join(counts)})")
    if rows := signal_rows(result, names or [name for group in choose(result) for name in group]):
        show_table(SIGNAL_HEADINGS, rows)


def write_files(
    result: Result, names: list[str], out: Path | None, plot: Path | None, report: Path | None, note: str = ""
) -> None:
    if out:
        exports.save(result, out)
    if plot:
        result.plot(*names, file=plot)
    if report:
        result.report(report, *names, note=note)
    _say_written(out, plot, report)


def _say_written(*paths: Path | None) -> None:
    if any(paths):
        say(f"Wrote {', '.join(str(path) for path in paths if path)}")


def sweep(
    source: options.Source,
    vary: Annotated[
        list[str], Option(metavar="PATH=VALUES", help="Values such as pid.kp=1,2,5 or seed=0:99:100. Repeatable.")
    ],
    together: Annotated[bool, Option("--together", help="Pair the values row by row, not in every way.")] = False,
    overrides: options.Overrides = None,
    stop: options.Stop = None,
    solver: options.Solver = None,
    step: options.Step = None,
    rtol: options.Rtol = None,
    atol: options.Atol = None,
    seed: options.Seed = None,
    record: options.Recorded = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save a row for each run as .csv, .npz or .mat.")] = None,
    plot: options.Plot = None,
) -> None:
    """Simulate a diagram for many values of its parameters."""
    check_target(out, exports.SUFFIXES)
    check_target(plot, _PLOT_SUFFIXES)
    diagram = open_diagram(source, overrides, stop=stop, solver=solver, step=step, rtol=rtol, atol=atol, seed=seed)
    levels = {path: options.parse_values(text) for path, text in options.assignments(vary).items()}
    names, began = split_names(record), perf_counter()
    runs = lw.sweep(diagram, levels if together else _combinations(levels), record=names)
    say(f"{diagram.name or source}: {counted(len(runs), 'run')} in {perf_counter() - began:.2g} s")
    _show_runs(runs, runs.signals if names else [group[0] for group in choose(runs)])
    if out:
        exports.save_table(runs, out)
    if plot:
        runs.plot(*_expanded(names, runs), file=plot)
    _say_written(out, plot)
    if runs.failures:
        complain(f"Error: {len(runs.failures):,} of {counted(len(runs), 'run')} failed.")
        for row in sorted(runs.failures)[:_MOST_FAILURES]:
            complain(f"- run {row}: {runs.failures[row]}")
        raise Exit(1)


def _combinations(levels: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """By position, so that levels need not be numbers or share a shape."""
    picks = designs.grid({path: np.arange(len(values)) for path, values in levels.items()})
    return {path: [levels[path][at] for at in column] for path, column in picks.items()}


def _show_runs(runs: Sweep, names: list[str]) -> None:
    finals = exports.by_element({name: runs.final[name] for name in names})
    columns = [*runs.rows.items(), *((f"final {label}", finals[label]) for label in list(finals)[:_MOST_COLUMNS])]
    shown = range(min(len(runs), _MOST_ROWS))
    show_table(["run", *(name for name, _ in columns)], ([row, *(brief(v[row]) for _, v in columns)] for row in shown))
    if len(runs) > _MOST_ROWS:
        say(f"... and {len(runs) - _MOST_ROWS:,} more. --out saves them all.")
