"""Finding the first time within a step at which a switch or an event leaves its side.

A guard is a number that is negative once that has happened.
"""

import math

from loopwright.compiler.kernel import Array
from loopwright.compiler.linear import copy
from loopwright.solver.kernels.sliding import Sliding
from loopwright.solver.kernels.timeline import AFTER, BAD_VALUE, BEFORE, MARGIN, PILED_UP, TINY

# What a guard watches. At a kink the derivatives are continuous, and at a jump they may not be. A latch holds a state
# at its bound. A fence marks where a staircase function reaches another edge. The rest are declared events.
KINK, JUMP, LATCH, FENCE, RISING, FALLING, EITHER, STOP = range(8)

# Two probes at shares of a stretch that no simple period fits.
FIRST_PROBE, SECOND_PROBE = 0.381966, 0.707107

NEAR = 1e-12
"""An event that is this close, relative to the time, belongs to the present instant."""
STRICT = -TINY
"""The slack of an event that has been clear of zero. For it, reaching zero is crossing."""

_BEND = 5.0
"""A stretch is trusted when its guards bend this many times less than they stay clear of zero, or than half
of what they rise or fall.
"""
_MOST_STRETCHES = 10_000
"""After this many the step is cut short, so that Ctrl-C gets its turn."""
_FINEST = 1e-6
_WEIGHT_MARGIN = 1e-12
_PILE = 100
"""This many crossings in a row with next to no time between them are a pile-up."""
_NO_TIME, _NO_TIME_FOR_SWITCHES = 1e-7, 1e-10
"""Relative to the time. Switches are given longer, because theirs may yet end in sliding."""


class Guards(Sliding):
    switch_count: int
    first_event: int
    event_count: int
    kinds: Array
    sides: Array
    """1 or -1. Between those, the expression rests at zero, and with NaN it is not watched."""
    peaks: Array
    """The highest that each guard has been since it last crossed."""
    stretch: float
    """The length over which the guards were last found to be nearly straight."""
    left: Array
    right: Array
    first_probe: Array
    second_probe: Array
    has_crossed: bool
    crossing_times: Array
    pile_heights: Array

    def measure(self, time: float, guards: Array) -> bool:
        self.visit(time, AFTER if time == self.now else BEFORE)
        if not self.find_surfaces():
            return self.fail(BAD_VALUE)
        for i in range(self.guard_count):
            side, surface = self.sides[i], self.surfaces[i]
            guards[i] = self.slack[i] + (-abs(surface) if abs(side) < 1 else side * surface)
        if self.may_slide:
            for slider in range(self.slider_count):
                weight = self.weights[slider]
                guards[int(self.sliders[slider])] = weight * (1 - weight) + _WEIGHT_MARGIN
        return True

    def is_violated(self, guards: Array) -> bool:
        for i in range(self.guard_count):  # noqa: SIM110
            if guards[i] < 0:
                return True
        return False

    def scan(self, end: float, continues: bool) -> float:
        """The time just after the first crossing, or else `end`. If nothing has happened, the last scan `continues`."""
        start = self.now
        if not continues:
            self.measure(start, self.left)
        for _ in range(_MOST_STRETCHES):
            if start >= end:
                return end
            self.budget -= 1
            shortest = max(_FINEST * self.length, MARGIN * end)
            stop = min(start + max(self.stretch, shortest), end)
            first, second = start + FIRST_PROBE * (stop - start), start + SECOND_PROBE * (stop - start)
            if not (
                self.measure(first, self.first_probe)
                and self.measure(second, self.second_probe)
                and self.measure(stop, self.right)
            ):
                return end
            if stop - start > 2 * shortest and self.is_bent():
                self.stretch = (stop - start) / 2
                continue
            self.stretch = max(self.stretch, 2 * (stop - start))
            if self.is_violated(self.first_probe):
                return self.locate(start, first, self.first_probe)
            self.pass_by(self.first_probe)
            if self.is_violated(self.second_probe):
                return self.locate(first, second, self.second_probe)
            self.pass_by(self.second_probe)
            if self.is_violated(self.right):
                return self.locate(second, stop, self.right)
            self.pass_by(self.right)
            if self.event_count and stop == end and self.nears_event(NEAR * end / (end - second)):
                self.disturbed = True
            start = stop
        self.has_crossed = True
        return start

    def nears_event(self, share: float) -> bool:
        """Whether one would cross within this share of the way from the second probe, or has no value."""
        for i in range(self.first_event, self.guard_count):
            if not self.right[i] >= share * (self.second_probe[i] - self.right[i]):
                return True
        return False

    def is_bent(self) -> bool:
        for i in range(self.guard_count):
            left, rise = self.left[i], self.right[i] - self.left[i]
            first, second = self.first_probe[i], self.second_probe[i]
            bend = max(abs(first - left - FIRST_PROBE * rise), abs(second - left - SECOND_PROBE * rise))
            if bend > self.atol and _BEND * bend > max(abs(rise) / 2, min(left, first, second, self.right[i])):
                return True
        return False

    def pass_by(self, guards: Array) -> None:
        for i in range(self.guard_count):
            self.left[i] = guards[i]
            self.peaks[i] = max(self.peaks[i], guards[i])
            if guards[i] > 2 * abs(self.slack[i]) and not (self.may_slide and self.orders[i]):
                self.slack[i] = STRICT if RISING <= self.kinds[i] <= EITHER else 0.0

    def locate(self, start: float, stop: float, violated: Array) -> float:
        """Close in on a crossing by the Illinois rule, bisecting whenever that is slow."""
        copy(self.right, violated, self.guard_count)
        precision = MARGIN / 8 * max(stop, _FINEST * self.length)
        bias, moved, width, turn = 1.0, 0, stop - start, 0
        while stop - start > 2 * precision:
            turn += 1
            share = self.earliest_zero(bias)
            if turn % 4 == 0:
                share, width = 0.5 if 2 * (stop - start) > width else share, stop - start
            trial = min(max(start + share * (stop - start), start + precision), stop - precision)
            if not self.measure(trial, self.first_probe):
                break
            if self.is_violated(self.first_probe):
                copy(self.right, self.first_probe, self.guard_count)
                stop, bias, moved = trial, bias / 2 if moved == AFTER else 1.0, AFTER
            else:
                copy(self.left, self.first_probe, self.guard_count)
                start, bias, moved = trial, bias * 2 if moved == BEFORE else 1.0, BEFORE
        self.has_crossed = True
        self.note_crossings(stop)
        return stop

    def earliest_zero(self, bias: float) -> float:
        share = 1.0
        for i in range(self.guard_count):
            if self.right[i] < 0:
                left = bias * max(self.left[i], 0.0)
                zero = left / (left - self.right[i])
                share = min(share, zero if math.isfinite(zero) else 0.5)
        return share

    def note_crossings(self, time: float) -> None:
        self.measure(time, self.right)
        for i in range(self.guard_count):
            if not self.right[i] < 0:
                continue
            is_switch = i < self.switch_count
            # A guard that leaps across zero, as one of Python code may, has not reached a surface.
            if is_switch and self.left[i] - self.right[i] < self.tolerance(self.peaks[i]) + self.slack[i]:
                self.slack[i] = max(self.slack[i], abs(self.surfaces[i]))
            negligible = max((_NO_TIME_FOR_SWITCHES if is_switch else _NO_TIME) * time, NEAR * self.longest)
            self.pile_heights[i] = self.pile_heights[i] + 1 if time - self.crossing_times[i] < negligible else 0.0
            self.crossing_times[i] = time
            if self.pile_heights[i] > _PILE:
                self.culprit = i
                self.fail(PILED_UP)
