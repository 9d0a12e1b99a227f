"""Comparisons, logic and choices. True is 1 and false is 0, and any input but 0 counts as true."""

import operator
from functools import reduce
from typing import Literal

import numpy as np
from pydantic import Field

from loopwright.blocks.arithmetic import PortCount, numbered_ports
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, Port
from loopwright.blocks.shapes import common_shape
from loopwright.blocks.types import Array

Relation = Literal["<", "<=", "==", "!=", ">=", ">"]

_RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
    ">=": operator.ge,
    ">": operator.gt,
}
_CONNECTIVES = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
_NEGATIONS = {"nand": "and", "nor": "or"}


def _operands(u: Signals) -> list[Signal]:
    """Several inputs, or the elements of a single one."""
    common_shape(*u)
    first, *others = u
    return [first, *others] if others else list(np.ravel(first))


class Compare(Block):
    """Compares two signals, or one with a number, element by element.

    y = u1 op u2, or with `to`, y = u op to
    """

    op: Relation = Field(">", description="The relation that makes the output true.")
    to: Array | None = Field(None, description="A number to compare with, in place of a second input.")

    def ports(self) -> dict[str, Port]:
        return (numbered_ports(2) if self.to is None else {"u": Input()}) | {"y": Output(dtype=bool)}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        sides = [*u] if self.to is None else [u.u, self.to]
        common_shape(*sides)
        return {"y": _RELATIONS[self.op](*sides)}

    def caption(self) -> str:
        return self.op


class Logic(Block):
    """A logical operator on its inputs, element by element, or on the elements of a single input.

    y = u1 op u2 op ..., or y = not u

    "xor" is true when an odd number of its inputs are.
    """

    op: Literal["and", "or", "xor", "nand", "nor", "not"] = Field("and", description="The operator.")
    inputs: PortCount = Field(2, description='The number of inputs. "not" always has one.')

    def ports(self) -> dict[str, Port]:
        return ({"u": Input()} if self.op == "not" else numbered_ports(self.inputs)) | {"y": Output(dtype=bool)}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        if self.op == "not":
            return {"y": ~u.u}
        truth = reduce(_CONNECTIVES[_NEGATIONS.get(self.op, self.op)], _operands(u))
        return {"y": ~truth if self.op in _NEGATIONS else np.where(truth, 1, 0)}

    def caption(self) -> str:
        return self.op.upper()


class MinMax(Block):
    """The least or the greatest of its inputs, element by element, or of the elements of a single input.

    y = min(u1, u2, ...) or max(u1, u2, ...)
    """

    function: Literal["min", "max"] = Field("min", description="Which to take.")
    inputs: PortCount = Field(2, description="The number of inputs.")

    def ports(self) -> dict[str, Port]:
        return numbered_ports(self.inputs)

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        # Solvers locate the corners of pairs, but not those of np.min and np.max.
        return {"y": reduce(np.minimum if self.function == "min" else np.maximum, _operands(u))}

    def caption(self) -> str:
        return self.function


class Switch(Block):
    """Passes its first or its third input, as the second decides, element by element.

    y = u1 if u2 op threshold else u3
    """

    op: Relation = Field(">", description="The relation of u2 to the threshold that passes u1.")
    threshold: Array = Field(0.0, description="What u2 is compared with.")

    def ports(self) -> dict[str, Port]:
        return numbered_ports(3)

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        common_shape(*u, self.threshold)
        return {"y": np.where(_RELATIONS[self.op](u.u2, self.threshold), u.u1, u.u3)}
