"""Checking tables of data."""

from typing import Any, NamedTuple

import numpy as np

from loopwright.compiler.graph import Floats
from loopwright.errors import LoopwrightError


def as_rows(data: Any, name: str, width: int, set_by: str = "") -> Floats:
    """Finite numbers with `width` columns, as the parameter `set_by` asks. A vector is a column, or else one row."""
    try:
        if np.iscomplexobj(data):
            raise TypeError
        rows = np.asarray(data, dtype=float)
    except TypeError, ValueError:
        raise LoopwrightError(f"'{name}' must be real numbers in rows of equal length, not {data!r:.60}.") from None
    shape = rows.shape
    if rows.ndim < 2:
        rows = rows.reshape((-1, 1) if width == 1 else (1, -1))
    if rows.shape[1:] != (width,):
        cure = f" For another number of columns, change the approximator's '{set_by}'." if set_by else ""
        raise LoopwrightError(
            f"'{name}' has shape {shape}, but needs a row for each sample: shape (samples, {width}).{cure}"
        )
    if len(bad := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
        raise LoopwrightError(
            f"Row {bad[0]} of '{name}' is {rows[bad[0]].tolist()!s:.100}. "
            f"Remove or fill the {len(bad)} row(s) that hold NaN or infinity."
        )
    return rows


class Samples(NamedTuple):
    """Inputs and targets, with a row for each sample."""

    x: Floats
    y: Floats

    @staticmethod
    def checked(x: Any, y: Any, inputs: int, outputs: int, prefix: str = "") -> Samples:
        samples = Samples(as_rows(x, f"{prefix}x", inputs, "inputs"), as_rows(y, f"{prefix}y", outputs, "outputs"))
        if len(samples.x) != len(samples.y) or not len(samples.x):
            raise LoopwrightError(
                f"'{prefix}x' has shape {np.shape(x)} and '{prefix}y' has shape {np.shape(y)}. "
                "Give both the same number of rows, at least one."
            )
        return samples


class Errors(NamedTuple):
    """The mean squared error and the largest absolute error, over all samples and outputs."""

    mse: float
    largest: float

    @staticmethod
    def of(residuals: Floats) -> Errors:
        return Errors(float(np.mean(residuals**2)), float(np.max(abs(residuals))))
