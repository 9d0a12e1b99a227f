"""The general run: steps of any length, cut short at switches and events."""

import math

from loopwright.compiler.kernel import Array
from loopwright.compiler.linear import copy_lines
from loopwright.solver.kernels.history import ABRUPT, IN_DOUBT, SMOOTH
from loopwright.solver.kernels.implicit import UNCONVERGED
from loopwright.solver.kernels.rows import Rows
from loopwright.solver.kernels.timeline import (
    AFTER,
    BAD_STEP,
    BAD_VALUE,
    BEFORE,
    MARGIN,
    RUNNING,
    STALLED,
    WANTS_CURVATURES,
    WANTS_EXPLICIT,
    WANTS_IMPLICIT,
)

_SAFETY, _LEAST_FACTOR, _GREATEST_FACTOR = 0.9, 0.2, 10.0
_DELAY_ITERATIONS = 8
_DELAY_PAYOFF = 5.0
"""A step longer than a delay must be iterated, which pays only when it is this many times longer."""
_STIFF = 2.0
_STABLE_PER_ORDER = 0.5
"""An explicit method damps a decay well if the step times its rate is at most this, times the method's order."""
_FORGIVEN = 1e4
"""The error, in tolerances, that a step may have if the time cannot resolve a shorter one."""
_PATIENCE = 15
"""Steps that must point to the other kind of method before `auto` changes."""
_INNER_LOOPS = """look copy copy_lines fill combine move_to_stage take_stages visit estimate norm judge_stability
    note_extents measure factor back_solve solve_stage prepare_newton find_jacobian is_stuck blend solve_weights read"""


