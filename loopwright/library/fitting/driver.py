"""Fitting an approximator to data, and deciding when to stop."""

import warnings
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from pydantic import ValidationError

from loopwright.blocks.values import explain
from loopwright.compiler.graph import Floats
from loopwright.errors import LoopwrightError, suggest
from loopwright.library.approximators import Approximator
from loopwright.library.approximators.data import Errors, Samples
from loopwright.library.fitting.methods import METHODS, Method
from loopwright.library.fitting.problem import Problem

Reason = Literal["minimum", "step", "gradient", "validation", "iterations"]


@dataclass(frozen=True, eq=False)
class Report:
    """How a fit went."""

    method: str
    stopped_by: Reason
    history: Floats
    """The weighted mean squared error on the training data, at the start and after each iteration."""
    validation_history: Floats | None
    train: Errors
    validation: Errors | None
    test: Errors | None
    size: int
    """The number of parameters that were tuned."""
    rank: int | None
    """How many of them the data decide, for least squares and Gauss-Newton."""

    @property
    def iterations(self) -> int:
        return len(self.history) - 1

    def __str__(self) -> str:
        rank = "" if self.rank in (None, self.size) else f" of rank {self.rank}"
        lines = [
            f"{self.method}: {self.size} parameters{rank}, {self.iterations} iteration(s), stopped by {self.stopped_by}"
        ]
        sets = {"train": self.train, "validation": self.validation, "test": self.test}
        lines += [f"  {name:<10}  mse {e.mse:.4g}, largest error {e.largest:.4g}" for name, e in sets.items() if e]
        return "\n".join(lines)


def fit[Model: Approximator](
    model: Model,
    x: Any,
    y: Any,
    method: str | None = None,
    *,
    weights: Any = None,
    validation: Any = None,
    test: Any = None,
    scale: bool = False,
    **options: Any,
) -> Model:
    """A copy of `model` that maps the rows of `x` to those of `y`. Its `report` says how well.

    `method` is "least_squares", "steepest_descent", "gauss_newton" or "levenberg_marquardt". The first tunes the
    linear groups and the others tune all, unless the model's `tuned` says otherwise. The default is least squares if
    it can tune as much as Levenberg-Marquardt would.

    `weights` has one number for each sample. `validation` and `test` are pairs (x, y): the fit returns the iterate
    with the lowest validation error, and only reports the test error. `scale` maps each input's range to [-1, 1].
    `options` are the fields of the classes in `fitting.methods`.
    """
    if not isinstance(model, Approximator):
        raise LoopwrightError(f"fit takes an approximator, such as library.Perceptron(), not {model!r:.60}.")
    train = model.samples((x, y))
    held_out = {
        name: model.samples(pair, name)
        for name, pair in {"validation": validation, "test": test}.items()
        if pair is not None
    }
    model = _scaled_to(model, train.x) if scale else model
    fully_tuned = model if model.tuned else model.replace(tuned="all")
    method = method or ("least_squares" if fully_tuned.is_linear() else "levenberg_marquardt")
    solver = _method(method, options)
    problem = Problem(model if method == "least_squares" else fully_tuned, train, weights, solver.bounds)
    with np.errstate(over="ignore", invalid="ignore"):
        progress = _Progress(problem, solver, held_out.get("validation"))
        reason = progress.run()
    theta = progress.best
    errors = {name: Errors.of(problem.residuals(theta, samples)) for name, samples in held_out.items()}
    if problem.rank is not None and problem.rank < theta.size:
        warnings.warn(
            f"The data decide only {problem.rank} of {theta.size} parameters, so the fit took the least-norm answer. "
            "Use more varied data, a smaller model, or scale=True.",
            np.exceptions.RankWarning,
            stacklevel=2,
        )
    fitted = model.with_groups(problem.model.unflatten(theta))
    vars(fitted)["report"] = Report(
        method=method,
        stopped_by=reason,
        history=np.array(progress.costs),
        validation_history=np.array(progress.validation_costs) if progress.validation_costs else None,
        train=Errors.of(problem.residuals(theta, train)),
        validation=errors.get("validation"),
        test=errors.get("test"),
        size=theta.size,
        rank=problem.rank,
    )
    return fitted


def _scaled_to[Model: Approximator](model: Model, x: Floats) -> Model:
    lowest, highest = x.min(axis=0), x.max(axis=0)
    return model.rescaled((lowest + highest) / 2, np.where(highest > lowest, (highest - lowest) / 2, 1.0))


def _method(name: str, options: dict[str, Any]) -> Method:
    if not isinstance(name, str) or name not in METHODS:
        raise LoopwrightError(f"There is no fitting method {name!r:.60}. {suggest(name, METHODS)}")
    try:
        return METHODS[name](**options)
    except ValidationError as error:
        raise LoopwrightError(f"{name}: {' '.join(explain(error, METHODS[name].model_fields))}") from None


class _Progress:
    """Follows a method's iterates, and keeps the one to return."""

    def __init__(self, problem: Problem, method: Method, validation: Samples | None) -> None:
        self.problem, self.method, self.validation = problem, method, validation
        self.costs: list[float] = []
        self.validation_costs: list[float] = []
        self.best, self.best_iteration = problem.start, 0

    def run(self) -> Reason:
        method, previous, first_slope = self.method, self.problem.start, None
        self.note(previous)
        iterates = method.iterates(self.problem)
        for iteration in range(1, method.iterations + 1):
            if (iterate := next(iterates, None)) is None:
                return "minimum"
            theta, slope = iterate.theta, iterate.gradient @ iterate.gradient
            self.note(theta)
            first_slope = slope if first_slope is None else first_slope
            if np.sum((theta - previous) ** 2) <= method.step_tolerance * (theta @ theta) < np.inf:
                return "step"
            if slope <= method.gradient_tolerance * first_slope < np.inf:
                return "gradient"
            if iteration - self.best_iteration >= method.patience:
                return "validation"
            previous = theta
        return "iterations"

    def note(self, theta: Floats) -> None:
        iteration = len(self.costs)
        self.costs.append(self.problem.cost(theta))
        if not np.isfinite(self.costs[-1]):
            raise LoopwrightError(f"The fit diverged: its cost overflowed at iteration {iteration}. {self.method.cure}")
        if self.validation is not None:
            self.validation_costs.append(Errors.of(self.problem.residuals(theta, self.validation)).mse)
        # The start is only a guess, so the first iterate replaces it even if it validates worse.
        if (
            self.validation is None
            or iteration <= 1
            or self.validation_costs[-1] < self.validation_costs[self.best_iteration]
        ):
            self.best, self.best_iteration = theta, iteration
