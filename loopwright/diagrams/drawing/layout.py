"""From a level to a picture, in layers after Sugiyama, Tagawa and Toda (1981).

`flow` gives each block a column, `grid` adds lanes for long wires, `ordering` stacks them, `seating` and `symbols`
shape each block, `heights` sets y, and `channels` routes the wires between the columns, which sets x.
"""

from collections import defaultdict
from dataclasses import replace
from itertools import pairwise

from loopwright.blocks import Inport, Outport
from loopwright.diagrams.drawing.channels import Channel
from loopwright.diagrams.drawing.flow import Flow, find_flow
from loopwright.diagrams.drawing.forms import Tail, has_fixed_order
from loopwright.diagrams.drawing.geometry import Box, Figure, Line, Picture, Point, Wire, heading
from loopwright.diagrams.drawing.grid import Cell, Grid, Link
from loopwright.diagrams.drawing.heights import Heights
from loopwright.diagrams.drawing.ordering import find_order
from loopwright.diagrams.drawing.outline import Item, Level, Opened, Outline, Pin
from loopwright.diagrams.drawing.seating import Seats, find_seats
from loopwright.diagrams.drawing.styles import Styles
from loopwright.diagrams.drawing.symbols import Symbol, make_symbol

_MARGIN = 12


def lay_out(outline: Outline, path: str = "", opened: Opened = False) -> Picture:
    """The picture of a diagram, or of the subsystem at a path, with its legend. Its top left corner is the origin."""
    level, styles = _without_spare_outputs(outline.level(path, opened)), Styles(outline)
    picture = _level_picture(level, styles, wishes=[])
    box = picture.box
    legend = tuple(mark.moved(box.left, box.bottom + 22) for mark in styles.legend(level, box.width))
    page = Box.around([box, *(mark.box for mark in legend)]).grown(_MARGIN)
    title = path or str(outline.diagram.name)
    return picture._replace(box=page, legend=legend, title=title).moved(-page.left, -page.top)


def _without_spare_outputs(level: Level) -> Level:
    """A block that feeds others shows only the outputs that they read, and `y`. The rest are there to be recorded."""
    read = {source for source, _ in level.wires()}

    def tidied(item: Item) -> Item:
        if item.inside:
            return replace(item, inside=_without_spare_outputs(item.inside))
        if read.isdisjoint(item.outputs) or has_fixed_order(item):
            return item
        return replace(item, outputs={pin: t for pin, t in item.outputs.items() if pin in read or pin.port == "y"})

    return Level({path: tidied(item) for path, item in level.items.items()})


def _level_picture(level: Level, styles: Styles, wishes: list[list[str]]) -> Picture:
    flow = find_flow(level)
    level = _with_tail(level, flow)
    grid = Grid(level, flow)
    ranks = find_order(grid, wishes)
    symbols = {path: _symbol(level.items[path], seats, styles) for path, seats in find_seats(grid, ranks).items()}
    heights = Heights(grid, ranks, symbols)
    xs, corners = _spread(grid, symbols, heights)
    figures: dict[str, Figure] = {}
    insides = []
    for path, cell in grid.blocks.items():
        figure, _, inside = symbols[path]
        figures[path] = figure.moved(xs[path], heights.of_cell[cell])
        insides += [inside.moved(xs[path], heights.of_cell[cell])] if inside else []
    wires = [
        Wire(
            source, {pin: Line(points, styles.wire(level.traits(source))) for pin, points in _branches(routes).items()}
        )
        for source, routes in _routes(grid, figures, heights, corners).items()
    ]
    lines = (line for wire in wires for line in wire.branches.values())
    return Picture(
        Box.around([*(figure.box for figure in figures.values()), *(line.box for line in lines)]),
        [figure for figure in figures.values() if figure.marks] + [f for inside in insides for f in inside.figures],
        wires + [wire for inside in insides for wire in inside.wires],
    )


def _with_tail(level: Level, flow: Flow) -> Level:
    """Where the main path ends in feedback alone, add to it the arrow that by custom shows the loop's output."""
    if not flow.main or any(isinstance(item.block, Outport) for item in level.items.values()):
        return level
    last = level.items[flow.main[-1]]
    wired = {source for source, _ in level.wires()}
    if len(last.outputs) != 1 or not wired >= last.outputs.keys():
        return level
    (source,) = last.outputs
    tail = Item(str(source), Tail(), [Pin(str(source), "", source)], {})
    flow.columns[tail.path] = flow.columns[last.path] + 1
    flow.main.append(tail.path)
    return Level(level.items | {tail.path: tail})


def _symbol(item: Item, seats: Seats, styles: Styles) -> Symbol:
    # The ports inside should come in the order that suits the wires outside.
    wishes = [[f"{item.path}/{pin.port}" for pin in side] for side in (seats.left, seats.right)]
    wishes = [] if item.is_wrapper else wishes
    return make_symbol(item, seats, styles, _level_picture(item.inside, styles, wishes) if item.inside else None)


def _spread(
    grid: Grid, symbols: dict[str, Symbol], heights: Heights
) -> tuple[dict[str, float], dict[Link, list[Point]]]:
    """Lay columns and channels side by side. Returns the x of each block, and the corners of each link."""
    columns: dict[int, list[str]] = defaultdict(list)
    for path, cell in grid.blocks.items():
        columns[cell.first].append(path)
    channels: dict[int, dict[Link, tuple[float, float]]] = defaultdict(dict)
    for link in grid.links:
        channels[link.channel][link] = heights.of(link.start), heights.of(link.end)
    x, xs = 0.0, {}
    corners: dict[Link, list[Point]] = {}
    for column in range(-1, max(columns, default=0) + 1):
        extent = Box.around(symbols[path].figure.box for path in columns[column])
        for path in columns[column]:
            block, body = grid.level.items[path].block, symbols[path].figure.body
            flush = extent.left - body.left if isinstance(block, Inport) else 0
            xs[path] = x - extent.left + (extent.right - body.right if isinstance(block, Outport) else flush)
        x += extent.width
        channel = Channel(channels[column])
        corners |= {link: channel.corners(link, x) for link in channels[column]}
        x += channel.width
    return xs, corners


def _routes(
    grid: Grid, figures: dict[str, Figure], heights: Heights, corners: dict[Link, list[Point]]
) -> dict[Pin, dict[Pin, list[Point]]]:
    """For each signal, the whole way to each of its readers."""
    routes: dict[Pin, dict[Pin, list[Point]]] = defaultdict(dict)
    to_lane: dict[Cell, list[Point]] = {}
    for link in grid.links:
        start, end = link.start, link.end
        way = ([figures[start.cell.path].pins[start.pin]] if start.pin else to_lane[start.cell]) + corners[link]
        if end.pin:
            x, y = figures[end.cell.path].pins[end.pin]
            routes[link.signal][end.pin] = way + list(dict.fromkeys([(x, heights.of(end)), (x, y)]))
        else:
            to_lane[end.cell] = way
    return routes


def _branches(routes: dict[Pin, list[Point]]) -> dict[Pin, tuple[Point, ...]]:
    """Each route from the point where it leaves the routes before it."""
    reached: dict[tuple[Point, Point], Point] = {}
    branches = {}
    for pin, route in routes.items():
        rest = list(route)
        for start, end in pairwise(route):
            ray = start, heading(start, end)
            furthest = reached.get(ray, start)
            if heading(furthest, end) != ray[1]:
                rest.pop(0)
            else:
                rest[0] = furthest if rest[0] == start and ray in reached else rest[0]
                reached[ray] = end
        branches[pin] = tuple(rest)
    return branches
