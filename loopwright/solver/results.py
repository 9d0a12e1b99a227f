"""The result of one run."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
lazy from matplotlib.figure import Figure

from loopwright.compiler.graph import Floats
from loopwright.diagrams.diagram import End
from loopwright.errors import LoopwrightError
from loopwright.files import FilePath
from loopwright.solver import snapshots
from loopwright.solver.kernels.hybrid import Hybrid
from loopwright.solver.kernels.switching import LOG_CELLS
from loopwright.solver.names import Names, full_name
from loopwright.solver.records import Record, read_only
from loopwright.solver.running.linked import Linked
from loopwright.solver.running.run import Run
lazy from loopwright.solver.reporting.exports import save, to_pandas
lazy from loopwright.solver.reporting.plots import phase, plot
lazy from loopwright.solver.reporting.report import write

_KINDS = ("event", "stop", "sliding starts", "sliding ends")


class Occurrence(NamedTuple):
    time: float
    block: str
    kind: str
    """An "event", a "stop", "sliding starts" or "sliding ends"."""


class Values(Mapping[str, Any]):
    """Values by name, each computed when it is asked for. A bare block's name will do, as elsewhere."""

    def __init__(self, names: Collection[str], compute: Callable[[str], Floats], noun: str = "signal") -> None:
        self._names, self._compute, self._noun = names, compute, noun

    @classmethod
    def of(cls, values: Mapping[str, Any], noun: str) -> Values:
        """The same values, all computed now."""
        computed = {name: np.asarray(value) for name, value in values.items()}
        return cls(computed, computed.__getitem__, noun)

    def __getitem__(self, name: object) -> Any:
        return self._compute(full_name(str(name), self._names, self._noun))[()]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self._names else default

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return repr(dict(self))


class Result(Record):
    """`result.t` holds the times, and `result["block.port"]` a signal, with time first."""

    def __init__(self, linked: Linked, run: Run) -> None:
        super().__init__(linked, linked.diagram, run.launch.settings)
        self._run, self._has_failed = run, run.has_failed
        self._arrays: dict[End, Floats | None] = {}
        self.t = read_only(run.kernel.times[: run.kernel.rows])
        self.signals = list(run.launch.names)

    def __repr__(self) -> str:
        return f"<Result: {len(self.signals)} signals at {len(self.t):,} times, up to t = {self.time:g}>"

    def __getstate__(self) -> dict[str, Any]:
        """Machine code cannot be pickled, so all that would be read from the run is read now."""
        names = ["time", "events", "stopped_by", "statistics", *([] if self._has_failed else ["snapshot"])]
        state = super().__getstate__() | {name: getattr(self, name) for name in names}
        state["final"], state["states"] = Values.of(self.final, "signal"), Values.of(self.states, "state")
        state["_arrays"] = {end: self._recorded(end) for end in self._linked.system.signals}
        state.pop("_run", None)
        return state

    def _recorded(self, end: End) -> Floats | None:
        if end not in self._arrays:
            self._arrays[end] = self._columns(end)
        return self._arrays[end]

    def _columns(self, end: End) -> Floats | None:
        program, rows = self._run.program, len(self.t)
        node = program.equations.signals[end]
        if (first := program.columns.get(node)) is None:
            return None
        table = self._run.kernel.record[: rows * program.width].reshape(rows, program.width)
        return read_only(table[:, first : first + node.size].reshape(rows, *node.shape))

    # The end of the run.

    @cached_property
    def time(self) -> float:
        """The time at which the run ended."""
        return float(self._run.kernel.now)

    @cached_property
    def final(self) -> Mapping[str, Any]:
        """The value of every signal at the end, whether it was recorded or not."""
        run = self._run
        return Values(run.launch.structure.names, lambda name: present(run, run.launch.structure.names[name]))

    @cached_property
    def states(self) -> Mapping[str, Any]:
        """Every state at the end, as "block.state". Sampled ones have not made the update of a hit at that time."""
        run, states = self._run, {str(end): state for end, state in self._linked.system.states.items()}

        def value(name: str) -> Floats:
            return run.value(states[name].leaf, run.before_last_hits if states[name].update else None).copy()

        return Values(states, value, "state")

    @cached_property
    def snapshot(self) -> snapshots.Snapshot:
        """What `simulate(diagram, resume=...)` needs to go on from the end."""
        if self._has_failed:
            raise LoopwrightError("A failed run has no snapshot. Stop it before the failure.")
        return snapshots.take(self._run, self._settings.seed, after_hits=True)

    @cached_property
    def events(self) -> list[Occurrence]:
        """The declared events that fired, and the starts and ends of sliding, in order."""
        return occurrences(self._run)

    @cached_property
    def stopped_by(self) -> str | None:
        """The block that ended the run early, if one did."""
        return stopper(self._run)

    @cached_property
    def statistics(self) -> dict[str, Any]:
        kernel = self._run.kernel
        counts: dict[str, Any] = {"solver": self._settings.solver, "steps": kernel.steps}
        if isinstance(kernel, Hybrid) and not kernel.is_fixed:
            counts |= {"rejected steps": kernel.rejections, "switchings": kernel.switchings}
            counts["stiff"] = "jacobian" in vars(kernel)
        return counts

    # What `reporting` does with a result. It is imported late, because matplotlib takes long to load.

    def plot(self, *names: Names, file: FilePath | None = None, title: str | None = None, axes: Any = None) -> Figure:
        """Draw signals against time, a panel for each name or list of names. With none, the main ones are chosen."""
        return plot(self, *names, file=file, title=title, axes=axes)

    def phase(self, *names: Names, **options: Any) -> Figure:
        """Draw one signal against another."""
        return phase(self, *names, **options)

    def save(self, path: FilePath) -> None:
        """Write the record as .csv, .npz or .mat."""
        save(self, path)

    def to_pandas(self) -> Any:
        """The record as a DataFrame over the time."""
        return to_pandas(self)

    def report(self, path: FilePath, *names: Names, note: str = "") -> None:
        """Write one HTML page with the diagram, its parameters and plots of the run."""
        write(self, path, *names, note=note)


def present(run: Run, end: End) -> Floats:
    """A signal's value at the instant that a run has just finished."""
    node = run.program.equations.signals[end]
    if node in run.program.columns and not run.has_failed:
        return run.view("observed")[run.program.columns[node] :][: node.size].reshape(node.shape).copy()
    return run.evaluate(node)


def occurrences(run: Run) -> list[Occurrence]:
    kernel, routines = run.kernel, run.program.routines
    if isinstance(kernel, Hybrid):
        log, blocks = kernel.log.reshape(-1, LOG_CELLS)[: kernel.log_rows].tolist(), routines.guard_blocks
        return [Occurrence(time, blocks[int(guard)], _KINDS[int(what)]) for time, guard, what in log]
    stops = zip(routines.system.events, routines.equations.conditions, strict=True) if run.was_stopped else ()
    return [
        Occurrence(float(kernel.now), block, "stop") for (block, _), when in stops if (run.evaluate(when) > 0).any()
    ]


def stopper(run: Run) -> str | None:
    return next(each.block for each in occurrences(run) if each.kind == "stop") if run.was_stopped else None
