"""Where on its block each pin sits, once it is known what lies above what."""

from collections import defaultdict
from dataclasses import dataclass, replace
from statistics import median_low

from loopwright.diagrams.drawing.forms import faces_right, has_fixed_order, is_junction
from loopwright.diagrams.drawing.grid import Cell, Grid, Terminal
from loopwright.diagrams.drawing.outline import Item, Pin


@dataclass
class Seats:
    left: list[Pin]
    right: list[Pin]
    """Both from the top."""
    mirrored: bool
    unwired: set[Pin]
    top: Pin | None = None
    bottom: Pin | None = None
    centre: Pin | None = None
    """The input of a circle that is level with its output."""


def find_seats(grid: Grid, ranks: dict[Cell, float]) -> dict[str, Seats]:
    partners: dict[Pin | None, list[tuple[Terminal, Terminal]]] = defaultdict(list)
    for link in grid.links:
        partners[link.start.pin].append((link.start, link.end))
        partners[link.end.pin].append((link.end, link.start))
    rows = {pin: row for item in grid.level.items.values() for row, pin in enumerate([*item.inputs, *item.outputs])}

    def bearing(own: Terminal, other: Terminal) -> tuple[int, float, int]:
        """Sorts wires so that they do not cross: those that turn back upwards, then go on, then turn back down."""
        rise, row = ranks[other.cell] - ranks[own.cell], rows[other.pin] if other.pin else 0
        return (0, rise, row) if own.wall != other.wall else (-1 if rise < 0 else 1, -rise, -row)

    seats = {}
    for path, cell in sorted(grid.blocks.items(), key=lambda entry: entry[1].first):
        item = grid.level.items[path]
        pins = [*item.inputs, *item.outputs]
        bearings = {pin: median_low([bearing(*ends) for ends in partners[pin]] or [(0, 0.0, -1)]) for pin in pins}
        if not has_fixed_order(item):
            pins.sort(key=bearings.__getitem__)
        rows |= {pin: row for row, pin in enumerate(pins)}
        right = [pin for pin in pins if faces_right(item, pin, cell.returns)]
        unwired = {pin for pin in pins if not partners[pin]}
        seats[path] = Seats([pin for pin in pins if pin not in right], right, cell.returns, unwired)
        if is_junction(item):
            seats[path] = _round_circle(item, seats[path], grid, bearings)
    return seats


def _round_circle(item: Item, seats: Seats, grid: Grid, bearings: dict[Pin, tuple[int, float, int]]) -> Seats:
    bottom = next((pin for pin in item.inputs if pin in grid.from_below), None)
    left = [pin for pin in seats.left if pin != bottom]
    centre = min(left, key=lambda pin: (pin not in grid.main, abs(bearings[pin][0]), abs(bearings[pin][1])))
    top = left.pop(0) if left[0] != centre else None
    if not bottom and left[-1] != centre:
        bottom = left.pop()
    return replace(seats, left=left, top=top, bottom=bottom, centre=centre)
