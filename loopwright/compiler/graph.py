"""The array graph: one immutable node type, and the functions that build and rewrite it.

Nodes are interned. Equal expressions are the same object, so common subexpressions need no pass, and a tuple of
nodes is a cheap cache key. Every value is an array of float64; a truth value is 0 or 1.

Besides the elementwise operations of `ops.py`, a node is one of:

    const, input          leaves; `attr` is the data or a key
    view                  a static rearrangement of its argument; `attr` is an `Index`
    concat                its arguments, flattened and joined
    sum, prod, max, min   reductions over the axes in `attr`
    take, search          a table read at a computed position, and the count of table entries up to a value
    solve, call           a linear system, and a function outside the graph
    label                 its argument, under the name in `attr`
    surrogate             the value of its first argument with the derivatives of its second
"""

import gc
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from math import prod
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import ArrayLike, NDArray

from loopwright.compiler.indexing import Index, Positions, Shape
from loopwright.errors import TraceError

Floats = NDArray[np.float64]

MAX_ELEMENTS = 50_000_000


class Node:
    """One operation on arrays. Build nodes with the functions of this module."""

    __slots__ = ("__weakref__", "args", "attr", "op", "shape", "size")
    op: str
    args: tuple[Node, ...]
    shape: Shape
    size: int
    attr: Any

    def __repr__(self) -> str:
        return f"<{self.op} {self.shape}>"

    def __add__(self, other: Operand) -> Node:
        return apply("add", self, other)

    def __radd__(self, other: float) -> Node:
        return apply("add", other, self)

    def __sub__(self, other: Operand) -> Node:
        return apply("subtract", self, other)

    def __rsub__(self, other: float) -> Node:
        return apply("subtract", other, self)

    def __mul__(self, other: Operand) -> Node:
        return apply("multiply", self, other)

    def __rmul__(self, other: float) -> Node:
        return apply("multiply", other, self)

    def __truediv__(self, other: Operand) -> Node:
        return apply("divide", self, other)

    def __rtruediv__(self, other: float) -> Node:
        return apply("divide", other, self)

    def __neg__(self) -> Node:
        return apply("negative", self)

    def __lt__(self, other: Operand) -> Node:
        return apply("less", self, other)

    def __le__(self, other: Operand) -> Node:
        return apply("less_equal", self, other)

    def __gt__(self, other: Operand) -> Node:
        return apply("less", other, self)

    def __ge__(self, other: Operand) -> Node:
        return apply("less_equal", other, self)


Operand = Node | float


@dataclass(frozen=True)
class Op:
    """All that is known about one elementwise operation."""

    numpy: Callable[..., Any]
    native: str | Callable[..., Node]
    """The machine instruction or function that computes it, or its definition in other operations."""
    partials: Callable[..., Sequence[Operand | None]] | None = None
    """From the result and the arguments, the derivative by each argument. None for a piecewise constant."""
    singular: bool = False
    """Whether a partial derivative can be infinite or NaN where the arguments are finite."""


OPS: dict[str, Op] = {}
REDUCTIONS: dict[str, np.ufunc] = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}

_interned: WeakValueDictionary[Hashable, Node] = WeakValueDictionary()


def make(op: str, args: tuple[Node, ...], shape: Shape, attr: Hashable = None) -> Node:
    """The one node with these contents."""
    key = (op, args, shape, attr)
    if (node := _interned.get(key)) is not None:
        return node
    node = Node()
    node.op, node.args, node.shape, node.size, node.attr = op, args, shape, prod(shape), attr
    check_size(shape)
    return _interned.setdefault(key, node)


def check_size(shape: Shape) -> None:
    if prod(shape) > MAX_ELEMENTS:
        raise TraceError(f"An array of shape {shape} is over the limit of {MAX_ELEMENTS:,} elements.")


def const(value: ArrayLike) -> Node:
    array = np.asarray(value, dtype=float)
    return make("const", (), array.shape, array.tobytes())


def data(node: Node) -> Floats:
    """The value of a constant."""
    return np.frombuffer(node.attr).reshape(node.shape)


def leaf(key: Hashable, shape: Shape = ()) -> Node:
    return make("input", (), shape, key)


def as_node(value: Operand) -> Node:
    return value if isinstance(value, Node) else const(value)


ZERO, ONE = const(0.0), const(1.0)


def apply(op: str, *operands: Operand) -> Node:
    """An elementwise operation. Each argument of the node is a scalar or has the node's shape."""
    args = tuple([as_node(operand) for operand in operands])
    shapes = {arg.shape for arg in args}
    shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
    if shape:
        args = tuple([_fit(arg, shape) for arg in args])
    if all(arg.op == "const" for arg in args):
        with np.errstate(all="ignore"):
            return broadcast(const(OPS[op].numpy(*map(data, args))), shape)
    if (same := _unchanged(op, args)) is not None:
        return broadcast(same, shape)
    if shape and not any(arg.shape for arg in args):
        return broadcast(make(op, args, ()), shape)
    return make(op, args, shape)


def _fit(arg: Node, shape: Shape) -> Node:
    if arg.op == "view" and not arg.args[0].shape:
        return arg.args[0]
    return reshape(arg, ()) if arg.size == 1 else broadcast(arg, shape)


def _unchanged(op: str, args: tuple[Node, ...]) -> Node | None:
    """The argument that an operation would only pass on. `0 * x` is not here, because x may be NaN."""
    first, last = args[0], args[-1]
    if (op in ("add", "subtract") and last is ZERO) or (op in ("multiply", "divide", "power") and last is ONE):
        return first
    if (op == "add" and first is ZERO) or (op in ("multiply", "scale") and first is ONE):
        return last
    if op == "scale" and (first is ZERO or last is ZERO):
        return ZERO
    if op == "negative" and first.op == "negative":
        return first.args[0]
    if op == "where" and (first is ZERO or first is ONE or args[1] is last):
        return last if first is ZERO else args[1]
    return None


