"""Operations that decide something, taken apart into the decision and the smooth value that follows from it."""

from collections.abc import Callable, Sequence
from math import inf
from typing import NamedTuple

from loopwright.compiler import graph as g
from loopwright.compiler.graph import Node

KINKS = frozenset({"absolute", "maximum", "minimum"})
CHOICES = KINKS | {"less", "less_equal", "equal", "sign", "floor", "rint", "floor_divide", "remainder", "search"}


class Staircase(NamedTuple):
    """Levels numbered by whole numbers. Each starts at that number, or else at an entry of a table."""

    table: Node | None = None

    def level(self, position: Node) -> Node:
        return g.search(self.table, position) if self.table else g.apply("floor", position)

    def edge(self, level: Node) -> Node:
        """Where a level starts."""
        if self.table is None:
            return level
        return g.where(level < 1, -inf, g.where(level > self.table.size, inf, g.take(self.table, level - 1)))


class Choice(NamedTuple):
    argument: Node
    """The expression whose sign is decided, or whose level on the staircase."""
    value: Callable[[Node], Node]
    """From that sign or level, the value of the operation."""
    stairs: Staircase | None = None


def is_choice(node: Node) -> bool:
    return node.op in CHOICES or _is_sign_as_ratio(node)


def _is_sign_as_ratio(node: Node) -> bool:
    """x / abs(x), or abs(x) / x."""
    return node.op == "divide" and any(a.op == "absolute" and a.args[0] is b for a, b in (node.args, node.args[::-1]))


def choice(node: Node, args: Sequence[Node]) -> Choice:
    """A node for which `is_choice` holds, with other arguments."""
    if _is_sign_as_ratio(node):
        signed = args[1] if node.args[0].args == (node.args[1],) else args[0]
        argument, value, stairs = _parts("sign", signed, signed)
    else:
        argument, value, stairs = _parts(node.op, args[0], args[-1])
    return Choice(g.broadcast(argument, node.shape), lambda decided: g.broadcast(value(decided), node.shape), stairs)


def _parts(op: str, a: Node, b: Node) -> Choice:
    match op:
        case "less":
            return Choice(b - a, lambda side: side > 0)
        case "less_equal":
            return Choice(b - a, lambda side: side >= 0)
        case "equal":
            return Choice(b - a, lambda side: g.apply("equal", side, 0))
        case "sign":
            return Choice(a, lambda side: side)
        case "absolute":
            return Choice(a, lambda side: side * a)
        case "maximum":
            return Choice(b - a, lambda side: g.where(side > 0, b, a))
        case "minimum":
            return Choice(b - a, lambda side: g.where(side < 0, b, a))
        case "remainder":
            return Choice(a / b, lambda level: a - b * level, Staircase())
        case "search":
            return Choice(b, lambda level: level, Staircase(a))
    position = a / b if op == "floor_divide" else a + 0.5 if op == "rint" else a
    return Choice(position, lambda level: level, Staircase())


def under_singularities(order: Sequence[Node]) -> list[Node]:
    """All that goes into the roots, logarithms and denominators of a walk."""
    singular = [node for node in order if node.op in g.OPS and g.OPS[node.op].singular]
    return g.walk(arg for node in singular for arg in node.args[node.op == "divide" :])
