"""The genetic algorithm."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from loopwright.errors import LoopwrightError
from loopwright.library.search.codings import Integers, coding_for
from loopwright.library.search.method import MAX_MEMBERS, Memory, Method, Probability, first_population
from loopwright.library.search.space import Array, Space


class GeneticAlgorithm(Method):
    """Selection, crossover and mutation, after Passino, *Biomimicry for Optimization, Control, and Automation*.

    Selection fills each slot with a parent. With probability `crossover`, a slot keeps its genes up to a random site
    and takes those of another slot after it. Each gene then mutates with probability `mutation`.
    """

    type: Literal["GeneticAlgorithm"] = "GeneticAlgorithm"
    iterations: int = Field(100, ge=1, description="The most generations to evaluate.")
    members: int = Field(100, ge=2, le=MAX_MEMBERS, description="The size of the population.")
    coding: Literal["decimal", "binary", "real"] = Field(
        "decimal", description="A gene is a decimal digit or a sign, a bit, or a whole trait."
    )
    digits: int | None = Field(None, ge=1, description="Digits per trait: by default 6 and a sign, or 20 bits.")
    whole_digits: int | None = Field(
        None, ge=-100, le=100, description="Decimal digits before the point: by default, what each bound needs."
    )
    spread: float = Field(0.1, gt=0, description="The deviation of a real gene's mutation, as a fraction of its range.")
    selection: Literal["roulette", "rank", "tournament"] = Field(
        "tournament", description="Parents are drawn in proportion to fitness or to rank, or win a tournament."
    )
    fitness: Literal["linear", "inverse"] = Field(
        "linear", description="The roulette's fitness for a cost J: fitness_offset - J, or 1 / (J + fitness_offset)."
    )
    fitness_offset: float | None = Field(
        None, description="By default, the generation's worst cost for linear fitness, and 0.1 for inverse fitness."
    )
    entrants: int = Field(2, ge=1, le=100, description="How many members meet in a tournament.")
    crossover: Probability = Field(0.8, description="The probability that a slot crosses with a mate.")
    sites: int = Field(1, ge=1, le=100, description="How many crossover sites to draw. Two that coincide cancel.")
    mutation: Probability = Field(0.05, description="The probability that a gene mutates.")
    elitism: bool = Field(True, description="Whether the best member passes unchanged to the next generation.")
    patience: int | None = Field(
        None, ge=1, description="Stop after this many changes in a row of at most `tolerance` in the best cost."
    )
    tolerance: float = Field(0.01, ge=0, description="The largest change in the best cost that counts as none.")

    def model_post_init(self, context: Any, /) -> None:
        if self.selection != "roulette" and (self.fitness != "linear" or self.fitness_offset is not None):
            raise LoopwrightError(
                f"GeneticAlgorithm: {self.selection} selection uses only the order of the costs. "
                "Set selection='roulette', or leave out 'fitness' and 'fitness_offset'."
            )

    def begin(self, space: Space, start: Array | None, rng: np.random.Generator) -> Memory:
        self._coding(space)  # Refuses a coding that cannot hold the bounds, before any cost is spent.
        return {**first_population(space, start, self.members, rng), "calm": 0.0}

    def propose(self, space: Space, memory: Memory, step: int) -> Array:
        return np.asarray(memory["population"])

    def learn(
        self, space: Space, memory: Memory, step: int, points: Array, costs: Array, rng: np.random.Generator
    ) -> Memory:
        best = costs.argmin()
        parents = self.select(costs, rng)
        if self.elitism:
            parents[best] = best
        children = self.breed(space, points.take(parents, axis=0), rng)
        if self.elitism:
            children[best] = points[best]
        cost = float(costs[best])
        calm = memory["calm"] + 1 if abs(cost - float(memory["cost"])) <= self.tolerance else 0.0
        return {"point": points[best], "cost": cost, "population": children, "calm": calm}

    def converged(self, memory: Memory) -> bool:
        return self.patience is not None and bool(memory["calm"] >= self.patience)

    def select(self, costs: Array, rng: np.random.Generator) -> Integers:
        """The index of a parent for each slot."""
        count = len(costs)
        if self.selection == "tournament":
            # The best of k uniform ranks has a known distribution, so one draw stands for the whole tournament.
            ranks = count * rng.random(count) ** (1 / self.entrants)
            return np.asarray((-costs).argsort(kind="stable").take(ranks.astype(np.int64), mode="clip"))
        weights = self._fitness(costs) if self.selection == "roulette" else _ranks(costs)
        wheel = weights.cumsum()
        return np.asarray(wheel[:-1].searchsorted(wheel[-1] * rng.random(count), side="right"))

    def breed(self, space: Space, parents: Array, rng: np.random.Generator) -> Array:
        """One child for each row of `parents`."""
        coding, count = self._coding(space), len(parents)
        draws = rng.random((2 + self.sites, count))
        mates = (np.arange(1, count + 1) + draws[0] * (count - 1)).astype(np.int64)
        sites = np.where(draws[1] < self.crossover, 1 + draws[2:] * (coding.genes - 1), coding.genes).astype(np.int64)
        own = coding.encode(parents)
        other = own.take(mates, axis=0, mode="wrap")
        for site in sites[:-1]:
            own, other = coding.splice(own, other, site), coding.splice(other, own, site)
        children = coding.splice(own, other, sites[-1])
        return space.snap(coding.decode(coding.mutate(children, self.mutation, rng)))

    def _coding(self, space: Space) -> Any:
        return coding_for(space, self.coding, self.digits, self.whole_digits, self.spread)

    def _fitness(self, costs: Array) -> Array:
        """Shares of the roulette wheel, the largest being 1. A failed member has none, unless all failed."""
        finite = costs < np.inf
        if not finite.any():
            return np.ones(len(costs))
        known = costs[finite]
        if self.fitness == "inverse":
            shifted = known + (0.1 if self.fitness_offset is None else self.fitness_offset)
            usable = shifted > 0
            fitness = shifted.min() / np.where(usable, shifted, 1.0)
        else:
            fitness = (known.max() if self.fitness_offset is None else self.fitness_offset) - known
            usable = fitness >= 0
        if not usable.all():
            raise LoopwrightError(
                f"GeneticAlgorithm: the cost {known[usable.argmin()]:g} has no positive {self.fitness} fitness. "
                "Raise 'fitness_offset', or use rank or tournament selection."
            )
        shares = np.zeros(len(costs))
        shares[finite] = fitness / fitness.max() if fitness.any() else 1.0
        return shares


def _ranks(costs: Array) -> Array:
    """1 for the dearest member, up to their number for the cheapest. Equal costs share the lower rank."""
    return 1.0 + len(costs) - np.sort(costs).searchsorted(costs, side="right")
