"""Many runs of one diagram, with a row of values for each."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor, as_completed
from contextlib import closing, suppress
from functools import cached_property, partial
from math import ceil, floor, lcm, prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy from matplotlib.figure import Figure

from loopwright.blocks.block import Block
from loopwright.compiler.graph import Floats
from loopwright.diagrams.diagram import Diagram, End
from loopwright.diagrams.settings import SolverName
from loopwright.errors import DiagramError, LoopwrightError, SimulationError
from loopwright.files import FilePath
from loopwright.solver.names import Names
from loopwright.solver.progress import Progress
from loopwright.solver.records import Record, read_only
from loopwright.solver.results import Values
from loopwright.solver.running.launch import Launch, Request, check_size, check_within, checked_times, launch_for
from loopwright.solver.running.linked import Linked, kept_copy
from loopwright.solver.running.program import EngineName
from loopwright.solver.running.run import Numbers
from loopwright.solver.simulation import complete, request_for, simulate
from loopwright.solver.snapshots import Snapshot
from loopwright.solver.sweeping.batches import Outcome, Terms, run_groups
from loopwright.solver.sweeping.groups import Columns, grouped, overrides
from loopwright.solver.sweeping.threads import core_count
lazy from loopwright.solver.reporting.exports import save_table, table
lazy from loopwright.solver.reporting.plots import plot_sweep

_DEFAULT_INTERVALS = 500
_MOST_SHARES, _SMALLEST_SHARE = 256, 32
"""How the rows are divided for an executor, whose number of workers is unknown."""


def sweep(
    diagram: Diagram,
    rows: Mapping[str, ArrayLike],
    stop: Any = None,
    *,
    solver: SolverName | None = None,
    step: Any = None,
    rtol: float | None = None,
    atol: float | None = None,
    times: ArrayLike | None = None,
    record: Names = None,
    parameters: Mapping[str, Any] | None = None,
    seed: int | None = None,
    resume: Snapshot | None = None,
    engine: EngineName = "native",
    workers: int | None = None,
    executor: Executor | None = None,
) -> Sweep:
    """Run a diagram once for each row of values, as in `{"pid.kp": [1, 2, 3], "seed": [7, 8, 9]}`.

    `workers` limits the threads. With an `executor`, shares of the rows go to it instead. The other options are those
    of `simulate`, but all runs are recorded at the same times. A run that fails is marked, and the others go on.
    """
    wanted = None if times is None else checked_times(times)
    given = {"stop": stop, "solver": solver, "step": step, "rtol": rtol, "atol": atol, "seed": seed}
    request = request_for(diagram, given, wanted, record, resume, engine)._replace(every_step=False, unchecked=True)
    diagram = diagram.with_parameters(parameters) if parameters else diagram
    table = _columns(rows)
    columns, seeds = _without_seeds(table, diagram, request.settings.seed)
    groups = grouped(diagram, columns, len(seeds))
    launch = launch_for(groups[0].model.structure, request)
    t = _default_times(groups[0].model, launch, resume) if wanted is None else wanted
    check_within(t, launch)
    check_size(len(seeds) * len(t) * launch.program.width)
    terms = Terms(request, seeds, t, resume)
    if executor is not None:
        if not hasattr(executor, "submit"):
            raise LoopwrightError(f"'executor' is {executor!r:.60}. Give one like those of concurrent.futures.")
        outcomes = _distribute(executor, diagram, columns, terms)
    else:
        outcomes = run_groups(diagram, columns, groups, terms, _checked_workers(workers))
    alone = partial(_run_alone, columns, seeds, times=t, record=request.names, resume=resume, engine=engine)
    return Sweep(groups[0].model, kept_copy(diagram), request, table, t, outcomes, alone)


def _run_alone(columns: Columns, seeds: Floats, diagram: Diagram, row: int, **options: Any) -> None:
    simulate(diagram, parameters=overrides(columns, row), seed=int(seeds[row]), **options)


class Sweep(Record):
    """`runs["block.port"]` has the run first, and then the time. It is NaN from where a run failed or was stopped."""

    def __init__(
        self,
        model: Linked,
        diagram: Diagram,
        request: Request,
        rows: Columns,
        t: Floats,
        outcomes: list[Outcome],
        run_alone: Callable[[Diagram, int], None],
    ) -> None:
        super().__init__(model, diagram, request.settings)
        self._outcomes, self._run_alone = outcomes, run_alone
        self.rows, self.t = dict(rows), read_only(t)
        self.ok = self._joined(lambda outcome: outcome.ok, False)
        """For each run, whether it ended without failing."""
        names = model.structure.names
        self.signals = [name for name in outcomes[0].names if name in names and len(self._shapes(names[name])) == 1]

    def __len__(self) -> int:
        return len(next(iter(self.rows.values())))

    def __repr__(self) -> str:
        return f"<Sweep: {len(self):,} runs, {np.sum(~self.ok):,} failed, at {len(self.t):,} times>"

    @cached_property
    def final(self) -> Mapping[str, Any]:
        """The value of each recorded signal at the end of each run, and NaN for a run that failed."""
        return Values(self.signals, lambda name: self._signal_of(self._end(name), lambda outcome: outcome.last))

    @cached_property
    def failures(self) -> Mapping[int, SimulationError]:
        """The error of each run that failed, by row. Reading one repeats that run alone, to find the cause."""
        return _Failures(np.flatnonzero(~self.ok).tolist(), partial(self._run_alone, self.diagram))

    @cached_property
    def stopped(self) -> dict[int, float]:
        """By row, the time at which a block stopped the run."""
        stops = self._joined(lambda outcome: outcome.stops, np.nan)
        return {row: float(stops[row]) for row in np.flatnonzero(~np.isnan(stops)).tolist()}

    def _recorded(self, end: End) -> Floats | None:
        shapes = self._shapes(end)
        if len(shapes) > 1:
            raise LoopwrightError(f"'{end}' does not have one shape in all the runs. Sweep each size on its own.")
        return None if None in shapes else self._signal_of(end, lambda outcome: outcome.record)

    def _shapes(self, end: End) -> set[Any]:
        return {outcome.columns.get(end, (0, None))[1] for outcome in self._outcomes}

    def _signal_of(self, end: End, table: Callable[[Outcome], Floats]) -> Floats:
        def part(outcome: Outcome) -> Floats:
            (first, shape), values = outcome.columns[end], table(outcome)
            return values[..., first : first + prod(shape)].reshape(*values.shape[:-1], *shape)

        return read_only(self._joined(part, np.nan))

    def _joined(self, part: Callable[[Outcome], Any], missing: Any) -> Any:
        first = part(self._outcomes[0])
        if len(first) == len(self) and len(self._outcomes) == 1:
            return first
        joined = np.full((len(self), *first.shape[1:]), missing)
        for outcome in self._outcomes:
            joined[outcome.rows] = part(outcome)
        return joined

    def plot(self, *names: Names, **options: Any) -> Figure:
        """Draw every run, or their envelope if there are many."""
        return plot_sweep(self, *names, **options)

    def save(self, path: FilePath) -> None:
        """Write a row for each run, with its values and the recorded signals' last ones, as .csv, .npz or .mat."""
        save_table(self, path)

    def to_pandas(self) -> Any:
        """What `save` writes, as a DataFrame."""
        return table(self)


