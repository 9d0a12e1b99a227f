"""The box that a search explores."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from loopwright.errors import LoopwrightError
from loopwright.solver.designs import checked_bounds

Array = NDArray[np.floating[Any]]


class Space:
    """Real or integer variables, each between two finite bounds that are themselves allowed.

    `lower`, `upper` and `integer` each hold one entry per variable, or one for all. `names` appear in messages.
    """

    def __init__(
        self, lower: ArrayLike, upper: ArrayLike, integer: ArrayLike = False, names: Sequence[str] | None = None
    ) -> None:
        try:
            lows, highs, whole, _ = np.broadcast_arrays(
                lower, upper, np.asarray(integer, bool), np.empty(len(names) if names else 1)
            )
        except TypeError, ValueError:
            raise LoopwrightError(
                f"lower={lower!r}, upper={upper!r}, integer={integer!r} and names={names} do not match. "
                "Give each one entry per variable."
            ) from None
        if lows.ndim != 1 or not lows.size:
            raise LoopwrightError(f"The bounds have shape {lows.shape}. Give a flat list for at least one variable.")
        self.size = lows.size
        self.names = tuple(names or (f"x{index + 1}" for index in range(self.size)))
        if len(set(self.names)) != self.size:
            raise LoopwrightError(f"{self.size} variables need {self.size} different names, but got {names}.")
        pairs = zip(lows.tolist(), highs.tolist(), strict=True)
        self.lower: Array
        self.upper: Array
        self.lower, self.upper = np.array(list(map(checked_bounds, self.names, pairs, whole, strict=True))).T.copy()
        self.width = self.upper - self.lower
        self.integer = whole.copy()
        self._any_integer = bool(whole.any())
        self.middle = self.snap(self.lower + self.width / 2)

    def to_dict(self) -> dict[str, Any]:
        """The constructor's arguments as plain data."""
        arrays = {"lower": self.lower, "upper": self.upper, "integer": self.integer}
        return {**{key: array.tolist() for key, array in arrays.items()}, "names": list(self.names)}

    def __repr__(self) -> str:
        return f"Space({', '.join(f'{key}={value}' for key, value in self.to_dict().items())})"

    def clip(self, points: Array) -> Array:
        """The nearest points in the box, whole or not."""
        return np.minimum(np.maximum(points, self.lower), self.upper)

    def round(self, points: Array) -> Array:
        """The points with their integer variables made whole."""
        return np.where(self.integer, np.rint(points), points) if self._any_integer else points

    def snap(self, points: Array) -> Array:
        """The nearest allowed points."""
        return self.round(self.clip(points))

    def contains(self, points: Array) -> NDArray[np.bool_]:
        """Which points lie in the box."""
        return np.asarray(((points >= self.lower) & (points <= self.upper)).all(axis=-1))

    def sample(self, count: int, rng: np.random.Generator) -> Array:
        """Uniform random points, in which every allowed integer is equally likely."""
        return self.snap(self.lower - self.integer / 2 + (self.width + self.integer) * rng.random((count, self.size)))

    def per_variable(self, what: str, values: ArrayLike) -> Array:
        """One finite number for each variable, given as many or one for all."""
        try:
            numbers = np.full(self.size, values, float)
        except TypeError, ValueError:
            numbers = np.array([np.nan])
        if not np.isfinite(numbers).all():
            raise LoopwrightError(
                f"'{what}' is {values!r}. Give one finite number, or one for each of {', '.join(self.names)}."
            )
        return numbers

    def lengths(self, what: str, values: ArrayLike | None, fraction: float) -> Array:
        """A distance along each variable: `values`, or else a `fraction` of the box; at least 1 for an integer."""
        lengths = fraction * self.width if values is None else self.per_variable(what, values)
        return np.asarray(np.maximum(lengths, self.integer))

    def simplex_edges(self, corner: Array, lengths: Array) -> Array:
        """One edge along each axis from `corner`: upward, unless that leaves the box and there is more room below."""
        above, below = self.upper - corner, corner - self.lower
        upward = (lengths <= above) | (above >= below)
        return np.diag(np.where(upward, np.minimum(lengths, above), -np.minimum(lengths, below)))
