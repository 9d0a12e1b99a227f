"""The stages of a Runge-Kutta step, by any tableau."""

from loopwright.compiler.kernel import Array, Call
from loopwright.compiler.linear import copy_lines
from loopwright.compiler.memory import LINE
from loopwright.solver.kernels.timeline import AFTER, BEFORE, MARGIN, Timeline

MOST_STAGES = 16
DEGREE = 7
"""Of the polynomials that interpolate a step."""


class RungeKutta(Timeline):
    size: int
    stride: int
    """The number of continuous states, and the same padded to whole lines."""
    stage: Array
    """The states that the equations see."""
    origin: Array
    """The states at the start of the step."""
    rates: Array
    slopes: Array
    """The rates at each stage."""
    length: float
    flow: Call
    confine: Call
    """Brings `stage` within its bounds, and checks it."""

    last: int
    """The stage that is the step's result."""
    stage_count: int
    degree: int
    nodes: Array
    couplings: Array
    interpolant: Array
    shares: Array

    tick: float
    """The number of the next point on the grid of a fixed-step run."""
    next_tick: float
    step_numerator: float
    step_denominator: float

    def combine(self, target: Array, weights: Array, count: int) -> None:
        """target = origin + length * sum(weights * slopes)"""
        for i in range(0, self.size, LINE):
            total = weights[0] * self.slopes[i : i + LINE]
            for j in range(1, count):
                if weights[j] != 0:
                    slope = self.slopes[j * self.stride :]
                    total = total + weights[j] * slope[i : i + LINE]
            target[i : i + LINE] = self.origin[i : i + LINE] + self.length * total

    def move_to_stage(self, target: Array, stage: int) -> None:
        self.look(self.now + self.nodes[stage] * self.length, AFTER if self.nodes[stage] < 0.5 else BEFORE)
        self.combine(target, self.couplings[stage * MOST_STAGES :], stage)

    def take_stages(self, first: int, end: int) -> bool:
        for stage in range(first, end):
            self.move_to_stage(self.stage, stage)
            if not self.derive(stage):
                return False
        return True

    def derive(self, stage: int) -> bool:
        succeeded = self.perform(self.flow, self.rates, self.size)
        copy_lines(self.slopes[stage * self.stride :], self.rates, self.size)
        return succeeded

    def visit(self, time: float, side: int) -> None:
        """Show the equations a time within the step."""
        theta = (time - self.now) / self.length
        for stage in range(self.stage_count):
            share = 0.0
            for power in range(self.degree - 1, -1, -1):
                share = (share + self.interpolant[stage * DEGREE + power]) * theta
            self.shares[stage] = share
        self.combine(self.stage, self.shares, self.stage_count)
        self.look(time, side)

    def passes_tick(self, end: float) -> bool:
        """Whether a step to `end` reaches the grid. If so, aim for its next point."""
        if self.next_tick > end + MARGIN * end:
            return False
        self.tick += 1
        self.next_tick = self.tick * self.step_numerator / self.step_denominator
        return True
