"""Deterministic searches that only compare costs.

Every batch starts with the current point, so that a tie keeps it, and a cost that changes with time is followed.
"""

from abc import abstractmethod
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from loopwright.library.search.method import Lengths, Memory, Method, best_of, first_point
from loopwright.library.search.space import Array, Space
from loopwright.solver.designs import corner_signs


class ShrinkingSearch(Method):
    """A search whose steps shrink as it closes in. Its memory's `scale` is their size, relative to the first."""

    step: Lengths | None = Field(None, description="The first step along each variable: by default, 10% of the box.")
    tolerance: float = Field(1e-6, ge=0, description="Stop when the steps are below this fraction of the first.")

    def first_steps(self, space: Space) -> Array:
        return space.lengths("step", self.step, 0.1)

    def converged(self, memory: Memory) -> bool:
        return bool(memory["scale"] < self.tolerance)


class PatternSearch(ShrinkingSearch):
    """Moves to the best point of a pattern if that is strictly better, and otherwise halves the pattern."""

    @abstractmethod
    def directions(self, size: int) -> Array:
        """The pattern, one direction a row."""

    def begin(self, space: Space, start: Array | None, rng: np.random.Generator) -> Memory:
        return {"point": first_point(space, start), "cost": np.inf, "scale": 1.0}

    def propose(self, space: Space, memory: Memory, step: int) -> Array:
        moves = memory["scale"] * self.first_steps(space) * self.directions(space.size)
        return np.vstack([memory["point"], space.snap(memory["point"] + moves)])

    def learn(
        self, space: Space, memory: Memory, step: int, points: Array, costs: Array, rng: np.random.Generator
    ) -> Memory:
        moved = (points[costs.argmin()] != points[0]).any()
        return {**best_of(points, costs), "scale": memory["scale"] * (1.0 if moved else 0.5)}


class CoordinateSearch(PatternSearch):
    """Pattern search one step up and down each axis."""

    type: Literal["CoordinateSearch"] = "CoordinateSearch"

    def directions(self, size: int) -> Array:
        return np.vstack([np.eye(size), -np.eye(size)])


class FactorialSearch(PatternSearch):
    """Pattern search over all the corners of a box around the point."""

    type: Literal["FactorialSearch"] = "FactorialSearch"

    def directions(self, size: int) -> Array:
        # In Gray-code order, which for two variables goes round the square: ++, +-, --, -+.
        signs = corner_signs(size)
        order = np.arange(len(signs))
        return -signs.take(order ^ (order >> 1), axis=0)


class MultidirectionalSearch(ShrinkingSearch):
    """Torczon's search: a simplex is reflected through its best vertex, then expanded by 2 or contracted by 1/2.

    The first batch is the simplex. Each later one holds all three moves, so an iteration takes one batch.
    """

    type: Literal["MultidirectionalSearch"] = "MultidirectionalSearch"

    extra_batches: ClassVar[int] = 1

    def begin(self, space: Space, start: Array | None, rng: np.random.Generator) -> Memory:
        point = first_point(space, start)
        edges = space.simplex_edges(point, self.first_steps(space))
        return {"point": point, "cost": np.inf, "edges": edges, "scale": 1.0}

    def propose(self, space: Space, memory: Memory, step: int) -> Array:
        moves = [factor * memory["edges"] for factor in self._factors(step)]
        return np.vstack([memory["point"], space.snap(memory["point"] + np.vstack(moves))])

    def learn(
        self, space: Space, memory: Memory, step: int, points: Array, costs: Array, rng: np.random.Generator
    ) -> Memory:
        move = 0
        if step:
            reflected, expanded, _ = costs[1:].reshape(3, -1).min(axis=1)
            move = 2 if reflected >= costs[0] else int(expanded < reflected)
        rows = np.append(0, 1 + move * space.size + np.arange(space.size))
        order = costs[rows].argsort(kind="stable")
        # The edges ignore clipping and rounding, which would flatten the simplex for good.
        vertices = np.vstack([np.zeros(space.size), self._factors(step)[move] * memory["edges"]])[order]
        edges = vertices[1:] - vertices[0]
        scale = np.abs(edges / self.first_steps(space)).max()
        return {**best_of(points[rows], costs[rows]), "edges": edges, "scale": scale}

    @staticmethod
    def _factors(step: int) -> tuple[float, ...]:
        return (-1.0, -2.0, 0.5) if step else (1.0,)


class CoordinateDescent(Method):
    """A line search along each axis in turn. It samples the whole range, then ever closer around the best point."""

    type: Literal["CoordinateDescent"] = "CoordinateDescent"
    iterations: int = Field(1000, ge=1, description="The most batches to evaluate. A line search takes several.")
    samples: int = Field(16, ge=4, le=10_000, description="How many points on the line a batch holds.")
    tolerance: float = Field(
        1e-6, gt=0, description="A line search's precision, as a fraction of the box. Stop when none moves further."
    )

    def begin(self, space: Space, start: Array | None, rng: np.random.Generator) -> Memory:
        point = first_point(space, start)
        return {"point": point, "cost": np.inf, "origin": point, "axis": 0.0, "reach": 1.0, "unsettled": space.size}

    def propose(self, space: Space, memory: Memory, step: int) -> Array:
        point, axis = memory["point"], int(memory["axis"])
        reach = memory["reach"] * space.width
        line = np.tile(point, (1 + self.samples, 1))
        line[1:, axis] = np.linspace(space.clip(point - reach)[axis], space.clip(point + reach)[axis], self.samples)
        return space.snap(line)

    def learn(
        self, space: Space, memory: Memory, step: int, points: Array, costs: Array, rng: np.random.Generator
    ) -> Memory:
        best, axis = best_of(points, costs), int(memory["axis"])
        spacing = (points[-1, axis] - points[1, axis]) / (self.samples - 1)
        if spacing > (1 if space.integer[axis] else self.tolerance * space.width[axis]):
            return {**best, "reach": spacing / space.width[axis]}
        moved = abs(best["point"] - memory["origin"])[axis] > self.tolerance * space.width[axis]
        unsettled = (space.size if moved else memory["unsettled"]) - 1
        return {**best, "origin": best["point"], "axis": (axis + 1) % space.size, "reach": 1.0, "unsettled": unsettled}

    def converged(self, memory: Memory) -> bool:
        return bool(memory["unsettled"] <= 0)
