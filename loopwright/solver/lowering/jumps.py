"""Known jumps: choices on expressions that are straight lines in time, so that the time of each can be computed."""

from collections.abc import Iterable
from enum import IntEnum
from math import inf

from loopwright.blocks.run import TIME
from loopwright.compiler import graph as g
from loopwright.compiler.derivatives import forward
from loopwright.compiler.graph import Node
from loopwright.compiler.memory import Routine, Slot
from loopwright.solver.kernels.timeline import TINY
from loopwright.solver.lowering.choices import CHOICES, KINKS, Choice, choice, under_singularities
from loopwright.solver.lowering.equations import Equations

PHASES = "phases"
"""The buffer with the side or the level that each known jump has until the next one."""
EARLY, LATE = Slot("early").read(), Slot("late").read()

_EPSILON = 2.0**-52
_LINEAR = frozenset({"add", "subtract", "negative", "view", "concat", "sum", "surrogate"})


class Motion(IntEnum):
    """How a value changes between instants."""

    STILL = 0
    STRAIGHT = 1
    CURVED = 2
    """In any other way with the time alone."""
    FREE = 3
    """With the states."""


class Jumps:
    def __init__(self, equations: Equations) -> None:
        self.motions: dict[Node, Motion] = {}
        self.known: set[Node] = set()
        free = {*equations.continuous, *equations.memories, *(delay.output for _, delay in equations.system.delays)}
        for node in g.walk(equations.roots):
            self.motions[node] = (
                Motion.STRAIGHT if node is TIME else Motion.FREE if node in free else self._motion(node)
            )
        self.phases: dict[Node, Node] = {}
        self.size = 0
        for node in g.walk([*equations.dynamics, *_sources(equations)]) if self.known else ():
            if node in self.known:
                self.phases[node] = Slot(PHASES, self.size).read(node.shape)
                self.size += node.size
        self.avoids_ends = bool(self.phases) and TIME in under_singularities(g.walk(equations.dynamics))
        """Whether a jump could be a singular point, as in `where(t > 0, sin(t) / t, 1)`, that a stage must avoid."""

    def _motion(self, node: Node) -> Motion:
        args = [self.motions[arg] for arg in node.args]
        most = max(args, default=Motion.STILL)
        if most != Motion.STRAIGHT or node.op in _LINEAR:
            return most
        if node.op in CHOICES:
            fixed = {"remainder": args[-1], "floor_divide": args[-1], "search": args[0]}.get(node.op)
            if not fixed:
                self.known.add(node)
                return Motion.STRAIGHT if node.op in KINKS or node.op == "remainder" else Motion.STILL
        if node.op in ("multiply", "scale", "fma"):
            return Motion.CURVED if args[0] and args[1] else most
        if node.op in ("divide", "take", "where"):
            return Motion.CURVED if args[0 if node.op == "where" else 1] else most
        return Motion.CURVED

    def within_step(self, node: Node, args: list[Node]) -> Node | None:
        """A known jump keeps its phase for a whole step, so a step that ends on it sees the value before it."""
        if node is TIME and self.avoids_ends:
            return g.surrogate(LATE, TIME)
        return _rounded_inward(node, args, self.phases[node]) if node in self.phases else None

    def at_instant(self, node: Node, args: list[Node]) -> Node | None:
        """A time within rounding of a known jump is the time of the jump, where NumPy's rule for ties holds."""
        if node not in self.known or node.op in KINKS or node.op == "rint":
            return None
        argument, _, stairs = choice(node, args)
        before, after = (_at(argument, time) for time in (EARLY, LATE))
        if stairs:
            return _rounded_inward(node, args, stairs.level(g.apply("maximum", before, after)))
        side = g.apply("sign", before)
        return _rounded_inward(node, args, g.where(g.apply("equal", side, g.apply("sign", after)), side, 0 * side))

    def plan(self) -> Routine:
        """Decide every phase for the time just after now, and find when the first of them ends."""
        stores: list[tuple[Slot, Node]] = []
        ends = [g.const(inf)]

        def decide(node: Node, args: list[Node]) -> Node | None:
            if node not in self.phases:
                return None
            parts = choice(node, args)
            phase, end = _phase_and_end(parts)
            stores.append((self.phases[node].attr, phase))
            ends.append(end)
            return parts.value(phase)

        planned = g.Rewriter(decide)
        for node in self.phases:
            planned(node)
        return Routine((*stores, (Slot("next_jump"), g.reduce("min", g.concat(ends)))))


def _sources(equations: Equations) -> Iterable[Node]:
    """The outputs of blocks without inputs. Their jumps are landed on even if no state feels them."""
    driven = {end.block for end in equations.system.flat.drivers}
    return (node for end, node in equations.signals.items() if end.block not in driven)


def _at(expression: Node, time: Node) -> Node:
    return g.substitute([expression], {TIME: time})[0]


def _rounded_inward(node: Node, args: list[Node], phase: Node) -> Node:
    """The value in a phase. At its very start, rounding must not give a remainder the wrong sign."""
    value = choice(node, args).value(phase)
    return g.apply("copysign", value, args[1]) if node.op == "remainder" else value


def _phase_and_end(parts: Choice) -> tuple[Node, Node]:
    line, _, stairs = parts
    (slope,) = forward([line], {TIME: g.ONE})
    here = _at(line, LATE)
    if stairs:
        # A line that rounding leaves on an edge has passed it, whichever way it goes.
        phase = stairs.level(here + g.apply("sign", slope) * (g.apply("absolute", here) * _EPSILON + TINY))
        edge, is_ahead = stairs.edge(phase + (slope > 0)), g.apply("absolute", slope) > 0
    else:
        phase = g.apply("sign", g.where(here, here, slope))
        edge, is_ahead = g.ZERO, phase * slope < 0
    # Measured from time zero, a step at 0.3 is at just that. Cancellation can put that in the past, though.
    exact = (edge - _at(line, g.ZERO)) / slope
    end = g.where(exact > LATE, exact, LATE + (edge - here) / slope)
    return phase, g.where(g.apply("logical_and", is_ahead, end >= LATE), end, inf)
