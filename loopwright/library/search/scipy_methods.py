"""SciPy's optimisers, turned inside out.

SciPy calls the cost itself and keeps its state to itself. So it is started afresh for each iteration, from the
population or simplex in the memory, with a cost function that only replays what is known and notes what is asked.
"""

from typing import Any, Literal

import numpy as np
from pydantic import Field
lazy from scipy.optimize import Bounds, differential_evolution, minimize

from loopwright.library.search.direct import ShrinkingSearch
from loopwright.library.search.method import (
    MAX_MEMBERS,
    Memory,
    Method,
    Probability,
    best_of,
    first_point,
    first_population,
)
from loopwright.library.search.space import Array, Space


class DifferentialEvolution(Method):
    """Storn and Price's differential evolution, with trial points from `scipy.optimize.differential_evolution`."""

    type: Literal["DifferentialEvolution"] = "DifferentialEvolution"
    iterations: int = Field(100, ge=1, description="The most generations to evaluate.")
    members: int = Field(40, ge=6, le=MAX_MEMBERS, description="The size of the population.")
    strategy: Literal["best1bin", "best2bin", "rand1bin", "rand2bin", "randtobest1bin", "currenttobest1bin"] = Field(
        "best1bin", description="SciPy's name for the way that trial points are made."
    )
    weight: float | None = Field(
        None, gt=0, lt=2, description="The factor on a difference: by default, drawn from 0.5 to 1 each generation."
    )
    crossover: Probability = Field(0.7, description="The probability that a variable comes from the mutant.")
    tolerance: float = Field(1e-6, ge=0, description="Stop when the members span less than this fraction of the box.")

    def begin(self, space: Space, start: Array | None, rng: np.random.Generator) -> Memory:
        memory = first_population(space, start, self.members, rng)
        return {**memory, "costs": np.full(self.members, np.inf), "trials": memory["population"], "scale": 1.0}

    def propose(self, space: Space, memory: Memory, step: int) -> Array:
        return np.asarray(memory["trials"])

    def learn(
        self, space: Space, memory: Memory, step: int, points: Array, costs: Array, rng: np.random.Generator
    ) -> Memory:
        population = np.where((costs <= memory["costs"])[:, None], points, memory["population"])
        costs = np.minimum(costs, memory["costs"])
        order = costs.argsort(kind="stable")
        population, costs = population[order], costs[order]
        return {
            **best_of(population, costs),
            "population": population,
            "costs": costs,
            "trials": self._trials(space, population, rng),
            "scale": (np.ptp(population, axis=0) / space.width).max(),
        }

    def converged(self, memory: Memory) -> bool:
        return bool(memory["scale"] < self.tolerance)

    def _trials(self, space: Space, ranked: Array, rng: np.random.Generator) -> Array:
        """A rival for each member of a population whose best comes first."""
        asked = []

        def ranks(columns: Array) -> Any:
            asked.append(columns.T)
            return np.arange(float(self.members))

        options: dict[str, Any] = {
            "strategy": self.strategy,
            "mutation": self.weight or (0.5, 1.0),
            "recombination": self.crossover,
            "integrality": space.integer,
            "updating": "deferred",
            "vectorized": True,
            "polish": False,
        }
        bounds = Bounds(space.lower, space.upper)
        differential_evolution(ranks, bounds, init=ranked, maxiter=1, rng=rng, **options)
        return space.snap(asked[-1])


class _CostNeededError(Exception):
    """Carries a point out of SciPy, when the replay has no cost for it."""


class NelderMead(ShrinkingSearch):
    """Nelder and Mead's simplex, from `scipy.optimize.minimize`. After the first simplex, a batch is one point."""

    type: Literal["NelderMead"] = "NelderMead"
    iterations: int = Field(2000, ge=1, description="The most batches to evaluate.")

    def begin(self, space: Space, start: Array | None, rng: np.random.Generator) -> Memory:
        point = first_point(space, start)
        simplex = np.vstack([point, point + space.simplex_edges(point, self.first_steps(space))])
        # The costs of the vertices, then at most a reflection, a contraction and a shrink.
        costs = np.zeros(2 * space.size + 3)
        return {
            "point": point,
            "cost": np.inf,
            "simplex": simplex,
            "costs": costs,
            "known": 0,
            "next": point,
            "scale": 1,
        }

    def propose(self, space: Space, memory: Memory, step: int) -> Array:
        return space.snap(memory["next"][None] if step else memory["simplex"])

    def learn(
        self, space: Space, memory: Memory, step: int, points: Array, costs: Array, rng: np.random.Generator
    ) -> Memory:
        simplex, known = memory["simplex"], np.append(memory["costs"][: int(memory["known"])], costs)
        try:
            while True:
                simplex, known = self._iterate(space, simplex, known)
        except _CostNeededError as needed:
            return {
                **best_of(space.snap(simplex), known[: len(simplex)]),
                "simplex": simplex,
                "costs": np.pad(known, (0, len(memory["costs"]) - len(known))),
                "known": len(known),
                "next": needed.args[0],
                "scale": (np.ptp(simplex, axis=0) / self.first_steps(space)).max(),
            }

    @staticmethod
    def _iterate(space: Space, simplex: Array, known: Array) -> tuple[Array, Array]:
        """The next simplex and its costs, if the known costs reach that far."""
        replay = iter(known)

        def cost(point: Array) -> float:
            for value in replay:
                return float(value)
            raise _CostNeededError(point)

        # SciPy counts the first simplex as an iteration. A negative tolerance leaves the stopping to us.
        options: Any = {"initial_simplex": simplex, "maxiter": 2, "xatol": -1.0}
        bounds = Bounds(space.lower, space.upper)
        vertices, costs = minimize(cost, simplex[0], method="Nelder-Mead", bounds=bounds, options=options).final_simplex
        return vertices, costs
