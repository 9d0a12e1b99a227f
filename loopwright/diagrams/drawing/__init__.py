"""Drawings of diagrams: SVG, PNG and PDF, the languages of Graphviz and Mermaid, and a text view."""

from collections.abc import Callable
from pathlib import Path

from loopwright import files
from loopwright.diagrams.diagram import Diagram
from loopwright.diagrams.drawing.exports import render_dot, render_mermaid
from loopwright.diagrams.drawing.layout import lay_out
from loopwright.diagrams.drawing.listing import render_listing
from loopwright.diagrams.drawing.outline import Opened, Outline
from loopwright.diagrams.drawing.styles import Styles
from loopwright.diagrams.drawing.svg import render_svg
from loopwright.errors import LoopwrightError
lazy from loopwright.diagrams.drawing.painting import paint


def to_svg(diagram: Diagram, opened: Opened = False, level: str = "") -> str:
    """One `<svg>` element that shows the diagram, or the inside of the subsystem at the path `level`.

    Each block is a group of the class `lw-block`, with its path in `data-path`. Subsystems add `lw-subsystem`.
    """
    return render_svg(lay_out(Outline(diagram), level, opened))


def svg_levels(diagram: Diagram) -> dict[str, str]:
    """The SVG of the top level, under "", and of each subsystem, under its path. The subsystems in each are closed."""
    outline = Outline(diagram)
    return {path: render_svg(lay_out(outline, path)) for path in ("", *outline.subsystems)}


def to_dot(diagram: Diagram, opened: Opened = False) -> str:
    """The diagram in Graphviz's language."""
    outline = Outline(diagram)
    return render_dot(outline.level(opened=opened), Styles(outline), str(diagram.name))


def to_mermaid(diagram: Diagram, opened: Opened = False) -> str:
    """The diagram as a Mermaid flowchart."""
    outline = Outline(diagram)
    return render_mermaid(outline.level(opened=opened), Styles(outline))


def describe(diagram: Diagram, opened: Opened = True) -> str:
    """A table of the blocks with their ports, types and rates, and then the order of execution."""
    outline = Outline(diagram)
    return render_listing(outline, outline.level(opened=opened))


_TEXTS: dict[str, Callable[[Diagram, Opened], str]] = {
    ".svg": to_svg,
    ".dot": to_dot,
    ".mmd": to_mermaid,
    ".txt": describe,
}
SUFFIXES = (".png", ".pdf", *_TEXTS)


def draw(diagram: Diagram, path: files.FilePath, opened: Opened = False) -> None:
    """Write a drawing in the format that the suffix names. A failure leaves an older file whole."""
    suffix = Path(path).suffix.lower()
    if suffix not in SUFFIXES:
        raise LoopwrightError(f"Cannot tell how to draw '{path}'. End the name with one of {', '.join(SUFFIXES)}.")
    if suffix in _TEXTS:
        files.write_text(path, _TEXTS[suffix](diagram, opened))
        return
    picture = lay_out(Outline(diagram), opened=opened)
    with files.replacing(path) as draft:
        paint(picture, draft)


__all__ = ["SUFFIXES", "Opened", "describe", "draw", "svg_levels", "to_dot", "to_mermaid", "to_svg"]
