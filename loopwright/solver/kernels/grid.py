"""The run of a diagram in which nothing has to be located: fixed steps, hits and known jumps."""

from loopwright.compiler.kernel import Array, Call
from loopwright.compiler.linear import copy_lines
from loopwright.solver.kernels.runge_kutta import RungeKutta
from loopwright.solver.kernels.timeline import AFTER, AT, BAD_STEP, BEFORE, MARGIN


class Grid(RungeKutta):
    """Several runs can go side by side. They then count as one, with that many times the states."""

    is_flat = True

    whole_step: Call
    is_fused: bool
    """Whether all stages are one routine, which keeps a small model in registers."""
    is_staged: bool
    full_length: float
    on_grid: bool
    spare: Array
    halt: Call
    """Fails if a block wants the run to stop. Among runs side by side, that spoils only the one."""
    may_halt: bool

    @staticmethod
    def is_hot(function: str) -> bool:
        return function != "record_aside"

    def act(self) -> bool:
        jumps = self.disturbed or self.next_jump <= self.late
        hits = self.next_hit <= self.late
        if self.clock_count and hits and not self.hit():
            return False
        if jumps or (self.replans and hits):
            self.disturbed = False
            self.plan()
        if self.remembers and (jumps or hits):
            return self.update_memories(self.remember)
        if self.may_halt and (jumps or hits) and self.halt():
            self.stop, self.is_halted = self.now, True
        return True

    def advance(self) -> bool:
        end = self.landing(self.next_tick)
        while self.wants_row_before(end):
            if not self.record_aside(self.times[self.rows]):
                return False
        # The difference of two times on the grid would carry their rounding into the step.
        is_whole = self.on_grid and self.next_tick <= end + MARGIN * end
        if not self.integrate(self.full_length if is_whole else end - self.now):
            return False
        self.on_grid = self.passes_tick(end)
        self.now = end
        if self.remembers:
            self.look(end, BEFORE)
            return self.update_memories(self.follow)
        return True

    def record_aside(self, time: float) -> bool:
        """Record a time between two steps, by a step of its own that is then forgotten."""
        copy_lines(self.spare, self.stage, self.size)
        if not self.integrate(time - self.now):
            return False
        self.look(time, AT)
        succeeded = self.write_row()
        copy_lines(self.stage, self.spare, self.size)
        return succeeded

    def integrate(self, length: float) -> bool:
        self.length = length
        if self.is_fused:
            self.time = self.now
            return self.whole_step() == 0 or self.fail(BAD_STEP)
        if self.is_staged:
            copy_lines(self.origin, self.stage, self.size)
            self.look(self.now, AFTER)
            if self.derive(0) and self.take_stages(1, self.last):
                self.move_to_stage(self.stage, self.last)
                if self.confine() == 0:
                    return True
            copy_lines(self.stage, self.origin, self.size)
            return self.fail(BAD_STEP)
        return True
