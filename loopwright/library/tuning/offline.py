"""A tuner's whole search, outside any run."""

import csv
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from loopwright.diagrams import Diagram
from loopwright.errors import LoopwrightError
from loopwright.files import FilePath, replacing
from loopwright.library.search import History, Outcome, Search
from loopwright.library.tuning.checkpoints import Checkpoint
from loopwright.library.tuning.objective import Objective
from loopwright.library.tuning.tuner import Tuner
from loopwright.solver.progress import Progress


@dataclass(frozen=True, repr=False)
class Tuned:
    """The wrapped diagram with the best parameters in place, ready to run, and how the search went.

    `names` has the name of each column of `history.path`.
    """

    diagram: Diagram
    parameters: dict[str, Any]
    cost: float
    outcome: Outcome
    names: tuple[str, ...]

    @property
    def history(self) -> History:
        return self.outcome.history

    def save_history(self, path: FilePath) -> None:
        """Write a CSV row for each batch: the totals, and where the method stood."""
        history = self.history
        rows = np.column_stack([history.evaluations, history.best_cost, history.cost, history.path])
        with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            headings = ["evaluations", "best cost", "cost", *self.names]
            csv.writer(file, lineterminator="\n").writerows([headings, *rows.tolist()])

    def __repr__(self) -> str:
        return f"<Tuned: cost {self.cost:.6g} at {self.parameters}, of {self.outcome.evaluations:,} candidates>"


def tune(
    source: Tuner | Diagram,
    *,
    seed: int | None = None,
    checkpoint: FilePath | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
) -> Tuned:
    """Do the search of a tuner, or of the only tuner in a diagram.

    `seed` seeds the search, and is by default that of the diagram around the tuner. The file `checkpoint` is written
    as the search goes, and if it is there already the search goes on from it. The other options are those of `sweep`.
    """
    tuner, around = (source, Diagram()) if isinstance(source, Tuner) else (find_tuner(source), source)
    seed = around.simulation.seed if seed is None else seed
    objective, new = tuner.objective(workers=workers, executor=executor), tuner.search(seed)
    _ = objective.prepared
    store = Checkpoint(checkpoint, tuner, int(seed))
    search = store.resumed(new)
    _finish(search, objective, seed, store)
    try:
        outcome = search.outcome()
    except LoopwrightError as error:
        raise LoopwrightError(f"{error}{objective.why_failed(search.current[0])}") from None
    point, cost = outcome.point, outcome.cost
    if tuner.fresh_noise and search.current[1] < np.inf:
        point, cost = search.current  # The lowest cost ever seen may only have been lucky.
    diagram = objective.diagram_at(point)
    diagram.name = f"{around.name}_tuned" if around.name else "tuned"
    return Tuned(diagram, objective.variables.values(point), cost, outcome, objective.space.names)


def _finish(search: Search, objective: Objective, seed: int, store: Checkpoint) -> None:
    with closing(Progress("Tuning", search.method.iterations)) as progress:
        while not search.done:
            try:
                costs = objective(search.ask(), (seed, search.batches))
            except BaseException:
                store.save(search)  # Only here: an interruption within `tell` could leave half a generation.
                raise
            search.tell(costs)
            store.save_if_due(search)
            progress(search.batches)
    store.save(search)


def find_tuner(diagram: Diagram, path: str | None = None) -> Tuner:
    """The tuner at a path, or else the only one at the top of a diagram."""
    if not isinstance(diagram, Diagram):
        raise LoopwrightError(f"Expected a Tuner or a diagram that holds one, not {diagram!r:.60}.")
    tuners = {name: block for name in ([path] if path else diagram) if isinstance(block := diagram[name], Tuner)}
    if path and not tuners:
        raise LoopwrightError(f"'{path}' is a {type(diagram[path]).__name__}, not a Tuner.")
    if not tuners:
        raise LoopwrightError("The diagram has no Tuner block. Wrap it in one, or in a shell give --bounds and --cost.")
    if len(tuners) > 1:
        raise LoopwrightError(f"The diagram has several tuners. Name one: {', '.join(tuners)}.")
    return tuners.popitem()[1]
