"""The symbol of each block, centred on the origin, with its pins."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from loopwright.blocks import Demux, Gain, Inport, Mux, Outport
from loopwright.blocks.boundary import Boundary
from loopwright.diagrams.drawing import forms
from loopwright.diagrams.drawing.geometry import (
    GREY,
    GRID,
    INK,
    PITCH,
    WHITE,
    Box,
    Circle,
    Figure,
    Line,
    Mark,
    Pen,
    Picture,
    Point,
    Rectangle,
    Text,
    arrow,
)
from loopwright.diagrams.drawing.lettering import TIMES, printable
from loopwright.diagrams.drawing.outline import Item, Pin
from loopwright.diagrams.drawing.seating import Seats
from loopwright.diagrams.drawing.styles import Styles, size_of

_CAPTION, _NAME, _SMALL = 12, 10, 8.5
_LINE_HEIGHT = 15
_STUB = 18
_LONGEST_PORT = 32
_SUBSYSTEM_FILL = "#eef1f5"
_FRAME_FILLS = ("#f6f8fa", "#eceff4")


class Symbol(NamedTuple):
    figure: Figure
    elbows: dict[Pin, float]
    """For a pin on top of a circle or under it, the y at which its wire turns towards it."""
    inside: Picture | None = None


def make_symbol(item: Item, seats: Seats, styles: Styles, inside: Picture | None) -> Symbol:
    pen = styles.block(item)
    if isinstance(item.block, forms.Tail):
        return Symbol(Figure(item.path, Box(0, 0, 0, 0), [], dict.fromkeys(item.inputs, (0, 0))), {})
    if inside:
        symbol = _frame(item, seats, inside)
    elif forms.is_junction(item):
        symbol = _junction(item, seats, pen)
    else:
        symbol = Symbol(_plain(item, seats, pen), {})
    if forms.shows_name(item) and not inside:
        symbol.figure.marks.append(_name(item, symbol))
    symbol.figure.marks.extend(_wire_marks(item, symbol.figure, seats, styles))
    return symbol


def _plain(item: Item, seats: Seats, pen: Pen) -> Figure:
    rows = max(len(seats.left), len(seats.right), 1)
    if isinstance(item.block, Gain) and rows == 1:
        body, marks = _triangle(item, pen, -1 if seats.mirrored else 1)
    elif isinstance(item.block, Mux | Demux):
        body = Box.centred(5, rows * PITCH + GRID)
        marks = [Rectangle(body, pen, pen.colour)]
    elif isinstance(item.block, Boundary):
        text = Text(0, 0, printable(forms.caption(item), 40), 11)
        body = Box.centred(max(text.box.width + 18, 30), rows * PITCH + 4)
        marks = [Rectangle(body, pen._replace(colour=INK), rounding=10), text]
    else:
        body, marks = _box(item, seats, pen)
    pins = {pin: (body.left, y) for pin, y in _rows(seats.left)} | {
        pin: (body.right, y) for pin, y in _rows(seats.right)
    }
    return Figure(item.path, body, marks, pins, is_subsystem=item.can_open)


def _rows(pins: list[Pin]) -> Iterator[tuple[Pin, float]]:
    return ((pin, (2 * row + 1 - len(pins)) * GRID) for row, pin in enumerate(pins))


def _triangle(item: Item, pen: Pen, direction: int) -> tuple[Box, list[Mark]]:
    text = Text(0, 0, printable(forms.caption(item), 16), 11)
    height = 34 if text.box.width < 24 else 44
    # The text's far corners must stay within the sloping sides.
    body = Box.centred(max(34, (text.box.width + 6) / (1 - text.size / height)), height)
    back, tip = direction * body.left, direction * body.right
    middle = back + direction * max(text.box.width / 2 + 4, 11)
    return body, [Line(((back, body.top), (tip, 0), (back, body.bottom)), pen, WHITE), text.moved(middle, 0)]


def _box(item: Item, seats: Seats, pen: Pen) -> tuple[Box, list[Mark]]:
    face = _face(item)
    room = Box.around(mark.box for mark in face)
    left, right = (list(_port_names(item, pins, align)) for pins, align in ((seats.left, 0), (seats.right, 1)))
    on_left, on_right = (max((text.box.width + 2 for text in names), default=0) for names in (left, right))
    rows = max(len(seats.left), len(seats.right))
    body = Box.centred(max(on_left + room.width + on_right + 20, 38), max(room.height + 14, rows * PITCH + GRID, 34))
    marks: list[Mark] = [Rectangle(body, pen)]
    if item.can_open:
        marks = [Rectangle(body, pen._replace(width=1.8), _SUBSYSTEM_FILL, rounding=4)]
    marks += [mark.moved((on_left - on_right) / 2, 0) for mark in face]
    marks += [text.moved(body.left + 4, 0) for text in left] + [text.moved(body.right - 4, 0) for text in right]
    return body, marks


def _port_names(item: Item, pins: list[Pin], align: float) -> Iterator[Text]:
    signs = forms.signs(item)
    for pin, y in _rows(pins):
        if pin.port in signs:
            yield Text(0, y, signs[pin.port], _CAPTION, align)
        elif item.has_several_ports and not signs and (len(pins) > 1 or pin.port not in ("u", "y")):
            yield Text(0, y, printable(pin.port, _LONGEST_PORT), _SMALL, align, GREY)


def _face(item: Item) -> list[Mark]:
    if curve := forms.icon(item):
        return [Line(tuple((12 * x, -9 * y) for x, y in curve), Pen(width=1.1))]
    if fraction := forms.fraction(item):
        above, below = Text(0, -9, fraction[0], _CAPTION), Text(0, 9, fraction[1], _CAPTION)
        half = max(above.box.right, below.box.right) + 2
        return [above, Line(((-half, 0), (half, 0)), Pen(width=0.8)), below]
    lines = forms.caption_lines(item)
    return [Text(0, (row - (len(lines) - 1) / 2) * _LINE_HEIGHT, line, _CAPTION) for row, line in enumerate(lines)]


def _junction(item: Item, seats: Seats, pen: Pen) -> Symbol:
    level = seats.left.index(seats.centre) if seats.centre else 0
    heights = {pin: (row - level) * PITCH for row, pin in enumerate(seats.left)}
    radius = max(14, *(abs(y) + 7 for y in heights.values()))
    pins: dict[Pin, Point] = {pin: (-math.sqrt(radius**2 - y**2), y) for pin, y in heights.items()}
    elbows = {}
    for pin, side in ((seats.top, -1), (seats.bottom, 1)):
        if pin:
            pins[pin], elbows[pin] = (0, side * radius), side * float(math.ceil(radius / GRID) * GRID + PITCH)
    signs, inwards = forms.signs(item), 1 - (6 if len(heights) == 1 else 9) / radius
    marks: list[Mark] = [Circle(0, 0, radius, pen)]
    if set(signs.values()) == {TIMES}:
        marks.append(Text(0, 0, TIMES, 16))
    else:
        marks += [Text(x * inwards, y * inwards, signs[pin.port], _SMALL) for pin, (x, y) in pins.items()]
    pins |= dict.fromkeys(item.outputs, (radius, 0))
    return Symbol(Figure(item.path, marks[0].box, marks, pins), elbows)


def _frame(item: Item, seats: Seats, inside: Picture) -> Symbol:
    """An opened subsystem. Its Inports and Outports sit on its walls, and the wires outside end on them.

    A wrapper's ports are its own, so they have rows under the diagram that it holds.
    """
    assert item.inside
    kinds = [] if item.is_wrapper else [inner.block for inner in item.inside.items.values()]
    left, right = (0 if any(isinstance(block, wall) for block in kinds) else PITCH for wall in (Inport, Outport))
    inside = inside.moved((left - right - inside.box.left - inside.box.right) / 2, 0)
    body = Box(inside.box.left - left, inside.box.top - 30, inside.box.right + right, inside.box.bottom + 12)
    if item.is_wrapper:
        body, pins, labels = _with_own_ports(body, seats)
    else:
        middles = {figure.path: round((figure.body.top + figure.body.bottom) / 2) for figure in inside.figures}
        walls = dict.fromkeys(item.inputs, body.left) | dict.fromkeys(item.outputs, body.right)
        pins, labels = {pin: (x, middles[f"{item.path}/{pin.port}"]) for pin, x in walls.items()}, []
    title = Text(body.left + 8, body.top + 12, item.name, 11, align=0)
    while title.box.right > body.right - 4 and len(title.text) > 1:
        title = title._replace(text=printable(item.name, len(title.text) - 1))
    frame = Rectangle(body, Pen("#8a93a0", 1), _FRAME_FILLS[item.path.count("/") % 2], rounding=4)
    return Symbol(Figure(item.path, body, [frame, title, *labels], pins, is_subsystem=True, is_opened=True), {}, inside)


def _with_own_ports(body: Box, seats: Seats) -> tuple[Box, dict[Pin, Point], list[Text]]:
    """A frame that has grown to take the ports, with their pins and names."""
    first = math.ceil(body.bottom / GRID) * GRID
    names = {
        pin: Text(0, first + row * PITCH, printable(pin.port, _LONGEST_PORT), _SMALL, align, GREY)
        for side, align in ((seats.left, 0), (seats.right, 1))
        for row, pin in enumerate(side)
    }
    half = max([body.right, *(name.box.width + GRID for name in names.values())])
    body = Box(-half, body.top, half, first + max(len(seats.left), len(seats.right)) * PITCH)
    pins = {pin: (half if name.align else -half, name.y) for pin, name in names.items()}
    return body, pins, [name.moved(half - 4 if name.align else 4 - half, 0) for name in names.values()]


def _name(item: Item, symbol: Symbol) -> Text:
    """Under the block. By a circle, wherever no wire is."""
    body, name = symbol.figure.body, Text(0, 0, printable(item.name, 32), _NAME, colour=GREY)
    if not any(y > 0 for y in symbol.elbows.values()):
        return name.moved(0, body.bottom + 9)
    if len(symbol.elbows) == 1:
        return name.moved(0, body.top - 9)
    return name._replace(align=0).moved(8, body.top - 6)


def _wire_marks(item: Item, figure: Figure, seats: Seats, styles: Styles) -> Iterator[Mark]:
    """The size of each array, where it leaves the block, and a short arrow at each port that has no wire."""
    for pin, (x, y) in figure.pins.items():
        outwards = 1 if forms.faces_right(item, pin, seats.mirrored) else -1
        pen, length = Pen(GREY, 1.1), float(_STUB)
        if pin.is_output:
            pen = styles.wire(item.outputs[pin])
            if size := size_of(item.outputs[pin]):
                label = Text(x + 5 * outwards, y - 7, size, _SMALL, (1 - outwards) / 2, pen.colour)
                length = max(length, label.box.width + 15)
                yield label
        if pin in seats.unwired:
            stub = ((x, y), (x + outwards * length, y))
            yield from arrow(Line(stub if pin.is_output else stub[::-1], pen))
