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
        common_shape(self.at, self.before, self.after)
        return {"y": np.where(t >= self.at, self.after, self.before)}


class Pulse(Block):
    """One pulse, or a train of them.

    y = height for at <= t < at + width, again after every period, and 0 otherwise

    The width is a time, where Simulink's Pulse Generator takes a percentage of the period.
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


class Ramp(Block):
    """A value that starts to change at a steady rate.

    y = before + slope max(t - at, 0)
    """

    slope: Array = Field(1.0, description="The rate of change.")
    at: Array = Field(0.0, description="The time at which the ramp starts.")
    before: Array = Field(0.0, description="The output until then.")

    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        common_shape(self.slope, self.at, self.before)
        return {"y": self.before + self.slope * np.maximum(t - self.at, 0)}


class Chirp(Block):
    """A sine wave whose frequency changes at a steady rate.

    y = amplitude sin((omega + (omega_end - omega) t / (2 duration)) t)

    The frequency goes on changing after `duration`. It is in rad/s, where Simulink's is in hertz.
    """

    omega: Array = Field(1.0, description="The frequency at time zero, in rad/s.")
    omega_end: Array = Field(10.0, description="The frequency at the time `duration`, in rad/s.")
    duration: PositiveFloat = Field(10.0, description="The time at which the frequency reaches `omega_end`.")
    amplitude: Array = Field(1.0, description="The height of the peaks.")

    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        common_shape(self.omega, self.omega_end, self.amplitude)
        sweep = (self.omega_end - self.omega) / (2 * self.duration)
        return {"y": self.amplitude * np.sin((self.omega + sweep * t) * t)}


class _Wave(Block):
    period: PositiveFloat = Field(1.0, allow_inf_nan=False, description="The length of one cycle, in time.")
    amplitude: Array = Field(1.0, description="The distance from the middle to a peak.")
    bias: Array = Field(0.0, description="The middle of the wave.")

    y = Output()

    def unit_wave(self, since: Signal) -> Signal:
        """The wave between -1 and 1, from the time since its cycle began."""
        raise NotImplementedError

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        common_shape(self.amplitude, self.bias)
        return {"y": self.bias + self.amplitude * self.unit_wave(t % self.period)}


class Square(_Wave):
    """A square wave that starts high.

    y = bias + amplitude if t mod period < duty period, and bias - amplitude otherwise

    It takes a period, where Simulink's Signal Generator takes a frequency.
    """

    duty: float = Field(0.5, gt=0, lt=1, description="The share of each cycle that is high.")

    def unit_wave(self, since: Signal) -> Signal:
        return np.where(since < self.duty * self.period, 1, -1)


class Sawtooth(_Wave):
    """A wave that starts at its lowest value, rises steadily, and drops back.

    y = bias + amplitude (2 (t mod period) / period - 1)

    It takes a period, where Simulink's Signal Generator takes a frequency.
    """

    def unit_wave(self, since: Signal) -> Signal:
        return since * (2 / self.period) - 1
