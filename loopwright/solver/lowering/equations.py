"""A system's expressions as they stand between instants: no labels, and sampled outputs read from their holds."""

from collections.abc import Callable, Iterable
from functools import cached_property

from loopwright.blocks.behaviour import Variable
from loopwright.blocks.run import TIME
from loopwright.compiler import graph as g
from loopwright.compiler.derivatives import forward
from loopwright.compiler.graph import Node
from loopwright.compiler.memory import Slot
from loopwright.diagrams.system import Hold, Label, System
from loopwright.errors import DiagramError


class Equations:
    def __init__(self, system: System) -> None:
        self.system = system
        self.plain = g.Rewriter(self._simplified)
        self.sampled: dict[Hold, Node] = {}
        """What each hold takes at its hits, in an order in which they can be computed."""
        self.holds: dict[Hold, Label] = {}
        self.continuous = {state.leaf: state for state in system.states.values() if state.derivative}
        self._delays = {delay.output: delay for _, delay in system.delays}
        self._labels: list[tuple[Label, Node]] = []
        self._differentiating: set[Node] = set()

        self.signals = {end: self.plain(signal.node) for end, signal in system.signals.items()}
        self.derivatives, self.updates, self.memories = (
            {state.leaf: self.plain(node) for state in system.states.values() if (node := getattr(state, role))}
            for role in ("derivative", "update", "memory")
        )
        self.conditions = [self.plain(event.when) for _, event in system.events]
        self.emitted = [self.plain(delay.signal) for _, delay in system.delays]
        self.lags = [self.plain(delay.lag) for _, delay in system.delays]
        self.resets = [{name: self.plain(new) for name, new in event.set.items()} for _, event in system.events]

    @property
    def dynamics(self) -> list[Node]:
        """All that a step must get right."""
        return [*self.derivatives.values(), *self.memories.values(), *self.conditions, *self.emitted, *self.lags]

    @property
    def roots(self) -> list[Node]:
        resets = [new for reset in self.resets for new in reset.values()]
        return [*self.signals.values(), *self.sampled.values(), *self.updates.values(), *self.dynamics, *resets]

    @cached_property
    def owners(self) -> dict[Node, Label]:
        """For each node, the first value of a block that needed it."""
        owners: dict[Node, Label] = {}
        for label, root in self._labels:
            for node in g.walk([root], lambda node: () if node in owners else node.args):
                owners.setdefault(node, label)
        return owners

    def velocities(self, roots: Iterable[Node], rate: Callable[[Node], Node]) -> list[Node]:
        """How fast expressions change in time, given the rate of each continuous state's leaf."""
        roots = list(roots)
        tangents = {TIME: g.ONE}
        for leaf in g.leaves(roots):
            if leaf in self.continuous:
                tangents[leaf] = rate(leaf)
            elif leaf in self._delays:
                (stretching,) = self._guarded(leaf, lambda: self.velocities([self.plain(self._delays[leaf].lag)], rate))  # noqa: B023
                tangents[leaf] = Slot("delayed_rates", leaf.attr.offset).read(leaf.shape) * (1 - stretching)
        return forward(roots, tangents)

    def _simplified(self, node: Node, args: list[Node]) -> Node | None:
        if node.op == "label":
            self._labels.append((node.attr, args[0]))
            if hold := node.attr.held:
                self.sampled[hold], self.holds[hold] = args[0], node.attr
            return hold.leaf if hold else args[0]
        if node.op == "rate":
            return self.velocities(args, self._bounded_rate)[0]
        # The solver needs true derivatives, also where a learning law asked for none.
        if node.op == "surrogate" and args[0].op != "call" and args[1] is g.broadcast(g.ZERO, node.shape):
            return args[0]
        if node.op == "divide" and args[1].op == "absolute" and (ratio := _ratio_first(*args)):
            return g.broadcast(ratio, node.shape)
        return None

    def _bounded_rate(self, leaf: Node) -> Node:
        state = self.continuous[leaf]
        (rate,) = self._guarded(leaf, lambda: [self.plain(state.derivative or g.ZERO)])
        return projected(state, rate)

    def _guarded(self, leaf: Node, compute: Callable[[], list[Node]]) -> list[Node]:
        if leaf in self._differentiating:
            blocks = [end.block for end, state in self.system.states.items() if state.leaf is leaf]
            blocks += [block for block, delay in self.system.delays if delay.output is leaf]
            raise DiagramError(f"The rate of change of '{blocks[0]}' depends on itself. Put a lag in that loop.")
        self._differentiating.add(leaf)
        found = compute()
        self._differentiating.remove(leaf)
        return found


def _ratio_first(product: Node, magnitude: Node) -> Node | None:
    """-k * s / abs(s) as -k * (s / abs(s)), in which the switch can be seen."""
    signed = magnitude.args[0]
    if product is signed:
        return product / magnitude
    if product.op == "negative" and (ratio := _ratio_first(product.args[0], magnitude)):
        return -ratio
    if product.op == "multiply" and signed in product.args:
        return product.args[product.args[0] is signed] * (signed / magnitude)
    return None


def projected(state: Variable, rate: Node) -> Node:
    """A state's rate, but zero where it would lead out of the bounds."""
    for room, inward in room_to_bounds(state):
        rate = g.where(g.apply("logical_and", room <= 0, inward * rate < 0), 0, rate)
    return rate


def room_to_bounds(state: Variable) -> list[tuple[Node, float]]:
    """For each bound of a state, the distance to it and the sign of a rate that leads away from it."""
    lower = [(state.leaf - state.lower, 1.0)] if state.lower else []
    return lower + ([(state.upper - state.leaf, -1.0)] if state.upper else [])
