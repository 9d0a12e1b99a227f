"""The PID controller, and the filtered derivative on its own."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, Port, State
from loopwright.blocks.shapes import common_shape, in_order, only_for
from loopwright.blocks.types import Array, Bound, Initial


def _filter_requirements(block: Block, n: Signal, unused: Signal = False) -> Values:
    needs = {"'n' must be positive": n > 0}
    if block.sample_time is not None:
        limit = float(2 / block.sample_time)
        unstable = f"the sampled derivative filter is unstable. Keep 'n' below 2 / sample_time, which is {limit:g}"
        needs[unstable] = unused | (n <= limit)
    return needs


class Derivative(Block):
    """The derivative of its input, through a first-order filter.

    y = n s / (s + n) u

    The state is the filtered input. It starts at `initial`, so y starts at n (u - initial). Simulink's Derivative has
    no filter, and depends on the solver's steps. When sampled, the filter advances by forward Euler.
    """

    n: Array = Field(100.0, description="The filter's bandwidth, in rad/s.")

    u = Input()
    filtered = State()
    y = Output()

    def requirements(self) -> Values:
        return _filter_requirements(self, self.n)

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        common_shape(self.n, u.u, x.filtered)
        return {"y": self.n * (u.u - x.filtered)}

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"filtered": self.outputs(t, x, u)["y"]}

    def caption(self) -> str:
        return "d/dt"


class PID(Block):
    """A parallel PID controller with a filtered derivative, limits and set-point weights.

    y = clip((kp + ki / s + kd n s / (s + n)) u, lower, upper)

    The input is the error. With `b` or `c`, the inputs are `reference` and `measured` instead, and the three terms see
    b reference - measured, reference - measured and c reference - measured. It acts on each element of a vector, and
    advances by forward Euler when sampled. The states `integral` and `filter` include their gains and start at 0. A
    single `initial` sets the integral alone. Unlike Simulink's, limits come with anti-windup by default.
    """

    kp: Array = Field(1.0, description="The proportional gain.")
    ki: Array = Field(0.0, description="The integral gain.")
    kd: Array = Field(0.0, description="The derivative gain.")
    n: Array = Field(100.0, description="The bandwidth of the derivative's filter, in rad/s.")
    lower: Bound = Field(None, description="The least output.")
    upper: Bound = Field(None, description="The greatest output.")
    anti_windup: Literal["clamping", "back-calculation", "none"] = Field(
        "clamping",
        description="Beyond a limit, clamping stops the integral from moving further out, and back-calculation "
        "adds kb times what the limit cuts off to its rate.",
    )
    kb: Array = Field(1.0, description="The gain of back-calculation, in 1/s.")
    b: Array | None = Field(None, description="The reference's weight in the proportional term; 1 if only c is given.")
    c: Array | None = Field(None, description="The reference's weight in the derivative term; 1 if only b is given.")
    initial: Annotated[Initial, only_for("integral", scalars_only=True)] = Field(
        None, description="The integral term at the start, or both states by name or in order."
    )

    def _is_weighted(self) -> bool:
        return self.b is not None or self.c is not None

    def ports(self) -> dict[str, Port]:
        inputs = {name: Input() for name in (["reference", "measured"] if self._is_weighted() else ["u"])}
        return {**inputs, "integral": State(), "filter": State(), "y": Output()}

    def requirements(self) -> Values:
        return _filter_requirements(self, self.n, self.kd == 0) | in_order(lower=self.lower, upper=self.upper)

    def _errors(self, u: Signals) -> list[Signal]:
        """What the proportional, integral and derivative terms see."""
        if not self._is_weighted():
            return [u.u] * 3
        return [(1 if weight is None else weight) * u.reference - u.measured for weight in (self.b, None, self.c)]

    def _unlimited(self, x: Signals, u: Signals) -> Signal:
        common_shape(self.kp, self.ki, self.kd, self.n, self.kb, self.b, self.c, self.lower, self.upper, *x, *u)
        proportional, _, derivative = self._errors(u)
        stored = x.integral - self.n * x.filter
        if self._is_weighted():
            return stored + self.kp * proportional + self.kd * self.n * derivative
        # One product and one sum stand between the error and the output, which keeps a closed loop quick.
        return stored + (self.kp + self.kd * self.n) * u.u

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": np.clip(self._unlimited(x, u), self.lower, self.upper)}

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        _, error, derivative = self._errors(u)
        return {
            "integral": self._without_windup(self.ki * error, self._unlimited(x, u)),
            "filter": self.kd * self.n * derivative - self.n * x.filter,
        }

    def _without_windup(self, rate: Signal, unlimited: Signal) -> Signal:
        if self.anti_windup == "none" or (self.lower is None and self.upper is None):
            return rate
        if self.anti_windup == "back-calculation":
            return rate + self.kb * (np.clip(unlimited, self.lower, self.upper) - unlimited)
        if self.upper is not None:
            rate = np.where(unlimited > self.upper, np.minimum(rate, 0), rate)
        if self.lower is not None:
            rate = np.where(unlimited < self.lower, np.maximum(rate, 0), rate)
        return rate
