"""One run: its memory, the arrays that grow with it, and the loop that drives its kernel."""

from collections.abc import Callable
from copy import copy
from functools import lru_cache, partial
from math import inf
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from loopwright.compiler.externals import Callback, Raised, take_raised
from loopwright.compiler.graph import Floats, Node
from loopwright.compiler.memory import NOTHING, PARAMETERS, Layout, Routine, aligned_copy
from loopwright.errors import LoopwrightError
from loopwright.solver.kernels.grid import Grid
from loopwright.solver.kernels.history import ELEMENT_CELLS, HEAD, START
from loopwright.solver.kernels.hybrid import Hybrid
from loopwright.solver.kernels.switching import LOG_CELLS, MOST_SLIDERS
from loopwright.solver.kernels.timeline import BAD_STEP, BUSY, CRAWLED, DONE, PAUSED, WANTS_CURVATURES, WANTS_IMPLICIT
from loopwright.solver.running.engines import Entry
from loopwright.solver.running.launch import MAX_RECORD_BYTES, Launch, allocate, check_size
from loopwright.solver.running.linked import cells
from loopwright.solver.running.program import Program, use_method
from loopwright.solver.tableaus import tableau

MAX_EVENTS = 5_000_000

Watcher = Callable[[float], None]
"""Called now and then with the time reached."""

_FIRST_WORK = 20_000_000
_SECONDS_AWAY = 0.05
"""How long machine code should run before Python gets a turn."""
_LONG_STRETCH = 50_000_000
"""The work over which the pace of a run is judged."""
_HOPELESS = 5_000_000_000
"""Work that would take about a minute, in steps that are each cut short."""
_FIRST_CAPACITY = 64
_OPTIONAL = """clock_count remembers may_halt delay_count switch_count event_count guards_move may_slide is_implicit
    implicit_cost follows_bends"""

_active: dict[int, Run] = {}
_MAKE_ROOM = Callback(lambda address: _active[address].make_room())


class Numbers(NamedTuple):
    """With several lanes, each parameter and the seed have a value for each."""

    parameters: Floats
    seed: Floats | int


class _Milestone(NamedTuple):
    time: float
    steps: int = 0
    setbacks: int = 0
    best_pace: float = 0.0


