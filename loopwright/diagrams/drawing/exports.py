"""A diagram in the languages of Graphviz and Mermaid, which lay it out themselves."""

import html
import re
from collections.abc import Iterator

from loopwright.blocks import Gain, Inport, Outport, Sum
from loopwright.diagrams.drawing import forms
from loopwright.diagrams.drawing.geometry import INK, Pen
from loopwright.diagrams.drawing.lettering import printable
from loopwright.diagrams.drawing.outline import Item, Level, Pin
from loopwright.diagrams.drawing.styles import Styles, size_of
from loopwright.diagrams.subsystem import Composite

_SHAPES = {
    # A block's attributes in DOT, and its brackets in Mermaid.
    "junction": ("shape=circle", "((", "))"),
    "gain": ("shape=triangle, orientation=-90, margin=0", ">", "]"),
    "port": ("style=rounded", "([", "])"),
    "subsystem": ("peripheries=2", "[[", "]]"),
    "box": ("shape=box", "[", "]"),
}


def render_dot(level: Level, styles: Styles, title: str) -> str:
    ids = _ids(level)

    def nodes(level: Level, indent: str) -> Iterator[str]:
        for item in level.items.values():
            if item.inside:
                yield f"{indent}subgraph cluster_{ids[item.path]} {{"
                yield f"{indent}  label={_dot_text(item.name)};"
                yield from nodes(item.inside, indent + "  ")
                yield f"{indent}}}"
            if _is_node(item):
                yield f"{indent}{ids[item.path]} [label={_dot_text(*_words(item))}, {_SHAPES[_shape(item)][0]}];"

    lines = [f"digraph {_dot_text(title)} {{", "  rankdir=LR;", "  node [shape=box];", *nodes(level, "  ")]
    for start, end, label, pen in _edges(level, styles):
        style = f'color="{pen.colour}", penwidth={pen.width}' + ", style=dashed" * pen.dashed
        lines.append(f"  {ids[start]} -> {ids[end]} [label={_dot_text(label)}, {style}];")
    return "\n".join([*lines, "}", ""])


def render_mermaid(level: Level, styles: Styles) -> str:
    ids = _ids(level)

    def nodes(level: Level, indent: str) -> Iterator[str]:
        for item in level.items.values():
            if item.inside:
                yield f"{indent}subgraph in_{ids[item.path]} [{_mermaid_text(item.name)}]"
                yield from nodes(item.inside, indent + "  ")
                yield f"{indent}end"
            if _is_node(item):
                _, before, after = _SHAPES[_shape(item)]
                yield f"{indent}{ids[item.path]}{before}{_mermaid_text(*_words(item))}{after}"

    lines, colours = ["flowchart LR", *nodes(level, "  ")], []
    for number, (start, end, label, pen) in enumerate(_edges(level, styles)):
        arrow = ("-.->" if pen.dashed else "-->") + (f"|{_mermaid_text(label)}|" if label else "")
        lines.append(f"  {ids[start]} {arrow} {ids[end]}")
        colours += [f"  linkStyle {number} stroke:{pen.colour}"] if pen.colour != INK else []
    return "\n".join([*lines, *colours, ""])


def _ids(level: Level) -> dict[str, str]:
    """Users' names appear only in labels, so none can be taken for a keyword."""
    return {item.path: f"b{number}" for number, item in enumerate(level.walk())}


def _is_node(item: Item) -> bool:
    """The wires of an opened subsystem go on to the ports inside it. A wrapper's end at the block."""
    return not item.inside or item.is_wrapper


def _shape(item: Item) -> str:
    kinds: dict[str, tuple[type, ...]] = {"gain": (Gain,), "port": (Inport, Outport), "subsystem": (Composite,)}
    return "junction" if forms.signs(item) else next((s for s, k in kinds.items() if isinstance(item.block, k)), "box")


def _words(item: Item) -> list[str]:
    words = forms.caption(item)
    if forms.signs(item):
        words = "Σ" if isinstance(item.block, Sum) else "Π"
    elif fraction := forms.fraction(item):
        words = " / ".join(f"({part})" if " " in part else part for part in fraction)
    return [words, item.name] if forms.shows_name(item) else [words]


def _edges(level: Level, styles: Styles) -> Iterator[tuple[str, str, str, Pen]]:
    """The two paths of each wire, its label and its pen."""

    def end(pin: Pin) -> tuple[str, str]:
        item = level.items[pin.path]
        if not _is_node(item):
            return f"{pin.path}/{pin.port}", ""
        signs = forms.signs(item)
        return pin.path, signs.get(pin.port, "") if signs else pin.port * item.has_several_ports

    for source, target in level.wires():
        (start, output), (finish, input_), traits = end(source), end(target), level.traits(source)
        label = " → ".join(filter(None, [output, input_])) + (f" [{size_of(traits)}]" if traits.shape else "")
        yield start, finish, label.strip(), styles.wire(traits)
    for item in level.items.values():
        yield from _edges(item.inside, styles) if item.inside else ()


def _dot_text(*lines: str) -> str:
    """Graphviz reads entities and backslashes in a quoted string."""
    return '"' + "\\n".join(html.escape(printable(line)).replace("\\", "\\\\") for line in lines) + '"'


def _mermaid_text(*lines: str) -> str:
    """Mermaid reads HTML, Markdown and maths in a label, so all but the plainest signs go as numbered entities."""
    unsafe = re.compile(r"[^\w ()+,./\[\]^=\x80-\U0010ffff-]|(?<![^\W_])_")
    return '"' + "<br>".join(unsafe.sub(lambda found: f"#{ord(found[0])};", printable(line)) for line in lines) + '"'
