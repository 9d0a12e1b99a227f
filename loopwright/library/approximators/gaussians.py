"""Approximators built on Gaussian sets: Takagi-Sugeno systems and radial basis networks."""

from collections.abc import Sequence
from math import prod
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeInt

from loopwright.blocks.block import Signal, Values
from loopwright.blocks.types import Array, as_array
from loopwright.compiler.indexing import Shape
from loopwright.library.approximators.base import Groups
from loopwright.library.approximators.partition import Partition, on_grid, relative_heights

Indices = Annotated[tuple[NonNegativeInt, ...], Field(max_length=10_000)]


class _Gaussians(Partition):
    """Rules whose strength is a product of Gaussians, one for each input."""

    layout: Literal["grid", "scattered"] = Field(
        "grid", description="A rule for every combination of sets, or one for each column of `centres`."
    )

    @classmethod
    def scattered(cls, points: Any, spreads: Any = 1.0, **parameters: Any) -> Self:
        """A rule at each row of `points`. `spreads` is one number, or one for each input."""
        try:
            centres = np.atleast_2d(np.transpose(as_array(points)))
        except ValueError as error:
            raise cls._refusal([f"'points' is {points!r:.60}: {error}."]) from None
        return cls(centres=centres, spreads=cls._by_row(spreads, centres.shape), layout="scattered", **parameters)

    @property
    def rule_count(self) -> int:
        return prod(self.set_counts) if self.layout == "grid" else self.set_counts[0]

    def strengths(self, z: Signal, groups: Groups, normalised: bool) -> Signal:
        """How strongly each rule fires, for the inputs that have sets."""
        # Fixed spreads are then divided into once for the whole run, not at every step.
        exponents = self.offsets(z, groups) ** 2 * (-0.5 / groups["spreads"] ** 2)
        if self.layout == "scattered":
            return _heights(np.sum(exponents, axis=0), normalised)
        # A product of Gaussians factors, and so does its sum over a grid: one exp for each set is enough.
        if self.counts is None:
            return on_grid(list(_heights(exponents, normalised)))
        return on_grid([_heights(row, normalised) for row in self.used(exponents)])

    def requirements(self) -> Values:
        return super().requirements() | {"only a grid can have 'counts'": self.layout == "grid" or self.counts is None}


def _heights(exponents: Signal, normalised: bool) -> Signal:
    if not normalised:
        return np.exp(exponents)
    heights = relative_heights(exponents)
    return heights / np.sum(heights, axis=-1, keepdims=True)


class TakagiSugeno(_Gaussians):
    """A fuzzy system whose rules each give a linear function of the inputs (Takagi and Sugeno, 1985).

    mu[j] = the product over the premise inputs of exp(-0.5 ((u - centre) / spread)^2)
    y[o] = sum over j of mu[j] / sum(mu) * (consequents[o, :, j] @ [1, consequent inputs])
    """

    premise_inputs: Indices | None = Field(None, description="The input that each row of `centres` is for.")
    consequent_inputs: Indices | None = Field(
        None, description="The inputs in the consequents: all by default, and none for constant consequents."
    )
    constant: Literal["first", "last"] = Field("first", description="Where the 1 stands among a consequent's terms.")
    consequents: Array = Field(0.0, description="The coefficients, of shape (outputs, terms, rules).")

    @property
    def premises(self) -> Sequence[int]:
        return super().premises if self.premise_inputs is None else self.premise_inputs

    @property
    def input_count(self) -> int:
        return self.inputs or 1 + max([*self.premises, *(self.consequent_inputs or ())], default=0)

    def shapes(self) -> dict[str, Shape]:
        terms = 1 + (self.input_count if self.consequent_inputs is None else len(self.consequent_inputs))
        return super().shapes() | {"consequents": (self.output_count, terms, self.rule_count)}

    def linear_groups(self) -> tuple[str, ...]:
        return ("consequents",)

    def function(self, z: Signal, groups: Groups) -> Signal:
        chosen = [z[i] for i in (range(len(z)) if self.consequent_inputs is None else self.consequent_inputs)]
        terms = np.stack([1.0, *chosen] if self.constant == "first" else [*chosen, 1.0])
        # Blending the coefficients first leaves only a few numbers for the rest, and for the gradient by the terms.
        return np.sum(groups["consequents"] * self.strengths(z, groups, normalised=True), axis=-1) @ terms

    def requirements(self) -> Values:
        if (highest := max(self.consequent_inputs or (0,))) >= self.input_count:
            raise ValueError(f"'consequent_inputs' has {highest}, but the inputs are 0 to {self.input_count - 1}")
        return super().requirements()

    def caption(self) -> str:
        return f"Takagi-Sugeno, {self.rule_count} rules"


class RadialBasis(_Gaussians):
    """A weighted sum of Gaussian bumps.

    phi[j] = the product over the inputs of exp(-0.5 ((u - centre) / spread)^2)
    y = weights @ phi + biases
    """

    normalised: bool = Field(False, description="Whether the bumps are divided by their sum.")
    weights: Array = Field(0.0, description="The height of each bump, of shape (outputs, units).")
    biases: Array | None = Field(None, description="A constant for each output. By default there is none.")

    def shapes(self) -> dict[str, Shape]:
        biases: dict[str, Shape] = {} if self.biases is None else {"biases": (self.output_count,)}
        return super().shapes() | {"weights": (self.output_count, self.rule_count)} | biases

    def linear_groups(self) -> tuple[str, ...]:
        return ("weights",) if self.biases is None else ("weights", "biases")

    def function(self, z: Signal, groups: Groups) -> Signal:
        return groups["weights"] @ self.strengths(z, groups, self.normalised) + groups.get("biases", 0.0)

    def caption(self) -> str:
        return f"Radial basis, {self.rule_count} units"
