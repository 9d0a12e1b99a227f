"""The text view: each port with its type and rate, and the order of execution."""

from collections.abc import Iterator

from loopwright.blocks.boundary import Boundary
from loopwright.diagrams.drawing.lettering import printable
from loopwright.diagrams.drawing.outline import Item, Level, Outline, Traits
from loopwright.diagrams.drawing.styles import size_of
from loopwright.diagrams.system import System

_HEADINGS = ("block", "type", "port", "signal", "rate")


def render_listing(outline: Outline, level: Level) -> str:
    system = outline.system
    rows = [row for item in level.walk() for row in _rows(item, checked=system is not None)]
    lines = [printable(str(outline.diagram.name)) or "Diagram", "", *_table([_HEADINGS, *rows]), ""]
    if system:
        lines += _execution(system)
    else:
        lines += ["The diagram fails its checks, so types and rates are unknown."]
        lines += [printable(line) for line in outline.problem.splitlines()]
    return "\n".join([*lines, ""])


def _rows(item: Item, checked: bool) -> Iterator[tuple[str, ...]]:
    ports = [(f"in  {pin.port}", f"from {pin.source}" if pin.source else "open", "") for pin in item.inputs]
    for pin, traits in item.outputs.items():
        rate = f"every {traits.rate}" if traits.rate else "continuous"
        ports.append((f"out {pin.port}", *((_type(traits), rate) if checked else ("", ""))))
    for number, port in enumerate(ports or [("", "", "")]):
        yield (*(("", "") if number else (item.path, type(item.block).__name__)), *port)


def _type(traits: Traits) -> str:
    shape = f"[{size_of(traits)}]" if traits.shape else ""
    return ", ".join(filter(None, [traits.type.dtype.__name__ + shape, traits.type.unit, traits.type.kind]))


def _table(rows: list[tuple[str, ...]]) -> Iterator[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in (cells[0], ["-" * width for width in widths], *cells[1:]):
        yield "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()


def _execution(system: System) -> Iterator[str]:
    yield "Order of execution"
    in_loops = {end for loop in system.loops for end in loop}
    computed = (end for end in system.signals if not isinstance(system.flat.parts[end.block].block, Boundary))
    for number, end in enumerate(computed, 1):
        yield f"{number:4}  {printable(str(end))}" + "  (solved in an algebraic loop)" * (end in in_loops)
