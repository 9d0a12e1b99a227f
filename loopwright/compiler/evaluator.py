"""The meaning of a graph, in NumPy: slow, plain, and the oracle for the machine code."""

from collections.abc import Callable, Iterable

import numpy as np

from loopwright.compiler.graph import OPS, REDUCTIONS, Floats, Node, data, walk


def evaluate(roots: Iterable[Node], read: Callable[[Node], Floats]) -> dict[Node, Floats]:
    """The value of every node under the roots. `read` gives the value of an input."""
    values: dict[Node, Floats] = {}
    with np.errstate(all="ignore"):
        for node in walk(roots):
            value = read(node) if node.op == "input" else _compute(node, [values[arg] for arg in node.args])
            values[node] = np.asarray(value, dtype=float).reshape(node.shape)
    return values


def _compute(node: Node, args: list[Floats]) -> object:
    match node.op:
        case "const":
            return data(node)
        case "view":
            return args[0].ravel()[node.attr.positions()]
        case "concat":
            return np.concatenate([arg.ravel() for arg in args])
        case "label" | "surrogate":
            return args[0]
        case "take":
            table, position = args
            inside = np.clip(np.nan_to_num(position), 0, table.size - 1).astype(int)
            return np.where(np.isnan(position), np.nan, table.ravel()[inside])
        case "search":
            return np.where(np.isnan(args[1]), 0, np.searchsorted(args[0], args[1], side="right"))
        case "solve":
            return _solve(*args)
        case "call":
            return node.attr.evaluate(args[0])
        case op if op in REDUCTIONS:
            return REDUCTIONS[op].reduce(args[0], axis=node.attr)
    return OPS[node.op].numpy(*args)


def _solve(matrix: Floats, right: Floats) -> object:
    try:
        return np.linalg.solve(matrix, right)
    except np.linalg.LinAlgError:
        return np.full(right.shape, np.nan)
