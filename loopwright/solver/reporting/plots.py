"""Plots of runs and sweeps. Each returns its matplotlib figure, and writes it too when given a `file`."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from loopwright.compiler.graph import Floats
from loopwright.errors import LoopwrightError
from loopwright.files import FilePath
from loopwright.solver.names import Names, listed, without_index
from loopwright.solver.records import Record
from loopwright.solver.reporting import canvas
from loopwright.solver.reporting.choosing import REFERENCES, choose
from loopwright.solver.reporting.series import Series
from loopwright.solver.results import Result
from loopwright.solver.sweeps import Sweep

Legend = list[tuple[Any, str]]
"""Artists with their labels."""

MOST_LINES = 100
"""Of one signal's elements. The label says so when there are more."""

_MOST_LABELS, _MOST_RUNS_AS_LINES, _MOST_ELEMENT_PANELS = 8, 20, 8
_LONGEST_LABEL = 22
_DASHES = ("-", "--", ":", "-.")
_REFERENCE_STYLE = {"color": "0.45", "linestyle": "--", "zorder": 1.8}
_TIME_MARGIN = 0.01
"""Without one, the frame would hide a quick move at the start."""


def plot(
    result: Result, *names: Names, file: FilePath | None = None, title: str | None = None, axes: Any = None
) -> Figure:
    """Signals against time, a panel for each name or list of names. With none, the main signals are chosen."""
    return compare({"": result}, *names, file=file, title=result.diagram.name if title is None else title, axes=axes)


def compare(
    runs: Mapping[str, Result], *names: Names, file: FilePath | None = None, title: str = "", axes: Any = None
) -> Figure:
    """Several runs overlaid, each under its label and in its own colour."""
    if not isinstance(runs, Mapping) or not runs:
        raise LoopwrightError('Give the runs with their labels, as in {"direct": first, "indirect": second}.')
    groups = [listed(group) for group in names] or _chosen(list(runs.values()))
    contents = [{label: [Series.of(run, name) for name in group] for label, run in runs.items()} for group in groups]
    panels = canvas.panels(len(groups), axes, managed=file is None)
    for panel, content in zip(panels, contents, strict=True):
        _draw_panel(panel, content)
    panels[-1].set_xlabel("time")
    return canvas.finished(panels, title, file)


def _chosen(records: Sequence[Record]) -> list[list[str]]:
    """Of the first record's main signals, those that the others have too, with the same shape."""

    def is_shared(name: str) -> bool:
        return all(name in record for record in records) and len({record[name].shape[1:] for record in records}) == 1

    groups = [kept for group in choose(records[0]) if (kept := list(filter(is_shared, group)))]
    if not groups:
        raise LoopwrightError("There is no recorded signal to plot. Name some in 'record'.")
    return groups


def _draw_panel(axes: Axes, runs: dict[str, list[Series]]) -> None:
    first, *others = runs.values()
    entries = _draw_runs(axes, runs) if others else _draw_run(axes, first)
    axes.margins(x=_TIME_MARGIN)
    entries += _draw_bounds(axes, [series for group in runs.values() for series in group])
    axes.set_ylabel(_axis_label(first), fontsize="small")
    if entries:
        canvas.legend(axes, entries)


def _draw_run(axes: Axes, group: list[Series]) -> Legend:
    """A colour for each element. A reference is grey, and lies under the signal that follows it."""
    references = [series for series in group if series.name in REFERENCES]
    if len(references) == len(group):
        references = []
    lines = _draw_lines(axes, [series for series in group if series.name not in REFERENCES or not references])
    guides = [(_draw_lines(axes, [series], **_REFERENCE_STYLE)[0][0], series.name) for series in references]
    if len(group) == 1:  # The axis has the name, so the index will do.
        lines = [(line, label.removeprefix(without_index(label))) for line, label in lines]
    return (lines if len(lines) <= _MOST_LABELS and len(lines + guides) > 1 else []) + guides


