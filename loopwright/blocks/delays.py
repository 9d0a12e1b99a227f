"""Blocks that hold or delay a signal."""

from typing import ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from loopwright.blocks import run
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, Port, State
from loopwright.blocks.shapes import common_shape, initial_of

_MAX_SAMPLES = 1_000_000


class ZeroOrderHold(Block):
    """Samples its input at each hit, and holds it until the next.

    y(t) = u(t_k) for t_k <= t < t_k+1

    It adds no delay. Before the first hit y is `initial`.
    """

    needs_rate: ClassVar[bool] = True

    u = Input()
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": u.u}

    def caption(self) -> str:
        return "ZOH"


class UnitDelay(Block):
    """Its input at the previous hit.

    y[k] = u[k - 1]

    At the first hit y is `initial`.
    """

    u = Input()
    y = State(output=True)

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": u.u}

    def caption(self) -> str:
        return "1/z"


class TransportDelay(Block):
    """Its input as it was some time ago.

    y(t) = u(t - delay)

    y is `initial` until the delay has passed, and a delay of 0 is a plain wire. With `longest`, the delay is the input
    `delay`, held between 0 and `longest`, as in Simulink's Variable Time Delay. Unlike Simulink's, the past is kept to
    the solver's accuracy and jumps stay sharp.
    """

    delay: NonNegativeFloat = Field(1.0, allow_inf_nan=False, description="The delay, unless a wire gives it.")
    longest: PositiveFloat | None = Field(
        None, allow_inf_nan=False, description="The limit of a variable delay. It adds the input `delay`."
    )

    def ports(self) -> dict[str, Port]:
        return {"u": Input(), **({} if self.longest is None else {"delay": Input()}), "y": Output()}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        initial = initial_of(self)
        if self.longest is not None:
            common_shape(u.u, u.delay, initial)
            return {"y": run.delayed(u.u, u.delay, initial, self.longest)}
        shape = common_shape(u.u, initial)
        return {"y": np.broadcast_to(u.u, shape) if self.delay == 0 else run.delayed(u.u, self.delay, initial)}

    def caption(self) -> str:
        return "Delay"


def _past(x: Signals, u: Signals, count: int) -> Signal:
    """The last `count` inputs, oldest first."""
    shape = (count, *u.u.shape)
    if x.past.shape not in ((), shape):
        raise ValueError(f"'initial' has shape {x.past.shape}. Give one number, or past inputs of shape {shape}.")
    return np.broadcast_to(x.past, shape)


def _shifted(x: Signals, u: Signals, count: int) -> Signal:
    return np.concatenate([_past(x, u, count), u.u[np.newaxis]])


class TappedDelay(Block):
    """Its input at the last few hits, with one element, or one row, for each.

    y[k] = [u[k - taps], ..., u[k - 1]]

    The inputs before the first hit are `initial`: one number, or all of them with the oldest first.
    """

    taps: int = Field(4, ge=1, le=_MAX_SAMPLES, description="The number of past inputs.")
    newest_first: bool = Field(False, description="Whether the output is in the opposite order.")
    include_current: bool = Field(False, description="Whether the output also holds u[k].")

    u = Input()
    past = State()
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        line = (_shifted if self.include_current else _past)(x, u, self.taps)
        return {"y": line[::-1] if self.newest_first else line}

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"past": _shifted(x, u, self.taps)[1:]}


class MovingAverage(Block):
    """The mean of its input over the last few hits, or over a length of time, for each element.

    y[k] = (u[k] + ... + u[k - samples + 1]) / samples, or y' = (u(t) - u(t - duration)) / duration

    The input before the start counts as `initial`.
    """

    samples: int | None = Field(None, ge=1, le=_MAX_SAMPLES, description="The number of hits to average over.")
    duration: PositiveFloat | None = Field(None, allow_inf_nan=False, description="The time to average over.")

    def ports(self) -> dict[str, Port]:
        return {"u": Input(), **({"past": State(), "y": Output()} if self.samples else {"y": State(output=True)})}

    def requirements(self) -> Values:
        return {"give either 'samples' or 'duration'": (self.samples is None) != (self.duration is None)}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": np.mean(self.updates(t, x, u)["past"], axis=0)} if self.samples else {}

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"past": _shifted(x, u, self.samples)[1:]} if self.samples else {}

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {} if self.samples else {"y": (u.u - run.delayed(u.u, self.duration, initial_of(self))) / self.duration}
