"""Fusing a product into the sum that uses it, which saves an instruction and one rounding."""

from collections.abc import Sequence

from loopwright.compiler import graph as g
from loopwright.compiler.graph import OPS, Node
from loopwright.compiler.hoisting import varying

_FORGIVING = frozenset({"where", "maximum", "minimum", "at_least", "at_most", "isnan"})


def fuse(roots: Sequence[Node]) -> list[Node]:
    """Values that feed a comparison, a root or a division keep NumPy's rounding, on which an exact zero may depend."""
    order = g.walk(roots)
    moving, exact = varying(order), set(g.walk(arg for node in order if _is_touchy(node) for arg in node.args))

    def rule(node: Node, args: list[Node]) -> Node | None:
        if node.op not in ("add", "subtract") or node in exact:
            return None
        first, second = (arg.op == "multiply" and arg in moving for arg in node.args)
        # With two products, k * x - k * y must still be zero when x equals y.
        if first == second or args[second].op != "multiply":
            return None
        (a, b), other = args[second].args, args[first]
        if node.op == "subtract" and first:
            other = -other
        elif node.op == "subtract":
            a = -a
        return g.broadcast(g.apply("fma", a, b, other), node.shape)

    return list(map(g.Rewriter(rule), roots))


def _is_touchy(node: Node) -> bool:
    if node.op not in OPS:
        return node.op in ("take", "call")
    operation = OPS[node.op]
    return node.op not in _FORGIVING and (operation.singular or operation.partials is None or node.op == "remainder")
