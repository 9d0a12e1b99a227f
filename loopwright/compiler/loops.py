"""Vector loops over large arrays: elementwise work, and reductions with the work that feeds them fused in."""

from collections.abc import Callable, Sequence
from math import inf, prod
from typing import NamedTuple

from loopwright.compiler.indexing import Shape, dense_strides
from loopwright.compiler.ir import INTEGER, REAL, Builder, Value, integer, integers, real

IDENTITIES = {"add": 0.0, "multiply": 1.0, "maximum": -inf, "minimum": inf}
_MOST_UNROLLED = 8
_MOST_ROWS = 6
_SHORT_AXIS = 8


class Stream(NamedTuple):
    """An array as a loop sees it: element i is at `pointer + strides . i`, or where the table at that place says."""

    pointer: Value
    strides: Shape
    table_into: Value | None = None


class Reduction(NamedTuple):
    axes: Shape
    identity: float
    absorb: Callable[[Value, list[Value]], Value]
    """From a running total and the body's values, the new total."""
    combine: Callable[[Value, Value], Value]


Body = Callable[[list[Value]], list[Value]]
"""From a vector of each stream, the vectors to store or to absorb."""
_Inner = Callable[[list[Stream], int, list[Value]], list[Value]]


class Nest:
    """A nest of loops over `shape`, in which one axis is cut into vectors."""

    def __init__(self, builder: Builder, shape: Shape, width: int) -> None:
        self.builder = builder
        self.shape = shape
        last = max(axis for axis, size in enumerate(shape) if size > 1 or axis == 0)
        self.axis = last if shape[last] >= _SHORT_AXIS else max(range(last + 1), key=lambda axis: (shape[axis], axis))
        self.width = min(width, 1 << (shape[self.axis] - 1).bit_length())

    def map(self, target: Value, streams: list[Stream], body: Body) -> None:
        def inner(at: list[Stream], width: int, _: list[Value]) -> list[Value]:
            self._write(at[0], width, body(self._read(at[1:], width))[0])
            return []

        self._over(self._kept_axes(()), [Stream(target, dense_strides(self.shape)), *streams], 1, [], inner)

    def reduce(self, target: Value, streams: list[Stream], body: Body, reduction: Reduction) -> None:
        across_lanes = self.axis in reduction.axes
        axes = sorted(reduction.axes, key=lambda axis: axis == self.axis)
        unrolled = not across_lanes and prod(self.shape[axis] for axis in axes) <= _MOST_UNROLLED
        kept = dense_strides(tuple(1 if axis in reduction.axes else size for axis, size in enumerate(self.shape)))
        start = [Stream(target, kept), *streams]
        if across_lanes:
            start = self._side_by_side(start, self._kept_axes(reduction.axes))
        rows = range(0, len(start), 1 + len(streams))

        def inner(at: list[Stream], width: int, totals: list[Value]) -> list[Value]:
            values = [body(self._read(at[row + 1 :][: len(streams)], width)) for row in rows]
            return [
                reduction.absorb(total, [self._pad(value, width, total.width, reduction) for value in terms])
                for total, terms in zip(totals, values, strict=True)
            ]

        def outer(at: list[Stream], width: int, _: list[Value]) -> list[Value]:
            nothing = self.builder.convert(real(reduction.identity), REAL, self.width if across_lanes else width)
            totals = self._over(axes, at, width, [nothing] * len(rows), inner, unrolled)
            for row, total in zip(rows, totals, strict=True):
                self._write(at[row], width, self._fold(total, reduction) if across_lanes else total)
            return []

        self._over(self._kept_axes(reduction.axes), start, 1, [], outer)

    def _side_by_side(self, streams: list[Stream], kept: list[int]) -> list[Stream]:
        """Make each pass take several rows, as copies of the streams, if they can share the loads of a vector."""
        if not kept or not any(s.strides[self.axis] and not s.strides[kept[-1]] for s in streams):
            return streams
        axis = kept[-1]
        rows = max(count for count in range(1, _MOST_ROWS + 1) if self.shape[axis] % count == 0)
        if rows > 2:
            self.width = max(self.width // 2, 1)  # Leaves a register for every running total.
        self.shape = _scaled(self.shape, axis, 1 / rows)
        return [
            self._advance(stream, row, stream.strides[axis])._replace(strides=_scaled(stream.strides, axis, rows))
            for row in range(rows)
            for stream in streams
        ]

    def _kept_axes(self, reduced: Shape) -> list[int]:
        return sorted((axis for axis in range(len(self.shape)) if axis not in reduced), key=lambda a: a == self.axis)

    def _over(
        self,
        axes: Sequence[int],
        at: list[Stream],
        width: int,
        carried: list[Value],
        inner: _Inner,
        unrolled: bool = False,
    ) -> list[Value]:
        if not axes:
            return inner(at, width, carried)
        axis = axes[0]
        step, full_width = (self.width, self.width) if axis == self.axis else (1, width)
        count, rest = divmod(self.shape[axis], step)

        def turn(i: Value | int, carried: list[Value], width: int = full_width) -> list[Value]:
            moved = [self._advance(stream, i, stream.strides[axis] * step) for stream in at]
            return self._over(axes[1:], moved, width, carried, inner, unrolled)

        if unrolled or count <= 1:
            for i in range(count):
                carried = turn(i, carried)
        else:
            carried = self.builder.loop(count, carried, turn)
        return turn(count, carried, rest) if rest else carried

    def _advance(self, stream: Stream, i: Value | int, stride: int) -> Stream:
        if not stride:
            return stream
        distance = i * stride if isinstance(i, int) else self.builder.binary("mul nsw", i, integer(stride), INTEGER)
        return stream._replace(pointer=self.builder.offset(stream.pointer, distance))

    def _read(self, streams: list[Stream], width: int) -> list[Value]:
        b, values = self.builder, []
        for pointer, strides, table_into in streams:
            stride = strides[self.axis] if width > 1 else 0
            if stride not in (0, 1):
                pointer = b.offset(pointer, integers([lane * stride for lane in range(width)]))
            value = b.load(pointer, INTEGER if table_into else REAL, width if stride else 1)
            values.append(b.load(b.offset(table_into, value)) if table_into else value)
        return values

    def _write(self, stream: Stream, width: int, value: Value) -> None:
        b, stride = self.builder, stream.strides[self.axis]
        value = b.convert(value, REAL, width)
        if width == 1 or stride == 1:
            b.store(value, stream.pointer)
            return
        for lane in range(width):
            b.store(b.shuffle(value, value, [lane]), b.offset(stream.pointer, lane * stride))

    def _pad(self, value: Value, width: int, full: int, reduction: Reduction) -> Value:
        """Fill out the last, short vector of an axis with values that change nothing."""
        if width == full:
            return value
        value, filler = (self.builder.convert(v, REAL, max(width, 2)) for v in (value, real(reduction.identity)))
        return self.builder.shuffle(value, filler, [lane if lane < width else value.width for lane in range(full)])

    def _fold(self, total: Value, reduction: Reduction) -> Value:
        while total.width > 1:
            lanes, half = range(total.width), total.width // 2
            total = reduction.combine(
                *(self.builder.shuffle(total, total, part) for part in (lanes[:half], lanes[half:]))
            )
        return total


def _scaled(sizes: Shape, axis: int, factor: float) -> Shape:
    return (*sizes[:axis], round(sizes[axis] * factor), *sizes[axis + 1 :])


def merge_axes(shape: Shape, streams: list[Stream]) -> tuple[Shape, list[Stream]]:
    """Join neighbouring axes that every stream runs through evenly, to make the vectors long."""
    sizes: list[int] = []
    last: list[int] = []
    for axis, size in enumerate(shape):
        if size == 1:
            continue
        if last and all(stream.strides[last[-1]] == stream.strides[axis] * size for stream in streams):
            sizes[-1], last[-1] = sizes[-1] * size, axis
        else:
            sizes.append(size)
            last.append(axis)
    if not sizes:
        return shape, streams
    return tuple(sizes), [stream._replace(strides=tuple(stream.strides[axis] for axis in last)) for stream in streams]
