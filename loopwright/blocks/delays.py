"""Blocks that hold or delay a signal."""

from typing import ClassVar

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from loopwright.blocks import run
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, Port, State
from loopwright.blocks.shapes import common_shape, initial_of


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
