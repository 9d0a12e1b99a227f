"""What the schemes share: limits on the control, short ways to wire, and checks of reference models."""

from typing import Any

import numpy as np
from pydantic import Field

from loopwright.blocks import Inport, Outport, Saturation, TransferFunction
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, State
from loopwright.blocks.shapes import in_order, wire_shape
from loopwright.blocks.types import Bound
from loopwright.diagrams import Composite, Diagram
from loopwright.diagrams.handles import Handle


class Scheme(Composite, abstract=True):
    """An adaptive controller that is a diagram of small blocks. Its output `y` is the control, u in the equations."""

    lower: Bound = Field(None, description="The least control.")
    upper: Bound = Field(None, description="The greatest control.")
    frozen: bool = Field(False, description="Whether adaptation is off.")

    def requirements(self) -> Values:
        return in_order(lower=self.lower, upper=self.upper)

    def limited(self, control: Handle) -> Handle:
        """The control within its limits."""
        if self.lower is None and self.upper is None:
            return control
        return through("limits", Saturation(lower=self.lower, upper=self.upper), control)


class SinceStart(Block):
    """How far its input has moved since the run began.

    y = u - u(0)
    """

    u = Input()
    first = State()
    started = State(shape=())
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": u.u - self.memories(t, x, u)["first"]}

    def memories(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"first": np.where(x.started, x.first, u.u), "started": 1.0}

    def caption(self) -> str:
        return "u - u(0)"


def inports(inside: Diagram, **sizes: int) -> list[Handle]:
    """Add an input of each name and size."""
    return [inside.add(name, Inport(shape=wire_shape(size))) for name, size in sizes.items()]


def outports(**signals: Handle) -> None:
    """Add an output of each name."""
    for name, signal in signals.items():
        through(name, Outport(), signal)


def through(name: str, block: Any, *sources: Handle) -> Handle:
    """Add a block, with these signals on its first inputs."""
    return sources >> sources[0].diagram.add(name, block)


def stability(name: str, poles: Any, discrete: bool = False) -> Values:
    """The requirement that poles are stable, which names the worst of them."""
    poles = np.asarray(poles, dtype=complex)
    margins = 1 - abs(poles) if discrete else -poles.real
    worst = np.real_if_close(poles[np.argmin(margins)]) + 0 if poles.size else 0
    cure = "inside the unit circle" if discrete else "into the left half-plane"
    return {f"'{name}' is not stable: it has a pole at {worst:.4g}. Move every pole {cure}": margins > 1e-12}


def model_requirements(model: TransferFunction) -> Values:
    """What a transfer function needs to be a reference model."""
    return stability("model", np.roots(model.den), model.sample_time is not None) | {
        "'model' has more zeros than poles. Add poles": len(model.num) <= len(model.den)
    }
