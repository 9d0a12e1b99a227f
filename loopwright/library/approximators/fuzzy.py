"""The standard fuzzy system, whose rules are a table."""

from typing import Any, Literal

import numpy as np
from pydantic import Field

from loopwright.blocks.block import Signal, Values
from loopwright.blocks.types import Array
from loopwright.compiler.indexing import Shape
from loopwright.library.approximators.base import Groups, check_shape
from loopwright.library.approximators.partition import Partition, on_grid, relative_heights

_PLATEAU = 1 / 3


class FuzzySystem(Partition):
    """A rule for every combination of input sets, each naming the centre of an output set (Mamdani and Assilian, 1975).

    m = the minimum, or the product, of a rule's memberships
    w = m (centre average), or widths * (m - m^2 / 2), the area of a triangle cut off at m (centre of gravity)
    y = sum(w * table) / sum(w), and 0 where no rule fires

    A triangle or a trapezoid reaches zero one spread from its centre. A Gaussian's spread is its standard deviation.
    """

    sets: Literal["triangular", "trapezoidal", "gaussian"] = Field("triangular", description="The input sets' shape.")
    plateau: float = Field(_PLATEAU, ge=0, lt=1, description="A trapezoid's top, as a share of its base.")
    shoulders: bool = Field(True, description="Whether each input's first and last sets stay at 1 on their outer side.")
    conjunction: Literal["min", "product"] = Field("min", description="How a rule combines its memberships.")
    defuzzification: Literal["centre_average", "centre_of_gravity"] = Field(
        "centre_average", description="How the rules' conclusions are averaged."
    )
    table: Array = Field(0.0, description="Each rule's output centre, with an axis for outputs and one for each input.")
    widths: Array = Field(1.0, description="The base of each rule's output set, for the centre of gravity.")

    @classmethod
    def _spread_for(cls, spacing: Any, parameters: Values) -> Any:
        """Triangles and trapezoids overlap so that their memberships sum to 1."""
        if parameters.get("sets") == "gaussian":
            return super()._spread_for(spacing, parameters)
        if parameters.get("sets") == "trapezoidal":
            return spacing / (1 + cls(plateau=parameters.get("plateau", _PLATEAU)).plateau)
        return spacing

    def shapes(self) -> dict[str, Shape]:
        return super().shapes() | {"table": (self.output_count, *self.set_counts)}

    def linear_groups(self) -> tuple[str, ...]:
        return ("table",)

    def distances(self, z: Signal, groups: Groups) -> Signal:
        distances = super().distances(z, groups)
        if not self.shoulders:
            return distances
        column = np.arange(distances.shape[1])
        first, last = column == 0, np.equal.outer(np.subtract(self.set_counts, 1), column)
        return np.clip(distances, np.where(first, 0, -np.inf), np.where(last, 0, np.inf))

    def memberships(self, z: Signal, groups: Groups) -> Signal:
        if self.sets == "gaussian":
            return super().memberships(z, groups)
        triangles = np.maximum(1 - abs(self.distances(z, groups)), 0)
        return triangles if self.sets == "triangular" else np.minimum(triangles / (1 - self.plateau), 1)

    def _firing(self, z: Signal, groups: Groups) -> tuple[Signal, Signal]:
        """Each rule's strength, and a multiple of the strengths that does not underflow far from every set."""
        by_minimum = self.conjunction == "min"
        if self.sets == "gaussian":
            exponents = on_grid(self.used(-0.5 * self.distances(z, groups) ** 2), np.minimum if by_minimum else np.add)
            return np.exp(exponents), relative_heights(exponents)
        strengths = on_grid(self.used(self.memberships(z, groups)), np.minimum if by_minimum else np.multiply)
        return strengths, strengths

    def function(self, z: Signal, groups: Groups) -> Signal:
        strengths, weights = self._firing(z, groups)
        by_rule = (self.output_count, -1)
        if self.defuzzification == "centre_of_gravity":
            widths = np.reshape(np.broadcast_to(self.widths, self.shapes()["table"]), by_rule)
            weights = widths * (weights * (1 - strengths / 2))
        total = np.sum(weights, axis=-1)
        return np.sum(weights * np.reshape(groups["table"], by_rule), axis=-1) / np.where(total == 0, 1, total)

    def requirements(self) -> Values:
        needs = super().requirements()
        check_shape("widths", self.widths, self.shapes()["table"])
        return needs | {"the widths must be positive": self.widths > 0}

    def caption(self) -> str:
        return f"Fuzzy, {' by '.join(map(str, self.set_counts))} rules"
