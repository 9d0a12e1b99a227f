"""A picture as PNG or PDF, through matplotlib. It leaves pyplot, and the user's settings, alone."""

import math
import pathlib

import matplotlib.style
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.patches import BoxStyle
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from loopwright.diagrams.drawing.geometry import DASH, Box, Circle, Line, Picture, Rectangle, Text
from loopwright.diagrams.drawing.lettering import font_file

_PIXELS_PER_INCH = 96
_POINTS_PER_PIXEL = 72 / _PIXELS_PER_INCH
_ZOOM, _MAX_SIDE, _MAX_AREA = 2.5, 60_000, 40e6
"""A PNG has 2.5 dots to the pixel, or fewer if it would pass these limits."""
_STYLE = {
    "pdf.fonttype": 42,  # Keeps the text searchable, and journals refuse the default, Type 3.
    "path.snap": False,
    "text.hinting": "none",  # Hinted letters are wider than they were measured.
}


def paint(picture: Picture, path: pathlib.Path) -> None:
    marks = list(picture.marks)
    width, height = picture.box.width, picture.box.height
    zoom = min(_ZOOM, _MAX_SIDE / max(width, height), math.sqrt(_MAX_AREA / (width * height)))
    with matplotlib.style.context(["default", _STYLE]):
        figure = Figure(figsize=(width / _PIXELS_PER_INCH, height / _PIXELS_PER_INCH))
        place = Affine2D().scale(1 / width, -1 / height).translate(0, 1) + figure.transFigure
        shapes = _shapes([mark for mark in marks if not isinstance(mark, Text)])
        shapes.set_transform(place)
        figure.add_artist(shapes)
        font = FontProperties(fname=font_file())
        # FreeType refuses letters of less than a dot, which nobody could read anyway.
        for text in (m for m in marks if isinstance(m, Text) and (path.suffix.lower() == ".pdf" or m.size * zoom > 2)):
            figure.text(
                text.box.left,
                text.baseline,
                text.text,
                transform=place,
                fontproperties=font,
                fontsize=text.size * _POINTS_PER_PIXEL,
                color=text.colour,
                parse_math=False,
            )
        undated = {"CreationDate": None} if path.suffix.lower() == ".pdf" else {}
        figure.savefig(path, dpi=zoom * _PIXELS_PER_INCH, metadata=undated)


def _shapes(marks: list[Line | Rectangle | Circle]) -> PathCollection:
    pens = [mark.pen for mark in marks]
    return PathCollection(
        [_path(mark) for mark in marks],
        facecolors=[mark.fill or "none" for mark in marks],
        edgecolors=[pen.colour for pen in pens],
        linewidths=[pen.width * _POINTS_PER_PIXEL for pen in pens],
        # matplotlib measures dashes in line widths.
        linestyles=[(0, [length / pen.width for length in DASH]) if pen.dashed else "-" for pen in pens] or "-",
        joinstyle="miter",
    )


def _path(mark: Line | Rectangle | Circle) -> Path:
    match mark:
        case Line(points, _, fill):
            return Path([*points, points[0]], closed=True) if fill else Path(points)
        case Circle(x, y, radius):
            return Path.circle((x, y), radius)
        case Rectangle(box, _, _, rounding):
            return _rounded(box, rounding)


def _rounded(box: Box, rounding: float) -> Path:
    path: Path = BoxStyle.Round(0, rounding)(box.left, box.top, box.width, box.height, 1)
    return path
