"""What all plots share: figures, labels, files, and lines that stay quick however long the record."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
lazy from matplotlib import pyplot

from loopwright.compiler.graph import Floats
from loopwright.diagrams.drawing.lettering import printable
from loopwright.errors import LoopwrightError
from loopwright.files import FilePath, replacing

SUFFIXES = (".png", ".svg", ".pdf")
COLUMNS = 2000
"""A line is thinned to what this many columns of pixels can show."""
DPI = 150

_WIDTH, _PANEL_HEIGHT = 8.0, 1.8
_MOST_PATH_POINTS = 200_000


def literal(text: object) -> str:
    """Text that matplotlib will not read as maths."""
    return printable(str(text), 120).replace("$", r"\$")


def panels(count: int, axes: Any, managed: bool, height: float = _PANEL_HEIGHT, width: float = _WIDTH) -> list[Axes]:
    """Axes one above another. A managed figure belongs to pyplot, so `plt.show()` and notebooks display it."""
    if axes is not None:
        given = list(np.ravel(np.asarray(axes, dtype=object)))
        if len(given) != count:
            raise LoopwrightError(f"The plot has {count} panels, but 'axes' has {len(given)}.")
        return given
    make: Any = pyplot.figure if managed else Figure
    figure = make(figsize=(width, 1 + max(height * count, 3)), layout="constrained")
    made = list(figure.subplots(count, sharex=True, squeeze=False).ravel())
    for each in made:
        each.grid(alpha=0.3)
    return made


def legend(axes: Axes, entries: Sequence[tuple[Any, str]]) -> None:
    """Beside the axes, where it hides nothing and needs no search for a free place."""
    handles, labels = [handle for handle, _ in entries], [literal(label) for _, label in entries]
    axes.legend(handles, labels, loc="upper left", bbox_to_anchor=(1, 1), fontsize="small", frameon=False)


def finished(axes: Sequence[Axes], title: str, file: FilePath | None) -> Figure:
    figure: Any = axes[0].figure
    if title:
        axes[0].set_title(literal(title))
    figure.align_ylabels(axes)
    if file is not None:
        with replacing(file) as draft:
            if draft.suffix.lower() not in SUFFIXES:
                raise LoopwrightError(f"Cannot tell how to plot '{file}'. End the name with {', '.join(SUFFIXES)}.")
            figure.savefig(draft, dpi=DPI)
    return figure  # type: ignore[no-any-return]


def history(axes: Axes, t: Floats, y: Floats, holds: bool, **style: Any) -> Line2D:
    """A signal against time. A long one is thinned with its peaks kept, and again from the record at each zoom."""
    (line,) = axes.plot(*thinned(t, y), drawstyle="steps-post" if holds else "default", **style)

    def refine(zoomed: Axes) -> None:
        first, last = np.searchsorted(t, sorted(zoomed.get_xlim()))
        if (view := slice(max(first - 1, 0), min(last + 1, len(t)))) != shown[0]:
            line.set_data(*thinned(t[view], y[view]))
            shown[0] = view

    shown = [slice(0, len(t))]
    if len(t) > 4 * COLUMNS:
        axes.callbacks.connect("xlim_changed", refine)
    return line


def column_starts(t: Floats) -> Any:
    return np.unique(np.searchsorted(t, np.linspace(t[0], t[-1], COLUMNS, endpoint=False)))


def thinned(t: Floats, y: Floats) -> tuple[Floats, Floats]:
    """The first, least, greatest and last value in each column of pixels, which draw as the whole line does."""
    if len(t) <= 4 * COLUMNS:
        return t, y
    first = column_starts(t)
    last = np.append(first[1:], len(t)) - 1
    values = y[first], np.minimum.reduceat(y, first), np.maximum.reduceat(y, first), y[last]
    return np.column_stack([t[first], t[first], t[last], t[last]]).ravel(), np.column_stack(values).ravel()


def path(axes: Axes, x: Floats, y: Floats, **style: Any) -> Line2D:
    """One signal against another. Of a long path, only the points that enter a new pixel are kept."""
    if len(x) <= _MOST_PATH_POINTS:
        return axes.plot(x, y, **style)[0]
    cells = _pixels(x) * COLUMNS + _pixels(y)
    entries = np.flatnonzero(np.diff(cells, prepend=-1))
    if len(entries) > _MOST_PATH_POINTS:
        # A path that passes over itself so often is drawn as the pixels that it covers.
        visitor = np.full(COLUMNS**2, -1)
        visitor[cells[entries]] = entries
        entries = visitor[visitor >= 0]
        style |= {"linestyle": "", "marker": ",", "rasterized": True}
    return axes.plot(x[entries], y[entries], **style)[0]


def _pixels(values: Floats) -> Any:
    low, high = np.nanmin(values), np.nanmax(values)
    return np.nan_to_num((values - low) * ((COLUMNS - 1) / (high - low or 1)), copy=False).astype(np.int32)
