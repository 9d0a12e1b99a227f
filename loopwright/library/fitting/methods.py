"""The methods of fitting. Each holds its options, and yields its iterates one by one."""

from collections.abc import Iterator
from itertools import count
from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt
lazy from scipy.optimize import lsq_linear

from loopwright.blocks.types import Bound
from loopwright.compiler.graph import Floats
from loopwright.errors import LoopwrightError
from loopwright.library.fitting.problem import Problem, check_size

_EPSILON = float(np.finfo(float).eps)
_FIRST_DAMPING = 1e-3
"""As a share of the largest curvature in each group."""


class Iterate(NamedTuple):
    theta: Floats
    gradient: Floats
    """The direction of steepest descent before the step, at a scale that is the same for every step."""


class Method(BaseModel):
    """The options that every method has."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    bounds: dict[str, tuple[Bound, Bound]] = Field({}, description="A pair (lower, upper) for some groups.")
    iterations: NonNegativeInt = Field(100, description="The most iterations.")
    step_tolerance: NonNegativeFloat = Field(1e-18, description="Stop at |step|^2 <= this * |theta|^2.")
    gradient_tolerance: NonNegativeFloat = Field(1e-18, description="Stop at |gradient|^2 <= this * |the first|^2.")
    patience: PositiveInt = Field(10, description="Stop after this many iterations with no lower validation error.")

    cure: ClassVar[str] = "Use scale=True."
    """What to try if the cost overflows."""

    def iterates(self, problem: Problem) -> Iterator[Iterate]:
        """The parameters after each iteration. They end when the method can do no better."""
        raise NotImplementedError


class LeastSquares(Method):
    """The exact minimum for a model that is linear in its tuned groups, by the singular value decomposition."""

    def iterates(self, problem: Problem) -> Iterator[Iterate]:
        if not problem.model.is_linear():
            raise LoopwrightError(
                f"Least squares needs an output that is linear in the tuned groups, {problem.model.tuned_groups()}. "
                'Use method="levenberg_marquardt".'
            )
        basis, residuals = problem.linearised(problem.start)
        targets = residuals + basis @ problem.start
        theta = _least_norm(problem, basis, targets)
        if not np.array_equal(theta, problem.projected(theta)):
            theta = _bounded_minimum(problem, basis, targets)
        yield Iterate(theta, basis.T @ residuals)


class SteepestDescent(Method):
    """theta -= step * the gradient of the mean squared error, plus momentum. An iteration is a pass over the data."""

    iterations: NonNegativeInt = Field(1000, description="The most passes over the data.")
    step: PositiveFloat = Field(0.01, description="The step size.")
    diminishing: bool = Field(False, description="Whether step j, from 0, is divided by j + 1.")
    momentum: float = Field(0.0, ge=0, lt=1, description="The share of the previous change that is added.")
    batch_size: PositiveInt | None = Field(None, description="The samples in each step. By default, all.")
    seed: NonNegativeInt = Field(0, description="Seeds the order of the samples, which is new in each pass.")

    cure: ClassVar[str] = "Take a smaller step, or use scale=True."

    def iterates(self, problem: Problem) -> Iterator[Iterate]:
        theta = previous = problem.start
        total, random, steps = len(problem.samples.x), np.random.default_rng(self.seed), count(1)
        size, factor = self.batch_size or total, 2 / np.mean(problem.weights)
        while True:
            order, descent = random.permutation(total) if size < total else np.arange(total), np.zeros_like(theta)
            for rows in np.split(order, range(size, total, size)):
                slopes, residuals = problem.linearised(theta, rows)
                downhill = factor * (residuals @ slopes) / len(residuals)
                change = self.step / (next(steps) if self.diminishing else 1) * downhill
                theta, previous = problem.projected(theta + change + self.momentum * (theta - previous)), theta
                descent += len(rows) * downhill
                if not np.isfinite(theta).all():
                    break
            yield Iterate(theta, descent)


class GaussNewton(Method):
    """Each step goes to the minimum of the linearised problem."""

    cure: ClassVar[str] = 'Use method="levenberg_marquardt", which rejects steps that raise the cost.'

    def iterates(self, problem: Problem) -> Iterator[Iterate]:
        theta = problem.start
        while True:
            slopes, residuals = problem.linearised(theta)
            theta = problem.projected(theta + self._step(problem, slopes, residuals))
            yield Iterate(theta, residuals @ slopes)

    def _step(self, problem: Problem, slopes: Floats, residuals: Floats) -> Floats:
        return _least_norm(problem, slopes, residuals)


class LevenbergMarquardt(GaussNewton):
    """Gauss-Newton with damping: step = (A'A + damping I)^-1 A' residuals.

    SciPy's version takes neither bounds nor more parameters than samples, and does not show its iterates.
    """

    damping: PositiveFloat | None = Field(
        None, description="A fixed damping, with every step taken. By default it adapts, and the cost never rises."
    )

    cure: ClassVar[str] = "Raise the damping or leave it out, or use scale=True."

    def iterates(self, problem: Problem) -> Iterator[Iterate]:
        check_size(problem.start.size, problem.start.size)
        return super().iterates(problem) if self.damping else self._adapting(problem)

    def _step(self, problem: Problem, slopes: Floats, residuals: Floats) -> Floats:
        return _damped(slopes.T @ slopes, residuals @ slopes, self.damping or 0.0)

    @staticmethod
    def _adapting(problem: Problem) -> Iterator[Iterate]:
        theta, cost, relative_damping = problem.start, problem.cost(problem.start), _FIRST_DAMPING
        scales = np.zeros_like(theta)
        while True:
            slopes, residuals = problem.linearised(theta)
            descent = residuals @ slopes
            # Groups differ in their units. With a scale for each, the fit depends on none of them.
            scales = np.maximum(scales, problem.largest_in_group(np.linalg.norm(slopes, axis=0)))
            # A step that counted on moving a parameter through its bound would be spoilt by the projection.
            free = np.where(descent > 0, theta < problem.upper, theta > problem.lower) & (scales > 0)
            scaled, step = slopes[:, free] / scales[free], np.zeros_like(theta)
            curvature = scaled.T @ scaled
            while True:
                if relative_damping > 1 / _EPSILON or not descent[free].any():
                    return
                step[free] = _damped(curvature, descent[free] / scales[free], relative_damping) / scales[free]
                trial = problem.projected(theta + step)
                if (trial_cost := problem.cost(trial)) < cost:
                    break
                relative_damping *= 4
            theta, cost, relative_damping = trial, trial_cost, max(relative_damping / 5, _EPSILON)
            yield Iterate(theta, descent * free)


def _damped(curvature: Floats, descent: Floats, damping: float) -> Floats:
    matrix = curvature + damping * np.eye(len(descent))
    try:
        return np.linalg.solve(matrix, descent).astype(float)
    except np.linalg.LinAlgError:  # The damping was lost to rounding.
        return np.linalg.lstsq(matrix, descent)[0].astype(float)


def _least_norm(problem: Problem, matrix: Floats, targets: Floats) -> Floats:
    solution, _, rank, _ = np.linalg.lstsq(matrix, targets)
    problem.rank = int(rank)
    return solution.astype(float)


def _bounded_minimum(problem: Problem, matrix: Floats, targets: Floats) -> Floats:
    free, theta = problem.lower < problem.upper, problem.start.copy()
    if free.any():
        rest = targets - matrix[:, ~free] @ theta[~free]
        theta[free] = lsq_linear(matrix[:, free], rest, (problem.lower[free], problem.upper[free]), method="bvls").x
    return problem.projected(theta)


METHODS: dict[str, type[Method]] = {
    "least_squares": LeastSquares,
    "steepest_descent": SteepestDescent,
    "gauss_newton": GaussNewton,
    "levenberg_marquardt": LevenbergMarquardt,
}
