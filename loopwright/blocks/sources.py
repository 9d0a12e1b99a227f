"""Signals that depend on time alone."""

import numpy as np
from pydantic import Field, PositiveFloat

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Output
from loopwright.blocks.shapes import common_shape
from loopwright.blocks.types import Array


class Constant(Block):
    """A fixed value.

    y = value
    """

    value: Array = Field(1.0, description="The output.")

    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": self.value}


class Clock(Block):
    """The time.

    y = t
    """

    y = Output(unit="s")

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": t}


class Step(Block):
    """A jump from one value to another.

    y = after if t >= at else before
    """

    at: Array = Field(1.0, description="The time of the jump.")
    before: Array = Field(0.0, description="The output before the jump.")
    after: Array = Field(1.0, description="The output from the jump on.")

    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": np.where(t >= self.at, self.after, self.before)}


class Pulse(Block):
    """One pulse, or a train of them.

    y = height for at <= t < at + width, again after every period, and 0 otherwise
    """

    height: Array = Field(1.0, description="The output during a pulse.")
    at: float = Field(0.0, description="The start of the first pulse.")
    width: PositiveFloat = Field(1.0, description="The length of a pulse, in time.")
    period: PositiveFloat | None = Field(None, description="The time from one pulse to the next.")

    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        since = t - self.at if self.period is None else (t - self.at) % self.period
        return {"y": np.where((t >= self.at) & (since < self.width), self.height, 0)}


class Sine(Block):
    """A sine wave.

    y = bias + amplitude sin(omega t + phase)
    """

    omega: Array = Field(1.0, description="The frequency, in rad/s.")
    amplitude: Array = Field(1.0, description="The distance from the middle to a peak.")
    phase: Array = Field(0.0, description="The angle at time zero, in radians.")
    bias: Array = Field(0.0, description="The middle of the wave.")

    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        common_shape(self.omega, self.amplitude, self.phase, self.bias)
        return {"y": self.bias + self.amplitude * np.sin(self.omega * t + self.phase)}
