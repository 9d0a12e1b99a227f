"""Trying a step and judging its error, by an explicit method or by a diagonally implicit one."""

import math

from loopwright.compiler.kernel import Array, Call, Outside
from loopwright.compiler.linear import back_solve, copy, copy_lines, factor, fill
from loopwright.compiler.memory import LINE
from loopwright.solver.kernels.events import Events
from loopwright.solver.kernels.runge_kutta import DEGREE, MOST_STAGES
from loopwright.solver.kernels.timeline import AFTER, BEFORE

_MOST_ITERATIONS = 8
_NEWTON_TOLERANCE = 0.02
_DIFFERENCE_STEP = 1.5e-8
_TINIEST = 1e-25
_NO_DISTANCE = 1e-40
_ROUNDING = 1e-14
_DEFECT_PROBE = 0.25
UNCONVERGED = 20.0
"""The error that stands for a Newton iteration that fails. It about halves the step."""


class Implicit(Events):
    ending: Array
    """The states at the end of the step."""
    penultimate: Array
    """The stage before that, or in an implicit step the residuals of the previous iteration."""
    error_weights: Array
    coarse_weights: Array
    """Of a second estimate, of lower order, which tempers the first. All zero if there is none."""
    errors: Array
    extents: Array
    """The largest that each state has been."""
    least_tolerance: float
    """`atol`, or less while all the states are small."""
    scales_tolerance: bool
    stiffness: float
    damping: float
    """The step times the size of the fastest eigenvalue, and times the rate of decay that it stands for."""

    is_implicit: bool
    tangent: Call
    direction: Array
    jacobian: Outside
    """Column after column."""
    band: int
    """How far from the diagonal it has entries."""
    jacobian_norm: float
    jacobian_is_good: bool
    newton_matrix: Outside
    newton_pivots: Array
    known: Array

    def norm(self, values: Array) -> float:
        """The largest element, in tolerances. `culprit` is left at it."""
        largest, total = 0.0, 0.0
        for i in range(self.size):
            ratio = abs(values[i]) / (self.least_tolerance + self.rtol * max(abs(self.origin[i]), abs(self.ending[i])))
            total += ratio + 0 * self.ending[i]
            if ratio > largest:
                largest, self.culprit = ratio, i
        return largest if math.isfinite(total) else math.nan

    def estimate(self, weights: Array) -> None:
        for i in range(0, self.size, LINE):
            total = weights[0] * self.slopes[i : i + LINE]
            for stage in range(1, self.last + 1):
                slope = self.slopes[stage * self.stride :]
                total = total + weights[stage] * slope[i : i + LINE]
            self.errors[i : i + LINE] = self.length * total

    def try_explicit(self) -> float:
        """The error of the step, in tolerances. NaN if the equations have no value somewhere in it."""
        if not self.take_stages(1, self.last):
            return math.nan
        copy_lines(self.penultimate, self.stage, self.size)
        if not self.take_stages(self.last, self.last + 1):
            return math.nan
        copy_lines(self.ending, self.stage, self.size)
        self.judge_stability()
        coarse = 0.0
        if self.coarse_weights[0]:
            self.estimate(self.coarse_weights)
            coarse = self.norm(self.errors)
        self.estimate(self.error_weights)
        error = self.norm(self.errors)
        if coarse > 0:
            error /= math.sqrt(1 + 0.01 * (coarse / error) * (coarse / error))
        return error if error > 1 or self.take_stages(self.last + 1, self.stage_count) else math.nan

    def judge_stability(self) -> None:
        """From two stages at the same time. Each state counts by its own size, so a tiny one cannot run wild unseen."""
        first, second = self.slopes[(self.last - 1) * self.stride :], self.slopes[self.last * self.stride :]
        change, distance, decay = 0.0, _NO_DISTANCE, 0.0
        for i in range(self.size):
            weight = 1 / (max(self.extents[i], abs(self.ending[i])) + _TINIEST)
            rise, apart = (second[i] - first[i]) * weight, (self.ending[i] - self.penultimate[i]) * weight
            change, distance, decay = change + rise * rise, distance + apart * apart, decay - rise * apart
        self.stiffness, self.damping = self.length * math.sqrt(change / distance), self.length * decay / distance

    def note_extents(self) -> None:
        largest = 0.0
        for i in range(self.size):
            self.extents[i] = max(self.extents[i], abs(self.stage[i]))
            largest = max(largest, self.extents[i])
        if self.scales_tolerance and largest > 0:
            self.least_tolerance = min(self.atol, max(self.rtol * largest, _TINIEST))

    def try_implicit(self) -> float:
        scale = self.length * self.couplings[MOST_STAGES + 1]
        copy_lines(self.stage, self.origin, self.size)
        copy_lines(self.ending, self.origin, self.size)
        if not (self.jacobian_is_good or self.find_jacobian()):
            return math.nan
        self.prepare_newton(scale)
        for stage in range(1, self.last + 1):
            outcome = self.solve_stage(stage, scale)
            if outcome != 0:
                self.jacobian_is_good = False
                return outcome
        copy_lines(self.ending, self.stage, self.size)
        self.estimate(self.error_weights)
        error = self.damped(self.errors)
        return max(self.interpolation_error(scale), error) if error <= 1 else error

    def damped(self, values: Array) -> float:
        """Solve with the Newton matrix, and return the norm. Stiff parts of an error die out, and this drops them."""
        back_solve(self.newton_matrix, self.newton_pivots, self.size, self.band, values)
        return self.norm(values)

    def find_jacobian(self) -> bool:
        n = self.size
        self.look(self.now, AFTER)
        if not self.perform(self.flow, self.rates, n):
            return False
        copy(self.known, self.rates, n)
        self.jacobian_norm, self.band = 0.0, 0
        for column in range(n):
            if not self.find_column(column):
                return False
            total = 0.0
            for row in range(n):
                # An infinite slope, as of a square root at zero, is left to the error control.
                entry = self.rates[row] if math.isfinite(self.rates[row]) else 0.0
                self.jacobian[column * n + row] = entry
                if entry:
                    total += abs(entry)
                    self.band = max(self.band, row - column, column - row)
            self.jacobian_norm = max(self.jacobian_norm, total)
        self.jacobian_is_good = True
        self.budget -= n
        return True

    def find_column(self, column: int) -> bool:
        """Leave one column of the Jacobian in `rates`. The weights of sliding switches are outside the graph."""
        if self.may_slide and self.slider_count:
            nudge = _DIFFERENCE_STEP * self.tolerance(self.origin[column]) / self.rtol
            self.stage[column] += nudge
            succeeded = self.perform(self.flow, self.rates, self.size)
            self.stage[column] = self.origin[column]
            for row in range(self.size):
                self.rates[row] = (self.rates[row] - self.known[row]) / nudge
            return succeeded
        fill(self.direction, 0.0, self.size)
        self.direction[column] = 1.0
        return self.tangent() == 0

    def prepare_newton(self, scale: float) -> None:
        n = self.size
        for row in range(n):
            for column in range(max(row - self.band, 0), min(row + 2 * self.band + 1, n)):
                self.newton_matrix[row * n + column] = -scale * self.jacobian[column * n + row]
            self.newton_matrix[row * n + row] += 1.0
        factor(self.newton_matrix, self.newton_pivots, n, self.band)
        self.budget -= n * self.band // 16

    def solve_stage(self, stage: int, scale: float) -> float:
        """Solve stage = known + scale * flow(stage). Returns 0, or the error to report."""
        slope, previous = self.slopes[stage * self.stride :], self.slopes[(stage - 1) * self.stride :]
        self.move_to_stage(self.known, stage)
        for i in range(self.size):
            self.stage[i] += (self.nodes[stage] - self.nodes[stage - 1]) * self.length * previous[i]
        earlier = math.inf
        fill(self.penultimate, 0.0, self.size)
        for iteration in range(_MOST_ITERATIONS):
            if not self.perform(self.flow, self.rates, self.size):
                return math.nan
            for i in range(self.size):
                self.errors[i] = self.known[i] + scale * self.rates[i] - self.stage[i]
            is_stuck = self.is_stuck(scale)
            change = self.damped(self.errors)
            if not (change < earlier or change < _NEWTON_TOLERANCE):
                return math.nan if math.isnan(change) else UNCONVERGED
            for i in range(self.size):
                self.stage[i] += self.errors[i]
                slope[i] = (self.stage[i] - self.known[i]) / scale
            remaining = 10 * change
            if iteration and change < earlier:
                remaining = min(remaining, change * change / (earlier - change))
            if remaining < max(_NEWTON_TOLERANCE, 1e-14 / self.rtol) and not is_stuck:
                self.jacobian_is_good = self.jacobian_is_good and iteration < 2
                return 0.0
            earlier = change
        return UNCONVERGED

    def is_stuck(self, scale: float) -> bool:
        """Whether a large residual has not shrunk. With a Jacobian that is far too steep, the corrections look tiny."""
        stuck = False
        for i in range(self.size):
            residual = abs(self.errors[i])
            if not stuck and residual > max(self.tolerance(self.stage[i]), self.penultimate[i] / 2):
                terms = 0.0
                for j in range(max(i - self.band, 0), min(i + self.band + 1, self.size)):
                    terms += abs(self.jacobian[j * self.size + i] * self.stage[j])
                stuck = residual > _ROUNDING * scale * terms
            self.penultimate[i] = residual
        return stuck

    def interpolation_error(self, scale: float) -> float:
        """A stiff method can end a step well and be wrong within it, where records and switches are read."""
        self.visit(self.now + _DEFECT_PROBE * self.length, BEFORE)
        if not self.perform(self.flow, self.rates, self.size):
            return math.nan
        for stage in range(self.stage_count):
            share = 0.0
            for power in range(self.degree - 1, -1, -1):
                share = share * _DEFECT_PROBE + (power + 1) * self.interpolant[stage * DEGREE + power]
            for i in range(self.size):
                self.rates[i] -= share * self.slopes[stage * self.stride + i]
        for i in range(self.size):
            self.errors[i] = 2 * scale * self.rates[i]
        return self.damped(self.errors)
