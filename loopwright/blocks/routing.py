"""Joining and splitting signals."""

from itertools import accumulate
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, StringConstraints

from loopwright.blocks.arithmetic import MAX_PORTS, PortCount, numbered_ports
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, Port

_BOUND = r" *(-?[0-9]{1,18})? *"
_AXIS = rf"( *-?[0-9]{{1,18}} *|{_BOUND}:{_BOUND}(:{_BOUND})?)"
Subscript = Annotated[str, StringConstraints(pattern=rf"^{_AXIS}(,{_AXIS})*$", max_length=200)]


def _not_a_mask(position: Any) -> Any:
    if isinstance(position, bool | np.bool_):
        raise ValueError("expected a position, not a mask. np.flatnonzero(mask) gives the positions")
    return position


Position = Annotated[int, BeforeValidator(_not_a_mask)]


class Mux(Block):
    """Joins its inputs, in order, into one vector. A matrix goes in row by row.

    y = [u1, u2, ...]
    """

    inputs: PortCount = Field(2, description="The number of inputs.")

    def ports(self) -> dict[str, Port]:
        return numbered_ports(self.inputs)

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": np.concatenate([np.ravel(part) for part in u])}


class Demux(Block):
    """Splits a vector into consecutive parts. A part of one element is a scalar.

    [y1, y2, ...] = u

    Unlike Simulink's, it refuses a vector that does not divide evenly.
    """

    parts: PortCount | Annotated[list[Annotated[int, Field(gt=0)]], Field(min_length=1, max_length=MAX_PORTS)] = Field(
        2, alias="outputs", description="The number of equal parts, or the size of each."
    )

    def ports(self) -> dict[str, Port]:
        count = self.parts if isinstance(self.parts, int) else len(self.parts)
        shape = ("n",) if isinstance(self.parts, int) else (sum(self.parts),)
        return {"u": Input(shape=shape), **{f"y{i + 1}": Output() for i in range(count)}}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        sizes = [u.u.size // self.parts] * self.parts if isinstance(self.parts, int) else self.parts
        if sum(sizes) != u.u.size:
            raise ValueError(f"{u.u.size} elements do not make {len(sizes)} equal parts. List the sizes in 'outputs'.")
        return {
            f"y{i + 1}": u.u[end - 1] if size == 1 else u.u[end - size : end]
            for i, (size, end) in enumerate(zip(sizes, accumulate(sizes), strict=True))
        }


class Select(Block):
    """Picks elements, rows or columns of its input, as NumPy's square brackets do.

    y = u[index]
    """

    index: Position | Annotated[list[Position], Field(min_length=1)] | Subscript = Field(
        0, description='A position counted from 0, a list of positions, or text such as "1:", "0, 1" or ":, 2".'
    )

    u = Input()
    y = Output()

    @classmethod
    def from_key(cls, key: Any) -> Select:
        """The block for what stands in square brackets."""
        if isinstance(key, slice | tuple):
            return cls(index=", ".join(map(_written, key if isinstance(key, tuple) else [key])))
        return cls(index=np.asarray(key).tolist())

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        key = tuple(map(_read, self.index.split(","))) if isinstance(self.index, str) else self.index
        try:
            if (chosen := u.u[key]).size:
                return {"y": chosen}
        except IndexError:
            pass
        raise ValueError(f"there is nothing at {self.caption()} in a signal of shape {u.u.shape}. Count from 0.")

    def caption(self) -> str:
        return f"[{self.index}]"


def _written(part: Any) -> str:
    if not isinstance(part, slice):
        return str(part)
    return ":".join("" if end is None else str(end) for end in (part.start, part.stop, part.step)).removesuffix(":")


def _read(text: str) -> int | slice:
    return slice(*(int(end) if end.strip() else None for end in text.split(":"))) if ":" in text else int(text)
