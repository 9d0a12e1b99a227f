"""Splitting small arrays into scalars, which live in registers and share work element by element."""

from collections.abc import Callable, Sequence

import numpy as np

from loopwright.compiler import graph as g
from loopwright.compiler.graph import OPS, REDUCTIONS, Node
from loopwright.compiler.memory import PARAMETERS, Slot
from loopwright.compiler.ops import OUTLINED

SMALL = 48
"""Arrays of up to this many elements become scalars. Larger ones become loops."""
_FEWEST_COSTLY = 4
"""From this many elements on, a costly function gains more from vectors than the trip through memory loses."""

COMBINERS = {"sum": "add", "prod": "multiply", "max": "maximum", "min": "minimum"}
_LONGEST_CHAIN = 4
_ONE_SIDED = {"maximum": "at_least", "minimum": "at_most"}


def split(roots: Sequence[Node], lanes: int = 1) -> list[Node]:
    """The same values with no labels or searches, and with every small array a concat of scalars."""
    return list(map(_Splitter(roots, lanes).array, roots))


def elements_of(roots: Sequence[Node]) -> list[list[Node]]:
    """Each element of each root. Two that are computed alike are one node, however their arrays were arranged."""
    return list(map(_Splitter(roots, 1).elements, roots))


def element(array: Node, position: int) -> Node:
    if array.op == "input":
        return Slot(array.attr.buffer, array.attr.offset + position).read()
    return g.stretch(array, position, ())


class _Splitter:
    def __init__(self, roots: Sequence[Node], lanes: int) -> None:
        self.lanes = lanes
        self.scalars: dict[Node, list[Node]] = {}
        self.arrays: dict[Node, Node] = {}
        for node in g.walk(roots, lambda node: node.args[:1] if node.op == "surrogate" else node.args):
            self.lower(node)

    def elements(self, node: Node) -> list[Node]:
        if node not in self.scalars:
            self.scalars[node] = [element(self.arrays[node], position) for position in range(node.size)]
        return self.scalars[node]

    def array(self, node: Node) -> Node:
        if node not in self.arrays:
            self.arrays[node] = g.concat(self.scalars[node], node.shape)
        return self.arrays[node]

    def lower(self, node: Node) -> None:
        if node.op in ("label", "surrogate"):
            source = node.args[0]
            if source in self.scalars:
                self.scalars[node] = self.scalars[source]
            if source in self.arrays:
                self.arrays[node] = self.arrays[source]
        elif self.stays_whole(node):
            self.arrays[node] = self.as_array(node)
        else:
            self.scalars[node] = self.as_scalars(node)

    def stays_whole(self, node: Node) -> bool:
        if node.op in OUTLINED and self.lanes == 1:
            return node.size >= _FEWEST_COSTLY
        return node.op in ("solve", "call") or (node.args[0] if node.op in REDUCTIONS else node).size > SMALL

    def as_scalars(self, node: Node) -> list[Node]:
        if node.op in OPS:
            columns = [self.elements(arg) * (1 if arg.shape else node.size) for arg in node.args]
            return [_elementwise(node.op, args) for args in zip(*columns, strict=True)]
        match node.op:
            case "input" | "const":
                return [element(node, position) for position in range(node.size)]
            case "view":
                source, positions = node.args[0], node.attr.positions().ravel().tolist()
                if source in self.scalars:
                    return [self.scalars[source][position] for position in positions]
                return [element(self.arrays[source], position) for position in positions]
            case "concat":
                return [scalar for arg in node.args for scalar in self.elements(arg)]
            case "take" | "search":
                read = g.take if node.op == "take" else _bisection
                return [read(self.array(node.args[0]), value) for value in self.elements(node.args[1])]
        source = node.args[0]
        rows = np.moveaxis(np.arange(source.size).reshape(source.shape), node.attr, range(-len(node.attr), 0))
        terms = self.elements(source)
        return [_combined(node.op, [terms[i] for i in row]) for row in rows.reshape(node.size, -1).tolist()]

    def as_array(self, node: Node) -> Node:
        if node.op == "concat":
            parts = [self.elements(arg) if arg.size <= SMALL else [self.array(arg)] for arg in node.args]
            return g.concat([piece for part in parts for piece in part], node.shape)
        args = [self.array(arg) for arg in node.args]
        if node.op in OPS:
            return _through_reshape(lambda *operands: _elementwise(node.op, operands), args, node)
        return _bisection(*args) if node.op == "search" else g.rebuild(node, args)


def _elementwise(op: str, args: Sequence[Node]) -> Node:
    if op in _ONE_SIDED:
        # One instruction does, if only one side can be NaN.
        for value, bound in (args, args[::-1]):
            if _is_never_nan(bound):
                return g.apply(_ONE_SIDED[op], value, bound)
    return g.apply(op, *args)


def _is_never_nan(node: Node) -> bool:
    if node.op in ("negative", "view"):
        return _is_never_nan(node.args[0])
    if node.op == "const":
        return not np.isnan(g.data(node)).any()
    return node.op == "input" and node.attr.buffer == PARAMETERS


def _through_reshape(operation: Callable[..., Node], args: list[Node], node: Node) -> Node:
    """Reshape the result instead of a computed argument, which can then share the operation's loop."""
    computed = [arg for arg in args if arg.shape and _unreshaped(arg).op in OPS]
    shape = _unreshaped(computed[0]).shape if len(computed) == 1 else node.shape
    result = operation(*(g.reshape(arg, shape) if arg.shape else arg for arg in args))
    return g.reshape(g.broadcast(result, shape), node.shape)


def _unreshaped(node: Node) -> Node:
    return node.args[0] if node.op == "view" and node.attr.is_dense and node.size == node.args[0].size else node


def _combined(reduction: str, terms: list[Node]) -> Node:
    """Reduce in short chains joined as a tree, so that the processor can overlap them."""
    if len(terms) > _LONGEST_CHAIN:
        half = len(terms) // 2
        return g.apply(COMBINERS[reduction], _combined(reduction, terms[:half]), _combined(reduction, terms[half:]))
    total = terms[0]
    for term in terms[1:]:
        fused = reduction == "sum" and term.op == "multiply"
        total = g.apply("fma", *term.args, total) if fused else g.apply(COMBINERS[reduction], total, term)
    return total


def _bisection(table: Node, value: Node) -> Node:
    """A binary search without branches. Reads past the end see the last entry, so the count is capped after."""
    count = g.ZERO
    for bit in reversed(range(table.size.bit_length())):
        count = count + g.where(g.take(table, count + (2.0**bit - 1)) <= value, 2.0**bit, 0)
    return g.apply("at_most", count, table.size)
