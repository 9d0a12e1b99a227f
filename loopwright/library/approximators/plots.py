"""Pictures of an approximator's function and of its sets."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from loopwright.compiler import RowFunction
from loopwright.compiler.graph import Floats
from loopwright.errors import LoopwrightError
from loopwright.files import FilePath
from loopwright.library.approximators.base import Approximator
from loopwright.library.approximators.data import Samples, as_rows
from loopwright.library.approximators.partition import Partition
from loopwright.solver.reporting.canvas import finished

_CURVE_POINTS, _SURFACE_POINTS = 801, 81


def plot_function(
    model: Approximator,
    file: FilePath | None,
    over: Any,
    data: Any,
    inputs: Sequence[int] | None,
    at: Any,
    output: int,
    axes: Axes | None,
) -> Axes:
    shown = list(range(min(model.input_count, 2)) if inputs is None else inputs)
    if len(shown) not in (1, 2) or len(set(shown) & set(range(model.input_count))) != len(shown):
        raise LoopwrightError(f"'inputs' is {inputs!r:.60}. Choose one or two from 0 to {model.input_count - 1}.")
    if output not in range(model.output_count):
        raise LoopwrightError(f"'output' is {output!r:.60}. Choose one from 0 to {model.output_count - 1}.")
    samples = None if data is None else model.samples(data, "data")
    ends = _ends(model, over, samples)
    points = _CURVE_POINTS if len(shown) == 1 else _SURFACE_POINTS
    mesh = np.meshgrid(*(np.linspace(ends[0, i], ends[1, i], points) for i in shown))
    rows = np.tile(ends.mean(axis=0) if at is None else as_rows(at, "at", model.input_count)[0], (mesh[0].size, 1))
    rows[:, shown] = np.column_stack([axis.ravel() for axis in mesh])
    y = model.predict(rows).reshape(*mesh[0].shape, -1)[..., output]

    axes = axes or Figure(layout="constrained").add_subplot()
    names = [*(_name("u", i, model.input_count) for i in shown), _name("y", output, model.output_count)]
    if len(shown) == 1:
        axes.plot(mesh[0], y, label="approximator")
    else:
        axes.figure.colorbar(axes.contourf(*mesh, y, levels=20), ax=axes, label=names[2])
    if samples is not None:
        heights = samples.y[:, output] if len(shown) == 1 else samples.x[:, shown[1]]
        axes.plot(samples.x[:, shown[0]], heights, ".", color="0.2", markersize=3, label="data")
        axes.legend()
    axes.set(xlabel=names[0], ylabel=names[1])
    finished([axes], model.caption(), file)
    return axes


def plot_sets(model: Partition, file: FilePath | None, over: Any) -> Figure:
    lower, upper = _ends(model, over, None)
    x = np.linspace(lower, upper, _CURVE_POINTS)
    memberships = RowFunction(lambda u: model.memberships(model.scaled(u), model.groups()))(x)
    figure = Figure(figsize=(6.4, 0.6 + 1.7 * len(model.premises)), layout="constrained")
    for row, (premise, count) in enumerate(zip(model.premises, model.set_counts, strict=True)):
        axes = figure.add_subplot(len(model.premises), 1, row + 1)
        axes.plot(x[:, premise], memberships[:, row, :count])
        axes.set(xlabel=_name("u", premise, model.input_count), ylabel="membership", ylim=(0, 1.05))
    return finished(figure.axes, model.caption(), file)


def _ends(model: Approximator, over: Any, samples: Samples | None) -> Floats:
    """The lowest inputs to show, and the highest."""
    if over is None:
        return model.span() if samples is None else np.stack([samples.x.min(axis=0), samples.x.max(axis=0)])
    try:
        lower, upper = (np.broadcast_to(np.asarray(end, dtype=float), model.input_count) for end in over)
    except TypeError, ValueError:
        raise LoopwrightError(f"'over' is {over!r:.60}. Give (lower, upper), for all inputs or for each.") from None
    return as_rows([lower, upper], "over", model.input_count)


def _name(letter: str, index: int, count: int) -> str:
    return letter if count == 1 else f"{letter}[{index}]"
