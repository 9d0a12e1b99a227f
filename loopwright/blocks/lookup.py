"""Lookup tables."""

from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output
from loopwright.blocks.shapes import common_shape
from loopwright.blocks.types import Matrix, Vector

Interpolation = Literal["linear", "hold"]


class Place(NamedTuple):
    """The entries of a table on either side of a value, and the share of the way from one to the other."""

    below: Signal
    above: Signal
    share: Signal | None

    def between(self, low: Signal, high: Signal) -> Signal:
        return low if self.share is None else low + self.share * (high - low)

    def read(self, table: Signal) -> Signal:
        return self.between(table[self.below], table[self.above])


def locate(value: Signal, points: Signal, interpolation: Interpolation, extrapolate: bool = False) -> Place:
    """Where a value lies among points that never fall. At a repeated point it takes the last."""
    passed, last = np.searchsorted(points, value, side="right"), len(points) - 1
    margin = int(extrapolate and interpolation == "linear" and last > 0)
    below, above = np.clip(passed - 1, 0, last - margin), np.clip(passed, margin, last)
    if interpolation == "hold":
        return Place(below, above, None)
    return Place(below, above, np.where(above - below, (value - points[below]) / (points[above] - points[below]), 0))


def _rising(**axes: Signal) -> Values:
    return {f"'{name}' must rise strictly": np.diff(points) > 0 for name, points in axes.items() if len(points) > 1}


class _Table(Block):
    interpolation: Interpolation = Field("linear", description="Straight lines between points, or the value below.")
    extrapolate: bool = Field(True, description="Whether the end lines go on beyond the table, or the end values.")


class Lookup1D(_Table):
    """A function given by its values at some points, applied to each element of the input.

    y = interpolate(points, values, u)

    As in Simulink, and unlike np.interp, it extrapolates by default.
    """

    points: Vector = Field(description="The inputs at which the function is known, rising.")
    values: Vector = Field(description="The output at each point.")

    u = Input()
    y = Output()

    def requirements(self) -> Values:
        points, values = len(self.points), len(self.values)
        return {f"there are {points} points but {values} values": points == values} | _rising(points=self.points)

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": locate(u.u, self.points, self.interpolation, self.extrapolate).read(self.values)}


class Lookup2D(_Table):
    """A function of two inputs given on a grid, applied element by element.

    y = interpolate(rows, columns, values, u1, u2)

    Interpolation is bilinear. As in Simulink, it extrapolates by default.
    """

    rows: Vector = Field(description="The value of u1 at each row, rising.")
    columns: Vector = Field(description="The value of u2 at each column, rising.")
    values: Matrix = Field(description="The output at each row and column.")

    u1 = Input()
    u2 = Input()
    y = Output()

    def requirements(self) -> Values:
        shape = len(self.rows), len(self.columns)
        fits = {f"'values' has shape {self.values.shape}, but the grid has shape {shape}": self.values.shape == shape}
        return fits | _rising(rows=self.rows, columns=self.columns)

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        common_shape(*u)
        row = locate(u.u1, self.rows, self.interpolation, self.extrapolate)
        column = locate(u.u2, self.columns, self.interpolation, self.extrapolate)
        lines = (column.between(self.values[i, column.below], self.values[i, column.above]) for i in row[:2])
        return {"y": row.between(*lines)}
