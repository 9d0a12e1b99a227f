"""Nonlinearities that remember. Each acts on every element of its input."""

from typing import Annotated

import numpy as np
from pydantic import Field

from loopwright.blocks import run
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Event, Input, Output, State
from loopwright.blocks.shapes import common_shape, in_order, only_for
from loopwright.blocks.types import Array, Initial


class Relay(Block):
    """A switch with hysteresis.

    y = on from when u >= on_above, and y = off from when u <= off_below

    It starts off, unless `initial` is 1 or the input has already reached `on_above`. Simulink's has no hysteresis
    by default.
    """

    on_above: Array = Field(0.5, description="The input at which the relay turns on.")
    off_below: Array = Field(-0.5, description="The input at which the relay turns off.")
    on: Array = Field(1.0, description="The output while on.")
    off: Array = Field(0.0, description="The output while off.")

    u = Input()
    was_on = State()
    y = Output()

    def requirements(self) -> Values:
        return in_order(off_below=self.off_below, on_above=self.on_above)

    def _is_on(self, x: Signals, u: Signals) -> Signal:
        common_shape(u.u, x.was_on, self.on_above, self.off_below, self.on, self.off)
        return np.where(x.was_on, u.u > self.off_below, False) | (u.u >= self.on_above)

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": np.where(self._is_on(x, u), self.on, self.off)}

    def memories(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"was_on": self._is_on(x, u)}


class Backlash(Block):
    """Play between a drive and what it pushes.

    y stays where it is while |u - y| < width / 2, and is pushed along at that distance otherwise

    y starts at `initial`, or as near to it as the play allows.
    """

    width: Array = Field(1.0, description="The whole width of the play.")

    u = Input()
    last = State()
    y = Output()

    def requirements(self) -> Values:
        return {"'width' must not be negative": self.width >= 0}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        common_shape(u.u, x.last, self.width)
        # While it is pushed, each step starts at a tie. The edges come first so that the rate there is theirs, not 0.
        return {"y": np.minimum(u.u + self.width / 2, np.maximum(u.u - self.width / 2, x.last))}

    def memories(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"last": self.outputs(t, x, u)["y"]}

    def events(self, t: Signal, x: Signals, u: Signals) -> list[Event]:
        # The output is left where the input turns, so a step must end there.
        return [] if run.is_sampled() else [Event(run.rate(u.u))]


class RateLimiter(Block):
    """Follows its input, but no faster than a limit.

    y = clip(u, last + falling dt, last + rising dt)

    `last` is y one step or one sample ago, and dt is the time since then. It starts at `initial`, where Simulink's
    continuous block starts at its input.
    """

    rising: Array = Field(1.0, description="The greatest rate of change.")
    falling: Array | None = Field(None, description="The least rate of change, below 0. By default it is -rising.")
    initial: Annotated[Initial, only_for("last")] = Field(None, description="The output to start from.")

    u = Input()
    last = State()
    time = State(shape=())
    y = Output()

    def _limits(self) -> tuple[Signal, Signal]:
        return -self.rising if self.falling is None else self.falling, self.rising

    def requirements(self) -> Values:
        falling, rising = self._limits()
        return {"'rising' must not be negative": rising >= 0, "'falling' must not be positive": falling <= 0}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        falling, rising = self._limits()
        common_shape(u.u, x.last, falling, rising)
        elapsed = run.period() if run.is_sampled() else t - x.time
        return {"y": np.clip(u.u, x.last + falling * elapsed, x.last + rising * elapsed)}

    def memories(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"last": self.outputs(t, x, u)["y"], "time": t}

    def events(self, t: Signal, x: Signals, u: Signals) -> list[Event]:
        # The output parts from the input where that becomes too steep, so a step must end there.
        if run.is_sampled():
            return []
        (falling, rising), slope = self._limits(), run.rate(u.u)
        return [Event(slope - rising, "rising"), Event(slope - falling, "falling")]
