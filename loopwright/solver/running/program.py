"""The routines and the memory for one structure, solver and record."""

from functools import cached_property, lru_cache
from math import inf, nan
from typing import Literal, NamedTuple

import numpy as np

from loopwright.blocks.run import TIME
from loopwright.compiler import graph as g
from loopwright.compiler.assembly import fits_lanes
from loopwright.compiler.emitter import HEALTH
from loopwright.compiler.externals import PythonCall
from loopwright.compiler.graph import Floats, Node
from loopwright.compiler.machine import owned
from loopwright.compiler.memory import PARAMETERS, Layout, Routine, padded
from loopwright.diagrams.diagram import End
from loopwright.diagrams.system import Hold
from loopwright.solver.kernels.grid import Grid
from loopwright.solver.kernels.guards import FENCE, JUMP, STOP
from loopwright.solver.kernels.history import ABRUPT, POINTS
from loopwright.solver.kernels.hybrid import Hybrid
from loopwright.solver.kernels.runge_kutta import DEGREE, MOST_STAGES
from loopwright.solver.kernels.timeline import CLOCK_CELLS
from loopwright.solver.lowering import tasks
from loopwright.solver.lowering.jumps import PHASES, Motion
from loopwright.solver.lowering.routines import Routines
from loopwright.solver.lowering.switches import EDGES
from loopwright.solver.running.engines import Engine, Interpreter, Native
from loopwright.solver.running.linked import Structure
from loopwright.solver.tableaus import Tableau, tableau

EngineName = Literal["native", "numpy"]

MAX_IMPLICIT_STATES = 5000

_MOST_FUSED = 400
"""Past this many operations, a copy of the derivatives for each stage costs more to compile than it saves."""

_PER_STATE = "origin rates spare ending penultimate errors direction newton_pivots known extents"
_PER_GUARD = """surfaces velocities curvatures slack drift modes corners sliders weights orders own_pushes pushes pivots
    sides peaks left right first_probe second_probe crossing_times pile_heights kinds touching small_swings
    first_swings fired residues approaches last_firings lost_bounces"""
_PER_DELAY = "lags prehistory emitted delayed delayed_rates cursors present_lags"
_PER_STAGE = "nodes shares error_weights coarse_weights"
_FOR_BLENDS = "untouched first_corner last_corner average"


class Options(NamedTuple):
    solver: str
    recorded: tuple[End, ...]
    dense: bool
    """Whether the record must follow signals between instants, where no state would make the solver do so."""
    engine: EngineName = "native"
    lanes: int = 1
    thorough: bool = False
    """Whether wide signals too are kept and checked at every hit."""
    unchecked: bool = False
    """Whether the parameters may fail their requirements, as the rows of a sweep may."""


@lru_cache(maxsize=64)
@g.collection_paused()
def program_for(structure: Structure, options: Options) -> Program:
    return Program(_routines_for(structure, bool(tableau(options.solver).error_order)), options)


@lru_cache(maxsize=64)
def _routines_for(structure: Structure, locates_switches: bool) -> Routines:
    return Routines(structure.system, locates_switches)


