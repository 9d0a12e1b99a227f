"""Choosing, at an instant, the side of every switch for the steps that follow."""

import math

from loopwright.compiler.kernel import Array, Call, Outside
from loopwright.compiler.linear import copy_lines
from loopwright.solver.kernels.guards import JUMP, LATCH, Guards
from loopwright.solver.kernels.sliding import CLOSE
from loopwright.solver.kernels.timeline import BAD_VALUE, NO_ROOM

# What the log says of a guard.
FIRED, STOPPED, BEGAN_SLIDING, ENDED_SLIDING = range(4)
LOG_CELLS = 3

MOST_SLIDERS = 2000

ON_TRIAL = 0.0
"""The mode of a latch that lets its state go, to see where sliding would take it."""

_ROUNDS = 4
_SMALL_SWINGS = 7
"""After this many swings within tolerance that have not grown, a switch is taken to have converged."""


def sign(value: float) -> float:
    return 1.0 if value > 0 else -1.0 if value < 0 else value


class Switching(Guards):
    rebase: Call
    """Moves each staircase function's switch to the nearest edge."""
    touching: Array
    switchings: int
    small_swings: Array
    first_swings: Array
    has_curvatures: bool
    wants_curvatures: bool

    log: Outside
    log_rows: int
    log_capacity: int

    def note(self, guard: int, what: int) -> None:
        while self.log_rows == self.log_capacity:
            if self.make_room():
                self.fail(NO_ROOM)
                return
        entry = self.log[self.log_rows * LOG_CELLS :]
        entry[0], entry[1], entry[2] = self.now, guard, what
        self.log_rows += 1

    def thaw(self) -> None:
        for i in range(self.switch_count):
            if not self.orders[i]:
                self.modes[i] = math.nan

    def freeze(self) -> None:
        for i in range(self.switch_count):
            if not self.orders[i]:
                self.modes[i] = self.sides[i]

    def settle(self) -> bool:
        self.thaw()
        self.rebase()
        if self.may_slide:
            self.release_displaced()
        if not self.find_surfaces():
            return self.fail(BAD_VALUE)
        touches = False
        for i in range(self.switch_count):
            if not self.orders[i]:
                distance = abs(self.surfaces[i])
                self.touching[i] = distance <= 2 * self.slack[i] and self.kinds[i] != LATCH and self.is_near(i)
                self.slack[i] = 2 * distance if self.touching[i] else 0.0
                touches = touches or self.touching[i] != 0
        if touches or self.slider_count:
            self.choose_all()
            if self.slider_count:
                self.try_latches()
            self.find_surfaces()
        for i in range(self.switch_count):
            if not self.orders[i]:
                self.take_side(i)
        self.freeze()
        return True

    def try_latches(self) -> None:
        for i in range(self.switch_count):
            if self.kinds[i] == LATCH:
                self.modes[i] = ON_TRIAL

    def is_near(self, switch: int) -> bool:
        """A side that was chosen wrongly doubles the slack. That must end before it shows in the answer."""
        distance = abs(self.surfaces[switch])
        return bool(distance <= self.atol or distance <= self.resolution(switch, self.atol, self.rtol))

    def take_side(self, switch: int) -> None:
        side = self.modes[switch] if self.touching[switch] else sign(self.surfaces[switch])
        if self.kinds[switch] == LATCH:
            side = 1.0 if side > 0 else -1.0
        elif self.slider_count and self.surfaces[switch] != self.first_corner[switch]:
            side = math.nan  # It follows a sliding switch, so it has no one side.
        if side * self.sides[switch] < 0:
            self.switchings += 1
            self.peaks[switch] = 0.0
        self.sides[switch] = side

    def choose_all(self) -> None:
        for _ in range(_ROUNDS):
            count = self.slider_count
            for i in range(self.switch_count):
                if self.touching[i] and not self.orders[i]:
                    self.choose(i)
            if not (self.may_slide and (self.releases_overpowered() or self.slider_count != count)):
                break

    def velocity(self, switch: int, side: float) -> float:
        self.modes[switch] = side
        self.find_velocities()
        return float(self.velocities[switch])

    def choose(self, switch: int) -> None:
        """Decide a switch that is on its surface, by where each side would take it."""
        above = self.velocity(switch, 1.0)
        below = self.velocity(switch, -1.0) if self.kinds[switch] == JUMP else above
        agreed = above * below >= 0 and above + below != 0
        self.modes[switch] = sign(above + below if agreed else self.surfaces[switch])
        if self.may_slide and self.kinds[switch] == JUMP and self.slider_count < MOST_SLIDERS:
            if above < 0 < below:
                self.begin_sliding(switch, 1)
            elif self.modes[switch] * self.sides[switch] < 0 and self.has_converged(switch):
                self.begin_sliding(switch, 2)

    def has_converged(self, switch: int) -> bool:
        swing = self.peaks[switch]
        self.sides[switch], self.peaks[switch] = self.modes[switch], 0.0
        self.switchings += 1
        is_small = swing <= 10 * self.resolution(switch, self.atol, self.rtol)
        self.small_swings[switch] = self.small_swings[switch] + 1 if is_small else 0.0
        if self.small_swings[switch] == 1:
            self.first_swings[switch] = swing
        if self.small_swings[switch] < _SMALL_SWINGS:
            return False
        self.small_swings[switch] = 0.0
        if swing > self.first_swings[switch]:
            return False
        self.wants_curvatures = not self.has_curvatures
        return self.has_curvatures

    def resolution(self, guard: int, absolute: float, relative: float) -> float:
        """About how far such errors in the states leave a guard's expression uncertain."""
        copy_lines(self.spare, self.stage, self.size)
        self.watch()
        here, largest = self.surfaces[guard], absolute
        for pattern in range(2):
            for i in range(self.size):
                self.stage[i] = self.spare[i] + (absolute + relative * abs(self.spare[i])) * (1 - 2 * (pattern * i % 2))
            self.watch()
            largest = max(largest, abs(self.surfaces[guard] - here))
        copy_lines(self.stage, self.spare, self.size)
        self.find_surfaces()
        return largest

    def begin_sliding(self, switch: int, order: int) -> None:
        self.sliders[self.slider_count] = switch
        self.slider_count += 1
        self.orders[switch] = order
        self.second_orders += order - 1
        self.slack[switch] += CLOSE * self.atol
        self.note(switch, BEGAN_SLIDING)
        if order == 2:
            self.releases_overpowered()
            if self.orders[switch]:
                self.project()

    def release(self, slider: int) -> None:
        switch = int(self.sliders[slider])
        self.turn(slider, math.nan)
        self.second_orders -= int(self.orders[switch]) - 1
        self.orders[switch], self.touching[switch], self.sides[switch] = 0.0, 1.0, math.nan
        self.slider_count -= 1
        self.sliders[slider] = self.sliders[self.slider_count]
        self.note(switch, ENDED_SLIDING)

    def release_displaced(self) -> None:
        """End the sliding of each switch whose surface has jumped away."""
        if not self.slider_count or self.watch() or (self.second_orders and self.differentiate()):
            return
        for slider in range(self.slider_count - 1, -1, -1):
            switch = int(self.sliders[slider])
            kicked = self.orders[switch] == 2 and abs(self.velocities[switch]) > 2 * self.drift[switch]
            if kicked or abs(self.surfaces[switch]) > 2 * self.slack[switch]:
                self.release(slider)
        self.releases_overpowered()

    def releases_overpowered(self) -> bool:
        """End the sliding of switches that cannot hold their surfaces, the worst first. Says whether there were any."""
        released = False
        while self.slider_count and self.weigh():
            worst, least = -1, 0.0
            for slider in range(self.slider_count):
                room = self.weights[slider] * (1 - self.weights[slider])
                if math.isnan(room) or self.own_pushes[slider] > 0:
                    room = -math.inf
                if room < least:
                    worst, least = slider, room
            if worst < 0:
                break
            switch, side = int(self.sliders[worst]), 1.0 if self.weights[worst] > 0.5 else -1.0
            self.release(worst)
            self.modes[switch], released = side, True
        return released
