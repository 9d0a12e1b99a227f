"""Finding the geometric faults of a picture, with no knowledge of how it was laid out."""

import math
from itertools import combinations, pairwise

from loopwright.diagrams.drawing.geometry import Box, Circle, Text
from loopwright.diagrams.drawing.layout import lay_out
from loopwright.diagrams.drawing.outline import Outline


def picture_of(diagram, opened=False, level=""):
    return lay_out(Outline(diagram), level, opened)


def overlap(a, b, by=0.01):
    return a.left + by < b.right and b.left + by < a.right and a.top + by < b.bottom and b.top + by < a.bottom


def holds(outer, inner):
    return Box.around([outer.grown(0.01), inner]) == outer.grown(0.01)


def segments(wire):
    return [
        Box(min(a[0], b[0]), min(a[1], b[1]), max(a[0], b[0]), max(a[1], b[1]))
        for line in wire.branches.values()
        for a, b in pairwise(line.points)
    ]


def is_within(path, figure):
    return figure.is_opened and path.startswith(figure.path + "/")


def faults(picture):
    return [*_of_boxes(picture), *_of_labels(picture), *_of_wires(picture), *_of_pairs_of_wires(picture)]


def _of_boxes(picture):
    for figure in picture.figures:
        if not holds(picture.box, figure.box):
            yield f"{figure.path} is off the page"
    for a, b in combinations(picture.figures, 2):
        if is_within(b.path, a):
            if not holds(a.body, b.box):
                yield f"{b.path} sticks out of {a.path}"
        elif overlap(a.box, b.box):
            yield f"{a.path} overlaps {b.path}"


def _of_labels(picture):
    labels = [(figure, mark) for figure in picture.figures for mark in figure.marks if isinstance(mark, Text)]
    labels += [(None, mark) for mark in picture.legend if isinstance(mark, Text)]
    boxes = [text.box for _, text in labels]
    for (i, a), (j, b) in combinations(enumerate(boxes), 2):
        if overlap(a, b):
            yield f"the label {labels[i][1].text} overlaps {labels[j][1].text}"
    pieces = [(wire, piece) for wire in picture.wires for piece in segments(wire)]
    for (owner, text), box in zip(labels, boxes, strict=True):
        yield from (f"{wire.source} strikes out {text.text}" for wire, piece in pieces if overlap(piece.grown(1), box))
        for figure in picture.figures:
            if figure is owner and isinstance(figure.marks[0], Circle):
                continue
            at_home = owner and (figure is owner or is_within(owner.path, figure)) and holds(figure.body, box)
            if overlap(figure.body, box) and not at_home:
                yield f"the label {text.text} is on the edge of {figure.path}"


def _of_wires(picture):
    figures = {figure.path: figure for figure in picture.figures}
    for wire in picture.wires:
        pieces, drawn = segments(wire), []
        for pin, line in wire.branches.items():
            start = Box(*line.points[0], *line.points[0])
            if not (any(holds(p, start) for p in drawn) if drawn else _is_at(figures, wire.source, line.points[0])):
                yield f"the branch to {pin} starts nowhere"
            if pin.port and not _is_at(figures, pin, line.points[-1]):
                yield f"the branch to {pin} misses it"
            drawn = pieces[: len(drawn) + len(line.points) - 1]
        for piece in pieces:
            if (piece.width > 0) == (piece.height > 0):
                yield f"{wire.source} has a segment that is slanted or empty"
            if not holds(picture.box, piece):
                yield f"{wire.source} is off the page"
            for figure in picture.figures:
                if not holds(figure.body, piece) if is_within(wire.source.path, figure) else _cuts(piece, figure):
                    yield f"{wire.source} runs through {figure.path}"


def _cuts(piece, figure):
    if isinstance(circle := figure.marks[0], Circle):
        nearest = min(max(circle.x, piece.left), piece.right), min(max(circle.y, piece.top), piece.bottom)
        return math.dist(nearest, (circle.x, circle.y)) < circle.radius - 0.01
    return overlap(piece, figure.body)


def _is_at(figures, pin, point):
    """Whether a point is that pin's and no other's, and on the edge of its block."""
    figure = figures[pin.path]
    spot = Box(*point, *point)
    on_edge = not _cuts(spot, figure) and _cuts(spot.grown(0.5), figure)
    return on_edge and [other for other, at in figure.pins.items() if math.dist(at, point) < 4] == [pin]


def _of_pairs_of_wires(picture):
    """Two signals may cross at right angles, and otherwise keep their distance."""
    pieces = [(wire.source, piece) for wire in picture.wires for piece in segments(wire)]
    for (first, a), (second, b) in combinations(pieces, 2):
        if first != second and overlap(a.grown(3), b) and not (_crosses(a, b) or _crosses(b, a)):
            yield f"{first} touches {second}"


def _crosses(across, down):
    return across.left + 3 < down.left == down.right < across.right - 3 and down.top + 3 < across.top < down.bottom - 3


def crossings(picture):
    pieces = [(wire.source, piece) for wire in picture.wires for piece in segments(wire)]
    return sum(first != second and _crosses(a, b) for first, a in pieces for second, b in pieces)