class Hybrid(Rows):
    is_bounded: bool
    guards_move: bool
    exponent: float
    order: int
    rejections: int
    has_slope: bool
    """Whether the first stage's slope is left from the previous step."""
    is_thawed: bool

    implicit_cost: float
    """An implicit step in explicit ones, or 0 if the method may not change."""
    evidence: int

    @staticmethod
    def is_hot(function: str) -> bool:
        return function in _INNER_LOOPS.split()

    # Instants.

    def act(self) -> bool:
        hits = self.next_hit <= self.late
        disturbed = self.disturbed or self.next_jump <= self.late or (self.remembers and not hits)
        if not (hits or disturbed):
            return True
        self.disturbed = self.has_slope = False
        if hits:
            self.onset = ABRUPT
        if disturbed and (self.is_armed or not hits) and not self.react():
            return False
        if self.clock_count and hits and not (self.hit() and self.react()):
            return False
        if self.remembers and not (self.update_memories(self.remember) and self.react()):
            return False
        if not self.is_armed:
            self.is_armed = True
            return self.react()
        return True

    # Steps.

    def advance(self) -> bool:
        if self.wants_curvatures:
            self.status = WANTS_CURVATURES
            return False
        limit = self.limit()
        copy_lines(self.origin, self.stage, self.size)
        end = self.find_step(limit)
        if self.status != RUNNING:
            copy_lines(self.stage, self.origin, self.size)
            return False
        self.has_crossed = False
        if self.guards_move:
            end = self.scan(end, self.has_slope and not self.is_thawed)
        if not (self.record_within(end) and self.status == RUNNING and self.arrive(end)):
            return False
        if self.implicit_cost and end < limit and not self.has_crossed:
            self.reconsider_method(limit)
        return True

    def limit(self) -> float:
        limit = self.landing(self.next_tick)
        if self.delay_count:
            self.echo = self.next_echo(limit if self.is_fixed else min(limit, self.now + 2 * self.proposal))
            if self.echo < limit - MARGIN * limit:
                return self.echo
        return limit

    def find_step(self, limit: float) -> float:
        """Try steps until one is accurate, and return its end."""
        if not (self.has_slope or self.find_first_slope()):
            self.length = 0.0
            self.fail(BAD_STEP)
        growth = _GREATEST_FACTOR
        while self.status == RUNNING:
            end = limit if self.is_fixed else self.aim(limit)
            self.length = end - self.now
            error = self.try_with_delays() if self.delay_count else self.try_step()
            is_shortest = self.length <= MARGIN * self.now + 1e-30 * self.longest
            is_good = error <= 1 and self.length < 2 * self.longest_stable()
            if is_good or (error < _FORGIVEN and is_shortest) or (self.is_fixed and error >= 0):
                self.propose(error, growth, self.proposal if end == limit else 0.0)
                return end
            self.rejections += 1
            growth = 1.0
            if self.switch_count and math.isnan(error) and not self.is_thawed:
                # A branch may have no value beyond its switch, so let each stage take the one that holds there.
                self.is_thawed = True
                self.thaw()
            elif self.is_fixed or is_shortest:
                self.fail(BAD_STEP if math.isnan(error) else STALLED)
            else:
                self.propose(error, growth, 0.0)
        return self.now

    def propose(self, error: float, growth: float, uncut: float) -> None:
        """Size the next step. If this one was cut short to land on something, it would have been `uncut`."""
        factor = min(growth, _SAFETY * max(error, 1e-30) ** self.exponent)
        length = min(max(self.length * factor, uncut if factor > 1 else 0.0), self.longest_stable())
        self.proposal = _LEAST_FACTOR * self.length if math.isnan(error) else max(length, _LEAST_FACTOR * self.length)

    def longest_stable(self) -> float:
        return math.inf if self.is_implicit else _STABLE_PER_ORDER * self.order * self.length / max(self.damping, 1e-30)

    def find_first_slope(self) -> bool:
        self.look(self.now, AFTER)
        if not self.derive(0):
            return False
        if self.switch_count and not self.is_finite(self.rates):
            self.is_thawed = True
            self.thaw()
            self.derive(0)
        return self.is_finite(self.rates)

    def is_finite(self, values: Array) -> bool:
        total = 0.0
        for i in range(self.size):
            total += 0 * values[i]
        return total == 0

    def aim(self, limit: float) -> float:
        length = max(min(self.proposal, self.longest), MARGIN / 2 * self.now)
        if self.delay_count and length < _DELAY_PAYOFF * self.shortest_lag():
            length = min(length, self.shortest_lag())
        remaining = limit - self.now
        if remaining <= 1.01 * length:
            return limit
        return self.now + min(length, remaining / 2)

    def try_step(self) -> float:
        return self.try_implicit() if self.is_implicit else self.try_explicit()

    def try_with_delays(self) -> float:
        """A step that reads its own past is repeated until that past stops changing."""
        self.has_draft = False
        for iteration in range(_DELAY_ITERATIONS):
            self.read_ahead = False
            error = self.try_step()
            if math.isnan(error) or (error > 1 and not self.is_fixed and (iteration or not self.read_ahead)):
                return error
            fit = self.draft()
            if not fit <= error and (self.length > 1e-9 * self.longest or math.isnan(fit)):
                error = fit
            if not self.read_ahead or (iteration and self.draft_change < 0.1):
                return error
        return UNCONVERGED

    def arrive(self, end: float) -> bool:
        if self.has_crossed:
            self.visit(end, BEFORE)
        else:
            copy_lines(self.stage, self.ending, self.size)
            copy_lines(self.slopes, self.slopes[self.last * self.stride :], self.size)
        # A fixed step starts afresh, so that a resumed run has the same bits.
        self.has_slope = not (self.is_fixed or self.has_crossed or self.is_thawed or self.slider_count)
        self.disturbed = self.disturbed or self.has_crossed or self.is_thawed
        self.is_thawed = False
        if self.delay_count:
            self.keep_draft()
        self.now = end
        self.passes_tick(end)
        self.look(end, BEFORE)
        if self.is_bounded:
            self.confine()
        self.note_extents()
        if self.may_slide and self.slider_count and not self.project():
            return self.fail(BAD_VALUE)
        if self.delay_count:
            self.note_onset(end + MARGIN * end)
        if self.remembers:
            # A relay must have turned before its switch is judged, or it would slide.
            return self.update_memories(self.follow) and self.update_memories(self.remember)
        return True

    def note_onset(self, late: float) -> None:
        if self.disturbed or self.next_jump <= late:
            self.onset = ABRUPT
        else:
            self.onset = IN_DOUBT if self.echo <= late or self.remembers else SMOOTH
        self.disturbed = self.disturbed or self.echo <= late

    def reconsider_method(self, limit: float) -> None:
        if self.is_implicit:
            self.evidence = self.evidence + 1 if self.length * self.jacobian_norm < 1 else 0
        elif self.stiffness > _STIFF:
            # A change pays if it saves many steps before the next landing, and enough in all to make up for compiling.
            steps = min((limit - self.now) / 10, (self.stop - self.now) / 300) / self.length
            self.evidence += int(steps > self.implicit_cost)
        elif self.steps % 4 == 0:
            self.evidence = max(self.evidence - 1, 0)
        if self.evidence >= _PATIENCE:
            self.evidence = 0
            self.status = WANTS_EXPLICIT if self.is_implicit else WANTS_IMPLICIT