def where(condition: Operand, chosen: Operand, otherwise: Operand) -> Node:
    return apply("where", condition, chosen, otherwise)


def clip(value: Operand, lower: Operand, upper: Operand) -> Node:
    return apply("minimum", apply("maximum", value, lower), upper)


def view(source: Node, index: Index) -> Node:
    if source.op == "view":
        return view(source.args[0], Index.of(np.asarray(source.attr.positions().flat[index.positions()])))
    if index == Index.dense(source.shape):
        return source
    if source.op == "const" and not index.repeated_axes:
        return const(data(source).ravel()[index.positions()])
    return make("view", (source,), index.shape, index)


def rearrange(source: Node, how: Callable[[Positions], Any]) -> Node:
    """Apply any NumPy function that only moves, drops or repeats elements."""
    if source.op == "view":
        return view(source.args[0], Index.of(np.asarray(how(source.attr.positions()))))
    return view(source, Index.of(np.asarray(how(np.arange(source.size).reshape(source.shape)))))


def reshape(source: Node, shape: Shape) -> Node:
    if source.shape == shape:
        return source
    if source.op == "concat":
        return concat(source.args, shape)
    return rearrange(source, lambda p: p.reshape(shape)) if source.op == "view" else view(source, Index.dense(shape))


def broadcast(source: Node, shape: Shape) -> Node:
    return source if source.shape == shape else rearrange(source, lambda p: np.broadcast_to(p, shape))


def stretch(source: Node, start: int, shape: Shape) -> Node:
    """The elements from flat position `start` on, as an array of `shape`."""
    return view(source, Index.dense(shape, start))


def concat(parts: Iterable[Node], shape: Shape | None = None) -> Node:
    args = tuple([part for part in parts if part.size])
    shape = (sum(arg.size for arg in args),) if shape is None else shape
    if len(args) == 1:
        return reshape(args[0], shape)
    if all(arg.op == "const" for arg in args):
        return make("const", (), shape, b"".join(arg.attr for arg in args))
    return make("concat", args, shape)


def reduce(op: str, source: Node, axes: Shape | None = None) -> Node:
    axes = tuple(range(len(source.shape))) if axes is None else tuple(sorted(axes))
    shape = tuple(size for axis, size in enumerate(source.shape) if axis not in axes)
    if source.size == 0 or source.op == "const":
        return const(REDUCTIONS[op].reduce(np.empty(source.shape) if source.size == 0 else data(source), axes))
    return reshape(source, shape) if prod(shape) == source.size else make(op, (source,), shape, axes)


def take(table: Node, position: Node) -> Node:
    """Elements of the flattened table. A position outside it reads the nearest end, and NaN gives NaN."""
    return make("take", (table, position), position.shape)


def search(table: Node, value: Node) -> Node:
    """How many entries of a sorted table are at most `value`."""
    return make("search", (table, value), value.shape)


def solve(matrix: Node, right: Node) -> Node:
    return make("solve", (matrix, right), right.shape)


def label(node: Node, name: Hashable) -> Node:
    return make("label", (node,), node.shape, name)


def surrogate(value: Node, derivatives_from: Node = ZERO) -> Node:
    return make("surrogate", (value, broadcast(derivatives_from, value.shape)), value.shape)


def rebuild(node: Node, args: Sequence[Node]) -> Node:
    """The same operation on other arguments of the same shapes."""
    args = tuple(args)
    if args == node.args:
        return node
    if node.op in OPS:
        return broadcast(apply(node.op, *args), node.shape)
    if node.op == "view":
        return view(args[0], node.attr)
    return make(node.op, args, node.shape, node.attr)


def walk(roots: Iterable[Node], arguments: Callable[[Node], Sequence[Node]] | None = None) -> list[Node]:
    """Every node under the roots, each after its arguments."""
    order: list[Node] = []
    seen: set[Node] = set()
    above: list[tuple[Node, Iterator[Node]]] = []
    pending = iter(roots)
    while True:
        for node in pending:
            if node not in seen:
                seen.add(node)
                if args := arguments(node) if arguments else node.args:
                    above.append((node, pending))
                    pending = iter(args)
                    break
                order.append(node)
        else:
            if not above:
                return order
            node, pending = above.pop()
            order.append(node)


@contextmanager
def collection_paused() -> Iterator[None]:
    """Building a large graph makes no garbage, but sets off collections that take a quarter of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


class Rewriter:
    """Maps nodes to new ones, and remembers. A rule gets a node and its new arguments; None means no other change."""

    def __init__(
        self, rule: Callable[[Node, list[Node]], Node | None], known: Mapping[Node, Node] | None = None
    ) -> None:
        self.rule = rule
        self.new = dict(known or {})

    def __call__(self, root: Node) -> Node:
        new = self.new
        for node in () if root in new else walk([root], lambda node: () if node in new else node.args):
            if node not in new:
                args = [new[arg] for arg in node.args]
                new[node] = self.rule(node, args) or rebuild(node, args)
        return new[root]


def substitute(roots: Sequence[Node], replacements: Mapping[Node, Node]) -> list[Node]:
    return list(map(Rewriter(lambda node, args: None, replacements), roots))


def leaves(roots: Iterable[Node]) -> list[Node]:
    return [node for node in walk(roots) if node.op == "input"]


def dependents(order: Iterable[Node], sources: Iterable[Node]) -> set[Node]:
    """The sources, and those nodes of a walk that depend on them."""
    found = set(sources)
    for node in order:
        if not found.isdisjoint(node.args):
            found.add(node)
    return found
