"""The order of a run: steps, the instants between them, and the record."""

import math

from loopwright.compiler.kernel import Array, Call, Kernel, Outside
from loopwright.compiler.linear import copy

MARGIN = 16 * 2.0**-52
"""Times this close, relative to their size, are one instant."""
RECORD_MARGIN = 4 * MARGIN
TINY = 1e-300

BEFORE, AT, AFTER = -1, 0, 1

# Why `run` has returned. From BAD_STEP on, the run has failed.
RUNNING, BUSY, PAUSED, DONE, WANTS_IMPLICIT, WANTS_EXPLICIT, WANTS_CURVATURES = range(7)
BAD_STEP, BAD_TASK, BAD_VALUE, STALLED, PILED_UP, NO_ROOM, CRAWLED = range(7, 14)

# The cells of one clock. Hit k is at (offset + k period) / denominator, in whole numbers.
OFFSET, PERIOD, DENOMINATOR, NEXT, CLOCK_CELLS = range(5)


class Timeline(Kernel):
    status: int
    budget: int
    """The steps left before a return to Python, which looks out for Ctrl-C."""
    steps: int
    culprit: int
    """The task, state or guard at fault in a failed run."""

    now: float
    stop: float
    is_halted: bool
    """Whether a block has brought `stop` forward."""
    pause_at: float
    """The run returns on arriving here, before the instant."""
    arrived: bool
    disturbed: bool
    """Whether something other than a hit happens at this instant."""
    time: float
    early: float
    late: float
    """The equations see `time`, but decide known jumps just before and just after it."""

    clock_count: int
    clocks: Array
    hits: Array
    due: Array
    next_hit: float
    task_count: int
    tasks: Array
    """The clock and the address of each."""
    held: Array
    kept_size: int
    """The cells from the start of `held` to the end of `discrete`."""

    plan: Call
    next_jump: float
    replans: bool
    """Whether the times of jumps depend on what hits and events change."""
    remember: Call
    follow: Call
    """These update the memories: at an instant, and at the end of a step, before its switches have turned."""
    remembers: bool

    observe: Call
    observed: Array
    width: int
    every_step: bool
    times: Outside
    """Written when every step is recorded. Otherwise the times wanted, and then infinity."""
    record: Outside
    rows: int
    row_capacity: int
    make_room: Call

    def run(self) -> int:
        self.status = RUNNING
        while self.status == RUNNING:
            if self.arrived:
                self.look(self.now, AT)
                if self.late >= self.pause_at:
                    return PAUSED
                self.arrived = False
                if self.act() and self.record_present() and self.late >= self.stop:
                    self.status = DONE if self.perform(self.observe, self.observed, self.width) else BAD_VALUE
            elif self.budget <= 0:
                return BUSY
            elif self.advance():
                self.arrived = True
                self.budget -= 1
                self.steps += 1
        return self.status

    def advance(self) -> bool:
        """Take one step."""
        raise NotImplementedError

    def act(self) -> bool:
        """Do what is due at this instant."""
        raise NotImplementedError

    def perform(self, routine: Call, values: Array, size: int) -> bool:
        """Call a routine that writes `values`."""
        return routine() == 0

    def fail(self, status: int) -> bool:
        if self.status < BAD_STEP:
            self.status = status
        return False

    def look(self, time: float, side: int) -> None:
        margin = MARGIN * time + TINY
        self.time = time
        self.early = time + margin if side == AFTER else time - margin
        self.late = time - margin if side == BEFORE else time + margin

    def landing(self, limit: float) -> float:
        """Where the next step must end at the latest. An exact time wins over a jump that differs by rounding."""
        end = min(limit, self.next_hit, self.stop, self.pause_at)
        return self.next_jump if self.next_jump < end - MARGIN * end else end

    def hit(self) -> bool:
        due, hits, clocks, tasks = self.due, self.hits, self.clocks, self.tasks
        for clock in range(self.clock_count):
            due[clock] = clocks[clock * CLOCK_CELLS + NEXT] <= self.late
        for task in range(self.task_count):
            routine = self.routine(int(tasks[2 * task + 1]))
            if due[int(tasks[2 * task])] > 0 and not self.perform(routine, self.held, self.kept_size):
                self.culprit = task
                return self.fail(BAD_TASK)
        soonest = math.inf
        for clock in range(self.clock_count):
            cells = clocks[clock * CLOCK_CELLS :]
            if due[clock] > 0:
                due[clock], hits[clock] = 0, hits[clock] + 1
                cells[NEXT] = (cells[OFFSET] + hits[clock] * cells[PERIOD]) / cells[DENOMINATOR]
            soonest = min(soonest, cells[NEXT])
        self.next_hit = soonest
        return True

    def update_memories(self, routine: Call) -> bool:
        return self.perform(routine, self.held, self.kept_size) or self.fail(BAD_VALUE)

    def record_present(self) -> bool:
        if self.every_step:
            return self.write_row()
        last, upcoming = self.now + RECORD_MARGIN * self.now, min(self.next_hit, self.next_jump)
        if self.late < upcoming <= self.stop:
            # A row within rounding of two instants shows the later one.
            last = min(last, upcoming * (1 - RECORD_MARGIN))
        while self.times[self.rows] <= last:
            if not self.write_row():
                return False
        return True

    def wants_row_before(self, end: float) -> bool:
        return not self.every_step and self.times[self.rows] < end - RECORD_MARGIN * end

    def write_row(self) -> bool:
        if not self.perform(self.observe, self.observed, self.width):
            return self.fail(BAD_VALUE)
        if self.every_step:
            while self.rows == self.row_capacity:
                if self.make_room():
                    return self.fail(NO_ROOM)
            self.times[self.rows] = self.time
        copy(self.record[self.rows * self.width :], self.observed, self.width)
        self.rows += 1
        return True
