"""Training runs whose controller is tested at intervals, with its learning frozen.

The run records the controller's parameters at each test time. The tests are then one sweep over that record, so they
cannot disturb the training, and nothing is compiled twice.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from loopwright.blocks.block import Block
from loopwright.blocks.types import exact_time
from loopwright.compiler.graph import Floats
from loopwright.diagrams import Diagram
from loopwright.diagrams.flattening import flatten
from loopwright.errors import LoopwrightError, SimulationError
from loopwright.files import FilePath
from loopwright.library.keeping import freeze, learned
from loopwright.library.learning import Parameters
from loopwright.solver import Result, Snapshot, simulate, sweep

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SCORE = "score.y"
"""The signal of a test diagram whose last value is the test's result."""

_MOST_TESTS = 100_000


@dataclass(frozen=True)
class Training:
    """One training run: the score of the frozen controller at each time in `t`."""

    t: Floats
    scores: Floats
    """Infinite for a test that failed or was stopped."""
    diverged_at: float | None
    """The time at which the run failed or was stopped, if it was."""
    result: Result

    @property
    def controller(self) -> Block:
        """The controller as training left it. It saves, and runs, in any diagram."""
        if self.diverged_at is not None:
            raise LoopwrightError(f"Training diverged at t = {self.diverged_at:g}. Try smaller gains, or another seed.")
        return learned(self.result)["controller"]

    def plot(self, file: FilePath | None = None) -> "Figure":
        """Draw the learning curve, and save any `file`."""
        from loopwright.library.critics.figures import learning_curve

        return learning_curve(self, file)


@dataclass(frozen=True)
class Trials:
    """Training runs that differ in their seeds. `scores` has a row for each, and is NaN once the run has diverged."""

    seeds: tuple[int, ...]
    t: Floats
    scores: Floats
    diverged_at: dict[int, float]
    """For the seed of each run that failed or was stopped, the time at which it was."""

    @property
    def stable(self) -> Floats:
        """The rows of `scores` whose runs went on to the end."""
        return self.scores[[seed not in self.diverged_at for seed in self.seeds]]


def train(
    design: Diagram,
    test: Diagram,
    *,
    every: Any,
    stop: Any = None,
    seed: int | None = None,
    resume: Snapshot | None = None,
) -> Training:
    """Run a design, and score its block `controller` in the diagram `test` at the start, at intervals and at the end.

    The controller takes the place of the test's own. `resume` goes on from the `result.snapshot` of an earlier run.
    """
    times = _test_times(design, 0 if resume is None else resume.time, every, stop)
    signals = _learned_signals(design)
    try:
        result = simulate(design, stop=times[-1], times=times, record=signals, seed=seed, resume=resume)
        diverged_at = result.time if result.stopped_by else None
    except SimulationError as error:
        result, diverged_at = error.result, error.time
    kept = result.t < (np.inf if diverged_at is None else diverged_at)
    scores = _scores(design, test, {name: result[name][kept] for name in signals})
    return Training(result.t[kept], scores, diverged_at, result)


def trials(design: Diagram, test: Diagram, seeds: Iterable[int], *, every: Any, stop: Any = None) -> Trials:
    """`train` for each seed, on all cores. A run that diverges is noted, and the others go on."""
    seeds, times, signals = tuple(seeds), _test_times(design, 0, every, stop), _learned_signals(design)
    runs = sweep(design, {"seed": seeds}, stop=times[-1], times=times, record=signals)
    ends = {row: error.time for row, error in runs.failures.items()} | runs.stopped
    alive = runs.t < np.array([[ends.get(row, np.inf)] for row in range(len(seeds))])
    scores = np.full(alive.shape, np.nan)
    scores[alive] = _scores(design, test, {name: runs[name][alive] for name in signals})
    return Trials(seeds, runs.t, scores, {seeds[row]: time for row, time in sorted(ends.items())})


def _test_times(design: Diagram, start: Any, every: Any, stop: Any) -> list[Fraction]:
    """The start, the multiples of `every` after it, and the stop."""
    settings = design.simulation.updated({} if stop is None else {"stop": stop})
    if settings.stop is None:
        raise LoopwrightError("The design has no stop time. Give one, as in stop=10_000.")
    try:
        first, interval = exact_time(start), exact_time(every)
    except ValueError as error:
        raise LoopwrightError(f"'every' is {every!r:.60}: {error}.") from None
    if interval * _MOST_TESTS <= settings.stop - first:
        raise LoopwrightError(f"'every' is {every}, which asks for over {_MOST_TESTS:,} tests. Make it longer.")
    if settings.stop <= first:
        raise LoopwrightError(f"Training starts at t = {first}, so the stop time must be later than that.")
    between = range(first // interval + 1, -(-settings.stop // interval))
    return [first, *(count * interval for count in between), settings.stop]


def _learned_signals(design: Diagram) -> list[str]:
    parts = flatten(design).parts.items()
    paths = [path for path, part in parts if path.startswith("controller/") and isinstance(part.block, Parameters)]
    if not paths:
        raise LoopwrightError("There is nothing to test: the design needs a block 'controller' with Parameters in it.")
    return [f"{path}.theta" for path in paths]


def _scores(design: Diagram, test: Diagram, records: Mapping[str, Floats]) -> Floats:
    """The test's score for each row of the controller's recorded parameters."""
    frozen = freeze(test.copy().replace("controller", design["controller"]))
    rows = {f"{name.removesuffix('.theta')}.initial": values for name, values in records.items()}
    runs = sweep(frozen, rows, times=[0], record=[SCORE])
    scores = np.where(runs.ok, runs.final[SCORE], np.inf)
    scores[list(runs.stopped)] = np.inf
    return scores
