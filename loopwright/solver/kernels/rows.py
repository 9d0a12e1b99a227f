"""The rows of the record that fall within a step."""

import math

from loopwright.compiler.kernel import Array
from loopwright.compiler.linear import copy
from loopwright.solver.kernels.guards import FIRST_PROBE, NEAR
from loopwright.solver.kernels.implicit import Implicit
from loopwright.solver.kernels.timeline import AT, BEFORE, MARGIN, RECORD_MARGIN

_PLOT_BEND = 0.004
"""How far a line between two rows may miss a signal, as a share of the signal's range."""


class Rows(Implicit):
    is_fixed: bool
    proposal: float
    """The length that the next step will try."""
    row_gap: float
    """The most time between two rows of the default record."""
    rows_per_step: int
    follows_bends: bool
    bend_gap: float
    probed: Array
    ranges: Array

    def record_within(self, end: float) -> bool:
        while self.wants_row_before(end - NEAR * end if self.has_crossed else end):
            self.visit(self.times[self.rows], AT)
            if not self.write_row():
                return False
        return self.is_fixed or not self.every_step or self.fill_in(end)

    def fill_in(self, end: float) -> bool:
        """Add the rows that a plot of the step needs: enough for a curve, and one just before a jump."""
        edge, time = end - 2 * RECORD_MARGIN * end, self.now
        gap = min(self.row_gap, max(self.length, self.proposal) / self.rows_per_step)
        while True:
            reach = self.straight_gap(time, min(gap, end - time)) if self.follows_bends else gap
            pieces = math.floor((end - time) / reach + 0.999)
            time += (end - time) / max(pieces, 1)
            if time >= edge:
                break
            self.visit(time, AT)
            if not self.write_row():
                return False
        if (self.has_crossed or self.next_jump <= end + MARGIN * end) and edge > self.times[self.rows - 1]:
            self.visit(edge, BEFORE)
            return self.write_row()
        return True

    def straight_gap(self, time: float, most: float) -> float:
        """Functions of time can wiggle faster than the states do. Find a gap over which they all look straight."""
        while True:
            gap = max(min(self.bend_gap, most), MARGIN * time)
            self.visit(time + FIRST_PROBE * gap, BEFORE)
            self.perform(self.observe, self.observed, self.width)
            copy(self.probed, self.observed, self.width)
            self.visit(time + gap, BEFORE)
            self.perform(self.observe, self.observed, self.width)
            bend = self.greatest_bend()
            if not bend > 1 or gap < 1e-3 * self.row_gap:
                if 3 * bend < 1:
                    self.bend_gap = max(self.bend_gap, 1.5 * gap)
                return gap
            self.bend_gap = gap / 2

    def greatest_bend(self) -> float:
        greatest, previous = 0.0, self.record[(self.rows - 1) * self.width :]
        for i in range(self.width):
            self.ranges[i] = max(
                self.ranges[i], abs(self.observed[i] - self.record[i]), abs(self.probed[i] - self.record[i])
            )
            miss = self.probed[i] - previous[i] - FIRST_PROBE * (self.observed[i] - previous[i])
            greatest = max(greatest, abs(miss) / (_PLOT_BEND * self.ranges[i] + 10 * self.tolerance(previous[i])))
        return greatest
