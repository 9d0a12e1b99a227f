"""Searches that perturb one point, and tolerate noise in the cost."""

from abc import abstractmethod
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from loopwright.library.search.method import (
    MAX_MEMBERS,
    Lengths,
    Memory,
    Method,
    Probability,
    best_of,
    first_point,
    first_population,
)
from loopwright.library.search.space import Array, Space

FIRST_MOVE = 0.1  # Of the box, when the gain is automatic.


class StochasticApproximation(Method):
    """Descent along a gradient that is estimated from pairs of probes. For j = 1, 2, ...

    point <- clip(point - gain / (delay + j)^gain_decay * gradient),  probing at +- probe / j^probe_decay

    One last batch evaluates the final point.
    """

    iterations: int = Field(200, ge=1, description="How many steps to take.")
    gain: Lengths | None = Field(
        None, description="The step per unit of gradient. By default the steepest yet moves a tenth of the box."
    )
    delay: float | None = Field(None, ge=0, description="Added to j in the gain: by default, iterations / 10.")
    gain_decay: float = Field(0.602, ge=0, le=1, description="The exponent with which the gain falls.")
    probe: Lengths | None = Field(None, description="The first distance to a probe: by default, 2% of the box.")
    probe_decay: float = Field(0.101, ge=0, le=1, description="The exponent with which the probes close in.")
    clip_probes: bool = Field(True, description="Whether probes stay in the box. One outside is never the answer.")

    extra_batches: ClassVar[int] = 1

    @abstractmethod
    def directions(self, size: int, rng: np.random.Generator) -> Array:
        """One row for each pair of probes. Each variable is nonzero in exactly one row."""

    def begin(self, space: Space, start: Array | None, rng: np.random.Generator) -> Memory:
        if self.gain is not None:
            space.per_variable("gain", self.gain)
        point, directions = first_point(space, start), self.directions(space.size, rng)
        return {"point": point, "cost": np.inf, "iterate": point, "safe": point, "signs": directions, "steepest": 0.0}

    def propose(self, space: Space, memory: Memory, step: int) -> Array:
        if step == self.iterations:
            return np.array([memory["point"]])
        distances = np.maximum(space.lengths("probe", self.probe, 0.02) / (step + 1) ** self.probe_decay, space.integer)
        probes = memory["iterate"] + distances * np.vstack([memory["signs"], -memory["signs"]])
        return space.snap(probes) if self.clip_probes else space.round(probes)

    def learn(
        self, space: Space, memory: Memory, step: int, points: Array, costs: Array, rng: np.random.Generator
    ) -> Memory:
        if step == self.iterations:
            return {"cost": costs[0]}
        here, finite = memory["iterate"], np.isfinite(costs)
        if finite.all():
            changes = {**self._descend(space, memory, step, points, costs), "safe": here, "cost": costs.mean()}
        elif finite.any():
            # There is no gradient across a failure, but the probes show where it is safe.
            changes = {"iterate": points[costs.argmin()], "cost": costs.min()}
        else:
            changes = {"iterate": (here + memory["safe"]) / 2, "cost": np.inf}
        iterate = space.clip(changes["iterate"])
        return {**changes, "iterate": iterate, "point": space.round(iterate), "signs": self.directions(space.size, rng)}

    def _descend(self, space: Space, memory: Memory, step: int, points: Array, costs: Array) -> Memory:
        pairs = len(costs) // 2
        rises = (costs[:pairs] - costs[pairs:]) @ np.abs(memory["signs"])
        runs = (points[:pairs] - points[pairs:]).sum(axis=0)
        gradient = np.divide(rises, runs, out=np.zeros(space.size), where=runs != 0)
        steepest = max(float(memory["steepest"]), np.abs(gradient * space.width).max())
        delay = self.iterations / 10 if self.delay is None else self.delay
        if self.gain is None:
            gain = FIRST_MOVE * space.width**2 / (steepest or 1.0) * (delay + 1) ** self.gain_decay
        else:
            gain = np.asarray(self.gain)
        move = gain / (delay + step + 1) ** self.gain_decay * gradient
        return {"iterate": memory["iterate"] - move, "steepest": steepest}


class SPSA(StochasticApproximation):
    """Spall's simultaneous perturbation: two probes a step, which move every variable by a random sign."""

    type: Literal["SPSA"] = "SPSA"

    def directions(self, size: int, rng: np.random.Generator) -> Array:
        return np.where(rng.random((1, size)) < 0.5, -1.0, 1.0)


class FiniteDifferences(StochasticApproximation):
    """Kiefer and Wolfowitz's central differences: two probes a step for each variable."""

    type: Literal["FiniteDifferences"] = "FiniteDifferences"

    def directions(self, size: int, rng: np.random.Generator) -> Array:
        return np.eye(size)


class SetBasedSearch(Method):
    """Keeps the best member, scatters the others around it, and now and then redraws one anywhere in the box."""

    type: Literal["SetBasedSearch"] = "SetBasedSearch"
    iterations: int = Field(100, ge=1, description="How many generations to evaluate.")
    members: int = Field(20, ge=2, le=MAX_MEMBERS, description="The size of the population.")
    scatter: Lengths | None = Field(
        None, description="The deviation around the best: by default, 5% of the box. Integers move by -1, 0 or 1."
    )
    mutation: Probability = Field(0.1, description="The probability of a uniform redraw.")
    mutants: Literal["one", "each"] = Field(
        "each", description="Whether that chance is for one member a generation, or for each but the best."
    )

    def begin(self, space: Space, start: Array | None, rng: np.random.Generator) -> Memory:
        space.lengths("scatter", self.scatter, 0.05)  # Refuses a wrong count, before any cost is spent.
        return first_population(space, start, self.members, rng)

    def propose(self, space: Space, memory: Memory, step: int) -> Array:
        return np.asarray(memory["population"])

    def learn(
        self, space: Space, memory: Memory, step: int, points: Array, costs: Array, rng: np.random.Generator
    ) -> Memory:
        best, shape = best_of(points, costs), (self.members - 1, space.size)
        normal = space.lengths("scatter", self.scatter, 0.05) * rng.standard_normal(shape)
        others = space.snap(best["point"] + np.where(space.integer, rng.integers(-1, 2, shape), normal))
        (redrawn,) = (rng.random(len(others) if self.mutants == "each" else 1) < self.mutation).nonzero()
        others[redrawn] = space.sample(len(redrawn), rng)
        return {**best, "population": np.vstack([best["point"], others])}
