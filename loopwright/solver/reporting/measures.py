"""Figures of merit, read from a record. For a sweep, each is an array with one value for each run."""

from math import nan
from typing import Any, NamedTuple

import numpy as np

from loopwright.blocks.sources import Step
from loopwright.compiler.graph import Floats
from loopwright.errors import LoopwrightError
from loopwright.solver.records import Record
from loopwright.solver.reporting.series import Series
from loopwright.solver.sweeps import Sweep


class StepMeasures(NamedTuple):
    """Times count from the step. One that the record does not reach is NaN."""

    rise_time: Any
    settling_time: Any
    overshoot: Any
    """Past the target, in percent of the step."""
    undershoot: Any
    """The wrong way from the start, in percent of the step."""
    peak: Any
    peak_time: Any
    final: Any
    steady_error: Any
    """The target less the final value."""


class TrackingMeasures(NamedTuple):
    """Of the error's length, and of the control's."""

    rms: Any
    peak: Any
    iae: Any
    ise: Any
    itae: Any
    effort: Any
    """The integral of the control's square."""
    peak_effort: Any


def step(
    record: Record,
    name: object = "plant",
    target: object = None,
    *,
    start: float | None = None,
    band: float = 0.02,
    rise: tuple[float, float] = (0.1, 0.9),
) -> StepMeasures:
    """Measure how a signal moves from its value at `start` to a target: a number, a signal's last value, or its own.

    `start` is by default the time of the diagram's only Step block, or else the start of the record.
    """
    series = Series.of(record, name)
    if len(series.labels) != 1:
        raise LoopwrightError(f"'{series.name}' has {len(series.labels)} elements. Name one, as '{series.name}[0]'.")
    if not (0 < band < 1 and 0 <= rise[0] < rise[1] <= 1):
        raise LoopwrightError("'band' and 'rise' are shares of the step, such as 0.02 and (0.1, 0.9).")
    start = _step_time(record) if start is None else start
    window = _window(series.t, start, None)
    t, runs = series.t[window] - start, np.atleast_2d(series.values[..., 0])
    # The record at a jump shows the value after it, so a signal that follows the step at once starts one point earlier.
    before = runs[:, max(window.start - 1, 0)]
    goals = runs[:, -1] if target is None else _values(record, target)[0][..., -1, 0]
    rows = zip(runs[:, window], before, np.broadcast_to(goals, len(runs)), strict=True)
    columns = np.array([_step(t, y, first, goal, band, rise, series.holds) for y, first, goal in rows]).T
    return StepMeasures(*(columns if isinstance(record, Sweep) else columns[:, 0].tolist()))


def _step_time(record: Record) -> float:
    steps = [record.diagram[name] for name, block in record.diagram.blocks.items() if isinstance(block, Step)]
    times = [float(at) for block in steps for at in np.ravel(vars(block)["at"])]
    return max(times[0], record.t[0]) if len(times) == 1 else float(record.t[0])


def _step(
    t: Floats, y: Floats, first: float, goal: float, band: float, rise: tuple[float, float], holds: bool
) -> list[float]:
    if goal == first or np.isnan(y[-1]):
        return [nan] * 6 + [y[-1], goal - y[-1]]
    share = (y - first) / (goal - first)

    def passing(level: float, at: int) -> float:
        """When the level is passed on the way to point `at`."""
        if holds or at == 0:
            return float(t[at])
        return float(t[at - 1] + (t[at] - t[at - 1]) * (level - share[at - 1]) / (share[at] - share[at - 1]))

    low, high = (passing(level, int(np.argmax(share >= level))) if share.max() >= level else nan for level in rise)
    outside = np.flatnonzero(abs(share - 1) > band)
    last, top = outside[-1] if outside.size else -1, np.argmax(share)
    settling = nan if last == len(t) - 1 else passing(1 + np.copysign(band, share[last] - 1), last + 1)
    excesses = 100 * max(0, share[top] - 1), 100 * max(0, -share.min())
    return [high - low, settling, *excesses, y[top], t[top], y[-1], goal - y[-1]]


def tracking(
    record: Record,
    name: object = "plant",
    reference: object = 0.0,
    *,
    effort: object = None,
    start: float | None = None,
    stop: float | None = None,
) -> TrackingMeasures:
    """Measure the error between a signal and a reference, which is a signal or a number. `effort` names the control."""
    window = _window(record.t, start, stop)
    t, (actual, wanted) = record.t[window], (_ends(record, each, window) for each in (name, reference))
    if wanted[0].shape[-1] not in (1, actual[0].shape[-1]):
        raise LoopwrightError(f"'{name}' and '{reference}' differ in size. Name an element, as in 'plant.x[0]'.")
    errors = [np.linalg.norm(goal - value, axis=-1) for goal, value in zip(wanted, actual, strict=True)]
    control = [np.linalg.norm(end, axis=-1) for end in _ends(record, nan if effort is None else effort, window)]

    def integral(left: Floats, right: Floats) -> Any:
        return (left + right) @ np.diff(t) / 2

    squared = integral(errors[0] ** 2, errors[1] ** 2)
    measures = (
        np.sqrt(squared / (t[-1] - t[0])),
        np.maximum(*errors).max(axis=-1),
        integral(*errors),
        squared,
        integral(errors[0] * (t[:-1] - t[0]), errors[1] * (t[1:] - t[0])),
        integral(control[0] ** 2, control[1] ** 2),
        np.maximum(*control).max(axis=-1),
    )
    if isinstance(record, Sweep):
        return TrackingMeasures(*(np.broadcast_to(measure, len(record)) for measure in measures))
    return TrackingMeasures(*map(float, measures))


def _values(record: Record, given: Any) -> tuple[Floats, bool]:
    """A signal or a constant, with time and then the element as its last axes, and whether it holds its values."""
    if isinstance(given, int | float | list | tuple | np.ndarray | np.number):
        return np.broadcast_to(np.asarray(given, dtype=float), (len(record.t), np.size(given))), True
    series = Series.of(record, given)
    return series.values, series.holds


def _ends(record: Record, given: object, window: slice) -> tuple[Floats, Floats]:
    """The value at the start of each interval of the record, and just before its end."""
    values, holds = _values(record, given)
    inside = values[..., window, :]
    return inside[..., :-1, :], inside[..., :-1, :] if holds else inside[..., 1:, :]


def _window(t: Floats, start: float | None, stop: float | None) -> slice:
    first = 0 if start is None else int(np.searchsorted(t, start))
    last = len(t) if stop is None else int(np.searchsorted(t, stop, side="right"))
    if last - first < 2:
        raise LoopwrightError(f"The record has fewer than two points from {start or 0} to {stop or 'its end'}.")
    return slice(first, last)
