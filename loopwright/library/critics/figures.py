"""Learning curves, and the figures of the study."""

from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from loopwright.files import FilePath
from loopwright.library.critics.tracking import CASES
from loopwright.library.critics.training import Training, Trials
from loopwright.solver.reporting.canvas import finished, panels

ByCase = Mapping[tuple[str, int], Trials]


def learning_curve(training: Training, file: FilePath | None) -> Figure:
    (axes,) = panels(1, None, managed=file is None)
    axes.set(xlabel="training time", ylabel="test score")
    axes.plot(training.t, training.scores, marker=".")
    if np.all(training.scores > 0) and np.isfinite(training.scores).any():
        _logarithmic(axes)
    if training.diverged_at is not None:
        axes.axvline(training.diverged_at, color="C3", label=f"diverged at {training.diverged_at:.9g}")
        axes.legend()
    return finished([axes], "", file)


def study_curves(study: ByCase, file: FilePath) -> None:
    """The median over the stable trials. Cases that train the antecedents alike have one colour."""
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    lines = {}
    for axes, cases in _by_sets(figure, study):
        axes.set_xlabel("training step")
        for case, runs in cases.items():
            if len(runs.stable):
                style, label = _colour(case) + ("--" if case > 4 else "-"), f"{case}: {CASES[case]}"
                (lines[case],) = axes.plot(runs.t, np.median(runs.stable, axis=0), style, label=label)
    figure.supylabel("median test MSE of the stable trials", fontsize="medium")
    if lines:
        figure.legend(handles=[lines[case] for case in sorted(lines)], loc="outside lower center", ncols=2)
    finished(figure.axes, "", file)


def study_boxes(study: ByCase, file: FilePath) -> None:
    figure = Figure(figsize=(11, 4.5), layout="constrained")
    for axes, cases in _by_sets(figure, study):
        labels = [f"{case}\n{len(runs.stable)}/{len(runs.seeds)}" for case, runs in cases.items()]
        finals = [runs.stable[:, -1] for runs in cases.values()]
        drawn = axes.boxplot(finals, tick_labels=labels, patch_artist=True, medianprops={"color": "black"})
        for case, box in zip(cases, drawn["boxes"], strict=True):
            box.set_facecolor((_colour(case), 0.5))
        axes.set_xlabel("case, and its stable trials")
    figure.supylabel("last test MSE", fontsize="medium")
    finished(figure.axes, "", file)


def _by_sets(figure: Figure, study: ByCase) -> Iterator[tuple[Axes, dict[int, Trials]]]:
    """Axes for each choice of sets, with its cases."""
    names = list(dict.fromkeys(sets for sets, _ in study))
    for axes, name in zip(figure.subplots(1, len(names), sharey=True, squeeze=False)[0], names, strict=True):
        axes.set_title(f"{name} sets")
        _logarithmic(axes)
        yield axes, {case: runs for (sets, case), runs in study.items() if sets == name}


def _logarithmic(axes: Axes) -> None:
    axes.set_yscale("log")
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter(NullFormatter())
    axes.grid(axis="y", alpha=0.3)


def _colour(case: int) -> str:
    return f"C{(case - 1) % 4}"
