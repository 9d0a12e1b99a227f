"""The ports that all plants share."""

import numpy as np

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output


class Plant(Block, abstract=True):
    """A system with one input `u` and one output `y`. A subclass declares the state `x`, and gives its derivative.

    ys = [y, y', ...], up to the last derivative in which u does not appear, so its length is the relative degree
    """

    u = Input(shape=())
    y = Output()
    ys = Output()

    def output_derivatives(self, t: Signal, x: Signals, u: Signals) -> list[Signal]:
        """The entries of `ys`."""
        raise NotImplementedError

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        ys = self.output_derivatives(t, x, u)
        return {"y": ys[0], "ys": np.stack(ys)}