class _Failures(Mapping[int, SimulationError]):
    def __init__(self, rows: list[int], run_alone: Callable[[int], None]) -> None:
        self._errors: dict[int, SimulationError | None] = dict.fromkeys(rows)
        self._run_alone = run_alone

    def __getitem__(self, row: int) -> SimulationError:
        error = self._errors[row] = self._errors[row] or self._find(row)
        return error

    def _find(self, row: int) -> SimulationError:
        try:
            self._run_alone(row)
        except SimulationError as error:
            return SimulationError(str(error), error.time, error.block)
        except DiagramError as error:
            return SimulationError(str(error))
        return SimulationError("The run failed in the sweep, but not when repeated. Its Python code keeps a state.")

    def __contains__(self, row: object) -> bool:
        return row in self._errors

    def __iter__(self) -> Iterator[int]:
        return iter(self._errors)

    def __len__(self) -> int:
        return len(self._errors)


def _columns(rows: Mapping[str, Any]) -> Columns:
    if not isinstance(rows, Mapping) or not rows:
        raise LoopwrightError('Give the values to sweep by their paths, as in {"pid.kp": [1, 2, 3]}.')
    columns = {str(path): _column(path, values) for path, values in rows.items()}
    if len(set(counts := [len(column) for column in columns.values()])) > 1:
        found = ", ".join(f"'{path}' has {count}" for path, count in zip(columns, counts, strict=True))
        raise LoopwrightError(f"Each run needs one of each value, but {found}. For all combinations use designs.grid.")
    return columns


