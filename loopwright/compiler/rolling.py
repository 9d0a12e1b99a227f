"""Rolling many like scalars back into arrays, so that a thousand copies of a block become one vector loop."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from itertools import groupby

import numpy as np

from loopwright.compiler import graph as g
from loopwright.compiler.graph import OPS, Node
from loopwright.compiler.indexing import Index
from loopwright.compiler.memory import Slot
from loopwright.compiler.scalars import SMALL

_SHORTEST_RUN = 8
"""Fewer neighbours than this are cheaper to move one by one than by a loop."""


def roll(roots: Sequence[Node]) -> list[Node]:
    """The same values, with each large family of scalars that are computed alike computed as one array."""
    new: dict[Node, Node] = {}
    for family in _families(g.walk(roots)):
        if len(family) > SMALL and family[0].op in OPS:
            columns = [[new[arg] for arg in column] for column in zip(*(node.args for node in family), strict=True)]
            array = g.apply(family[0].op, *(pack(column) if len(set(column)) > 1 else column[0] for column in columns))
            array = g.broadcast(array, (len(family),))
            new.update({node: g.stretch(array, position, ()) for position, node in enumerate(family)})
            continue
        for node in family:
            args = [new[arg] for arg in node.args]
            new[node] = g.reshape(pack(args), node.shape) if node.op == "concat" else g.rebuild(node, args)
    return [new[root] for root in roots]


def _families(order: list[Node]) -> list[list[Node]]:
    """Group scalars whose expression trees differ only in their leaves. A family comes after those it reads."""
    numbers: dict[Hashable, int] = {}
    family_of: dict[Node, int] = {}
    families: defaultdict[int, list[Node]] = defaultdict(list)
    for node in order:
        likeness: Hashable = node
        if not node.shape and node.op in ("input", "const"):
            likeness = node.attr.buffer if node.op == "input" else None
        elif not node.shape and (node.op in OPS or node.op == "view"):
            likeness = (node.op, *[family_of[arg] for arg in node.args])
        family_of[node] = numbers.setdefault(likeness, len(numbers))
        families[family_of[node]].append(node)
    return list(families.values())


def pack(parts: Sequence[Node]) -> Node:
    """Join parts into a vector, reading scalars that lie in one array as a view of it."""
    runs = [list(run) for _, run in groupby(parts, _home)]
    homes = {_home(run[0]) for run in runs}
    interleaved = len(runs) > SMALL and len(homes) * _SHORTEST_RUN < len(runs)
    if interleaved and not any(part.shape for part in parts):
        members: defaultdict[Hashable, list[int]] = defaultdict(list)
        for position, part in enumerate(parts):
            members[_home(part)].append(position)
        joined = g.concat([piece for group in members.values() for piece in _merged([parts[i] for i in group])])
        return g.view(joined, Index.of(np.argsort(np.concatenate(list(members.values())))))
    return g.concat([piece for run in runs for piece in _merged(run)])


def _home(part: Node) -> Hashable:
    if part.shape:
        return None
    return part.attr.buffer if part.op == "input" else part.args[0] if part.op == "view" else None


def _merged(run: list[Node]) -> list[Node]:
    if len(run) < _SHORTEST_RUN or _home(run[0]) is None:
        return run
    positions = np.array([part.attr.offset for part in run])
    if run[0].op == "view":
        return [g.view(run[0].args[0], Index.of(positions))]
    first, last = int(positions.min()), int(positions.max())
    return [g.view(Slot(run[0].attr.buffer, first).read((last - first + 1,)), Index.of(positions - first))]
