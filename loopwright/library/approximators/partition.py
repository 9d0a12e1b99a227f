"""Sets that divide up each input, and the grids of rules that they span."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, Self

import numpy as np
from pydantic import Field, PositiveInt
lazy from matplotlib.figure import Figure

from loopwright.blocks.block import Signal, Values
from loopwright.blocks.types import Array, Matrix
from loopwright.compiler import Tracer, stop_gradient
from loopwright.compiler.graph import Floats
from loopwright.compiler.indexing import Shape
from loopwright.files import FilePath
from loopwright.library.approximators.base import MOST_PARAMETERS, Approximator, Groups
lazy from loopwright.library.approximators import plots

_FARTHEST = 1e6
"""How many spreads away an input may seem. Much further, rounding would make all the centres equally near."""
_NARROWEST = 0.01
"""The share of its spread to which tuning may narrow a set, unless it is given bounds."""


class Partition(Approximator, abstract=True):
    """An approximator with a row of sets for each input. In a grid's rules, the first input's set changes slowest."""

    centres: Matrix = Field([[-1.0, 0.0, 1.0]], description="The middle of each set, with a row for each input.")
    spreads: Array = Field(0.5, description="The width of each set: one number, or the shape of `centres`.")
    counts: tuple[PositiveInt, ...] | None = Field(
        None, description="The number of sets in each row, if they differ. The rest of a row is not used."
    )

    @classmethod
    def grid(cls, lower: Any, upper: Any, counts: Any, spreads: Any = None, clip: bool = False, **more: Any) -> Self:
        """Evenly spaced sets from `lower` to `upper`. Each argument is one number, or one for each input with sets.

        By default, neighbours overlap as suits their shape. With `clip`, inputs are held between the two ends.
        """
        lower, upper, counts = cls._checked_range(lower, upper, counts)
        spacing = (upper - lower) / np.maximum(counts - 1, 1)
        first = np.where(counts > 1, lower, (lower + upper) / 2)
        centres = first[:, None] + spacing[:, None] * np.minimum(np.arange(counts.max()), counts[:, None] - 1)
        spreads = cls._by_row(cls._spread_for(spacing, more) if spreads is None else spreads, centres.shape)
        uneven: Values = {"counts": tuple(counts.tolist())} if len(set(counts)) > 1 else {}
        model = cls(centres=centres, spreads=spreads, **uneven, **more)
        if not clip:
            return model
        limits = np.full((2, model.input_count), [[-np.inf], [np.inf]])
        limits[:, list(model.premises)] = lower, upper
        return model.replace(lower=limits[0], upper=limits[1])

    @classmethod
    def _checked_range(cls, lower: Any, upper: Any, counts: Any) -> tuple[Any, Any, Any]:
        given = f"lower={lower!r:.60}, upper={upper!r:.60}, counts={counts!r:.60}"
        try:
            low, high, sets = np.broadcast_arrays(*(np.array(v, dtype=float, ndmin=1) for v in (lower, upper, counts)))
        except TypeError, ValueError:
            raise cls._refusal([f"a grid needs one number, or one for each input, in each of {given}."]) from None
        if low.ndim > 1 or not low.size or not np.all(np.isfinite([low, high, sets]) & (low < high)):
            raise cls._refusal([f"a grid needs finite numbers, with lower below upper, not {given}."])
        if np.any((sets < 1) | (sets % 1 != 0)):
            raise cls._refusal([f"'counts' must be whole numbers from 1 up, not {counts!r:.60}."])
        if (rules := prod(map(int, sets))) > MOST_PARAMETERS:
            cure = "Use fewer sets or inputs, or scattered rules."
            raise cls._refusal([f"the grid would have {rules:,} rules, and the limit is {MOST_PARAMETERS:,}. {cure}"])
        return low, high, sets.astype(int)

    @classmethod
    def _spread_for(cls, spacing: Any, parameters: Values) -> Any:
        return spacing / 2

    @classmethod
    def _by_row(cls, spreads: Any, shape: Shape) -> Any:
        if np.ndim(spreads) != 1:
            return spreads
        if len(spreads) not in (1, shape[0]):
            raise cls._refusal([f"there are {len(spreads)} spreads for {shape[0]} input(s). Give one for each."])
        return np.broadcast_to(np.reshape(spreads, (-1, 1)), shape)

    @property
    def premises(self) -> Sequence[int]:
        """The input that each row of sets is for."""
        return range(len(self.centres))

    @property
    def input_count(self) -> int:
        return len(self.centres)

    @property
    def set_counts(self) -> tuple[int, ...]:
        return self.counts or (self.centres.shape[1],) * len(self.centres)

    def shapes(self) -> dict[str, Shape]:
        return {"centres": self.centres.shape, "spreads": self.centres.shape}

    def safe_bounds(self) -> dict[str, tuple[Any, Any]]:
        return {"spreads": (_NARROWEST * self.groups()["spreads"], None)}

    def rescaled(self, shift: Floats, scale: Floats) -> Self:
        """A copy with another scaling, whose sets still cover the same inputs."""
        zero, one = ((self.unscaled(np.full(self.input_count, z)) - shift) / scale for z in (0.0, 1.0))
        origin, stretch = (values[list(self.premises), None] for values in (zero, one - zero))
        moved = {"centres": origin + stretch * self.centres, "spreads": stretch * self.groups()["spreads"]}
        return self.replace(shift=shift, scale=scale, **moved)

    def span(self) -> Floats:
        ends = np.outer([-1.0, 1.0], np.ones(self.input_count))
        spreads = self.groups()["spreads"]
        ends[:, list(self.premises)] = np.min(self.centres - spreads, axis=1), np.max(self.centres + spreads, axis=1)
        return self.unscaled(ends)

    def plot_sets(self, file: FilePath | None = None, *, over: Any = None) -> Figure:
        """Draw each input's membership functions, and save any `file`. `over` is (lower, upper)."""
        return plots.plot_sets(self, file, over)

    def distances(self, z: Signal, groups: Groups) -> Signal:
        """How many spreads each input lies above each of its centres."""
        return self.offsets(z, groups) / groups["spreads"]

    def offsets(self, z: Signal, groups: Groups) -> Signal:
        """How far each input lies above each of its centres."""
        # Only the groups are read here, so that two blocks on the same wires share the work.
        centres, spreads = groups["centres"], groups["spreads"]
        reach = _FARTHEST * np.max(spreads, axis=1)
        ends = _held(np.min(centres, axis=1) - reach), _held(np.max(centres, axis=1) + reach)
        return np.clip(z[list(self.premises)], *ends)[:, None] - centres

    def memberships(self, z: Signal, groups: Groups) -> Signal:
        """How far each input belongs to each of its sets, from 0 to 1."""
        return np.exp(-0.5 * self.distances(z, groups) ** 2)

    def used(self, rows: Signal) -> list[Signal]:
        """Each row of a table of sets, without its padding."""
        return [row[:count] for row, count in zip(rows, self.set_counts, strict=True)]

    def requirements(self) -> Values:
        rows, columns = self.centres.shape
        if (
            len(self.premises) != rows
            or max(self.premises) >= self.input_count
            or self.inputs not in (None, self.input_count)
        ):
            raise ValueError(
                f"'centres' has {rows} row(s), for the inputs {list(self.premises)!s:.60} of "
                f"{self.inputs or self.input_count}. Give a row for each input that has sets"
            )
        if len(self.set_counts) != rows or max(self.set_counts) > columns:
            raise ValueError(f"'counts' is {self.counts}, which does not fit centres of shape {self.centres.shape}")
        return super().requirements() | {"the spreads must be positive": self.spreads > 0}


def relative_heights(exponents: Signal) -> Signal:
    """The exponentials along the last axis, scaled so that the largest is 1. Only their ratios may be used."""
    return np.exp(exponents - _held(np.max(exponents, axis=-1, keepdims=True)))


def _held(value: Signal) -> Signal:
    return stop_gradient(value) if isinstance(value, Tracer) else value


def on_grid(rows: Sequence[Signal], combine: Callable[[Any, Any], Any] = np.multiply) -> Signal:
    """One value for each rule, combined from one set of each row. The long axis stays last, where loops are fast."""
    rules = rows[-1]
    for row in reversed(rows[:-1]):
        rules = np.ravel(combine(row[:, None], rules[None, :]))
    return rules
