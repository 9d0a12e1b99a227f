"""Reading a diagram as an engineer would: which wires are feedback, which path is the main one, and what goes where."""

from typing import NamedTuple

import networkx as nx

from loopwright.blocks.boundary import Inport, Outport
from loopwright.diagrams.drawing.outline import Level
from loopwright.diagrams.drawing.springs import Springs

Edge = tuple[str, str]


class Flow(NamedTuple):
    columns: dict[str, int]
    main: list[str]
    """The blocks of the path that is drawn straight."""
    mirrored: set[str]
    """The blocks that sit on a feedback wire, and so face left."""


def find_flow(level: Level) -> Flow:
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(level.items)
    graph.add_edges_from((source.path, pin.path) for source, pin in level.wires())
    feedback = _feedback(graph, level)
    chains = [chain for edge in feedback if len(chain := _return_chain(graph, level, edge)) > 2]
    mirrored = {path for chain in chains for path in chain[1:-1]}
    forward = graph.copy()
    forward.remove_edges_from(feedback)
    forward.remove_nodes_from(mirrored)
    columns = _columns(forward, level, feedback)
    for source, *blocks, target in chains:
        middle = (columns[source] + columns[target] + len(blocks)) // 2
        columns |= {path: min(middle, columns[source]) - i for i, path in enumerate(blocks)}
    _push_to_walls(columns, level)
    ranks = {column: rank for rank, column in enumerate(sorted(set(columns.values())))}
    return Flow({path: ranks[columns[path]] for path in level.items}, _main_path(forward, level), mirrored)


def _feedback(graph: nx.DiGraph[str], level: Level) -> list[Edge]:
    """Open each loop after its last block, and then the loops that remain within it."""
    position = {path: i for i, path in enumerate(graph)}
    # An Outport is at the right wall, so whatever reads it lies behind it.
    feedback = [(a, b) for a, b in graph.edges if a == b or isinstance(level.items[a].block, Outport)]
    rest = graph.copy()
    rest.remove_edges_from(feedback)
    loops = [loop for loop in nx.strongly_connected_components(rest) if len(loop) > 1]
    while loops:
        members = loops.pop()
        ordered = sorted(members, key=position.__getitem__)
        loop: nx.DiGraph[str] = nx.DiGraph()
        loop.add_edges_from((a, b) for a in ordered for b in rest[a] if b in members)
        entries = ((position[a], b) for b in ordered for a in rest.pred[b] if a not in members)
        distances = nx.single_source_shortest_path_length(loop, min(entries, default=(0, ordered[0]))[1])
        last = max(ordered, key=lambda path: (*_claim_to_be_last(graph, level, path), distances[path]))
        cut = list(loop.out_edges(last))
        feedback += cut
        rest.remove_edges_from(cut)
        loop.remove_node(last)
        loops += [inner for inner in nx.strongly_connected_components(loop) if len(inner) > 1]
    return feedback


def _claim_to_be_last(graph: nx.DiGraph[str], level: Level, path: str) -> tuple[int, bool]:
    """A loop ends at its plant or its output, or else at a block with a state."""
    item = level.items[path]
    claim = (item.name == "plant") + any(isinstance(level.items[after].block, Outport) for after in graph[path])
    return claim, item.has_state and not claim


def _return_chain(graph: nx.DiGraph[str], level: Level, edge: Edge) -> list[str]:
    """A feedback wire, followed through the blocks that have nothing else to do: a sensor, a filter, a gain."""
    chain = list(edge)
    while chain[-1] != chain[0]:
        item = level.items[chain[-1]]
        stays_forward = item.inside or item.name == "controller" or isinstance(item.block, Outport)
        if len(item.inputs) != 1 or graph.out_degree(item.path) != 1 or stays_forward:
            break
        chain += graph[item.path]
    return chain


def _columns(forward: nx.DiGraph[str], level: Level, feedback: list[Edge]) -> dict[str, int]:
    springs = Springs(forward)
    for before, after in forward.edges:
        springs.keep(before, after, 1)
        # An Inport goes to the wall wherever its readers are, so it should not drag them.
        springs.pull(before, after, 1, 0.1 if isinstance(level.items[before].block, Inport) else 1)
    for source, target in feedback:
        if source in forward and target in forward:
            springs.pull(target, source, 0, 0.3)
    return springs.settle()


def _push_to_walls(columns: dict[str, int], level: Level) -> None:
    first, last = min(columns.values(), default=0) - 1, max(columns.values(), default=0) + 1
    for path, item in level.items.items():
        if isinstance(item.block, Inport | Outport):
            columns[path] = first if isinstance(item.block, Inport) else last


def _main_path(forward: nx.DiGraph[str], level: Level) -> list[str]:
    """The longest path, but above all one through the plant, to the first Outport and from the first source."""
    worth = dict.fromkeys(forward, 1)
    favourites = {
        1000: (path for path in forward if level.items[path].name == "plant"),
        100: (path for path in forward if isinstance(level.items[path].block, Outport)),
        10: (path for path in forward if level.items[path].name == "controller"),
        3: (path for path in forward if not level.items[path].inputs and forward[path]),
    }
    for bonus, paths in favourites.items():
        if path := next(paths, None):
            worth[path] += bonus
    previous: dict[str, str | None] = {}
    for path in nx.topological_sort(forward):
        before = previous[path] = max(forward.pred[path], key=worth.__getitem__, default=None)
        worth[path] += worth[before] if before else 0
    main = [max(worth, key=worth.__getitem__)] if worth else []
    while main and (before := previous[main[-1]]):
        main.append(before)
    return main[::-1]
