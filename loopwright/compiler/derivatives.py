"""Forward and reverse derivatives of a graph, as more graph."""

from collections.abc import Mapping, Sequence

import numpy as np

from loopwright.compiler import graph as g
from loopwright.compiler.graph import ONE, OPS, ZERO, Node, Operand
from loopwright.compiler.indexing import Index, Shape

_SELECTIONS = frozenset({"where", "maximum", "minimum"})
_MINUS_ONE = g.const(-1.0)
_DIFFERENCE_STEP = 6e-6
"""The cube root of the machine epsilon: the best step for a central difference."""


def forward(roots: Sequence[Node], tangents: Mapping[Node, Node]) -> list[Node]:
    """How fast each root changes when the nodes in `tangents` change at the given rates."""
    known = dict(tangents)
    for node in g.walk(roots, lambda node: () if node in tangents else _differentiable(node)):
        if node not in known and any(arg in known for arg in _differentiable(node)):
            known[node] = g.broadcast(_tangent(node, [known.get(arg) for arg in node.args]), node.shape)
    return [known.get(root) or g.broadcast(ZERO, root.shape) for root in roots]


def reverse(root: Node, seed: Node, inputs: Sequence[Node]) -> list[Node]:
    """The gradient of `sum(seed * root)` by each input, with the seed held."""
    order = g.walk([root], _differentiable)
    active = g.dependents(order, inputs)
    known = {root: g.broadcast(seed, root.shape)}
    # Under a selection a zero stands for "not taken", and must hide any NaN there.
    selected: set[Node] = set()
    for node in reversed(order):
        if node not in known:
            continue
        for position, arg in enumerate(node.args):
            if arg in active and (part := _cotangent(node, position, known[node], node in selected)) is not None:
                known[arg] = known[arg] + part if arg in known else part
                if node in selected or node.op in _SELECTIONS or _may_drop_elements(node):
                    selected.add(arg)
    return [known.get(node) or g.broadcast(ZERO, node.shape) for node in inputs]


def _may_drop_elements(node: Node) -> bool:
    return node.op == "view" and not (node.attr.is_dense and node.size == node.args[0].size)


def jacobian(root: Node, by: Node) -> Node:
    """All derivatives, with the axes of `root` first, by whichever mode takes fewer passes."""
    shape = root.shape + by.shape
    if root.size < by.size:
        return g.concat([reverse(root, unit, [by])[0] for unit in _units(root.shape)], shape)
    columns = g.concat([forward([root], {by: unit})[0] for unit in _units(by.shape)], (by.size, root.size))
    return g.rearrange(columns, lambda positions: positions.T.reshape(shape))


def _units(shape: Shape) -> list[Node]:
    size = int(np.prod(shape))
    g.check_size((size, size))
    return [g.const(row.reshape(shape)) for row in np.eye(size)]


def _differentiable(node: Node) -> Sequence[Node]:
    """The arguments through which derivatives pass."""
    if node.op in ("where", "surrogate"):
        return node.args[1:]
    if node.op == "take":
        return node.args[:1]
    if node.op == "search" or (node.op in OPS and OPS[node.op].partials is None):
        return ()
    return node.args


def _partials(node: Node) -> Sequence[Operand | None]:
    rule = OPS[node.op].partials
    return rule(node, *node.args) if rule else [None] * len(node.args)


def _times(rate: Node, partial: Operand, zero_wins: bool) -> Node:
    partial = g.as_node(partial)
    if partial is _MINUS_ONE:
        return -rate
    if rate is ZERO or partial is ONE:
        return rate
    return g.apply("scale", rate, partial) if zero_wins and partial.op != "const" else rate * partial


def _tangent(node: Node, rates: list[Node | None]) -> Node:
    filled = [rate or g.broadcast(ZERO, arg.shape) for rate, arg in zip(rates, node.args, strict=True)]
    match node.op:
        case "label" | "surrogate":
            return filled[-1]
        case "view" | "concat" | "sum":
            return g.rebuild(node, filled)
        case "take":
            return g.take(filled[0], node.args[1])
        case "max" | "min" | "prod":
            return g.reduce("sum", g.apply("scale", _shares(node), filled[0]), node.attr)
        case "solve":
            return g.solve(node.args[0], filled[1] - _matrix_product(filled[0], node))
        case "call":
            return _central_difference(node, filled[0])
        case "where":
            return g.where(node.args[0], filled[1], filled[2])
        case "maximum" | "minimum":
            return g.where(_partials(node)[0] or ZERO, filled[0], filled[1])
    total = ZERO
    for rate, partial in zip(rates, _partials(node), strict=True):
        if rate is not None and partial is not None:
            total = total + _times(rate, partial, zero_wins=True)
    return total


