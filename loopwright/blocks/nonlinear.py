"""Nonlinearities without memory. Each acts on every element of its input."""

from typing import Literal

import numpy as np
from pydantic import Field

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output
from loopwright.blocks.shapes import common_shape, in_order
from loopwright.blocks.types import Array, Bound

FunctionName = Literal[
    "sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh",
    "exp", "expm1", "log", "log2", "log10", "log1p", "sqrt", "cbrt", "square", "reciprocal",
    "floor", "ceil", "rint", "trunc", "deg2rad", "rad2deg",
]  # fmt: skip


class Saturation(Block):
    """Limits its input.

    y = clip(u, lower, upper)

    A limit that is left out does not act. Simulink's default to -0.5 and 0.5.
    """

    lower: Bound = Field(None, description="The least output.")
    upper: Bound = Field(None, description="The greatest output.")

    u = Input()
    y = Output()

    def requirements(self) -> Values:
        return in_order(lower=self.lower, upper=self.upper)

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        common_shape(u.u, self.lower, self.upper)
        return {"y": np.clip(u.u, self.lower, self.upper)}


class DeadZone(Block):
    """Zero within a zone, and the distance from the zone outside it.

    y = u - clip(u, lower, upper)
    """

    lower: Bound = Field(-0.5, description="The start of the zone.")
    upper: Bound = Field(0.5, description="The end of the zone.")

    u = Input()
    y = Output()

    def requirements(self) -> Values:
        return in_order(lower=self.lower, upper=self.upper)

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        common_shape(u.u, self.lower, self.upper)
        return {"y": u.u - np.clip(u.u, self.lower, self.upper)}


class Quantizer(Block):
    """Rounds to the nearest multiple of an interval.

    y = interval round(u / interval)

    Halves round away from zero, as in Simulink, and not to the even multiple, as in NumPy.
    """

    interval: Array = Field(0.5, description="The distance between levels.")

    u = Input()
    y = Output()

    def requirements(self) -> Values:
        return {"'interval' must be positive": self.interval > 0}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        common_shape(u.u, self.interval)
        levels = u.u / self.interval
        return {"y": self.interval * np.where(levels < 0, np.ceil(levels - 0.5), np.floor(levels + 0.5))}


class Sign(Block):
    """The sign of its input: -1, 0 or 1.

    y = sign(u)

    While an adaptive solver slides along u = 0, y is the value between -1 and 1 that keeps it there.
    """

    u = Input()
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": np.sign(u.u)}

    def caption(self) -> str:
        return "sign"


class Abs(Block):
    """The magnitude of its input.

    y = |u|
    """

    u = Input()
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": abs(u.u)}

    def caption(self) -> str:
        return "|u|"


class Math(Block):
    """One of NumPy's functions of one argument, by name.

    y = function(u)
    """

    function: FunctionName = Field(description="NumPy's name for the function.")

    u = Input()
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": getattr(np, self.function)(u.u)}

    def caption(self) -> str:
        return self.function
