"""Sums, gains and products."""

from typing import Annotated

import numpy as np
from pydantic import Field

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, Port
from loopwright.blocks.shapes import common_shape, wire_shape
from loopwright.blocks.types import Array

MAX_PORTS = 10_000
PortCount = Annotated[int, Field(ge=1, le=MAX_PORTS)]


def numbered_ports(count: int) -> dict[str, Port]:
    """Inputs `u1`, `u2` and so on, and the output `y`."""
    return {**{f"u{i + 1}": Input() for i in range(count)}, "y": Output()}


class Sum(Block):
    """Adds and subtracts its inputs.

    y = +-u1 +- u2 ...

    It works element by element, even with one input, whose elements Simulink would add up. `Dot` with 1 does that.
    """

    signs: str = Field("++", pattern=r"^[-+]+$", max_length=MAX_PORTS, description="A + or - for each input.")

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

    ops: str = Field("**", pattern=r"^[*/]+$", max_length=MAX_PORTS, description="A * or / for each input.")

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

    A matrix with one column takes a scalar, and one with one row gives a scalar.
    """

    k: Array = Field(1.0, description="The gain.")

    u = Input()
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        if np.ndim(self.k) != 2:
            common_shape(self.k, u.u)
            return {"y": self.k * u.u}
        (rows, columns), operand = self.k.shape, np.atleast_1d(u.u)
        if len(operand) != columns or operand.ndim > 2:
            raise ValueError(
                f"a gain of shape {self.k.shape} takes shape {wire_shape(columns)}, not {u.u.shape}. "
                "To multiply element by element, use a Product."
            )
        product = self.k @ operand
        return {"y": product.reshape(wire_shape(rows)) if operand.ndim == 1 else product}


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