def _cotangent(node: Node, position: int, weight: Node, selected: bool) -> Node | None:
    arg = node.args[position]
    match node.op:
        case "label" | "surrogate":
            return weight if position == len(node.args) - 1 else None
        case "view":
            return _scatter(weight, node.attr, arg)
        case "concat":
            return g.stretch(weight, sum(earlier.size for earlier in node.args[:position]), arg.shape)
        case "sum":
            return _spread(weight, node)
        case "max" | "min" | "prod":
            return g.apply("scale", _shares(node), _spread(weight, node))
        case "take":
            return _scatter_by_signal(weight, node) if position == 0 else None
        case "search":
            return None
        case "solve":
            adjoint = g.solve(g.rearrange(node.args[0], np.transpose), weight)
            return (
                adjoint if position else -_matrix_product(_columns(adjoint), g.rearrange(_columns(node), np.transpose))
            )
        case "call":
            return g.concat([g.reduce("sum", weight * _central_difference(node, unit)) for unit in _units(arg.shape)])
    if (partial := _partials(node)[position]) is None:
        return None
    if node.op in _SELECTIONS:
        part = g.where(partial, weight, ZERO)
    else:
        part = _times(weight, partial, selected and (OPS[node.op].singular or _may_be_undefined(partial)))
    part = g.broadcast(part, node.shape)
    return part if arg.shape == node.shape else g.reduce("sum", part)


def _may_be_undefined(partial: Operand) -> bool:
    """False for plain data, which spares the large products of a network the cost of `scale`."""
    node = g.as_node(partial)
    while node.op == "view":
        node = node.args[0]
    return node.op not in ("input", "const", "label", "concat")


def _spread(reduced: Node, reduction: Node) -> Node:
    shape = reduction.args[0].shape
    return g.rearrange(reduced, lambda positions: np.broadcast_to(np.expand_dims(positions, reduction.attr), shape))


def _shares(reduction: Node) -> Node:
    """The derivative of a maximum, minimum or product by each of its elements."""
    source, axes = reduction.args[0], reduction.attr
    if reduction.op != "prod":
        winners = g.apply("equal", source, _spread(reduction, reduction))
        return winners / _spread(g.reduce("sum", winners, axes), reduction)
    is_zero = g.apply("equal", source, 0)
    nonzero = g.where(is_zero, 1, source)
    other_zeros = _spread(g.reduce("sum", is_zero, axes), reduction) - is_zero
    return g.where(other_zeros, 0, _spread(g.reduce("prod", nonzero, axes), reduction) / nonzero)


def _scatter(weight: Node, index: Index, source: Node) -> Node:
    """Send each element of `weight` back to where the view read it, adding those that meet."""
    axes = index.repeated_axes
    weight = g.reduce("sum", weight, axes)
    targets = index.positions()[tuple(0 if axis in axes else slice(None) for axis in range(len(index.shape)))].ravel()
    if np.array_equal(targets, index.offset + np.arange(targets.size)):
        before, after = (g.broadcast(ZERO, (n,)) for n in (index.offset, source.size - index.offset - targets.size))
        return g.concat([before, weight, after], source.shape)
    total, pending = ZERO, np.arange(targets.size)
    while pending.size:
        reached, first = np.unique(targets[pending], return_index=True)
        origins = np.full(source.size, weight.size)
        origins[reached] = pending[first]
        padded = weight if reached.size == source.size else g.concat([weight, ZERO])
        total = total + g.view(padded, Index.of(origins.reshape(source.shape)))
        pending = np.delete(pending, first)
    return g.broadcast(total, source.shape)


def _scatter_by_signal(weight: Node, take: Node) -> Node:
    table, position = take.args
    inside = g.reshape(g.apply("floor", g.clip(position, 0, table.size - 1)), (position.size, 1))
    hits = g.where(g.apply("equal", inside, g.const(np.arange(table.size))), g.reshape(weight, inside.shape), 0)
    return g.reshape(g.reduce("sum", hits, (0,)), table.shape)


def _columns(node: Node) -> Node:
    return g.reshape(node, (node.shape[0], node.size // node.shape[0]))


def _matrix_product(matrix: Node, right: Node) -> Node:
    terms = g.reshape(matrix, (*matrix.shape, 1)) * _columns(right)
    return g.reshape(g.reduce("sum", terms, (1,)), matrix.shape[:1] + right.shape[1:])


def _central_difference(call: Node, direction: Node) -> Node:
    """A function outside the graph has no rules, so it is differenced."""
    point = call.args[0]
    length = g.reduce("max", g.apply("absolute", direction) / (1 + g.apply("absolute", point)))
    step = _DIFFERENCE_STEP / g.where(length, length, 1)
    ahead, behind = (g.rebuild(call, [point + sign * step * direction]) for sign in (1.0, -1.0))
    return (ahead - behind) / (2 * step)
