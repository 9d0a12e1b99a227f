"""A picture as SVG. It has no ids, styles or scripts, so any number can share a page."""

from collections.abc import Iterable
from html import escape

from loopwright.diagrams.drawing.geometry import DASH, Circle, Figure, Line, Mark, Pen, Picture, Rectangle, Text
from loopwright.diagrams.drawing.lettering import printable

_Attributes = dict[str, str | float]

_FONTS = "'DejaVu Sans', Helvetica, Arial, sans-serif"
_ANCHORS = {0: "start", 0.5: "middle", 1: "end"}


def render_svg(picture: Picture) -> str:
    width, height = round(picture.box.width), round(picture.box.height)
    parts = [
        _element("title", _written(picture.title or "Block diagram")),
        _element("rect", width=width, height=height, fill="white"),
        *map(_figure, picture.figures),
        *(
            _group(wire.marks, str(wire.source), class_="lw-wire", data_signal=str(wire.source))
            for wire in picture.wires
        ),
        *([_group(picture.legend, "Legend", class_="lw-legend")] if picture.legend else []),
    ]
    page: _Attributes = {"width": width, "height": height, "viewBox": f"0 0 {width} {height}", "font_family": _FONTS}
    content = "\n".join(["", *parts, ""])
    return _element("svg", content, xmlns="http://www.w3.org/2000/svg", class_="lw-diagram", **page) + "\n"


def _figure(figure: Figure) -> str:
    classes = "lw-block" + " lw-subsystem" * figure.is_subsystem + " lw-opened" * figure.is_opened
    return _group(figure.marks, figure.path, class_=classes, data_path=figure.path)


def _group(marks: Iterable[Mark], tooltip: str, **attributes: str) -> str:
    return _element("g", _element("title", _written(tooltip)) + "".join(map(_mark, marks)), **attributes)


def _mark(mark: Mark) -> str:
    match mark:
        case Text(x, _, text, size, align, colour):
            style: _Attributes = {"font_size": size, "text_anchor": _ANCHORS[align], "fill": colour}
            return _element("text", _written(text), x=x, y=mark.baseline, **style)
        case Line(points, pen, fill):
            listed = " ".join(f"{_written(x)},{_written(y)}" for x, y in points)
            return _element("polygon" if fill else "polyline", "", points=listed, **_paint(pen, fill))
        case Rectangle(box, pen, fill, rounding):
            place = {"x": box.left, "y": box.top, "width": box.width, "height": box.height, "rx": rounding}
            return _element("rect", "", **place, **_paint(pen, fill))
        case Circle(x, y, radius, pen, fill):
            return _element("circle", "", cx=x, cy=y, r=radius, **_paint(pen, fill))


def _paint(pen: Pen, fill: str | None) -> _Attributes:
    paint: _Attributes = {"fill": fill or "none"}
    if pen.width:
        paint |= {"stroke": pen.colour, "stroke_width": pen.width}
    if pen.dashed:
        paint["stroke_dasharray"] = " ".join(map(_written, DASH))
    return paint


def _element(tag: str, content: str = "", /, **attributes: str | float) -> str:
    """`content` is markup. Attributes are escaped here."""
    listed = "".join(f' {name.strip("_").replace("_", "-")}="{_written(v)}"' for name, v in attributes.items())
    return f"<{tag}{listed}>{content}</{tag}>" if content else f"<{tag}{listed}/>"


def _written(value: str | float) -> str:
    return escape(printable(value)) if isinstance(value, str) else f"{value:.2f}".rstrip("0").rstrip(".")
