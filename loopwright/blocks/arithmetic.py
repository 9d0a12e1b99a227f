"""Sums, gains and products."""

from typing import Annotated

import numpy as np
from pydantic import Field

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, Port
from loopwright.blocks.shapes import common_shape
from loopwright.blocks.types import Array

MAX_PORTS = 10_000
PortCount = Annotated[int, Field(ge=1, le=MAX_PORTS)]


def numbered_ports(count: int) -> dict[str, Port]:
    """Inputs `u1`, `u2` and so on, and the output `y`."""
    return {**{f"u{i + 1}": Input() for i in range(count)}, "y": Output()}


class Sum(Block):
    """Adds and subtracts its inputs.

    y = +-u1 +- u2 ...
    """

    signs: str = Field("++", pattern=r"^[-+]+$", description="A + or - for each input.")

    def ports(self) -> dict[str, Port]:
        return numbered_ports(len(self.signs))

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        common_shape(*u)
        total = 0
        for sign, term in zip(self.signs, u, strict=True):
            total = total + term if sign == "+" else total - term
        return {"y": total}


class Product(Block):
    """Multiplies and divides its inputs, element by element.

    y = u1 */ u2 ...
    """

    ops: str = Field("**", pattern=r"^[*/]+$", description="A * or / for each input.")

    def ports(self) -> dict[str, Port]:
        return numbered_ports(len(self.ops))

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        common_shape(*u)
        total = 1
        for op, factor in zip(self.ops, u, strict=True):
            total = total * factor if op == "*" else total / factor
        return {"y": total}


class Gain(Block):
    """Multiplies by a number, element by element by a vector, or from the left by a matrix.

    y = k u
    """

    k: Array = Field(1.0, description="The gain.")

    u = Input()
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        if np.ndim(self.k) == 2:
            return {"y": self.k @ u.u}
        common_shape(self.k, u.u)
        return {"y": self.k * u.u}


class Dot(Block):
    """The inner product of two signals of one shape.

    y = sum(u1 * u2)
    """

    u1 = Input()
    u2 = Input()
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        common_shape(*u)
        return {"y": np.sum(u.u1 * u.u2)}
