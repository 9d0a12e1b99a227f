"""Declared events: which of them fire at an instant, and how they are armed again."""

from loopwright.compiler.kernel import Array, Call
from loopwright.solver.kernels.switching import FALLING, FIRED, RISING, STOP, STOPPED, Switching, sign
from loopwright.solver.kernels.timeline import BAD_VALUE, PILED_UP, TINY

_LONGEST_CASCADE = 1000


class Events(Switching):
    """An event's side is 1 or -1, or 0 if it has always been at zero. Half a side marks one that has come to rest at
    zero on its way to that side, and has fired already.
    """

    event_count: int
    is_armed: bool
    """False at the start, where the sides are only noted."""
    fired: Array
    reset: Call
    residues: Array
    approaches: Array
    """Each event's expression and its velocity when it last fired."""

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
        count = self.guard_count
        if not (
            self.perform(self.watch, self.surfaces, count) and self.perform(self.differentiate, self.velocities, count)
        ):
            return self.fail(BAD_VALUE)
        fires = False
        for i in range(count - self.event_count, count):
            if self.kinds[i] == STOP:
                self.check_stop(i)
            elif self.fired[i]:
                self.rearm(i)
            elif self.crosses(i) and self.is_armed:
                self.fired[i], self.residues[i], self.approaches[i] = 1.0, self.surfaces[i], self.velocities[i]
                self.culprit, fires = i, True
                self.note(i, FIRED)
        return fires

    def check_stop(self, event: int) -> None:
        if self.surfaces[event] > 0 and self.is_armed and not self.fired[event]:
            self.fired[event], self.stop, self.is_halted = 1.0, self.now, True
            self.note(event, STOPPED)

    def crosses(self, event: int) -> bool:
        """Note an event's side, and say whether it has changed in a direction that counts."""
        surface, velocity, before = self.surfaces[event], self.velocities[event], self.sides[event]
        if self.slack[event] and abs(surface) <= self.slack[event]:
            if self.crossing_times[event] < self.now and not velocity * before > 0:
                # It was turned back to its surface and has stayed there, so it will not cross again from here.
                self.sides[event], self.slack[event] = sign(surface) if surface else -0.5 * before, 0.0
            return False
        side = sign(surface if surface else velocity)
        self.slack[event] = 0.0
        if side == before or not (abs(side) == 1 or abs(before) == 1):
            return False
        direction = side if abs(side) == 1 else -before
        self.sides[event] = direction if abs(side) == 1 else direction / 2
        return bool(before != direction / 2 and self.kinds[event] != (FALLING if direction > 0 else RISING))

    def rearm(self, event: int) -> None:
        """A reset cannot fire its own event. One that turns the expression back, as a bounce does, arms it at once."""
        surface, approach, side = self.surfaces[event], self.approaches[event], sign(self.sides[event])
        is_on_surface = abs(surface) <= abs(self.residues[event]) <= self.atol + 1e-12 * abs(approach) * self.now
        self.fired[event] = 0.0
        if is_on_surface and approach * side > 0 >= self.velocities[event] * side:
            self.sides[event], self.slack[event] = -side, abs(surface) + TINY
            self.crossing_times[event] = self.now
        elif surface:
            self.sides[event] = sign(surface)
        else:
            self.sides[event] = sign(self.velocities[event]) if self.velocities[event] else side / 2
