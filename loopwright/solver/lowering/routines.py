"""The routines that the kernels call, each under the name of its field."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from math import nan

from loopwright.blocks.run import TIME
from loopwright.compiler import graph as g
from loopwright.compiler.derivatives import forward
from loopwright.compiler.graph import Node
from loopwright.compiler.memory import Routine, Slot
from loopwright.diagrams.diagram import End
from loopwright.diagrams.execution import reset_values
from loopwright.diagrams.system import System
from loopwright.solver.kernels.guards import EITHER, FALLING, FENCE, RISING, STOP
from loopwright.solver.kernels.timeline import MARGIN, TINY
from loopwright.solver.lowering.choices import KINKS
from loopwright.solver.lowering.equations import Equations
from loopwright.solver.lowering.jumps import LATE, Jumps
from loopwright.solver.lowering.switches import Switches
from loopwright.solver.tableaus import Tableau

_DIRECTIONS = {"rising": RISING, "falling": FALLING, "either": EITHER}


class Routines:
    """Every expression has two forms. A step sees choices frozen; the record and the hits see them as they fall."""

    def __init__(self, system: System, locates_switches: bool) -> None:
        self.system = system
        self.equations = equations = Equations(system)
        self.jumps = jumps = Jumps(equations)
        self.switches = switches = Switches(equations, jumps, locates_switches)
        self.stepping = g.Rewriter(lambda node, args: jumps.within_step(node, args) or switches.within_step(node, args))
        self.instant = g.Rewriter(lambda node, args: jumps.at_instant(node, args) or switches.at_instant(node, args))
        self.rates = {leaf: switches.latched(leaf, self.stepping(rate)) for leaf, rate in equations.derivatives.items()}
        self.first_event = len(switches.kinds) + switches.fence_count
        self.guard_kinds = switches.kinds + [FENCE] * switches.fence_count
        for _, event in system.events:
            self.guard_kinds += [STOP if event.stop else _DIRECTIONS[event.direction]] * event.when.size

    @cached_property
    def guard_blocks(self) -> list[str]:
        """The block behind each guard."""
        sources = [*self.switches.sources, *self.switches.fence_sources]
        events = [block for block, event in self.system.events for _ in range(event.when.size)]
        return [self.equations.owners[node].block for node in sources] + events

    # The start, and instants.

    def setup(self, checks_requirements: bool) -> Routine:
        system, plain = self.system, self.equations.plain
        values = {state.leaf: state.initial for state in system.states.values()} | system.idle
        stores = [(leaf.attr, g.broadcast(plain(value), leaf.shape)) for leaf, value in values.items()]
        if checks_requirements:
            unmet = [g.apply("logical_not", holds) for *_, holds in system.requirements]
            stores.append((Slot("unmet"), g.reduce("sum", g.concat(unmet))))
        if delays := [delay for _, delay in system.delays]:
            stores.append((Slot("prehistory"), g.concat(plain(delay.initial) for delay in delays)))
            stores.append((Slot("reach"), g.reduce("max", g.concat(plain(delay.longest) for delay in delays))))
        return Routine(tuple(stores))

    def observe(self, signals: Iterable[Node]) -> Routine:
        values = tuple(map(self.instant, signals))
        return Routine(((Slot("observed"), g.concat(values)),), values)

    def remember(self) -> Routine:
        return _assigning({leaf: self.instant(new) for leaf, new in self.equations.memories.items()})

    def follow(self) -> Routine:
        """Jumps are as the step saw them. Kinks are not: a frozen one would carry a memory just past its limit."""
        form = g.Rewriter(lambda node, args: None if node.op in KINKS else self.stepping.rule(node, args))
        return _assigning({leaf: form(new) for leaf, new in self.equations.memories.items()})

    def reset(self) -> Routine:
        values: dict[Node, Node] = {}
        guard = self.first_event
        for (block, event), news in zip(self.system.events, self.equations.resets, strict=True):
            leaves = {name: self.system.states[End(block, name)].leaf for name in news}
            current = {name: values.get(leaf, leaf) for name, leaf in leaves.items()}
            fired = Slot("fired", guard).read(event.when.shape)
            after = reset_values({name: self.instant(new) for name, new in news.items()}, fired, current)
            values |= {leaves[name]: value for name, value in after.items()}
            guard += event.when.size
        return _assigning(values)

    def halt(self) -> Routine:
        return Routine((), tuple(g.where(self.stepping(when) > 0, nan, 0) for when in self.equations.conditions))

    # Steps.

    def flow(self) -> Routine:
        return _writing("rates", self.rates.values())._replace(may_fuse=True)

    def confine(self) -> Routine:
        return _assigning({leaf: state.bounded(leaf) for leaf, state in self.equations.continuous.items()})

    def whole_step(self, method: Tableau) -> Routine:
        length, leaves = Slot("length").read(), list(self.rates)
        slopes: list[list[Node]] = []

        def states_at(stage: int) -> dict[Node, Node]:
            weights = method.couplings[stage, :stage].tolist()
            return {leaf: _moved(leaf, length, weights, [k[i] for k in slopes]) for i, leaf in enumerate(leaves)}

        for stage in range(method.last):
            time = TIME + length * float(method.nodes[stage]) if stage else TIME
            inward = (time * MARGIN + TINY) * (1 if method.nodes[stage] < 0.5 else -1)
            slopes.append(g.substitute(list(self.rates.values()), states_at(stage) | {TIME: time, LATE: time + inward}))
        ends = states_at(method.last)
        bounded = {leaf: state.bounded(ends[leaf]) for leaf, state in self.equations.continuous.items()}
        return _assigning(bounded)._replace(may_fuse=True)

    def tangent(self) -> Routine:
        direction = {leaf: Slot("direction", leaf.attr.offset).read(leaf.shape) for leaf in self.rates}
        return _writing("rates", forward(list(self.rates.values()), direction))

    # Guards.

    def watch(self) -> Routine:
        latches, fences = self.switches.latch_surfaces(self.stepping), self.switches.fences(self.stepping)
        conditions = map(self.stepping, self.equations.conditions)
        return _writing("surfaces", [*self.switches.surfaces(self.stepping), *latches, *fences, *conditions])

    def differentiate(self) -> Routine:
        switches, events = self._velocities(self.switches.surfaces(self.stepping)), self._event_velocities()
        return Routine(((Slot("velocities"), switches), (Slot("velocities", self.first_event), events)))

    def curve(self) -> Routine:
        return _writing("curvatures", [self._velocities([self._velocities(self.switches.surfaces(self.stepping))])])

    def _event_velocities(self) -> Node:
        events = zip(self.system.events, self.equations.conditions, strict=True)
        return self._velocities(g.broadcast(g.ZERO, w.shape) if e.stop else self.stepping(w) for (_, e), w in events)

    def _velocities(self, expressions: Iterable[Node]) -> Node:
        return g.concat(self.equations.velocities(expressions, self.rates.__getitem__))

    # Delays.

    def find_lags(self) -> Routine:
        delays = zip(self.system.delays, self.equations.lags, strict=True)
        lags = g.concat(g.clip(self.instant(lag), 0, self.equations.plain(d.longest)) for (_, d), lag in delays)
        return Routine(((Slot("lags"), lags),), (lags,))

    def emit(self) -> Routine:
        return _writing("emitted", map(self.stepping, self.equations.emitted))


def _writing(buffer: str, values: Iterable[Node]) -> Routine:
    return Routine(((Slot(buffer), g.concat(values)),))


def _assigning(values: Mapping[Node, Node]) -> Routine:
    changed = tuple((leaf.attr, value) for leaf, value in values.items() if value is not leaf)
    return Routine(changed, tuple(values.values()))


def _moved(start: Node, length: Node, weights: Sequence[float], slopes: Sequence[Node]) -> Node:
    """The same sum as the kernel's `combine`."""
    terms = [(weight, slope) for weight, slope in zip(weights, slopes, strict=True) if weight]
    if not terms:
        return start
    (weight, total), *rest = terms
    if rest:
        total, weight = weight * total, 1.0
    for each, slope in rest:
        total = g.apply("fma", each, slope, total)
    return g.apply("fma", length * weight, total, start)