def _column(path: str, given: Any) -> Any:
    """An array if the values are numbers of one shape, and otherwise a list."""
    is_list = np.iterable(given) and not isinstance(given, str | Mapping)
    values: Any = given if is_list and isinstance(given, np.ndarray) else list(given) if is_list else []
    if not len(values):
        raise LoopwrightError(f"The values of '{path}' are {given!r:.60}. Give a list, with one for each run.")
    with suppress(ValueError):
        if not isinstance(values[0], Block) and (array := np.array(values)).dtype.kind in "fiub":
            return array
    return list(values)


def _without_seeds(table: Columns, diagram: Diagram, seed: int) -> tuple[Columns, Floats]:
    columns = dict(table)
    if "seed" not in columns or "seed" in diagram.parameters:
        return columns, np.broadcast_to(float(seed), len(next(iter(columns.values()))))
    seeds = columns.pop("seed")
    if (
        not isinstance(seeds, np.ndarray)
        or seeds.ndim > 1
        or not np.all((seeds >= 0) & (seeds <= 2**53) & (seeds % 1 == 0))
    ):
        raise LoopwrightError("Each seed must be a whole number from 0 to 2**53.")
    return columns, seeds.astype(float)


def _checked_workers(workers: int | None) -> int:
    if workers is not None and not (isinstance(workers, int) and workers > 0):
        raise LoopwrightError(f"'workers' is {workers!r:.60}. Give a whole number, 1 or more.")
    return workers or core_count()


def _default_times(model: Linked, launch: Launch, resume: Snapshot | None) -> Floats:
    """With fixed steps, or none, the times that one run would record. Otherwise an even grid."""
    program, start, stop, rates = launch.program, launch.start, launch.stop, launch.grids
    if not rates or (program.state_count and not launch.fixed_step):
        return np.linspace(float(start), float(stop), _DEFAULT_INTERVALS + 1)
    check_size(launch.rows * len(rates))
    if program.routines.jumps.size and not program.is_hybrid:
        pilot = complete(
            launch.changed(every_step=True), Numbers(model.numbers, launch.settings.seed), None, resume, None
        )
        if not pilot.has_failed:
            return pilot.kernel.times[: pilot.kernel.rows].copy()
    ticks: list[Any] = [[float(start), float(stop)]]
    for period, offset in rates:
        numbers = np.arange(max(ceil((start - offset) / period), 0), floor((stop - offset) / period) + 1)
        unit = lcm(period.denominator, offset.denominator)
        ticks.append((float(offset * unit) + numbers * float(period * unit)) / float(unit))
    return np.unique(np.concatenate(ticks))


def _distribute(executor: Executor, diagram: Diagram, columns: Columns, terms: Terms) -> list[Outcome]:
    seeds = terms.seeds
    size = max(ceil(len(seeds) / _MOST_SHARES), min(_SMALLEST_SHARE, ceil(len(seeds) / _SMALLEST_SHARE)))
    futures = {}
    for first in range(0, len(seeds), size):
        some = {path: column[first : first + size] for path, column in columns.items()}
        futures[executor.submit(_run_share, diagram, some, terms._replace(seeds=seeds[first : first + size]))] = first
    try:
        with closing(Progress("Sweeping", len(futures))) as progress:
            for done, _ in enumerate(as_completed(futures)):
                progress(done)
        return [part._replace(rows=part.rows + first) for future, first in futures.items() for part in future.result()]
    finally:
        for future in futures:
            future.cancel()


def _run_share(diagram: Diagram, columns: Columns, terms: Terms) -> list[Outcome]:
    try:
        groups = grouped(diagram, columns, len(terms.seeds))
    except DiagramError:
        return []
    return run_groups(diagram, columns, groups, terms, workers=1)
