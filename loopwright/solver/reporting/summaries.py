"""Short tables of text about a run, for reports and for the terminal."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from loopwright.blocks.block import Block
from loopwright.diagrams.drawing.lettering import printable
from loopwright.solver.reporting.series import Series
from loopwright.solver.results import Result

Rows = list[tuple[str, ...]]

SIGNAL_HEADINGS = ("signal", "final", "least", "greatest")

_MOST_ELEMENTS = 4
_MOST_ITEMS = 12


def brief(value: Any) -> str:
    """A value on one short line. A large array shows as its shape."""
    if isinstance(value, Block):
        return f"{type(value).__name__}({', '.join(f'{name}={brief(v)}' for name, v in value.given().items())})"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {brief(item)}" for name, item in value.items()) + "}"
    if isinstance(value, np.ndarray):
        return f"array of shape {value.shape}" if value.size > _MOST_ITEMS else brief(value.tolist())
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(brief, value[:_MOST_ITEMS]))}{', ...' * (len(value) > _MOST_ITEMS)}]"
    if callable(value):
        return printable(getattr(value, "__name__", type(value).__name__))
    return f"{float(value):.6g}" if isinstance(value, float | Fraction) else printable(str(value), 200)


def signal_rows(result: Result, names: Iterable[str]) -> Rows:
    """A row for each element. A wide signal has one row, with the extremes over all its elements."""
    rows: Rows = []
    for series in (Series.of(result, name) for name in names):
        if not series.values.size:
            continue
        if len(series.labels) > _MOST_ELEMENTS:
            extremes = brief(series.values.min()), brief(series.values.max())
            rows.append((series.title, f"{len(series.labels)} values", *extremes))
        else:
            rows += [(label, *map(brief, (y[-1], y.min(), y.max()))) for label, y in series.elements()]
    return rows
