"""Moving the work that depends on parameters alone out of the time loop."""

from collections.abc import Sequence

from loopwright.compiler import graph as g
from loopwright.compiler.graph import Node
from loopwright.compiler.memory import PARAMETERS, Routine, Slot


def hoist(roots: Sequence[Node], buffer: str) -> tuple[list[Node], Routine]:
    """The roots reading such work from `buffer`, and the routine that fills it."""
    order = g.walk(roots)
    moving = varying(order)
    slots: dict[Node, Slot] = {}
    size = 0
    for user in order:
        for arg in user.args if user in moving else ():
            costly = arg.args[0] if _is_cheap_view(arg) else arg
            if costly.args and costly not in moving and costly not in slots:
                slots[costly] = Slot(buffer, size)
                size += costly.size
    reads = {node: slot.read(node.shape) for node, slot in slots.items()}
    return g.substitute(roots, reads), Routine(tuple((slot, node) for node, slot in slots.items()))


def varying(order: list[Node]) -> set[Node]:
    """The nodes of a walk that can change during a run."""
    changing = [node for node in order if node.op == "call" or (node.op == "input" and node.attr.buffer != PARAMETERS)]
    return g.dependents(order, changing)


def _is_cheap_view(node: Node) -> bool:
    """Whether a view can be read with plain loads, or would only grow if it were copied."""
    if node.op != "view":
        return False
    index = node.attr
    return bool(index.repeated_axes) or (index.table is None and index.strides[-1:] in ((), (0,), (1,)))
