"""Motion along switching surfaces, in Filippov's sense.

Each sliding switch has a weight: the share of the time that it would spend on its positive side. With the switches
sorted by weight, turning them positive one after another gives a staircase of corners. Any value of the diagram is
the average over those corners, and the weights are those that keep every surface still.
"""

from loopwright.compiler.kernel import Array, Call, Outside
from loopwright.compiler.linear import back_solve, copy, copy_lines, factor
from loopwright.solver.kernels.history import History

CLOSE = 1e-3
"""Within this share of `atol`, a surface counts as reached."""

_CANCELLED = 1e-13
_TIE = 1e-9
_RESORTS = 4


class Sliding(History):
    longest: float
    """The longest step."""

    watch: Call
    surfaces: Array
    """The expression of each switch, fence and event, whose zero is watched."""
    guard_count: int
    differentiate: Call
    velocities: Array
    curve: Call
    curvatures: Array
    slack: Array
    """How far from zero an expression may be and still count as on its surface."""
    drift: Array

    modes: Array
    """The side that the derivatives assume for each switch. With NaN they look for themselves."""
    corners: Array
    """The same for the record and the hits, where it is NaN unless the switch slides."""
    may_slide: bool
    slider_count: int
    sliders: Array
    weights: Array
    orders: Array
    """For each switch: 0, or while it slides, the first derivative of its expression that it can steer."""
    second_orders: int
    authority: Outside
    """How much each slider pushes each surface, factored."""
    own_pushes: Array
    pushes: Array
    pivots: Array
    untouched: Array
    first_corner: Array
    last_corner: Array
    average: Array
    spare: Array

    def perform(self, routine: Call, values: Array, size: int) -> bool:
        if self.delay_count and not self.recall():
            return False
        if self.may_slide and self.slider_count:
            return self.weigh() and self.blend(routine, values, size)
        return routine() == 0

    def find_surfaces(self) -> bool:
        return self.perform(self.watch, self.surfaces, self.guard_count)

    def find_velocities(self) -> bool:
        return self.perform(self.differentiate, self.velocities, self.guard_count)

    def turn(self, slider: int, side: float) -> None:
        switch = int(self.sliders[slider])
        self.modes[switch] = self.corners[switch] = side

    def turn_all_negative(self) -> None:
        for slider in range(self.slider_count):
            self.turn(slider, -1.0)

    def blend(self, routine: Call, values: Array, size: int) -> bool:
        copy(self.untouched, values, size)
        self.turn_all_negative()
        if routine():
            return False
        copy(self.first_corner, values, size)
        copy(self.average, values, size)
        for slider in range(self.slider_count):
            copy(self.last_corner, values, size)
            copy(values, self.untouched, size)
            self.turn(slider, 1.0)
            if routine():
                return False
            for i in range(size):
                if values[i] != self.last_corner[i]:
                    self.average[i] += self.weights[slider] * (values[i] - self.last_corner[i])
        for i in range(size):
            values[i] = 0.0 if abs(self.average[i]) < _CANCELLED * abs(self.first_corner[i]) else self.average[i]
        return True

    def weigh(self) -> bool:
        """Find the weights. Where the switches' effects do not simply add, they depend on the order, and it on them."""
        for attempt in range(_RESORTS):
            if not self.solve_weights():
                return False
            if attempt == _RESORTS - 1 or not self.reorders():
                break
        return True

    def solve_weights(self) -> bool:
        count = self.slider_count
        self.turn_all_negative()
        for column in range(-1, count):
            if column >= 0:
                self.turn(column, 1.0)
            if self.differentiate() or (self.second_orders and self.curve()):
                return False
            for row in range(count):
                switch = int(self.sliders[row])
                push = self.curvatures[switch] if self.orders[switch] == 2 else self.velocities[switch]
                if column < 0:
                    self.weights[row] = -push
                else:
                    self.authority[row * count + column] = push - self.pushes[row]
                self.pushes[row] = push
        for row in range(count):
            if self.authority[row * count + row] == 0 and self.orders[int(self.sliders[row])] == 1:
                # Both sides of sign(s) sqrt|s| vanish on the surface. It holds against a drift too slow to matter.
                feeble = CLOSE * self.atol / self.longest
                self.authority[row * count + row] = -feeble
                self.weights[row] -= feeble / 2
            self.own_pushes[row] = self.authority[row * count + row]
        factor(self.authority, self.pivots, count, count)
        back_solve(self.authority, self.pivots, count, count, self.weights)
        return True

    def reorders(self) -> bool:
        """Sort the sliders by falling weight, and say whether any moved."""
        moved = False
        for first in range(1, self.slider_count):
            i = first
            while i > 0 and self.weights[i] > self.weights[i - 1] + _TIE:
                self.weights[i], self.weights[i - 1] = self.weights[i - 1], self.weights[i]
                self.sliders[i], self.sliders[i - 1] = self.sliders[i - 1], self.sliders[i]
                i, moved = i - 1, True
        return moved

    def project(self) -> bool:
        """Undo the drift of a step, by the small kick that the switches themselves would give."""
        if not self.measure_drift():
            return False
        largest = 0.0
        for slider in range(self.slider_count):
            switch = int(self.sliders[slider])
            miss = self.surfaces[switch]
            self.pushes[slider] = -miss if self.orders[switch] == 1 else -self.velocities[switch] - miss / self.longest
            largest = max(largest, abs(self.pushes[slider]))
        if not largest > CLOSE * self.atol:
            return True
        back_solve(self.authority, self.pivots, self.slider_count, self.slider_count, self.pushes)
        self.blend(self.flow, self.rates, self.size)
        copy_lines(self.spare, self.rates, self.size)
        for slider in range(self.slider_count):
            self.weights[slider] += self.pushes[slider]
        self.blend(self.flow, self.rates, self.size)
        for i in range(self.size):
            self.stage[i] += self.rates[i] - self.spare[i]
        return self.confine() == 0 and self.measure_drift()

    def measure_drift(self) -> bool:
        if not self.find_surfaces():
            return False
        if self.second_orders and not self.blend(self.differentiate, self.velocities, self.guard_count):
            return False
        for slider in range(self.slider_count):
            switch = int(self.sliders[slider])
            self.slack[switch] = abs(self.surfaces[switch]) + CLOSE * self.atol
            self.drift[switch] = abs(self.velocities[switch]) + self.atol
        return True
