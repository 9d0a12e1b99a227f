"""Checking tables of data."""

from typing import Any

import numpy as np

from loopwright.compiler.graph import Floats
from loopwright.errors import LoopwrightError


def as_rows(data: Any, name: str, width: int) -> Floats:
    """Finite numbers with `width` columns. A vector is a column, or else a single row."""
    try:
        if np.iscomplexobj(data):
            raise TypeError
        rows = np.asarray(data, dtype=float)
    except (TypeError, ValueError):
        raise LoopwrightError(f"'{name}' must be real numbers in rows of equal length, not {data!r:.60}.") from None
    shape = rows.shape
    if rows.ndim < 2:
        rows = rows.reshape((-1, 1) if width == 1 else (1, -1))
    if rows.shape[1:] != (width,):
        raise LoopwrightError(f"'{name}' has shape {shape}, but needs a row for each sample: shape (samples, {width}).")
    if len(bad := np.flatnonzero(~np.isfinite(rows).all(axis=1))):
        raise LoopwrightError(
            f"Row {bad[0]} of '{name}' is {rows[bad[0]].tolist()!s:.100}. "
            f"Remove or fill the {len(bad)} row(s) that hold NaN or infinity."
        )
    return rows
