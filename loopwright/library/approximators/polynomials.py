"""Approximators that are linear in all their parameters."""

from itertools import combinations_with_replacement
from math import comb, prod

import numpy as np
from pydantic import Field

from loopwright.blocks.block import Signal, Values
from loopwright.blocks.types import Array
from loopwright.compiler.indexing import Shape
from loopwright.library.approximators.base import Approximator, Groups

_MOST_MONOMIALS = 2000


class Linear(Approximator):
    """A straight line, or a plane.

    y = weights @ [u, 1]
    """

    bias: bool = Field(True, description="Whether the last term is a constant.")
    weights: Array = Field(0.0, description="The coefficients, of shape (outputs, terms).")

    def shapes(self) -> dict[str, Shape]:
        return {"weights": (self.output_count, self.input_count + self.bias)}

    def linear_groups(self) -> tuple[str, ...]:
        return ("weights",)

    def function(self, z: Signal, groups: Groups) -> Signal:
        return groups["weights"] @ (np.append(z, 1.0) if self.bias else z)


class Polynomial(Approximator):
    """A weighted sum of monomials, by default all of them up to a degree, lowest first.

    y = weights @ [1, u1, u2, u1^2, u1 u2, u2^2, ...]
    """

    degree: int = Field(2, ge=0, le=100, description="The highest total degree.")
    powers: tuple[tuple[int, ...], ...] | None = Field(
        None, min_length=1, description="Monomials to use instead, each as the power of every input."
    )
    weights: Array = Field(0.0, description="The coefficients, of shape (outputs, monomials).")

    @property
    def input_count(self) -> int:
        return self.inputs or (len(self.powers[0]) if self.powers else 1)

    @property
    def monomial_count(self) -> int:
        return len(self.powers) if self.powers else comb(self.input_count + self.degree, self.degree)

    def monomials(self) -> list[tuple[int, ...]]:
        """Each term, as the inputs that it multiplies."""
        if self.powers:
            return [tuple(i for i, power in enumerate(powers) for _ in range(power)) for powers in self.powers]
        inputs = range(self.input_count)
        return [term for degree in range(self.degree + 1) for term in combinations_with_replacement(inputs, degree)]

    def shapes(self) -> dict[str, Shape]:
        return {"weights": (self.output_count, self.monomial_count)}

    def linear_groups(self) -> tuple[str, ...]:
        return ("weights",)

    def function(self, z: Signal, groups: Groups) -> Signal:
        return groups["weights"] @ np.stack([prod((z[i] for i in term), start=1.0) for term in self.monomials()])

    def requirements(self) -> Values:
        if (count := self.monomial_count) > _MOST_MONOMIALS:
            raise ValueError(
                f"it would have {count:,} monomials, and the limit is {_MOST_MONOMIALS:,}. Lower the degree"
            )
        fits = all(len(row) == self.input_count and all(0 <= p <= 100 for p in row) for row in self.powers or ())
        return super().requirements() | {"each row of 'powers' needs a power from 0 to 100 for every input": fits}

    def caption(self) -> str:
        return f"Polynomial, {self.monomial_count} term{'s' * (self.monomial_count > 1)}"
