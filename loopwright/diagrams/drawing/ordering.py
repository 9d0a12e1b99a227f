"""What lies above what: an order of the cells with few crossings, and with feedback underneath.

Cells that belong on one line, such as the main path, form a strand. There is one order for all strands, not one for
each column, so a lane never has to swerve. It is found by sifting (Matuszewski, Schönfeld and Molitor, 1999): each
strand in turn moves to the place where it crosses least.
"""

from collections import Counter, defaultdict
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from loopwright.diagrams.drawing.forms import has_fixed_order
from loopwright.diagrams.drawing.grid import LEFT, RIGHT, Cell, Grid, Link, Terminal
from loopwright.diagrams.drawing.outline import Pin

Heights = NDArray[np.float64]

_UNDERNEATH = 1000.0
"""The cost, in crossings, of feedback that runs above its ends."""
_HABIT = 0.1
"""The cost of a block on the unusual side of the main path."""
_NEARNESS = 0.01
"""The cost of each strand that lies between the two ends of a link."""
_EFFORT = 300
"""Strands to sift, over all fresh starts. A small diagram gets several starts, and a large one gets one."""
_MAX_PAIRS = 200_000
"""Past this many pairs of links that could cross, strands are only kept near their neighbours."""


def find_order(grid: Grid, wishes: list[list[str]]) -> dict[Cell, float]:
    """A rank for each cell, from the top. Each wish lists blocks that should, if it costs little, be in that order."""
    strands = _strands(grid)
    sifter = _Sifter(grid, strands, wishes)
    random = np.random.default_rng(0)
    starts = [np.arange(sifter.count), *(random.permutation(sifter.count) for _ in range(sifter.fresh_starts))]
    best = min((sifter.improved(start.astype(float)) for start in starts), key=sifter.total)
    return {cell: float(best[strand]) for cell, strand in strands.items()}


def _strands(grid: Grid) -> dict[Cell, int]:
    """Join cells end to end along the main path, and wherever a link is the only one at both its ends."""
    busy = Counter((end.cell, link.channel) for link in grid.links for end in (link.start, link.end))
    after: dict[Cell, Cell] = {}
    for link in grid.links:
        left, right = sorted((link.start, link.end), key=lambda end: end.wall)
        abut = left.wall != right.wall and left.cell.last + 1 == right.cell.first
        alone = busy[left.cell, link.channel] == busy[right.cell, link.channel] == 1
        if abut and (link.is_main or (alone and left.cell.returns == right.cell.returns)):
            after[left.cell] = right.cell
    followers = set(after.values())
    strands = {}
    for number, head in enumerate(cell for cell in grid.cells if cell not in followers):
        cell: Cell | None = head
        while cell:
            strands[cell], cell = number, after.get(cell)
    return strands


def _rivals(grid: Grid) -> list[tuple[Link, Link]]:
    """The pairs of links that cross or not, depending on the order."""
    channels: dict[int, list[Link]] = defaultdict(list)
    for link in grid.links:
        channels[link.channel].append(link)
    for lane in grid.cells:
        for channel in range(lane.first, lane.last):
            assert lane.signal
            channels[channel].append(Link(lane.signal, channel, Terminal(lane, LEFT), Terminal(lane, RIGHT)))
    if sum(len(links) ** 2 for links in channels.values()) > 2 * _MAX_PAIRS:
        return []
    fixed = {cell for path, cell in grid.blocks.items() if has_fixed_order(grid.level.items[path])}

    def can_swap_pins(a: Link, b: Link) -> bool:
        return bool(({a.start.cell, a.end.cell} & {b.start.cell, b.end.cell}) - fixed)

    pairs = (pair for links in channels.values() for pair in combinations(links, 2))
    return [(a, b) for a, b in pairs if a.signal != b.signal and not can_swap_pins(a, b)]


def _feedback_ends(grid: Grid) -> list[tuple[Cell, Cell]]:
    """Each returning cell, after each forward block at which its feedback starts or ends."""
    onward: dict[Cell, list[Cell]] = defaultdict(list)
    back: dict[Cell, list[Cell]] = defaultdict(list)
    for link in grid.links:
        onward[link.start.cell].append(link.end.cell)
        back[link.end.cell].append(link.start.cell)

    def ends(cell: Cell, neighbours: dict[Cell, list[Cell]]) -> list[Cell]:
        found, pending = [], list(neighbours[cell])
        while pending:
            other = pending.pop()
            if other.path and not other.returns:
                found.append(other)
            else:
                pending += neighbours[other]
        return found

    return [(end, cell) for cell in grid.cells if cell.returns for end in ends(cell, onward) + ends(cell, back)]


