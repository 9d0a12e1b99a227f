"""The Bode plot of a linear model."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from loopwright.errors import LoopwrightError
from loopwright.files import FilePath
from loopwright.solver.reporting import canvas
lazy from loopwright.solver.analysis.linear import Linearization
lazy from loopwright.solver.analysis.margins import Margins


def plot_bode(
    model: Linearization,
    frequencies: ArrayLike | None = None,
    *,
    margins: bool = False,
    file: FilePath | None = None,
    title: str = "",
    axes: Any = None,
) -> Figure:
    """A line for each pair of an input and an output. With `margins`, the model is a loop gain and they are marked."""
    if not model.D.size:
        raise LoopwrightError("A Bode plot needs an input and an output. Name them in linearize.")
    found = model.margins() if margins else None
    w = _frequencies(model, found) if frequencies is None else np.ravel(np.asarray(frequencies, dtype=float))
    gains = model.response(w).reshape(len(w), -1)
    with np.errstate(divide="ignore"):
        decibels, degrees = 20 * np.log10(abs(gains)), np.degrees(np.unwrap(np.angle(gains), axis=0))
    degrees -= 360 * (degrees[0] > 135)  # Two integrators with a little lag start below -180, not near +180.
    top, bottom = panels = canvas.panels(2, axes, managed=file is None, height=2.2)
    lines = top.semilogx(w, decibels)
    bottom.semilogx(w, degrees)
    top.set(ylabel="gain (dB)", xlim=(w.min(), w.max()))
    bottom.set(ylabel="phase (degrees)", xlabel="frequency (rad/s)")
    bottom.locator_params(axis="y", steps=[1.5, 3, 4.5, 9])
    labels = [f"{source} to {target}" for target in model.outputs for source in model.inputs]
    if len(labels) > 1:
        canvas.legend(top, list(zip(lines, labels, strict=True)))
    if found:
        _mark(top, bottom, found, np.interp(found.gain_crossover, w, degrees[:, 0]))
        title = title or f"gain margin {20 * np.log10(found.gain):.3g} dB, phase margin {found.phase:.3g} degrees"
    return canvas.finished(panels, title or labels[0] * (len(labels) == 1), file)


def _frequencies(model: Linearization, margins: Margins | None) -> Any:
    usual, wide = model.frequencies(), model.frequencies(beyond=6)
    crossings = [w for w in (margins.gain_crossover, margins.phase_crossover) if w > 0] if margins else []
    return wide[
        (wide >= min([usual[0], *np.divide(crossings, 5)])) & (wide <= max([usual[-1], *np.multiply(crossings, 5)]))
    ]


def _mark(top: Axes, bottom: Axes, margins: Margins, degrees: Any) -> None:
    top.axhline(0, color="0.35", linewidth=0.8)
    if margins.phase_crossover > 0:
        top.vlines(margins.phase_crossover, 0, -20 * np.log10(margins.gain), color="C3")
    if np.isfinite(margins.phase):
        bottom.axhline(degrees - margins.phase, color="0.35", linewidth=0.8)
        bottom.vlines(margins.gain_crossover, degrees - margins.phase, degrees, color="C3")
