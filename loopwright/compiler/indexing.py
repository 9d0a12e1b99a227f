"""Static rearrangements of an array: for each element of the result, its flat position in the source."""

from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

Shape = tuple[int, ...]
Positions = NDArray[np.int64]


def dense_strides(shape: Shape) -> Shape:
    """The strides, in elements, of a row-major array. An axis of length one has stride zero."""
    return tuple(prod(shape[axis + 1 :]) if size > 1 else 0 for axis, size in enumerate(shape))


@dataclass(frozen=True, slots=True)
class Index:
    """Element i of the result is at `offset + strides . i`: in the source, or in `table` where there is one."""

    shape: Shape
    offset: int
    strides: Shape
    table: bytes | None = None

    @staticmethod
    def dense(shape: Shape, offset: int = 0) -> Index:
        return Index(shape, offset, dense_strides(shape))

    @staticmethod
    def of(positions: Positions) -> Index:
        """Describe an array of positions by strides if they are regular, and by a table if not."""
        shape = positions.shape
        if positions.size <= 1:
            return Index.dense(shape, int(positions.sum()))
        # Dropping the repeats first keeps a large broadcast cheap.
        core = positions[tuple(slice(None) if stride else slice(1) for stride in positions.strides)]
        first = int(core.flat[0])
        strides = tuple(int(core.flat[stride]) - first for stride in dense_strides(core.shape))
        if np.array_equal(Index(core.shape, first, strides).positions(), core):
            return Index(shape, first, strides)
        return Index(shape, 0, dense_strides(core.shape), core.astype(np.int64).tobytes())

    def positions(self) -> Positions:
        if self.table is not None:
            table = np.frombuffer(self.table, dtype=np.int64)
            return as_strided(table, self.shape, [stride * table.itemsize for stride in self.strides])
        core = np.array(self.offset, np.int64)
        for size, stride in zip(self.shape, self.strides, strict=True):
            core = np.add.outer(core, np.arange(size if stride else 1) * stride)
        return np.broadcast_to(core, self.shape)

    @property
    def is_dense(self) -> bool:
        """Whether the result is one unbroken stretch of the source, in order."""
        return self.table is None and self.strides == dense_strides(self.shape)

    @property
    def repeated_axes(self) -> Shape:
        """The axes along which the source is broadcast."""
        return tuple(axis for axis, size in enumerate(self.shape) if size > 1 and self.strides[axis] == 0)
