"""Exact derivatives along wires."""

from loopwright.blocks import run
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output
from loopwright.blocks.shapes import common_shape
from loopwright.compiler import stop_gradient


class Gradient(Block):
    """The gradient of one signal by another, through the blocks between the two, with all states held.

    y = d sum(weights * u) / d by

    y has the shape of `by`. The weights count as constants, and are 1 unless wired.
    """

    u = Input()
    by = Input()
    weights = Input(default=1.0)
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        if common_shape(u.u, u.weights) != u.u.shape:
            raise ValueError(f"the weights have shape {u.weights.shape}, but u is a scalar. Give it one weight.")
        return {"y": run.wire_gradient(u.u, u.by, u.weights)}


class StopGradient(Block):
    """Passes its input on, as a value that gradients treat as a constant.

    y = u
    """

    u = Input()
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": stop_gradient(u.u)}
