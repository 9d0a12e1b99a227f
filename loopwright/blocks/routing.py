"""Joining and splitting signals."""

from pydantic import Field

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output


class Select(Block):
    """Picks elements, or rows, of its input.

    y = u[index]
    """

    index: int | list[int] = Field(0, description="The position to take, counted from 0, or a list of positions.")

    u = Input()
    y = Output()

    @classmethod
    def from_key(cls, key: int | slice | list[int]) -> "Select":
        """The block for what stands in square brackets."""
        if isinstance(key, slice):
            return cls(index=list(range(key.start or 0, key.stop, key.step or 1)))
        return cls(index=key)

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": u.u[self.index]}
