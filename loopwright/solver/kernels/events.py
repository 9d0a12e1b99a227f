"""Declared events: which of them fire at an instant, and how they are armed again."""

import math

from loopwright.compiler.kernel import Array, Call
from loopwright.solver.kernels.guards import FALLING, NEAR, RISING, STOP, STRICT
from loopwright.solver.kernels.switching import FIRED, STOPPED, Switching, sign
from loopwright.solver.kernels.timeline import BAD_VALUE, PILED_UP, TINY

RESTING = 0.5
"""An event's side is 1 or -1, or 0 if it has always been at zero. One that has come to rest at zero has the side that
it was heading for, times this. It does not fire again if it goes on that way.
"""

_LONGEST_CASCADE = 1000
_LOST_IN_ROUNDING = 1e-12
"""A bounce that is this small, beside the numbers that it is made of, is about to vanish."""
_MOST_LOST = 3


class Events(Switching):
    is_armed: bool
    """False at the start, where the sides are only noted."""
    fired: Array
    reset: Call
    residues: Array
    approaches: Array
    last_firings: Array
    """Each event's expression, its velocity and the time when it last fired."""
    lost_bounces: Array

    def react(self) -> bool:
        """Bring jumps, switches and events up to date, until nothing more happens."""
        for _ in range(_LONGEST_CASCADE):
            self.plan()
            if self.switch_count and not self.settle():
                return False
            if not (self.event_count and self.any_fires()):
                return self.status < BAD_VALUE
            if self.reset():
                return self.fail(BAD_VALUE)
        return self.fail(PILED_UP)

    def any_fires(self) -> bool:
        if not (self.find_surfaces() and self.find_velocities()):
            return self.fail(BAD_VALUE)
        fires = False
        for i in range(self.first_event, self.guard_count):
            if math.isnan(self.surfaces[i]):
                self.fail(BAD_VALUE)
            elif self.kinds[i] == STOP:
                self.check_stop(i)
            elif self.fired[i]:
                self.rearm(i)
            elif self.crosses(i) and self.is_armed:
                self.fired[i], self.residues[i], self.approaches[i] = 1.0, self.surfaces[i], self.velocities[i]
                self.culprit, fires = i, True
                self.note(i, FIRED)
            if self.status >= BAD_VALUE:
                return False
        return fires

    def check_stop(self, event: int) -> None:
        if self.surfaces[event] > 0 and self.is_armed and not self.fired[event]:
            self.fired[event], self.stop, self.is_halted = 1.0, self.now, True
            self.note(event, STOPPED)

    def heading(self, event: int) -> float:
        """The side that an event is on, or is about to be on. 0 if it rests at zero."""
        surface, velocity = self.surfaces[event], self.velocities[event]
        is_at_zero = surface == 0 or abs(surface) <= NEAR * self.now * abs(velocity) < math.inf
        self.slack[event] = abs(surface) + TINY if is_at_zero else STRICT
        if not is_at_zero:
            return sign(surface)
        return 0.0 if math.isnan(velocity) else sign(velocity)

    def crosses(self, event: int) -> bool:
        """Note an event's side, and say whether it has changed in a direction that counts."""
        before, is_still = self.sides[event], self.velocities[event] == 0
        if abs(before) == 1 and abs(self.surfaces[event]) <= self.slack[event]:
            if is_still and self.last_firings[event] < self.now:
                # It has stayed where its reset halted it, so it will not cross again from here.
                self.sides[event] = -RESTING * before
            return False
        side = self.heading(event)
        if side == before or (side == 0 and abs(before) < 1):
            return False
        direction = side if side else -before
        self.sides[event] = side if side else RESTING * direction
        return bool(before != RESTING * direction and self.kinds[event] != (FALLING if direction > 0 else RISING))

    def rearm(self, event: int) -> None:
        """A reset cannot fire its own event. One that turns the expression back, as a bounce does, arms it at once."""
        approach, crossed_to = self.approaches[event], sign(self.sides[event])
        gap, self.last_firings[event], self.fired[event] = self.now - self.last_firings[event], self.now, 0.0
        rounding = self.resolution(event, TINY, _LOST_IN_ROUNDING) + NEAR * abs(approach) * self.now
        is_unmoved = abs(self.surfaces[event]) <= abs(self.residues[event]) <= self.atol + rounding
        if is_unmoved and approach * crossed_to > 0 >= self.velocities[event] * crossed_to:
            self.sides[event], self.slack[event] = -crossed_to, abs(self.surfaces[event]) + TINY
            self.lost_bounces[event] = self.lost_bounces[event] + 1 if abs(approach) * gap <= 4 * rounding else 0.0
            if self.lost_bounces[event] >= _MOST_LOST:
                self.culprit = event
                self.fail(PILED_UP)
            return
        side = self.heading(event)
        self.sides[event] = side if side else RESTING * (crossed_to if is_unmoved else -crossed_to)
