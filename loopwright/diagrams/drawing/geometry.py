"""A picture as plain data, in CSS pixels with y downwards. The renderers know only the four kinds of `Mark`."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Self

from loopwright.diagrams.drawing.lettering import text_width
from loopwright.diagrams.drawing.outline import Pin

GRID = 8
"""Every pin and every lane lies on a multiple of this in y, so a wire is either straight or has a clear step."""
PITCH = 2 * GRID
"""The distance between neighbouring pins or lanes."""

INK, GREY, WHITE = "#1a1a1a", "#555555", "#ffffff"
DASH = (5.0, 3.0)

Point = tuple[float, float]


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @classmethod
    def centred(cls, width: float, height: float) -> Self:
        return cls(-width / 2, -height / 2, width / 2, height / 2)

    @classmethod
    def around(cls, boxes: Iterable[Box]) -> Self:
        lefts, tops, rights, bottoms = zip(*(list(boxes) or [Box(0, 0, 0, 0)]), strict=True)
        return cls(min(lefts), min(tops), max(rights), max(bottoms))

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def grown(self, margin: float) -> Box:
        return Box(self.left - margin, self.top - margin, self.right + margin, self.bottom + margin)

    def moved(self, dx: float, dy: float) -> Box:
        return Box(self.left + dx, self.top + dy, self.right + dx, self.bottom + dy)


class Pen(NamedTuple):
    colour: str = INK
    width: float = 1.2
    dashed: bool = False


class Line(NamedTuple):
    """Straight pieces through some points. With a fill, it is closed."""

    points: tuple[Point, ...]
    pen: Pen = Pen()
    fill: str | None = None

    @property
    def box(self) -> Box:
        return Box.around(Box(x, y, x, y) for x, y in self.points)

    def moved(self, dx: float, dy: float) -> Self:
        return self._replace(points=tuple((x + dx, y + dy) for x, y in self.points))


class Rectangle(NamedTuple):
    box: Box
    pen: Pen = Pen()
    fill: str = WHITE
    rounding: float = 0

    def moved(self, dx: float, dy: float) -> Self:
        return self._replace(box=self.box.moved(dx, dy))


class Circle(NamedTuple):
    x: float
    y: float
    radius: float
    pen: Pen = Pen()
    fill: str = WHITE

    @property
    def box(self) -> Box:
        return Box(self.x, self.y, self.x, self.y).grown(self.radius)

    def moved(self, dx: float, dy: float) -> Self:
        return self._replace(x=self.x + dx, y=self.y + dy)


class Text(NamedTuple):
    """One line of text, whose middle is at `y`."""

    x: float
    y: float
    text: str
    size: float
    align: float = 0.5
    """The share of the text that lies left of `x`: 0, 0.5 or 1."""
    colour: str = INK

    @property
    def baseline(self) -> float:
        return self.y + 0.33 * self.size

    @property
    def box(self) -> Box:
        width = text_width(self.text, self.size)
        return Box(-self.align * width, -self.size / 2, (1 - self.align) * width, self.size / 2).moved(self.x, self.y)

    def moved(self, dx: float, dy: float) -> Self:
        return self._replace(x=self.x + dx, y=self.y + dy)


Mark = Line | Rectangle | Circle | Text


class Figure(NamedTuple):
    """A block as it is drawn."""

    path: str
    body: Box
    marks: list[Mark]
    pins: dict[Pin, Point]
    """Where each wire touches the body."""
    is_subsystem: bool = False
    is_opened: bool = False

    @property
    def box(self) -> Box:
        return Box.around([self.body, *(mark.box for mark in self.marks)])

    def moved(self, dx: float, dy: float) -> Self:
        pins = {pin: (x + dx, y + dy) for pin, (x, y) in self.pins.items()}
        return self._replace(body=self.body.moved(dx, dy), marks=[m.moved(dx, dy) for m in self.marks], pins=pins)


class Wire(NamedTuple):
    """One signal, with a branch to each input that it reaches. All branches but the first start on an earlier one."""

    source: Pin
    branches: dict[Pin, Line]

    @property
    def marks(self) -> Iterator[Mark]:
        for number, line in enumerate(self.branches.values()):
            yield from arrow(line)
            if number:
                yield Circle(*line.points[0], 1.4 + line.pen.width, Pen(width=0), line.pen.colour)

    def moved(self, dx: float, dy: float) -> Self:
        return self._replace(branches={pin: line.moved(dx, dy) for pin, line in self.branches.items()})


class Picture(NamedTuple):
    """An opened subsystem comes before the figures inside it."""

    box: Box
    figures: list[Figure]
    wires: list[Wire]
    legend: tuple[Mark, ...] = ()
    title: str = ""

    @property
    def marks(self) -> Iterator[Mark]:
        """From the back to the front."""
        yield from (mark for figure in self.figures for mark in figure.marks)
        yield from (mark for wire in self.wires for mark in wire.marks)
        yield from self.legend

    def moved(self, dx: float, dy: float) -> Self:
        return self._replace(
            box=self.box.moved(dx, dy),
            figures=[figure.moved(dx, dy) for figure in self.figures],
            wires=[wire.moved(dx, dy) for wire in self.wires],
            legend=tuple(mark.moved(dx, dy) for mark in self.legend),
        )


def heading(start: Point, end: Point) -> Point:
    """The unit step along a horizontal or vertical segment."""
    return (end[0] > start[0]) - (end[0] < start[0]), (end[1] > start[1]) - (end[1] < start[1])


def arrow(line: Line) -> list[Mark]:
    """A line that ends in an arrowhead. The shaft stops short, so that it does not blunt the tip."""
    *start, (x, y) = line.points
    dx, dy = heading(start[-1], (x, y))
    length, half = 6.5 + line.pen.width, 2.2 + line.pen.width * 0.7
    back_x, back_y = x - dx * length, y - dy * length
    head = ((x, y), (back_x + dy * half, back_y + dx * half), (back_x - dy * half, back_y - dx * half))
    return [line._replace(points=(*start, (back_x + dx, back_y + dy))), Line(head, Pen(width=0), line.pen.colour)]
