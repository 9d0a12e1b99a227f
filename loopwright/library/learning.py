"""Learning in the loop: the block that owns parameters, and blocks that update them from samples."""

import numpy as np
from pydantic import Field

from loopwright.blocks import run
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Port, State
from loopwright.blocks.types import Bound


class Parameters(Block):
    """Values that learn. Any number of updates may be wired into each input, and are added.

    theta' = rate                                        when continuous
    theta[k+1] = theta[k] + period * rate + increment    when sampled

    A law wired into `rate` keeps its speed at any sample time, its own or a subsystem's. One wired into `increment`
    acts once for each hit, and makes the block sampled. `theta` starts at `initial`, and stays within its bounds.
    """

    lower: Bound = Field(None, description="The least value, for all the parameters or for each.")
    upper: Bound = Field(None, description="The greatest value, for all the parameters or for each.")
    frozen: bool = Field(False, description="Whether the updates are ignored.")

    def ports(self) -> dict[str, Port]:
        return {
            "rate": Input(summed=True, optional=True),
            "increment": Input(summed=True, optional=True),
            "theta": State(lower=self.lower, upper=self.upper, kind="parameters", output=True),
        }

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        if u.increment is not None:
            return {}
        return {"theta": self._applied(0.0 if u.rate is None else u.rate)}

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        if u.increment is None:
            return {}
        change = u.increment if u.rate is None else u.increment + run.period() * u.rate
        return {"theta": x.theta + self._applied(change)}

    def _applied(self, change: Signal) -> Signal:
        # The zeros keep the update's shape, which a scalar `initial` takes.
        return np.zeros_like(change) if self.frozen else change

    def caption(self) -> str:
        return "θ, frozen" if self.frozen else "θ"
