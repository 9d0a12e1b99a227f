"""Training runs whose controller is tested at intervals, with its learning frozen.

The run records the controller's parameters at each test time. The tests are then one sweep over that record, so they
cannot disturb the training, and nothing is compiled twice.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy from matplotlib.figure import Figure

from loopwright.blocks.block import Block
from loopwright.blocks.types import exact_time
from loopwright.compiler.graph import Floats
from loopwright.diagrams import Diagram
from loopwright.diagrams.flattening import flatten
from loopwright.errors import LoopwrightError, SimulationError
from loopwright.files import FilePath
from loopwright.library.critics.networks import Actor
from loopwright.library.keeping import freeze, learned
from loopwright.library.learning import Parameters
from loopwright.solver import Result, Snapshot, simulate, sweep
from loopwright.solver.records import Record
lazy from loopwright.library.critics.figures import learning_curve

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
            raise LoopwrightError(f"Training diverged at t = {self.diverged_at:.9g}. Try smaller gains.")
        return learned(self.result)["controller"]

    def plot(self, file: FilePath | None = None) -> Figure:
        """Draw the learning curve, and save any `file`."""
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
    exam = _Exam(design, test)
    times = _test_times(design, resume.time if isinstance(resume, Snapshot) else 0, every, stop)
    try:
        result = simulate(design, stop, times=times, record=exam.signals, seed=seed, resume=resume)
        diverged_at = result.time if result.stopped_by else None
    except SimulationError as error:
        result, diverged_at = error.result, error.time
    alive = result.t < (np.inf if diverged_at is None else diverged_at)
    return Training(result.t[alive], exam.scores(result, alive), diverged_at, result)


def trials(
    design: Diagram, test: Diagram, seeds: Sequence[int], *, every: Any, stop: Any = None, workers: int | None = None
) -> Trials:
    """`train` for each seed, on all cores or on `workers`. A run that diverges is noted, and the others go on."""
    exam, times = _Exam(design, test), _test_times(design, 0, every, stop)
    runs = sweep(design, {"seed": seeds}, stop, times=times, record=exam.signals, workers=workers)
    used = tuple(map(int, np.ravel(runs.rows["seed"])))
    ends = {row: error.time for row, error in runs.failures.items()} | runs.stopped
    alive = runs.t < np.array([[ends.get(row, np.inf)] for row in range(len(runs))])
    scores = np.full(alive.shape, np.nan)
    scores[alive] = exam.scores(runs, alive, workers)
    return Trials(used, runs.t, scores, {used[row]: time for row, time in sorted(ends.items())})


class _Exam:
    """A test with a design's controller in it, frozen. It is checked at once, so that a mistake costs no training."""

    def __init__(self, design: Diagram, test: Diagram) -> None:
        self.signals = _learned_signals(design)
        if not isinstance(test, Diagram) or not all(name in test for name in ("controller", "score")):
            raise LoopwrightError("The test must be a diagram with a block 'controller' and a block 'score'.")
        self._frozen = freeze(test.copy().replace("controller", design["controller"]))
        self._frozen.check()

    def scores(self, record: Record, rows: NDArray[np.bool_], workers: int | None = None) -> Floats:
        """The score of the parameters in each of the chosen rows of a training's record."""
        if not rows.any():
            return np.zeros(0)
        initials = {f"{name.removesuffix('.theta')}.initial": record[name][rows] for name in self.signals}
        runs = sweep(self._frozen, initials, times=[0], record=[SCORE], workers=workers)
        if runs.final[SCORE].ndim > 1:
            raise LoopwrightError(f"The test's '{SCORE}' has shape {runs.final[SCORE].shape[1:]}. Make it one number.")
        scores = np.where(runs.ok, runs.final[SCORE], np.inf)
        scores[list(runs.stopped)] = np.inf
        return scores


def _learned_signals(design: Diagram) -> list[str]:
    controller = design.blocks.get("controller")
    if isinstance(controller, Actor) and controller.borrows:
        raise LoopwrightError(
            f"'controller' borrows '{controller.borrows[0]}', so it cannot run alone in a test. "
            "Let it lend that group, and the critic borrow it: the training is the same."
        )
    parts = flatten(design).parts.items()
    paths = [path for path, part in parts if path.startswith("controller/") and isinstance(part.block, Parameters)]
    if not paths:
        raise LoopwrightError("There is nothing to test: the design needs a block 'controller' with Parameters in it.")
    return [f"{path}.theta" for path in paths]


def _test_times(design: Diagram, start: Any, every: Any, stop: Any) -> Floats:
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
    return np.array([first, *(count * interval for count in between), settings.stop], dtype=float)
