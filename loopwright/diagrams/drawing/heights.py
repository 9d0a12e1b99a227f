"""The y of every block, lane and pin."""

import math
from collections import defaultdict
from itertools import pairwise

from loopwright.diagrams.drawing.geometry import GRID, PITCH
from loopwright.diagrams.drawing.grid import Cell, Grid, Link, Terminal
from loopwright.diagrams.drawing.outline import Pin
from loopwright.diagrams.drawing.springs import Springs
from loopwright.diagrams.drawing.symbols import Symbol

_CLEARANCE = 12
_MAIN_PULL, _ELBOW_PULL, _PACKING = 1000, 0.2, 0.01


class Heights:
    def __init__(self, grid: Grid, ranks: dict[Cell, float], symbols: dict[str, Symbol]) -> None:
        self._offsets: dict[Pin | None, float] = {None: 0}
        """How far below its cell's y a pin's wire runs."""
        self._extents = dict.fromkeys(grid.cells, (0.0, 0.0))
        for path, (figure, elbows, _) in symbols.items():
            self._offsets |= {pin: elbows.get(pin, y) for pin, (_, y) in figure.pins.items()}
            ys = [figure.box.top, figure.box.bottom, *elbows.values()]
            self._extents[grid.blocks[path]] = min(ys), max(ys)
        self._columns: dict[int, list[Cell]] = defaultdict(list)
        for cell in sorted(grid.cells, key=ranks.__getitem__):
            for column in cell.columns:
                self._columns[column].append(cell)
        elbows = {pin: y for symbol in symbols.values() for pin, y in symbol.elbows.items()}
        self.of_cell = self._settle(grid, elbows)
        for link in grid.links:
            if link.end.pin in elbows:
                self._stretch_elbow(link)

    def of(self, terminal: Terminal) -> float:
        return self.of_cell[terminal.cell] + self._offsets[terminal.pin]

    def _settle(self, grid: Grid, elbows: dict[Pin, float]) -> dict[Cell, float]:
        springs = Springs(grid.cells)
        for upper, lower in dict.fromkeys(pair for cells in self._columns.values() for pair in pairwise(cells)):
            gap = math.ceil(max(self._extents[upper][1] - self._extents[lower][0] + _CLEARANCE, PITCH) / GRID)
            springs.keep(upper, lower, gap)
            springs.pull(upper, lower, gap, _PACKING)
        for _, _, start, end, is_main in grid.links:
            weight = _MAIN_PULL if is_main else _ELBOW_PULL if end.pin in elbows or start.wall == end.wall else 1
            springs.pull(start.cell, end.cell, (self._offsets[start.pin] - self._offsets[end.pin]) / GRID, weight)
        return {cell: GRID * y for cell, y in springs.settle().items()}

    def _stretch_elbow(self, link: Link) -> None:
        """Let a wire reach a circle with one turn instead of three, if only lanes lie in the way."""
        circle, pin = link.end.cell, link.end.pin
        now, wanted = self.of(link.end), self.of(link.start)
        if (wanted - now) * self._offsets[pin] <= 0:
            return
        for cell in self._columns[circle.first]:
            top, bottom = (self.of_cell[cell] + edge for edge in self._extents[cell])
            if cell.path and cell is not circle:
                blocked = top - GRID < max(now, wanted) and min(now, wanted) < bottom + GRID
            else:
                blocked = not cell.path and top == wanted and cell is not link.start.cell
            if blocked:
                return
        offset = self._offsets[pin] = wanted - self.of_cell[circle]
        self._extents[circle] = min(self._extents[circle][0], offset), max(self._extents[circle][1], offset)
