"""The cost of many candidates at once: one sweep for each scenario."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from loopwright.diagrams import Diagram
from loopwright.errors import DiagramError, LoopwrightError, SimulationError
from loopwright.library.search.asktell import SEED_LIMIT
from loopwright.library.search.space import Array, Space
from loopwright.library.tuning.variables import Variables
from loopwright.solver import simulate, sweep
from loopwright.solver.designs import MAX_VALUES
from loopwright.solver.names import full_name, without_index
from loopwright.solver.running.linked import linked
from loopwright.solver.sweeping.groups import grouped

Combination = Literal["mean", "sum", "worst"]

_COMBINE: dict[Combination, Callable[..., Any]] = {"mean": np.mean, "sum": np.sum, "worst": np.max}
_NO_TIMES = np.zeros(0)


@dataclass(frozen=True, eq=False)
class Objective:
    """Call it with points of `space` as rows, to get the cost of each. A candidate with a failed run costs infinity.

    `Tuner.objective` makes one.
    """

    diagram: Diagram
    variables: Variables
    cost: str
    scenarios: Sequence[Mapping[str, Any]]
    seeds: Sequence[int]
    combine: Combination
    fresh_noise: bool
    workers: int | None = None
    executor: Executor | None = None
    data_ranges: Mapping[str, Array] = field(default_factory=dict)
    """For parameters that calls will set through `data`, the least and the most to expect, as two rows."""

    @property
    def space(self) -> Space:
        """The bounds and the names of the variables."""
        return self.variables.space

    def __call__(
        self, points: ArrayLike, noise: Sequence[int] | None = None, data: Mapping[str, Array] | None = None
    ) -> Array:
        """`noise` seeds fresh noise, which otherwise follows from the points. `data` has values for all the runs."""
        rows, repeats = self._checked(points), len(self.seeds)
        if (count := len(rows) * repeats) * self.space.size > MAX_VALUES:
            raise LoopwrightError(
                f"{count:,} runs at once are over the limit of {MAX_VALUES:,} values. Use fewer members or seeds."
            )
        columns = self.variables.columns(rows.repeat(repeats, axis=0))
        columns |= {path: np.broadcast_to(value, (count, *np.shape(value))) for path, value in (data or {}).items()}
        if self.fresh_noise:
            entropy = rows.ravel().view(np.uint32) if noise is None else noise
            columns["seed"] = np.random.default_rng(entropy).integers(SEED_LIMIT, size=count)
        elif self._has_own_seeds:
            columns["seed"] = np.tile(self.seeds, len(rows))
        costs = np.array([self._sweep(diagram, columns, count) for diagram in self.prepared])
        costs[~np.isfinite(costs)] = np.inf
        if costs.size == len(rows):
            return costs.ravel()
        with np.errstate(over="ignore"):
            return np.asarray(_COMBINE[self.combine](costs.reshape(-1, len(rows), repeats), axis=(0, 2)))

    def diagram_at(self, point: ArrayLike) -> Diagram:
        """A copy of the diagram, with the parameters of one point."""
        return self.diagram.with_parameters(self.variables.values(self._checked([point])[0]))

    def why_failed(self, point: Array, data: Mapping[str, Array] | None = None) -> str:
        """A sentence on what goes wrong at a point, if running it again shows that."""
        values = self.variables.values(point)
        for diagram in self.prepared:
            for seed in self.seeds:
                try:
                    simulate(
                        diagram, times=_NO_TIMES, record=self.cost, parameters={**values, **(data or {})}, seed=seed
                    )
                except LoopwrightError as error:
                    return f" With {values!r:.200}: {error}"
        return ""

    @cached_property
    def prepared(self) -> list[Diagram]:
        """The diagram of each scenario, checked."""
        diagrams = [self.diagram.with_parameters(scenario) for scenario in self.scenarios]
        extremes = self.variables.columns(np.stack([self.space.lower, self.space.upper])) | dict(self.data_ranges)
        for diagram in diagrams:
            self._check(diagram)
            # A sweep need not link the diagram again for values within ranges that it has seen.
            with suppress(DiagramError):
                grouped(diagram, extremes, 2)
        return diagrams

    @cached_property
    def _has_own_seeds(self) -> bool:
        return list(self.seeds) != [self.diagram.simulation.seed]

    def _sweep(self, diagram: Diagram, columns: dict[str, Any], count: int) -> Array:
        try:
            runs = sweep(
                diagram, columns, times=_NO_TIMES, record=self.cost, workers=self.workers, executor=self.executor
            )
        except DiagramError:
            # No row made a valid diagram. If the settings are at fault rather than the candidates, this says how.
            with suppress(SimulationError):
                simulate(diagram, times=_NO_TIMES, record=self.cost)
            return np.full(count, np.inf)
        return np.asarray(runs.final[self.cost])

    def _check(self, diagram: Diagram) -> None:
        structure = linked(diagram).structure
        shape = structure.system.signals[structure.names[full_name(self.cost, structure.names)]].node.shape
        if shape or without_index(self.cost) != self.cost:
            raise DiagramError(
                f"The cost '{self.cost}' must be a whole signal of one number. Add a block that makes it."
            )
        if "seed" in diagram.parameters and (self.fresh_noise or self._has_own_seeds):
            raise DiagramError("The diagram's parameter 'seed' hides the seed of its noise. Rename it.")
        points = [self.space.middle, self.space.lower, self.space.upper]
        self._check_fractions(diagram, points[_first_valid(diagram, map(self.variables.values, points))])

    def _check_fractions(self, diagram: Diagram, valid: Array) -> None:
        """A real variable for a parameter that counts would fail nearly everywhere, and so stay where it started."""
        values, step = self.variables.values(valid), np.minimum(self.space.width / 1000, 0.5)
        nearby = [self.variables.values(self.space.clip(point)) for point in (valid + step, valid - step)]
        for path, value in values.items():
            moved = [values | {path: near[path]} for near in nearby if near[path] != value]
            if moved and path not in self.variables.integer and not np.any(np.mod(value, 1)):
                try:
                    _first_valid(diagram, moved)
                except DiagramError as error:
                    raise DiagramError(f"{error} If '{path}' takes only whole numbers, list it in 'integer'.") from None

    def _checked(self, points: Any) -> Array:
        try:
            rows = np.asarray(points, float)
        except TypeError, ValueError:
            rows = np.zeros(0)
        if rows.shape[1:] != (self.space.size,) or not rows.size:
            raise LoopwrightError(f"The points are {points!r:.60}. Give rows of {', '.join(self.space.names):.200}.")
        return rows


def _first_valid(diagram: Diagram, choices: Iterable[Mapping[str, Any]]) -> int:
    """The index of the first overrides that the diagram takes. If it takes none, the first refusal is raised."""
    refusals = []
    for index, overrides in enumerate(choices):
        try:
            linked(diagram, overrides)
            return index
        except DiagramError as error:
            refusals.append(error)
    raise refusals[0]
