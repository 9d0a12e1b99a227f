"""The past that delays read: one polynomial for each step and each delayed element."""

import math

from loopwright.compiler.kernel import Array, Call, Outside
from loopwright.compiler.linear import copy
from loopwright.solver.kernels.runge_kutta import RungeKutta
from loopwright.solver.kernels.timeline import AFTER, BAD_VALUE, BEFORE, MARGIN, NO_ROOM, TINY

POINTS = 6
"""Each step is sampled at this many evenly spaced times, and kept as forward differences."""

# A row of the past starts with these cells. Then each element has its differences, and a mark if it jumps there.
START, LENGTH, HEAD = range(3)
JUMPS, ELEMENT_CELLS = POINTS, POINTS + 1

# What the delays' inputs may do where a step starts. Echoes are in doubt, as each is smoother than the one before.
SMOOTH, IN_DOUBT, ABRUPT = range(3)

_LAST_TERM = 0.03
"""The most that the highest difference contributes to the polynomial, as a share of itself."""
_KINK = 100.0
"""A change of course is landed on if it is worth this many tolerances over a step."""


class History(RungeKutta):
    rtol: float
    atol: float

    delay_count: int
    find_lags: Call
    lags: Array
    reach: float
    """The longest that any lag can be."""
    prehistory: Array
    emit: Call
    emitted: Array
    delayed: Array
    delayed_rates: Array

    past: Outside
    past_rows: int
    past_capacity: int
    has_draft: bool
    """Whether the row after the last holds a trial of the current step."""
    read_ahead: bool
    """Whether a lag was so short that it reached into the current step."""
    draft_change: float
    onset: int
    cursors: Array
    echo: float
    present_lags: Array
    samples: Array
    found_slope: float

    def row(self, number: int) -> Array:
        return self.past[number * (HEAD + ELEMENT_CELLS * self.delay_count) :]

    def tolerance(self, magnitude: float) -> float:
        return self.atol + self.rtol * abs(magnitude)

    def recall(self) -> bool:
        """Set the outputs of all delays for the time that the equations see."""
        if self.find_lags():
            return False
        has_emitted = False
        for i in range(self.delay_count):
            moment = self.late - self.lags[i]
            self.found_slope = 0.0
            self.read_ahead = self.read_ahead or moment > self.now
            if moment < 0:
                self.delayed[i] = self.prehistory[i]
            elif not self.has_draft and (moment > self.now or self.past_rows == 0):
                # The present input is exact for a lag of zero, and a first guess for a short one.
                if not has_emitted and self.emit():
                    return False
                has_emitted = True
                self.delayed[i] = self.emitted[i]
            else:
                self.delayed[i] = self.read(self.seek(i, moment), i, self.time - self.lags[i])
            self.delayed_rates[i] = self.found_slope
        return True

    def seek(self, element: int, moment: float) -> int:
        end = self.past_rows + int(self.has_draft)
        number = min(int(self.cursors[element]), end - 1)
        while number > 0 and self.row(number)[START] > moment:
            number -= 1
        while number + 1 < end and self.row(number + 1)[START] <= moment:
            number += 1
        self.cursors[element] = number
        return number

    def read(self, number: int, element: int, time: float) -> float:
        """Newton's forward formula. The slope is left in `found_slope`."""
        row = self.row(number)
        differences = row[HEAD + ELEMENT_CELLS * element :]
        density = (POINTS - 1) / row[LENGTH]
        position = (time - row[START]) * density
        value, slope = differences[POINTS - 1], 0.0
        for k in range(POINTS - 1, 0, -1):
            slope = (value + (position - k + 1) * slope) / k
            value = differences[k - 1] + (position - k + 1) * value / k
        self.found_slope = slope * density
        return float(value)

    def draft(self) -> float:
        """Write the step just tried after the last row. Returns the error of the fit, in tolerances."""
        while self.past_rows == self.past_capacity:
            if self.make_room():
                self.fail(NO_ROOM)
                return math.nan
        for point in range(POINTS):
            self.visit(self.now + self.length * point / (POINTS - 1), AFTER if point == 0 else BEFORE)
            if not self.perform(self.emit, self.emitted, self.delay_count):
                return math.nan
            for i in range(self.delay_count):
                self.samples[i * POINTS + point] = self.emitted[i]
        error, self.draft_change = 0.0, 0.0
        for i in range(self.delay_count):
            fit = self.fit(i)
            error = fit if not fit <= error else error
        row = self.row(self.past_rows)
        row[START], row[LENGTH] = self.now, self.length
        self.has_draft = True
        return error

    def fit(self, element: int) -> float:
        values, kept = self.samples[element * POINTS :], self.row(self.past_rows)[HEAD + ELEMENT_CELLS * element :]
        low, high, rise = values[0], values[0], values[POINTS - 1] - values[0]
        for k in range(POINTS):
            low, high = min(low, values[k]), max(high, values[k])
        for order in range(1, POINTS):
            for k in range(POINTS - 1, order - 1, -1):
                values[k] -= values[k - 1]
        tolerance, roughness = self.tolerance(max(high, -low)), abs(values[POINTS - 1])
        if 2 * roughness > high - low:
            # A switch that nobody located. A straight line does not overshoot it.
            for k in range(1, POINTS):
                values[k] = rise / (POINTS - 1) if k == 1 else 0.0
        for k in range(POINTS):
            if self.has_draft:
                self.draft_change = max(self.draft_change, abs(values[k] - kept[k]) / tolerance)
            kept[k] = values[k]
        return float(_LAST_TERM * roughness / tolerance)

    def keep_draft(self) -> None:
        for i in range(self.delay_count):
            self.row(self.past_rows)[HEAD + ELEMENT_CELLS * i + JUMPS] = self.jumps_now(i)
        self.past_rows += 1
        self.has_draft = False

    def jumps_now(self, element: int) -> bool:
        """Whether the step just tried parts from the course of the one before."""
        if self.onset == ABRUPT or self.past_rows == 0 or self.parting(element, self.now) > 1:
            return True
        later = self.now + min(self.row(self.past_rows - 1)[LENGTH], self.length)
        return self.onset == IN_DOUBT and self.parting(element, later) > _KINK

    def parting(self, element: int, time: float) -> float:
        new = self.read(self.past_rows, element, time)
        return abs(new - self.read(self.past_rows - 1, element, time)) / self.tolerance(new)

    def next_echo(self, horizon: float) -> float:
        """When the next jump comes out of a delay, if it does by `horizon`."""
        self.look(self.now, AFTER)
        if self.find_lags():
            self.fail(BAD_VALUE)
        copy(self.present_lags, self.lags, self.delay_count)
        # What comes of an instant is known only after the step that follows it.
        soonest, present = self.now + self.shortest_lag() if self.onset != SMOOTH else math.inf, self.late
        self.foresee_lags(horizon)
        for i in range(self.delay_count if self.past_rows else 0):
            lag, start = self.lags[i], present - self.present_lags[i]
            jump = self.first_jump(i, start, horizon + MARGIN * horizon - lag)
            if jump >= 0 and lag == self.present_lags[i]:
                soonest = min(soonest, jump + lag)
            elif jump >= 0:
                soonest = min(soonest, self.arrival(i, jump, jump > start, horizon))
                self.foresee_lags(horizon)
        self.look(self.now, AFTER)
        copy(self.lags, self.present_lags, self.delay_count)
        return soonest

    def foresee_lags(self, time: float) -> None:
        """Set the lags for a later time, as if the states stayed as they are."""
        self.look(time, BEFORE)
        self.find_lags()

    def first_jump(self, element: int, start: float, end: float) -> float:
        """The first that is met on the way through the past, which can be backwards. -1 if there is none."""
        number = self.seek(element, start)
        while 0 <= number < self.past_rows:
            row = self.row(number)
            if (row[START] > end) == (end > start):
                break
            if row[HEAD + ELEMENT_CELLS * element + JUMPS] and (row[START] > start) == (end > start):
                return float(row[START])
            number += 1 if end > start else -1
        return -1.0

    def arrival(self, element: int, jump: float, is_ahead: bool, horizon: float) -> float:
        """When a lag that changes brings a jump out, by bisection."""
        early, late = self.now, horizon
        while late - early > MARGIN / 4 * late + TINY:
            middle = (early + late) / 2
            self.foresee_lags(middle)
            if (middle - self.lags[element] < jump) == is_ahead:
                early = middle
            else:
                late = middle
        return max(late, self.now + MARGIN * self.now)

    def shortest_lag(self) -> float:
        """Of those that are not zero."""
        shortest = math.inf
        for i in range(self.delay_count):
            if self.now + self.lags[i] > self.late:
                shortest = min(shortest, self.lags[i])
        return shortest
