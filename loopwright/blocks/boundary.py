"""The blocks that form a subsystem's ports."""

from typing import Literal

import numpy as np
from pydantic import Field, PositiveInt

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, Port, State
from loopwright.blocks.types import Array


class Boundary(Block, abstract=True):
    """A block that passes a signal through a subsystem's wall."""

    shape: tuple[PositiveInt, ...] | None = Field(None, description="The shape that the signal must have.")
    unit: str | None = Field(None, description="The unit that the signal must have.")
    kind: str | None = Field(None, description="The kind that the signal must have.")

    def ports(self) -> dict[str, Port]:
        return {"u": self.input_port(), "y": Output(unit=self.unit, kind=self.kind)}

    def input_port(self) -> Input:
        return Input(shape=self.shape, unit=self.unit, kind=self.kind)

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": u.u}


class Inport(Boundary):
    """An input of the subsystem, with this block's name. At the top level, a stepper or a tuner supplies it."""

    default: Array | None = Field(None, description="The value when nothing drives the port.")

    def input_port(self) -> Input:
        return Input(shape=self.shape, unit=self.unit, kind=self.kind, default=self.default)

    def input_ports(self) -> dict[str, Input]:
        return {}


class Outport(Boundary):
    """An output of the subsystem, with this block's name. While the subsystem is disabled, it holds its last value."""


class Enable(Inport):
    """An input that lets the subsystem run only while it is positive. Otherwise states and outputs hold.

    y = u > 0
    """

    reset: bool = Field(False, description="Whether states go back to their initial values on being enabled again.")

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": u.u > 0}

    def input_port(self) -> Input:
        return Input(shape=(), default=self.default)


class Trigger(Inport):
    """An input at whose edges the subsystem runs once, like a sampled one at a hit. It never fires at the start.

    y = 1 at the instant when u becomes positive (rising) or stops being positive (falling)
    """

    edge: Literal["rising", "falling", "either"] = Field("rising", description="The edges that run the subsystem.")

    def ports(self) -> dict[str, Port]:
        return {"u": Input(shape=(), default=self.default), "y": Output(), "side": State(0.0)}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        change = self.memories(t, x, u)["side"] - x.side
        return {"y": {"rising": change, "falling": -change, "either": change * change / 2}[self.edge] == 2}

    def memories(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"side": np.where(u.u > 0, 1, -1)}
