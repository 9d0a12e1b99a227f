"""A diagram's parameters, of any shape, as the flat points of a search."""

from collections.abc import Collection, Mapping
from itertools import accumulate
from math import prod
from typing import Any

import numpy as np

from loopwright.errors import LoopwrightError, suggest
from loopwright.library.search.space import Array, Space
from loopwright.solver.names import element_names


class Variables:
    """The parameters at some paths. Each has the shape of its bounds, and each element is one variable of `space`."""

    def __init__(self, bounds: Mapping[str, tuple[Any, Any]], integer: Collection[str] = ()) -> None:
        if not bounds:
            raise LoopwrightError("'bounds' is empty. Name a parameter to tune, as in {\"pid.kp\": [0, 10]}.")
        self.shapes = {path: _shape(path, *pair) for path, pair in bounds.items()}
        self.integer = self._known("integer", integer)
        ends = accumulate(map(prod, self.shapes.values()))
        self._slices = [slice(end - prod(shape), end) for end, shape in zip(ends, self.shapes.values(), strict=True)]
        lower, upper = (self._joined({path: pair[side] for path, pair in bounds.items()}) for side in (0, 1))
        names = [name for path, shape in self.shapes.items() for name in element_names(path, shape)]
        self.space = Space(lower, upper, self._joined({path: path in integer for path in bounds}), names)

    def columns(self, points: Array) -> dict[str, Any]:
        """Rows of points as the columns of a sweep."""
        columns = {}
        for (path, shape), part in zip(self.shapes.items(), self._slices, strict=True):
            column = points[:, part].reshape(len(points), *shape)
            columns[path] = _whole(column) if path in self.integer else column
        return columns

    def values(self, point: Array) -> dict[str, Any]:
        """One point as plain numbers and lists, by path."""
        return {path: column[0].tolist() for path, column in self.columns(point[np.newaxis]).items()}

    def point(self, start: Mapping[str, Any]) -> Array:
        """The point with these values. The parameters that they leave out are in the middle of their bounds."""
        for path in self._known("start", start):
            if np.shape(start[path]) not in ((), self.shapes[path]):
                raise LoopwrightError(
                    f"'{path}' starts with the shape {np.shape(start[path])}, but its bounds have {self.shapes[path]}."
                )
        return self._joined(self.values(self.space.middle) | dict(start))

    def _joined(self, values: Mapping[str, Any]) -> Array:
        parts = [np.broadcast_to(values[path], shape) for path, shape in self.shapes.items()]
        return np.concatenate(parts, axis=None, dtype=float)

    def _known(self, what: str, paths: Collection[str]) -> set[str]:
        for path in paths:
            if path not in self.shapes:
                raise LoopwrightError(f"'{what}' names '{path:.60}', which has no bounds. {suggest(path, self.shapes)}")
        return set(paths)


def _whole(numbers: Array) -> Any:
    """The nearest integers. NaN and huge numbers stay floats, because a cast would turn them into other numbers."""
    rounded = np.rint(numbers)
    return rounded.astype(np.int64) if (np.abs(rounded) < 2.0**63).all() else rounded


def _shape(path: str, lower: Any, upper: Any) -> tuple[int, ...]:
    shapes = {np.shape(lower), np.shape(upper)} - {()}
    if len(shapes) > 1 or not np.size(lower) * np.size(upper):
        raise LoopwrightError(
            f"The bounds of '{path}' have the shapes {np.shape(lower)} and {np.shape(upper)}. "
            "Give each the parameter's shape, or one of them as a single number."
        )
    return shapes.pop() if shapes else ()
