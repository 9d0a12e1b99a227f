"""The work at hits, as tasks: each belongs to one clock, and comes after all those whose outputs it reads."""

from collections import defaultdict
from collections.abc import Callable, Collection
from typing import NamedTuple

from loopwright.compiler import graph as g
from loopwright.compiler.graph import Node
from loopwright.compiler.memory import Routine, Slot
from loopwright.solver.lowering.equations import Equations

NARROW = 64
"""Signals of up to this many elements are recorded by default, and checked for NaN at every hit."""

Stores = dict[Node, Node]
"""The new value of each leaf."""


class Task(NamedTuple):
    clock: int
    stores: Stores

    def routine(self, unkept: Collection[Node] = (), checks_wide: bool = True) -> Routine:
        kept = {leaf: value for leaf, value in self.stores.items() if leaf not in unkept}
        checked = tuple(value for value in kept.values() if checks_wide or value.size <= NARROW)
        return Routine(tuple((leaf.attr, value) for leaf, value in kept.items()), checked)


def schedule(equations: Equations, form: Callable[[Node], Node]) -> list[Task]:
    """The tasks in order. Each computes together all that it can."""
    clocks = {hold.leaf: hold.clock for hold in equations.sampled}
    levels: dict[Node, int] = {}
    tasks: defaultdict[tuple[int, int], Stores] = defaultdict(dict)

    def earliest(clock: int, value: Node) -> int:
        return max((levels[leaf] + (clocks[leaf] != clock) for leaf in g.leaves([value]) if leaf in levels), default=0)

    for hold, value in equations.sampled.items():
        levels[hold.leaf] = earliest(hold.clock, value)
        tasks[levels[hold.leaf], hold.clock][hold.leaf] = form(value)
    after_all = max(levels.values(), default=0) + 1
    for clock, updates in _updates_by_clock(equations, form).items():
        values = g.concat(updates.values())
        level = max([earliest(clock, values), *(level for level, own in tasks if own == clock)])
        if equations.system.loops:
            # A loop across rates computes its sampled outputs anew while they are due, so no state may move early.
            none_due = {Slot("due", each).read(): g.ZERO for each in range(len(equations.system.rates))}
            level, updates = after_all, dict(zip(updates, g.substitute(list(updates.values()), none_due), strict=True))
        tasks[level, clock] |= updates
    return [Task(clock, _chained(tasks[level, clock], clocks)) for level, clock in sorted(tasks)]


def _updates_by_clock(equations: Equations, form: Callable[[Node], Node]) -> dict[int, Stores]:
    updates: defaultdict[int, Stores] = defaultdict(dict)
    for end, state in equations.system.states.items():
        if equations.updates.get(state.leaf, state.leaf) is not state.leaf:
            updates[equations.system.clocks[end.block]][state.leaf] = form(equations.updates[state.leaf])
    return updates


def _chained(stores: Stores, held: Collection[Node]) -> Stores:
    """Let each value use the new outputs before it, which are not yet in memory."""
    fresh, chained = g.Rewriter(lambda node, args: None), {}
    for leaf, value in stores.items():
        chained[leaf] = fresh(value)
        if leaf in held:
            fresh.new[leaf] = chained[leaf]
    return chained


def unread(scheduled: list[Task], other_roots: list[Node]) -> set[Node]:
    """The wide outputs that nothing reads from memory. Not storing them lets their loops merge with their readers'."""
    read = set(g.leaves([*other_roots, *(value for _, stores in scheduled for value in stores.values())]))
    wide = {leaf for _, stores in scheduled for leaf in stores if leaf.size > NARROW and leaf.attr.buffer == "held"}
    return wide - read
