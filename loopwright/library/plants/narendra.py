"""A discrete benchmark for neural and fuzzy tracking control."""

import numpy as np

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, State


class NarendraMukhopadhyay(Block):
    """The third-order plant with two inputs of Narendra and Mukhopadhyay (1994).

    x1[k+1] = 0.9 x1 sin(x2) + (2 + 1.5 x1 u1 / (1 + (x1 u1)^2)) u1 + (x1 + 2 x1 / (1 + x1^2)) u2
    x2[k+1] = x3 (1 + sin(4 x3)) + x3 / (1 + x3^2)
    x3[k+1] = (3 + sin(2 x1)) u2

    x starts at `initial`, or else at 0, and y = [x1, x2]. An input takes two steps to reach x2.
    """

    u = Input(shape=(2,))
    x = State(shape=(3,), output=True)
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": x.x[:2]}

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        (x1, x2, x3), (u1, u2) = x.x, u.u
        q = x1 * u1
        first = 0.9 * x1 * np.sin(x2) + (2 + 1.5 * q / (1 + q * q)) * u1 + (x1 + 2 * x1 / (1 + x1 * x1)) * u2
        second = x3 * (1 + np.sin(4 * x3)) + x3 / (1 + x3 * x3)
        return {"x": np.stack([first, second, (3 + np.sin(2 * x1)) * u2])}

    def caption(self) -> str:
        return "Narendra and Mukhopadhyay"