class Run:
    def __init__(self, launch: Launch, numbers: Numbers, times: Floats | None) -> None:
        self.launch, self.program = launch, launch.program
        self.status = BUSY
        self.raised: Raised | None = None
        self.before_last_hits: Floats | None = None
        """The memory at the stop time, before the hits there, without the parameters."""
        self._before_showing: list[Run] = []
        self._milestone = _Milestone(float(launch.start))
        self._budget = _FIRST_WORK // self.program.work + 1
        self._move_into(launch.image, self.program.parameter_cells)
        setup, self._loop = _entries(self.program)
        parameters = self.view(PARAMETERS)
        parameters[:] = numbers.parameters.ravel()
        parameters[: launch.request.lanes] = numbers.seed
        self.program.engine.prepare(self.kernel, self.address)
        setup(self.kernel, self.address)
        self._allocate(times)

    def _move_into(self, image: Floats, skipped: slice = NOTHING) -> None:
        earlier = vars(self).get("kernel")
        self.memory, self.address = aligned_copy(image, skipped)
        self.kernel: Grid | Hybrid = self.program.kernel_type(self.memory, self.program.engine.interpret)
        if earlier:
            self.kernel.adopt_outside(earlier)

    def _allocate(self, times: Floats | None) -> None:
        kernel, program = self.kernel, self.program
        rows, width = self.launch.rows if times is None else len(times), kernel.width
        check_size(rows * (width + 1))
        kernel.times = allocate(rows) if times is None else np.concatenate((times, (inf,)))
        kernel.record, kernel.row_capacity = allocate(rows * width), rows
        kernel.set_routine("make_room", _MAKE_ROOM.address)
        if isinstance(kernel, Hybrid):
            kernel.log, kernel.log_capacity = np.empty(_FIRST_CAPACITY * LOG_CELLS), _FIRST_CAPACITY
            if program.jump_count:
                kernel.authority = np.empty(min(program.jump_count, MOST_SLIDERS) ** 2)
            if program.delay_count:
                self.set_past(np.empty((0, HEAD + ELEMENT_CELLS * program.delay_count)))
            if program.method.is_implicit:
                self._change_method(implicit=True)

    def twin(self, skipped: slice = NOTHING) -> Run:
        """A copy to try an instant on."""
        twin = copy(self)
        twin._move_into(self.memory, skipped)
        twin._before_showing = []
        return twin

    # Reading.

    def view(self, buffer: str) -> Floats:
        return self.program.engine.layout.view(self.memory, buffer)

    def value(self, leaf: Node, memory: Floats | None = None) -> Floats:
        buffer = self.program.engine.layout.view(self.memory if memory is None else memory, leaf.attr.buffer)
        return buffer[cells(leaf)].reshape(leaf.shape)

    def evaluate(self, expression: Node) -> Floats:
        """The present value of an expression of the equations, computed by NumPy."""
        self.show_unkept()
        node, values = self.program.routines.instant(expression), np.full(expression.size, np.nan)

        def compute() -> int:
            values[:] = self.program.engine.layout.evaluate([node], self.memory)[node].ravel()
            return 0

        with np.errstate(all="ignore"):
            self.kernel.perform(compute, values, values.size)
        return values.reshape(node.shape)

    @property
    def has_failed(self) -> bool:
        if self.status >= BAD_STEP:
            return True
        return self.program.cuts_corners and not np.isfinite(self.kernel.held[: self.kernel.kept_size]).all()

    @property
    def was_stopped(self) -> bool:
        """Whether a block ended the run."""
        return self.kernel.is_halted

    # Driving.

    def finish(self, watcher: Watcher | None = None, end: float | None = None) -> None:
        """Go to the stop time, or as far as the run gets. `end` is where a block is known to stop it."""
        for time in self.launch.last_hits(end):
            if self.go_to(time, watcher) != PAUSED:
                return
            self._before_showing.append(self.twin(self.program.parameter_cells))
        if self.launch.system.rates:
            if self.go_to(self.kernel.stop, watcher) != PAUSED:
                return
            self.before_last_hits, _ = aligned_copy(self.memory, self.program.parameter_cells)
        self.go_to(inf, watcher)

    def show_unkept(self) -> None:
        """Put the wide outputs that the hits did not keep where they belong, by doing the last hits again."""
        while self._before_showing:
            trial, layout = self._before_showing.pop(0), self.program.engine.layout
            trial.view(PARAMETERS)[:] = self.view(PARAMETERS)
            trial.kernel.stop, before = trial.kernel.now, trial.view("hits").copy()
            callbacks = [
                Callback(partial(_interpret, layout, routine, trial.memory)) for routine in self.program.thorough_tasks
            ]
            trial.view("tasks")[1::2] = [callback.address for callback in callbacks]
            trial.go_to(inf)
            for hold in self.program.unkept:
                if trial.view("hits")[hold.clock] > before[hold.clock]:
                    for memory in (self.memory, self.before_last_hits):
                        self.value(hold.leaf, memory)[...] = trial.value(hold.leaf)

    def go_to(self, pause: float, watcher: Watcher | None = None) -> int:
        self.kernel.pause_at = pause
        while (status := self._take_turn()) not in (PAUSED, DONE) and status < BAD_STEP:
            if status == WANTS_CURVATURES:
                self._add_curvatures()
            elif status == BUSY and self._is_crawling():
                status = CRAWLED
                break
            elif status != BUSY:
                self._change_method(implicit=status == WANTS_IMPLICIT)
            if watcher:
                watcher(self.kernel.now)
        self.status = status
        return status

    def _take_turn(self) -> int:
        self.kernel.budget, began = self._budget, perf_counter()
        _active[self.address] = self
        try:
            status = self._loop(self.kernel, self.address)
        finally:
            del _active[self.address]
            self.raised = take_raised()
        if self.raised and not isinstance(self.raised.error, Exception):
            raise self.raised.error
        if status == BUSY:
            self._budget = int(self._budget * min(_SECONDS_AWAY / (perf_counter() - began), 8)) + 1
        return status

    def _is_crawling(self) -> bool:
        """Whether the steps keep being refused or cut, have become far shorter than they were, and get nowhere."""
        kernel, then = self.kernel, self._milestone
        steps = kernel.steps - then.steps
        if not isinstance(kernel, Hybrid) or steps < min(max(_LONG_STRETCH // self.program.work, 5_000), 200_000):
            return False
        pace, setbacks = (kernel.now - then.time) / steps, kernel.rejections + kernel.switchings
        self._milestone = _Milestone(kernel.now, kernel.steps, setbacks, max(then.best_pace, pace))
        remaining = min(kernel.stop, kernel.pause_at) - kernel.now
        is_hopeless = remaining * self.program.work > _HOPELESS * pace
        return bool(is_hopeless and pace < then.best_pace / 50 and setbacks - then.setbacks > steps / 50)

    def _extend(self, routine: str) -> Any:
        engine = self.program.engine
        self._move_into(engine.extended(routine, self.program.extension, self.kernel))
        engine.prepare(self.kernel, self.address)
        return self.kernel

    def _add_curvatures(self) -> None:
        kernel = self._extend("curve")
        kernel.has_curvatures, kernel.wants_curvatures = True, False

    def _change_method(self, implicit: bool) -> None:
        if implicit and "jacobian" not in vars(self.kernel):
            kernel = self._extend("tangent")
            kernel.jacobian, kernel.newton_matrix = np.empty(kernel.size**2), np.empty(kernel.size**2)
        use_method(self.kernel, tableau("stiff" if implicit else "rk45"))
        self._loop = _loop(self.program, self.kernel)

    # Growing.

    def make_room(self) -> None:
        """Called by the kernel when the record, the log or the past is full."""
        kernel = self.kernel
        if kernel.every_step and kernel.rows == kernel.row_capacity:
            rows = max(min(2 * kernel.rows, MAX_RECORD_BYTES // 8 // (kernel.width + 1)), kernel.rows + 1)
            check_size(rows * (kernel.width + 1))
            kernel.times, kernel.record = _grown(kernel.times, rows), _grown(kernel.record, rows * kernel.width)
            kernel.row_capacity = rows
        if isinstance(kernel, Hybrid) and kernel.log_rows == kernel.log_capacity:
            if kernel.log_rows >= MAX_EVENTS:
                block = self.program.routines.guard_blocks[int(kernel.log[-2])]
                raise LoopwrightError(f"'{block}' is past the limit of {MAX_EVENTS:,} events. Resume in shorter runs.")
            kernel.log_capacity = min(4 * kernel.log_capacity, MAX_EVENTS)
            kernel.log = _grown(kernel.log, kernel.log_capacity * LOG_CELLS)
        if isinstance(kernel, Hybrid) and kernel.delay_count and kernel.past_rows == kernel.past_capacity:
            self.set_past(self.past())

    def past(self) -> Floats:
        """The rows that a delay can still reach."""
        kernel: Any = self.kernel
        rows: Floats = kernel.past.reshape(kernel.past_capacity, -1)[: kernel.past_rows]
        return rows[max(int(np.searchsorted(rows[:, START], kernel.now - kernel.reach)) - 2, 0) :]

    def set_past(self, rows: Floats) -> None:
        kernel: Any = self.kernel
        capacity = 2 * len(rows) + _FIRST_CAPACITY
        if 8 * capacity * rows.shape[1] > MAX_RECORD_BYTES:
            block = self.launch.system.delays[0][0]
            raise LoopwrightError(f"The past of delays such as '{block}' is too long to keep. Take longer steps.")
        cursors = self.view("cursors")
        np.maximum(cursors - max(kernel.past_rows - len(rows), 0), 0, out=cursors)
        kernel.past = _grown(rows.ravel(), capacity * rows.shape[1])
        kernel.past_rows, kernel.past_capacity = len(rows), capacity


@lru_cache(maxsize=64)
def _entries(program: Program) -> tuple[Entry, Entry]:
    return program.engine.entry("setup"), _loop(program, program.kernel_type(program.image))


def _loop(program: Program, kernel: Grid | Hybrid) -> Entry:
    """The kernel's code, without the parts that this run cannot reach: they would only lengthen the compilation."""
    absent = frozenset(name for name in _OPTIONAL.split() if name in kernel.fields and not getattr(kernel, name))
    return program.engine.loop(type(kernel), absent)


def _interpret(layout: Layout, routine: Routine, memory: Floats, address: int) -> None:
    layout.interpret(routine, memory)


def _grown(array: Floats, size: int) -> Any:
    grown = allocate(size)
    grown[: array.size] = array
    return grown