class _Sifter:
    def __init__(self, grid: Grid, strands: dict[Cell, int], wishes: list[list[str]]) -> None:
        self.count = len(set(strands.values()))
        self.fresh_starts = min(11, _EFFORT // max(self.count, 1))
        within: dict[Pin | None, float] = {None: 0.0}
        for item in grid.level.items.values():
            pins = [*item.inputs, *item.outputs]
            within |= {pin: 0.2 * i / len(pins) for i, pin in enumerate(pins)}
        ends = [(a.start, a.end, b.start, b.end) for a, b in _rivals(grid)]
        self.rivals = np.array([[strands[end.cell] for end in four] for four in ends], int).reshape(-1, 4)
        self.walls = np.array([[end.wall for end in four] for four in ends]).reshape(-1, 4)
        self.within = np.array([[within[end.pin] for end in four] for four in ends]).reshape(-1, 4)
        self.links = np.array([(strands[k.start.cell], strands[k.end.cell]) for k in grid.links], int).reshape(-1, 2)
        stacked = [(upper, lower, _UNDERNEATH) for upper, lower in _feedback_ends(grid)]
        stacked += [(grid.blocks[a], grid.blocks[b], 1.0) for wish in wishes for a, b in combinations(wish[:30], 2)]
        # Other things being equal, sources go above the main path, the rest below it, and earlier blocks on top.
        for main in [link.end.cell for link in grid.links if link.is_main][:1]:
            for path, cell in grid.blocks.items():
                stacked.append((main, cell, _HABIT) if grid.level.items[path].inputs else (cell, main, _HABIT))
        stacked += [(a, b, _NEARNESS / 10) for a, b in pairwise(grid.blocks.values())]
        self.stacked = np.array([(strands[a], strands[b]) for a, b, _ in stacked], int).reshape(-1, 2)
        self.penalties = np.array([penalty for *_, penalty in stacked])
        self.involving = [
            [np.flatnonzero((table == strand).any(axis=1)) for table in (self.rivals, self.links, self.stacked)]
            for strand in range(self.count)
        ]

    def improved(self, ranks: Heights) -> Heights:
        for _ in range(8):
            before = ranks
            for strand in range(self.count):
                ranks = self._sifted(ranks, strand)
            if np.array_equal(before, ranks):
                break
        return ranks

    def _sifted(self, ranks: Heights, strand: int) -> Heights:
        rivals, links, stacked = self.involving[strand]
        others = np.concatenate([self.rivals[rivals], self.links[links], self.stacked[stacked]], axis=None)
        near = ranks[np.unique(others)]
        places = np.concatenate([[ranks[strand]], np.union1d(near - 0.5, near + 0.5)])
        trials = np.tile(ranks, (len(places), 1))
        trials[:, strand] = places
        best = trials[np.argmin(self._costs(trials, rivals, links, stacked).round(9))]
        return np.argsort(np.argsort(best)).astype(float)

    def total(self, ranks: Heights) -> float:
        everything = (np.arange(len(table)) for table in (self.rivals, self.links, self.stacked))
        return float(self._costs(ranks[None], *everything)[0])

    def _costs(self, trials: Heights, *rows: NDArray[np.intp]) -> Heights:
        rivals, links, stacked = rows
        # Going up one wall and down the other makes a channel a circle. Two chords cross if their ends alternate.
        a, b, c, d = np.moveaxis(self.walls[rivals] * (trials[:, self.rivals[rivals]] + self.within[rivals] + 1), 2, 0)
        crossings = ((a < c) ^ (b < c) ^ (a < d) ^ (b < d)).sum(axis=1)
        lengths = np.abs(np.diff(trials[:, self.links[links]])).sum(axis=(1, 2))
        upside_down = np.diff(trials[:, self.stacked[stacked]])[..., 0] < 0
        costs: Heights = crossings + _NEARNESS * lengths + upside_down @ self.penalties[stacked]
        return costs