class Program:
    def __init__(self, routines: Routines, options: Options) -> None:
        self.routines, self.options = routines, options
        self.system, self.equations = routines.system, routines.equations
        self.method = tableau(options.solver)
        self.columns: dict[Node, int] = {}
        """Where each recorded value starts in a row. Signals that merely pass one on share its columns."""
        self.width = 0
        for node in dict.fromkeys(self.equations.signals[end] for end in options.recorded):
            self.columns[node], self.width = self.width, self.width + node.size
        self.state_count, self.delay_count = self.system.sizes["stage"], self.system.sizes["delayed"]
        self.jump_count = routines.guard_kinds.count(JUMP)
        self.is_hybrid = self._needs_hybrid()
        self.kernel_type: type[Grid] | type[Hybrid] = Hybrid if self.is_hybrid else Grid
        self.table = self._routines()
        self.tasks = tasks.schedule(self.equations, routines.instant)
        self.unkept = self._unkept()
        """The outputs that the hits compute but do not store."""
        for number, task in enumerate(self.tasks):
            self.table[f"task {number}"] = task.routine({hold.leaf for hold in self.unkept}, not self.cuts_corners)

    # What to compile.

    def _needs_hybrid(self) -> bool:
        adapts = self.state_count or self.equations.memories or (self.options.dense and TIME in g.leaves(self.columns))
        events, motions = zip(self.system.events, self.equations.conditions, strict=True), self.routines.jumps.motions
        locates = any(motions[when] or not event.stop or self.equations.memories for (_, event), when in events)
        return bool(locates or self.system.delays or (adapts and self.method.error_order))

    def _routines(self) -> dict[str, Routine]:
        routines = self.routines
        table = {"setup": routines.setup(self.options.unchecked), "plan": routines.jumps.plan()}
        table["observe"] = routines.observe(self.columns)
        if self.equations.memories:
            table |= {"remember": routines.remember(), "follow": routines.follow()}
        if not self.is_hybrid and self.state_count and _work(routines.flow()) <= _MOST_FUSED:
            table["whole_step"] = routines.whole_step(self.method)
        elif self.is_hybrid or self.state_count:
            table |= {"flow": routines.flow(), "confine": routines.confine()}
        if routines.guard_kinds and not self.is_hybrid:
            table["halt"] = routines.halt()
        elif routines.guard_kinds:
            table |= {"watch": routines.watch(), "differentiate": routines.differentiate(), "reset": routines.reset()}
            table["rebase"] = routines.switches.rebase(routines.stepping)
        if self.delay_count:
            table |= {"find_lags": routines.find_lags(), "emit": routines.emit()}
        return table

    def _unkept(self) -> list[Hold]:
        roots = [root for routine in self.table.values() for root in routine.roots]
        leaves = tasks.unread(self.tasks, roots) if self.cuts_corners else ()
        return [hold for hold in self.equations.sampled if hold.leaf in leaves]

    @cached_property
    def thorough_tasks(self) -> list[Routine]:
        return [task.routine() for task in self.tasks]

    @cached_property
    def calls_python(self) -> bool:
        return any(isinstance(node.attr, PythonCall) for node in self.routines.jumps.motions)

    @cached_property
    def cuts_corners(self) -> bool:
        """Whether some wide values go unchecked, so that a failed run must be repeated to find its cause."""
        leaves = [*self.equations.updates, *(hold.leaf for hold in self.equations.sampled)]
        return any(leaf.size > tasks.NARROW for leaf in leaves) and not (self.options.thorough or self.calls_python)

    @cached_property
    def is_forced(self) -> bool:
        """Whether the states are driven by a curved function of time, which can hide a bump between two stages."""
        motions = self.routines.jumps.motions
        return any(motions[node] == Motion.CURVED for node in g.walk(self.equations.derivatives.values()))

    @cached_property
    def plan_inputs(self) -> list[Node]:
        return [leaf for leaf in g.leaves(self.table["plan"].roots) if leaf.attr.buffer != "late"]

    @cached_property
    def replans(self) -> bool:
        return any(leaf.attr.buffer != PARAMETERS for leaf in self.plan_inputs)

    @cached_property
    def suits_lanes(self) -> bool:
        """Whether runs can go side by side, provided that they agree on the parameters in `plan_inputs`."""
        return not (self.is_hybrid or self.replans) and all(map(fits_lanes, self.table.values()))

    @cached_property
    def work(self) -> int:
        """About the number of operations in one step."""
        return 100 + sum(node.size for node in self.routines.jumps.motions) * self.method.last * self.options.lanes

    @owned
    def engine(self) -> Engine:
        return (Native if self.options.engine == "native" else Interpreter)(self.table, self._layout())

    # Memory.

    def _layout(self) -> Layout:
        sizes, layout = self.system.sizes, self.kernel_type.layout(self.options.lanes)
        for name in (PARAMETERS, "held", "discrete", "inputs", "stage"):
            layout.add(name, sizes[name])
        clocks = len(self.system.rates)
        shared = {"clocks": clocks * CLOCK_CELLS, "hits": clocks, "due": clocks, "tasks": 2 * len(self.tasks)}
        shared |= {"couplings": MOST_STAGES**2, "interpolant": MOST_STAGES * DEGREE} | _each(_PER_STAGE, MOST_STAGES)
        own = {"unmet": 1, HEALTH: 1, PHASES: self.routines.jumps.size, "observed": self.width}
        own |= _each(_PER_STATE, self.state_count) | {"slopes": padded(self.state_count) * len(self.method.couplings)}
        if self.is_hybrid:
            own |= self._hybrid_sizes()
        for name, size in (shared | own).items():
            layout.add(name, size, shared=name in shared)
        return layout

    def _hybrid_sizes(self) -> dict[str, int]:
        guards, kept = len(self.routines.guard_kinds), sum(map(padded, self.system.sizes.values()))
        widest = max(kept, guards, self.width, *(node.size for node in self.equations.signals.values()))
        return (
            {EDGES: self.routines.switches.fence_count, "samples": self.delay_count * POINTS}
            | _each("probed ranges", self.width)
            | _each(_PER_GUARD, guards)
            | _each(_PER_DELAY, self.delay_count)
            | _each(_FOR_BLENDS, widest if self.jump_count else 0)
        )

    @cached_property
    def parameter_cells(self) -> slice:
        """They can hold large tables, which are not copied without need."""
        start, size, lanes = self.engine.layout.buffers[PARAMETERS]
        return slice(start, start + size * lanes)

    @cached_property
    def image(self) -> Floats:
        """The memory with all that does not depend on the settings."""
        layout, lanes = self.engine.layout, self.options.lanes
        kernel = self.kernel_type(self.engine.image())
        kernel.connect(layout, self.engine.addresses)
        kernel.size, kernel.stride, kernel.width = self.state_count * lanes, 0, self.width * lanes
        kernel.stride = padded(kernel.size)
        held, discrete = layout.buffers["held"], layout.buffers["discrete"]
        kernel.kept_size = discrete.start + discrete.size - held.start
        kernel.replans, kernel.remembers = self.replans, "remember" in self.table
        kernel.arrived = kernel.disturbed = True
        self._list_tasks(kernel)
        use_method(kernel, self.method)
        if isinstance(kernel, Hybrid):
            kernel.onset = ABRUPT
            self._describe_guards(kernel)
            if self.options.solver == "auto" and 0 < self.state_count <= MAX_IMPLICIT_STATES:
                kernel.implicit_cost = 10 + self.state_count / 10
        else:
            kernel.is_fused, kernel.is_staged = "whole_step" in self.table, "flow" in self.table
            kernel.may_halt = "halt" in self.table
        return kernel.memory

    def _list_tasks(self, kernel: Grid | Hybrid) -> None:
        kernel.clock_count, kernel.task_count = len(self.system.rates), len(self.tasks)
        for number, task in enumerate(self.tasks):
            kernel.tasks[2 * number : 2 * number + 2] = task.clock, self.engine.addresses[f"task {number}"]

    def _describe_guards(self, kernel: Hybrid) -> None:
        routines, kinds = self.routines, np.array(self.routines.guard_kinds)
        count, motions = len(kinds), routines.jumps.motions
        kernel.guard_count, kernel.switch_count = count, len(routines.switches.kinds)
        kernel.event_count, kernel.delay_count = count - routines.first_event, self.delay_count
        kernel.kinds[:count], kernel.sides[:count] = kinds, (kinds == FENCE) - 1.0 * (kinds == STOP)
        kernel.modes[:count], kernel.corners[:count], kernel.crossing_times[:count] = nan, nan, -inf
        kernel.first_event, kernel.last_firings[:count] = routines.first_event, -inf
        kernel.may_slide, kernel.is_fixed = self.jump_count > 0, not self.method.error_order
        kernel.guards_move = bool(routines.first_event or any(motions[when] for when in self.equations.conditions))
        kernel.is_bounded = bool(self.table["confine"].stores)
        kernel.follows_bends = any(motions[node] == Motion.CURVED for node in g.walk(self.columns))

    def extension(self, name: str) -> Routine:
        """A routine that most runs never need."""
        return {"tangent": self.routines.tangent, "curve": self.routines.curve}[name]()


def use_method(kernel: Grid | Hybrid, method: Tableau) -> None:
    count, degree = method.interpolant.shape
    kernel.last, kernel.stage_count, kernel.degree = method.last, count, degree
    kernel.nodes[:count] = method.nodes
    kernel.couplings[: MOST_STAGES**2].reshape(MOST_STAGES, -1)[:count, :count] = method.couplings
    kernel.interpolant[: MOST_STAGES * DEGREE].reshape(-1, DEGREE)[:count, :degree] = method.interpolant
    if isinstance(kernel, Hybrid):
        kernel.error_weights[: method.last + 1] = method.error_weights
        kernel.coarse_weights[: method.last + 1] = method.coarse_weights
        kernel.is_implicit, kernel.jacobian_is_good, kernel.has_slope = method.is_implicit, False, False
        kernel.order = method.order
        kernel.exponent, kernel.rows_per_step = -1 / (method.error_order or 1), method.order**2 // 8


def _each(names: str, size: int) -> dict[str, int]:
    return dict.fromkeys(names.split(), size)


def _work(routine: Routine) -> int:
    return sum(node.size for node in g.walk(routine.roots) if node.op in g.OPS or node.op == "call")
