"""Routing one channel: each signal that changes height there gets a vertical trunk on a track of its own."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count

import networkx as nx
import numpy as np

from loopwright.diagrams.drawing.geometry import GRID, Point
from loopwright.diagrams.drawing.grid import LEFT, RIGHT, Link
from loopwright.diagrams.drawing.outline import Pin

_TRACK_PITCH = 12
_MARGIN = 14
_ARROWHEAD = 7


@dataclass(eq=False)
class _Trunk:
    signal: Pin
    arms: dict[int, set[float]] = field(default_factory=lambda: {LEFT: set(), RIGHT: set()})
    """The heights at which it reaches towards each wall."""
    track: int = 0

    @property
    def span(self) -> tuple[float, float]:
        heights = self.arms[LEFT] | self.arms[RIGHT]
        return min(heights), max(heights)


class Channel:
    def __init__(self, heights: dict[Link, tuple[float, float]]) -> None:
        """`heights` has the y of each link's start and end."""
        self._heights = heights
        trunks: dict[Pin, _Trunk] = {}
        for link, (start, end) in heights.items():
            if start != end:
                trunk = trunks.setdefault(link.signal, _Trunk(link.signal))
                trunk.arms[link.start.wall].add(start)
                trunk.arms[link.end.wall].add(end)
        self._serving = {(signal, wall): trunk for signal, trunk in trunks.items() for wall in (LEFT, RIGHT)}
        self._doglegs: dict[Pin, float] = {}
        while not nx.is_directed_acyclic_graph(before := self._precedence()):
            self._split(nx.find_cycle(before)[0][0])
        _assign_tracks(before)
        self._tracks = max((trunk.track + 1 for trunk in before), default=0)

    @property
    def width(self) -> float:
        return 2 * _MARGIN + (_TRACK_PITCH * (self._tracks - 1) + _ARROWHEAD if self._tracks else 0)

    def corners(self, link: Link, left: float) -> list[Point]:
        """Where a link turns, if the channel starts at x = `left`."""
        start, end = self._heights[link]
        if start == end:
            return []
        first, second = (
            left + _MARGIN + _TRACK_PITCH * self._serving[link.signal, side.wall].track
            for side in (link.start, link.end)
        )
        if link.start.wall == link.end.wall or link.signal not in self._doglegs:
            return [(first, start), (first, end)]
        across = self._doglegs[link.signal]
        return [(first, start), (first, across), (second, across), (second, end)]

    def _precedence(self) -> nx.DiGraph[_Trunk]:
        """Two arms at one height would overlap, unless the trunk of the left arm is the further left."""
        before: nx.DiGraph[_Trunk] = nx.DiGraph()
        before.add_nodes_from(self._serving.values())
        reaching_right = defaultdict(list)
        for trunk in before:
            for y in trunk.arms[RIGHT]:
                reaching_right[y].append(trunk)
        for trunk in list(before):
            facing = (other for y in sorted(trunk.arms[LEFT]) for other in reaching_right[y])
            before.add_edges_from((trunk, other) for other in facing if other is not trunk)
        # The arm that joins the halves of a split trunk is the left arm of the right half.
        for signal in self._doglegs:
            left, right = self._serving[signal, LEFT], self._serving[signal, RIGHT]
            before.remove_edge(right, left)
            before.add_edge(left, right)
        return before

    def _split(self, trunk: _Trunk) -> None:
        """Give a signal a trunk for each wall, joined between the grid's lines, where no other arm can be."""
        first = sum(trunk.span) / 2 // GRID * GRID + GRID / 2
        across = next(y for y in count(first, GRID) if y not in self._doglegs.values())
        self._doglegs[trunk.signal] = across
        for wall in (LEFT, RIGHT):
            self._serving[trunk.signal, wall] = _Trunk(trunk.signal, {wall: trunk.arms[wall], -wall: {across}})


def _assign_tracks(before: nx.DiGraph[_Trunk]) -> None:
    """From the left, take the trunk that loses least by going next. Trunks that stay apart share a track."""
    trunks = list(before)
    if not trunks:
        return
    tops, bottoms = np.array([trunk.span for trunk in trunks]).T

    def passed(heights: set[float]) -> np.ndarray:
        ys = np.array(list(heights))[:, None]
        return np.asarray(((tops < ys) & (ys < bottoms)).sum(axis=0))

    # crossings[i, j] is their number when trunk i is left of trunk j.
    crossings = np.array([passed(t.arms[RIGHT]) for t in trunks]) + np.array([passed(t.arms[LEFT]) for t in trunks]).T
    regret = np.maximum(crossings - crossings.T, 0)
    waits = nx.to_numpy_array(before, trunks) > 0
    pending, tracks = np.ones(len(trunks), bool), np.full(len(trunks), -1)
    while pending.any():
        ready = np.flatnonzero(pending & ~waits[pending].any(axis=0))
        i = ready[np.argmin(regret[ready][:, pending].sum(axis=1))]
        beside = (tops <= bottoms[i] + GRID) & (tops[i] - GRID <= bottoms)
        tracks[i] = trunks[i].track = int(tracks[beside].max()) + 1
        pending[i] = False
