"""The runs of one group: side by side in vector lanes where they can be, and one by one where not."""

from contextlib import closing, suppress
from math import ceil, prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from loopwright.compiler.emitter import HEALTH
from loopwright.compiler.graph import Floats
from loopwright.compiler.indexing import Shape
from loopwright.compiler.memory import padded
from loopwright.diagrams.diagram import Diagram, End
from loopwright.errors import DiagramError
from loopwright.solver.progress import Progress
from loopwright.solver.running.launch import Launch, Request, allocate, launch_for
from loopwright.solver.running.linked import cells
from loopwright.solver.running.run import Numbers, Run, Watcher
from loopwright.solver.simulation import begin
from loopwright.solver.snapshots import Snapshot
from loopwright.solver.sweeping.groups import Columns, Group, Indices, row_by_row
from loopwright.solver.sweeping.threads import share

_MOST_LANES = 128
"""Enough to make the time loop's own work negligible, and few enough to stay in the nearest cache."""
_FEWEST_SIDE_BY_SIDE = 4
_WORTH_SHARING = 20_000_000
"""Less work than this is done before another thread has woken."""


class Outcome(NamedTuple):
    """What some rows of a sweep came to. It is plain data, so it can come from another machine."""

    rows: Indices
    names: list[str]
    columns: dict[End, tuple[int, Shape]]
    record: Floats
    """The run, the time, and the column."""
    last: Floats
    ok: NDArray[np.bool_]
    unmet: NDArray[np.bool_]
    stops: Floats
    """The time at which a block stopped each run, or NaN."""


class Terms(NamedTuple):
    """What all the groups of a sweep share."""

    request: Request
    seeds: Floats
    times: Floats
    resume: Snapshot | None


class Batch:
    def __init__(self, group: Group, terms: Terms) -> None:
        self.group, self.seeds, self.times, self.resume = group, terms.seeds[group.rows], terms.times, terms.resume
        self.launch = launch_for(group.model.structure, terms.request)

    def run(self, workers: int) -> Outcome:
        count = len(self.group.rows)
        # Users' Python code need not be safe to call from several threads.
        if self.launch.program.calls_python or self._is_brief():
            workers = 1
        launch = self._widened(workers)
        lanes, outcome = launch.request.lanes, self._blank(launch)

        def job(number: int, watcher: Watcher) -> None:
            self._run_some(launch, slice(number * lanes, min((number + 1) * lanes, count)), outcome, watcher)

        with closing(Progress("Sweeping", ceil(count / lanes))) as progress:
            share(job, ceil(count / lanes), workers, progress)
        return outcome

    def _is_brief(self) -> bool:
        launch = self.launch
        return (
            not launch.program.is_hybrid and len(self.group.rows) * launch.rows * launch.program.work < _WORTH_SHARING
        )

    def _widened(self, workers: int) -> Launch:
        launch, group = self.launch, self.group
        varies = np.zeros(group.model.numbers.size, bool)
        varies[group.positions] = varies[0] = True
        if (
            len(group.rows) < _FEWEST_SIDE_BY_SIDE
            or launch.request.engine != "native"
            or self.resume
            or not launch.program.suits_lanes
            or any(varies[cells(leaf)].any() for leaf in launch.program.plan_inputs)
        ):
            return launch
        jobs = workers * ceil(len(group.rows) / workers / _MOST_LANES)
        return launch_for(launch.structure, launch.request._replace(lanes=padded(ceil(len(group.rows) / jobs))))

    def _blank(self, launch: Launch) -> Outcome:
        program, count = launch.program, len(self.group.rows)
        nodes = {end: program.equations.signals[end] for end in program.options.recorded}
        columns = {end: (program.columns[node], node.shape) for end, node in nodes.items()}
        shape = count, len(self.times), program.width
        # Laid out as the runs write it.
        record = allocate(prod(shape)).reshape(shape, order="F" if launch.request.lanes > 1 else "C")
        last, stops = np.empty((count, program.width)), np.full(count, np.nan)
        ok, unmet = np.zeros((2, count), bool)
        return Outcome(self.group.rows, launch.names, columns, record, last, ok, unmet, stops)

    def _run_some(self, launch: Launch, some: slice, outcome: Outcome, watcher: Watcher) -> None:
        lanes, count = launch.request.lanes, some.stop - some.start
        numbers = np.repeat(self.group.model.numbers[:, np.newaxis], lanes, axis=1)
        numbers[self.group.positions, :count] = self.group.values[some].T
        run = begin(launch, Numbers(numbers, np.resize(self.seeds[some], lanes)), self.times, self.resume)
        if lanes > 1 or not run.view("unmet")[0]:
            run.go_to(np.inf, watcher)
        _collect(run, some, outcome)
        if lanes > 1 and launch.system.events:
            # A run that was stopped looks like one that failed.
            for row in (some.start + np.flatnonzero(~outcome.ok[some])).tolist():
                self._run_some(self.launch, slice(row, row + 1), outcome, watcher)


def run_groups(diagram: Diagram, columns: Columns, groups: list[Group], terms: Terms, workers: int) -> list[Outcome]:
    outcomes = [Batch(group, terms).run(workers) for group in groups]
    # Values that fail their group's requirements may suit another structure, as a leading zero does.
    if doubtful := [row for outcome in outcomes for row in outcome.rows[outcome.unmet].tolist()]:
        with suppress(DiagramError):
            outcomes += [Batch(group, terms).run(workers) for group in row_by_row(diagram, columns, doubtful)]
    return outcomes


def _collect(run: Run, some: slice, outcome: Outcome) -> None:
    lanes, count, width, rows = run.launch.request.lanes, some.stop - some.start, run.program.width, run.kernel.rows
    record, last, ok = outcome.record[some], outcome.last[some], outcome.ok[some]
    record[:, :rows] = run.kernel.record[: rows * width * lanes].reshape(rows, width, lanes).transpose(2, 0, 1)[:count]
    record[:, rows:] = np.nan
    last[:] = run.view("observed").reshape(width, lanes).T[:count]
    unmet = run.view("unmet")[:count]
    ok[:] = (run.view(HEALTH)[:count] + unmet == 0) & (not run.has_failed)
    if not ok.all():
        last[~ok], record[unmet != 0], outcome.unmet[some] = np.nan, np.nan, unmet
        record[np.logical_or.accumulate(~np.isfinite(record).all(axis=2), axis=1)] = np.nan
    if run.was_stopped:
        outcome.stops[some] = run.kernel.now
