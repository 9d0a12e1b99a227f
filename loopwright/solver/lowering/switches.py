"""Switches: the choices and bounds that adaptive solvers freeze for a step, and watch for a crossing."""

from collections.abc import Callable, Iterable
from math import inf
from typing import NamedTuple

import numpy as np

from loopwright.compiler import graph as g
from loopwright.compiler.graph import Node
from loopwright.compiler.indexing import Index
from loopwright.compiler.memory import Routine, Slot
from loopwright.compiler.scalars import elements_of
from loopwright.solver.kernels.guards import JUMP, KINK, LATCH
from loopwright.solver.lowering.choices import KINKS, Choice, Staircase, choice, is_choice, under_singularities
from loopwright.solver.lowering.equations import Equations, projected, room_to_bounds
from loopwright.solver.lowering.jumps import Jumps, Motion

EDGES = "edges"
"""The buffer with the level of each staircase whose lower edge is the switch."""

Form = Callable[[Node], Node]


class _Use(NamedTuple):
    """How the elements of a node read the switches."""

    numbers: list[int]
    signs: list[float]
    """-1 where the node's argument is the negative of the switch's expression."""
    added: list[int]
    """The elements that were the first to need their switch."""


class Switches:
    def __init__(self, equations: Equations, jumps: Jumps, locates: bool) -> None:
        self._equations = equations
        self.kinds: list[int] = []
        self.sources: list[Node] = []
        """For each switch, a node that makes it."""
        self._uses: dict[Node, _Use] = {}
        self._levels: dict[tuple[Node, Staircase], Node] = {}
        self._stair_nodes: dict[Node, Node] = {}
        self._latches: dict[Node, list[Node]] = {}
        self._clipped: dict[Node, Node] = {}
        self._unfrozen: set[Node] = set()
        """Kinks that may be there to keep a root or a logarithm defined. Freezing one would undo that."""
        if locates:
            order = g.walk(equations.dynamics)
            self._number(self._candidates(order, jumps))
            self._unfrozen = {node for node in under_singularities(order) if node.op in KINKS}
            self._add_latches()

    # Finding them.

    def _candidates(self, order: list[Node], jumps: Jumps) -> list[Node]:
        states = self._equations.continuous.values()
        clips = set(g.walk(state.bounded(state.leaf) for state in states))
        found, stepwise = [], set[Node]()
        for node in order:
            # What only jumps, such as an index into a table, changes at switches that are located already.
            if jumps.motions[node] == Motion.STILL or (node.args and stepwise.issuperset(node.args)):
                stepwise.add(node)
            elif is_choice(node) and jumps.motions[node] > Motion.STRAIGHT and node not in clips:
                found.append(node)
                if node.op not in KINKS and node.op != "remainder":
                    stepwise.add(node)
        return sorted(found, key=lambda node: node.op == "equal")

    def _number(self, nodes: list[Node]) -> None:
        surfaces = [self._surface(node, choice(node, node.args)) for node in nodes]
        table: dict[Node, tuple[int, float]] = {}
        for node, elements in zip(nodes, elements_of(surfaces), strict=True):
            oriented = [_without_negation(element) for element in elements]
            # An equality holds for no time at all, unless something else slides on its expression.
            if node.op == "equal" and not all(element in table for element, _ in oriented):
                continue
            use = self._uses[node] = _Use([], [], [])
            for position, (element, sign) in enumerate(oriented):
                if element not in table:
                    use.added.append(position)
                    table[element] = len(self.kinds), sign
                    if element.op == "subtract":
                        table.setdefault(element.args[1] - element.args[0], (len(self.kinds), -sign))
                    self.kinds.append(KINK)
                    self.sources.append(node)
                number, first_sign = table[element]
                use.numbers.append(number)
                use.signs.append(sign * first_sign)
                if node.op not in KINKS:
                    self.kinds[number], self.sources[number] = JUMP, node

    def _surface(self, node: Node, parts: Choice) -> Node:
        return parts.argument - parts.stairs.edge(self._level(node)) if parts.stairs else parts.argument

    def _level(self, node: Node) -> Node:
        argument, _, stairs = choice(node, node.args)
        assert stairs is not None
        if (argument, stairs) not in self._levels:
            level = self._levels[argument, stairs] = Slot(EDGES, self.fence_count).read(node.shape)
            self._stair_nodes[node] = level
        return self._levels[argument, stairs]

    def _add_latches(self) -> None:
        for leaf, state in self._equations.continuous.items():
            for _ in room_to_bounds(state):
                self._latches.setdefault(leaf, []).append(Slot("modes", len(self.kinds)).read(leaf.shape))
                self._clipped[state.bounded(leaf)] = leaf
                self.kinds += [LATCH] * leaf.size
                self.sources += [self._equations.derivatives[leaf]] * leaf.size

    @property
    def fence_count(self) -> int:
        return sum(level.size for level in self._levels.values())

    @property
    def fence_sources(self) -> list[Node]:
        return [node for node in self._stair_nodes for _ in range(node.size)]

    # Reading them.

    def within_step(self, node: Node, args: list[Node]) -> Node | None:
        if node in self._clipped:
            # A stage just past a bound must still feel its switches, or sliding could not reach the bound.
            return g.surrogate(node, self._clipped[node])
        if node not in self._uses:
            return None
        if node not in self._unfrozen:
            return self._on_side(node, args, "modes")
        if node.op == "absolute":
            # While its argument slides it is zero. A root would blow up the rounding that is left of it.
            return g.where(g.apply("isnan", self._side(node, "corners")), g.rebuild(node, args), 0)
        return None

    def at_instant(self, node: Node, args: list[Node]) -> Node | None:
        return self._on_side(node, args, "corners") if node in self._uses and node.op not in KINKS else None

    def _side(self, node: Node, buffer: str) -> Node:
        numbers, signs, _ = self._uses[node]
        first = min(numbers)
        span = Slot(buffer, first).read((max(numbers) - first + 1,))
        side = g.view(span, Index.of(np.reshape(numbers, node.shape) - first))
        return side if min(signs) > 0 else side * g.const(np.reshape(signs, node.shape))

    def _on_side(self, node: Node, args: list[Node], buffer: str) -> Node:
        side, parts = self._side(node, buffer), choice(node, args)
        decided = parts.value(self._level(node) - (side < 0) if parts.stairs else side)
        return g.where(g.apply("isnan", side + parts.argument), g.rebuild(node, args), decided)

    def latched(self, leaf: Node, rate: Node) -> Node:
        """A state's rate, which is zero while a bound holds it."""
        if leaf not in self._latches:
            return projected(self._equations.continuous[leaf], rate)
        held = rate
        for mode, (room, inward) in self._latches_of(leaf):
            is_pressed = g.apply("logical_and", room <= 0, inward * rate <= 0)
            held = g.where(g.where(g.apply("isnan", mode), is_pressed, mode < 0), 0, held)
        return held

    def _latches_of(self, leaf: Node) -> Iterable[tuple[Node, tuple[Node, float]]]:
        return zip(self._latches[leaf], room_to_bounds(self._equations.continuous[leaf]), strict=True)

    # Watching them. `form` turns an expression into what a step sees.

    def surfaces(self, form: Form) -> list[Node]:
        """The expressions of all switches but the latches, which come after them."""
        surfaces = {node: self._surface(node, _formed(node, form)) for node, use in self._uses.items() if use.added}
        return [g.view(surface, Index.of(np.array(self._uses[node].added))) for node, surface in surfaces.items()]

    def latch_surfaces(self, form: Form) -> list[Node]:
        """A free state is watched until it reaches its bound, and a held one until its rate turns."""
        return [
            g.where(
                g.where(g.apply("absolute", mode) > 0, mode < 0, room <= 0),
                inward * form(self._equations.derivatives[leaf]),
                room,
            )
            for leaf in self._latches
            for mode, (room, inward) in self._latches_of(leaf)
        ]

    def fences(self, form: Form) -> list[Node]:
        """Positive while each staircase is on one of the two levels beside its switch."""
        return [
            g.apply("minimum", position - stairs.edge(level - 1), stairs.edge(level + 1) - position)
            for position, stairs, level in self._staircases(form)
        ]

    def rebase(self, form: Form) -> Routine:
        stores = []
        for position, stairs, level in self._staircases(form):
            here = stairs.level(position)
            below, above = position - stairs.edge(here), stairs.edge(here + 1) - position
            stores.append((level.attr, g.where(g.apply("logical_and", below <= above, below < inf), here, here + 1)))
        return Routine(tuple(stores))

    def _staircases(self, form: Form) -> Iterable[tuple[Node, Staircase, Node]]:
        for node, level in self._stair_nodes.items():
            position, _, stairs = _formed(node, form)
            yield position, stairs or Staircase(), level


def _formed(node: Node, form: Form) -> Choice:
    return choice(node, [form(arg) for arg in node.args])


def _without_negation(element: Node) -> tuple[Node, float]:
    sign = 1.0
    while element.op == "negative" or (element.op == "subtract" and element.args[0] is g.ZERO):
        element, sign = element.args[-1], -sign
    return element, sign
