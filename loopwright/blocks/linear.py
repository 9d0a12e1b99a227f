"""Linear systems: the integrator, transfer functions and state space."""

from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, Field

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Direction, Event, Input, Output, Port, State
from loopwright.blocks.shapes import common_shape, in_order, initial_of
from loopwright.blocks.types import Bound, Vector, as_array


def _without_leading_zeros(coefficients: Any) -> Any:
    return as_array(np.trim_zeros(coefficients, "f") if coefficients.any() else [0.0])


Polynomial = Annotated[Vector, AfterValidator(_without_leading_zeros)]
"""Coefficients from the highest power down. The length gives the degree, so tracing never looks at the values."""


class Integrator(Block):
    """The integral of its input, with optional limits and reset.

    y' = u, with lower <= y <= upper

    y starts at `initial`. At a limit it stops, and it leaves as soon as u turns. With `reset`, y jumps whenever the
    input `reset` crosses zero in that direction: to the input `to` if that is wired, or else to `initial`. Unlike
    Simulink's external initial condition, `to` has no effect at time zero.
    """

    lower: Bound = Field(None, description="The least output.")
    upper: Bound = Field(None, description="The greatest output.")
    reset: Direction | None = Field(None, description="The crossing of the input `reset` that resets the output.")

    def ports(self) -> dict[str, Port]:
        resetting = {"reset": Input(), "to": Input(optional=True)} if self.reset else {}
        return {"u": Input(), **resetting, "y": State(lower=self.lower, upper=self.upper, output=True)}

    def requirements(self) -> Values:
        return in_order(lower=self.lower, upper=self.upper)

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": u.u}

    def events(self, t: Signal, x: Signals, u: Signals) -> list[Event]:
        if not self.reset:
            return []
        common_shape(u.u, u.reset, u.to)
        return [Event(u.reset, self.reset, {"y": initial_of(self, "y") if u.to is None else u.to})]

    def caption(self) -> str:
        return "1/s" if self.sample_time is None else "T/(z - 1)"


class _Linear(Block):
    """A system in s, or in z when it has a sample time of its own."""

    def advance(self, x: Signals, u: Signals) -> Values:
        """The states' rates in s, or their next values in z."""
        raise NotImplementedError

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        return self.advance(x, u) if self.sample_time is None else {}

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {} if self.sample_time is None else self.advance(x, u)


class _Rational(_Linear):
    """A ratio of polynomials, in observer form: the first state is the output, less what is fed through."""

    def polynomials(self) -> tuple[Signal, Signal]:
        """The numerator's and the denominator's coefficients."""
        raise NotImplementedError

    def ports(self) -> dict[str, Port]:
        order = len(self.polynomials()[1]) - 1
        return {"u": Input(), **{f"x{i + 1}": State() for i in range(order)}, "y": Output()}

    def _monic(self) -> tuple[list[Signal], list[Signal]]:
        """Both polynomials over the denominator's first coefficient, with None for the powers that are absent."""
        num, den = self.polynomials()
        if len(num) > len(den):
            raise ValueError(
                f"the numerator has degree {len(num) - 1}, above the denominator's {len(den) - 1}, "
                "so the output would need the input's future. Add poles, such as a fast filter's."
            )
        return [None] * (len(den) - len(num)) + [b / den[0] for b in num], [a / den[0] for a in den]

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        (direct, *_), _ = self._monic()
        first = next(iter(x), 0)
        return {"y": first if direct is None else first + direct * u.u}

    def advance(self, x: Signals, u: Signals) -> Values:
        (direct, *num), (_, *den) = self._monic()
        states, shape, values = [*x, 0], common_shape(u.u, *x), {}
        for i, (b, a) in enumerate(zip(num, den, strict=True)):
            value = states[i + 1] - a * states[0]
            if b is not None:
                # The input is the last value to be known, so it is added last.
                value = value + (b if direct is None else b - a * direct) * u.u
            values[f"x{i + 1}"] = np.broadcast_to(value, shape)
        return values


class TransferFunction(_Rational):
    """A ratio of polynomials in s, or in z when the block has its own sample time.

    y = num(s) / den(s) u

    It acts on each element of a vector. The states x1, x2, ... are those of the observer form and start at 0; with
    more poles than zeros, y is x1. In z, coefficients belong to falling powers of z, not to rising powers of 1/z.
    """

    num: Polynomial = Field([1.0], description="The numerator's coefficients, from the highest power down.")
    den: Polynomial = Field([1.0, 1.0], description="The denominator's coefficients, from the highest power down.")

    def polynomials(self) -> tuple[Signal, Signal]:
        return self.num, self.den

    def requirements(self) -> Values:
        return {"the first coefficient of 'den' must not be zero": self.den[0] != 0}