def _draw_runs(axes: Axes, runs: dict[str, list[Series]]) -> Legend:
    """A colour for each run. Dashes tell the elements apart, if there are few."""
    entries: Legend = []
    for number, (run, group) in enumerate(runs.items()):
        lines = _draw_lines(axes, group, color=f"C{number}")
        if 1 < len(lines) <= len(_DASHES):
            for (line, label), dashes in zip(lines, _DASHES, strict=False):
                line.set_linestyle(dashes)
                entries.append((line, f"{run}: {label}"))
        else:
            entries += [(line, run) for line, _ in lines[:1]]
    return entries


def _draw_lines(axes: Axes, group: list[Series], **style: Any) -> Legend:
    elements = [(series, at) for series in group for at in range(min(len(series.labels), MOST_LINES))]
    style.setdefault("linewidth", 1.3 if len(elements) <= _MOST_LABELS else 0.7)
    return [(canvas.history(axes, s.t, s.values[:, at], s.holds, **style), s.labels[at]) for s, at in elements]


def _axis_label(group: list[Series]) -> str:
    first, units = group[0], list(dict.fromkeys(series.unit for series in group if series.unit))
    folder, slash, rest = first.name.rpartition("/")
    lines = [folder + slash, rest] if slash and len(first.name) > _LONGEST_LABEL else [first.name]
    if units:
        lines.append(f"({', '.join(units)})")
    if len(first.labels) > MOST_LINES:
        lines.append(f"first {MOST_LINES} of {len(first.labels)}")
    return "\n".join(map(canvas.literal, lines))


def _draw_bounds(axes: Axes, group: list[Series]) -> Legend:
    """A bound that is far from the signal would flatten it, so that one is drawn without widening the view."""
    levels = np.unique(np.concatenate([[], *(side for series in group for side in series.bounds)]))
    levels = levels[np.isfinite(levels)]
    if not 0 < len(levels) <= 2 * _MOST_LABELS:
        return []
    low, high = axes.get_ylim()
    near = levels[abs(levels - np.clip(levels, low, high)) <= high - low]
    lines = [axes.axhline(level, color="0.2", linestyle=":", linewidth=1, zorder=1) for level in levels]
    margin = 0.05 * (high - low)
    axes.set_ylim(min([low, *(near - margin)]), max([high, *(near + margin)]))
    return [(lines[0], "bounds")] if near.size else []


def phase(
    runs: Result | Mapping[str, Result],
    x: Names = "plant.x",
    y: Names = None,
    *,
    file: FilePath | None = None,
    title: str = "",
    axes: Any = None,
) -> Figure:
    """One signal against another, or a vector's second element against its first. A ring marks the start."""
    labelled = runs if isinstance(runs, Mapping) else {"": runs}
    planes = {label: _plane(run, listed(x) + listed(y)) for label, run in labelled.items()}
    (panel,) = canvas.panels(1, axes, managed=file is None, height=4.2, width=6.4)
    entries = []
    for label, ((across, xs), (up, ys)) in planes.items():
        line = canvas.path(panel, xs, ys, linewidth=1.1)
        panel.plot(xs[:1], ys[:1], "o", color=line.get_color(), fillstyle="none")
        panel.plot(xs[-1:], ys[-1:], ".", color=line.get_color())
        panel.set(xlabel=canvas.literal(across), ylabel=canvas.literal(up))
        entries += [(line, label)] * bool(label)
    if entries:
        canvas.legend(panel, entries)
    return canvas.finished([panel], title, file)


def _plane(result: Result, names: list[str]) -> list[tuple[str, Floats]]:
    found = [element for name in names for element in Series.of(result, name).elements()]
    if len(found) < 2 or len(found) > len(names) > 1:
        raise LoopwrightError("A phase plane needs a vector, or two scalars such as 'plant.x[0]' and 'plant.x[2]'.")
    return found[:2]


def plot_sweep(
    sweep: Sweep,
    *names: Names,
    envelope: bool | None = None,
    file: FilePath | None = None,
    title: str | None = None,
    axes: Any = None,
) -> Figure:
    """A panel for each element. Up to 20 runs are lines; more are their range, their middle 80% and their median."""
    asked = [name for group in names for name in listed(group)] or [group[0] for group in _chosen([sweep])[:2]]
    signals = [Series.of(sweep, name) for name in asked]
    shown = [(s, *element) for s in signals for element in s.elements()[: _MOST_ELEMENT_PANELS if names else 2]]
    panels = canvas.panels(len(shown), axes, managed=file is None)
    as_envelope = len(sweep) > _MOST_RUNS_AS_LINES if envelope is None else envelope
    colours, scale = _run_colours(sweep)
    for panel, (series, label, values) in zip(panels, shown, strict=True):
        if as_envelope:
            entries = _draw_envelope(panel, series, values)
        else:
            rows = zip(values, colours, strict=True)
            lines = [canvas.history(panel, series.t, y, series.holds, color=c, linewidth=1) for y, c in rows]
            labelled = [] if scale else lines[:_MOST_RUNS_AS_LINES]
            entries = [(line, _run_label(sweep, row)) for row, line in enumerate(labelled)]
        panel.margins(x=_TIME_MARGIN)
        panel.set_ylabel(canvas.literal(label), fontsize="small")
        if entries and panel is panels[0]:
            canvas.legend(panel, entries)
    if scale and not as_envelope:
        panels[0].figure.colorbar(scale, ax=panels, label=canvas.literal(next(iter(sweep.rows))))
    panels[-1].set_xlabel("time")
    failed = f", {len(sweep.failures)} failed" if sweep.failures else ""
    usual = f"{sweep.diagram.name}: {len(sweep)} runs{failed}".removeprefix(": ")
    return canvas.finished(panels, usual if title is None else title, file)


def _run_colours(sweep: Sweep) -> tuple[list[Any], ScalarMappable | None]:
    """Many runs over one number are coloured by it. Otherwise each run has a colour of its own."""
    first, *others = (np.asarray(column) for column in [*sweep.rows.values()] or [[]])
    if others or first.ndim != 1 or first.dtype.kind not in "if" or len(first) <= _MOST_LABELS:
        return [f"C{row}" for row in range(len(sweep))], None
    scale = ScalarMappable(Normalize(first.min(), first.max()), "viridis")
    return list(scale.to_rgba(first)), scale


def _run_label(sweep: Sweep, row: int) -> str:
    values = {name: column[row] for name, column in sweep.rows.items()}
    return ", ".join(f"{name} = {v:.4g}" if isinstance(v, float) else f"{name} = {v}" for name, v in values.items())


def _draw_envelope(axes: Axes, series: Series, values: Floats) -> Legend:
    """At each time, over the runs that have not failed by then."""
    t = series.t
    at = canvas.column_starts(t) if len(t) > canvas.COLUMNS else np.arange(len(t))
    at = np.union1d(at, [len(t) - 1])
    low, high = (extreme.reduceat(extreme.reduce(values), at) for extreme in (np.fmin, np.fmax))
    ordered = np.sort(values[:, at], axis=0)
    last = np.maximum((~np.isnan(ordered)).sum(axis=0) - 1, 0)
    lower, median, upper = (_quantile(ordered, last * share) for share in (0.1, 0.5, 0.9))
    bands = [
        axes.fill_between(t[at], bottom, top, step="post" if series.holds else None, color="C0", alpha=alpha, lw=0)
        for bottom, top, alpha in ((low, high, 0.18), (lower, upper, 0.35))
    ]
    line = canvas.history(axes, t[at], median, series.holds, color="C0")
    return [(bands[0], "all runs"), (bands[1], "middle 80%"), (line, "median")]


def _quantile(ordered: Floats, ranks: Floats) -> Floats:
    below, above = (ordered[side(ranks).astype(int), np.arange(len(ranks))] for side in (np.floor, np.ceil))
    return np.asarray(below + ranks % 1 * (above - below))
