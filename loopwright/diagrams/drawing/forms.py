"""What each kind of block shows: its words, its fraction or its icon."""

import math
import re
from textwrap import wrap

import numpy as np

from loopwright.blocks import Constant, Enable, Gain, Outport, Product, Sum, TransferFunction, Trigger
from loopwright.blocks.block import Block
from loopwright.blocks.boundary import Boundary
from loopwright.diagrams.drawing.formulas import formulas
from loopwright.diagrams.drawing.geometry import Point
from loopwright.diagrams.drawing.lettering import MINUS, TIMES, number, polynomial, printable
from loopwright.diagrams.drawing.outline import Item, Pin, attempt

_SIGNS = {"+": "+", "-": MINUS, "*": TIMES, "/": "\N{DIVISION SIGN}"}
_FRACTION = re.compile(r"(\w+)/(?:(\w+)|\(([^()]+)\))")
_NAMED_BY_OPERATORS = re.compile(r"(sum|gain|product|constant|select)\d+")
_LINE_LENGTH, _MAX_LINES = 18, 5
_LONGEST_SYMBOL = 3

_ICONS: dict[str, list[Point]] = {
    # Curves in the square from -1 to 1, with y upwards.
    "Step": [(-1, -1), (0, -1), (0, 1), (1, 1)],
    "Ramp": [(-1, -1), (-0.4, -1), (1, 1)],
    "Pulse": [(-1, -1), (-0.3, -1), (-0.3, 1), (0.3, 1), (0.3, -1), (1, -1)],
    "Square": [(-1, 0), (-1, 1), (0, 1), (0, -1), (1, -1), (1, 0)],
    "Sawtooth": [(-1, -1), (0, 1), (0, -1), (1, 1), (1, -1)],
    "Sine": [(i / 16, -math.sin(math.pi * i / 16)) for i in range(-16, 17)],
    "Chirp": [(i / 32 - 1, math.sin(6 * math.pi * (i / 64) ** 2)) for i in range(65)],
    "Saturation": [(-1, -1), (-0.45, -1), (0.45, 1), (1, 1)],
    "DeadZone": [(-1, -1), (-0.4, 0), (0.4, 0), (1, 1)],
    "Relay": [(-1, -1), (0.3, -1), (0.3, 1), (1, 1), (-0.3, 1), (-0.3, -1)],
    "Quantizer": [(-1, -1), (-0.35, -1), (-0.35, 0), (0.35, 0), (0.35, 1), (1, 1)],
}


class Tail(Block, abstract=True):
    """Stands for the open end of the arrow that shows the output of a loop."""


def signs(item: Item) -> dict[str, str]:
    """The sign at each input of a Sum or a Product."""
    block = item.block
    given = block.signs if isinstance(block, Sum) else block.ops if isinstance(block, Product) else ""
    return {f"u{i + 1}": _SIGNS[sign] for i, sign in enumerate(given)} if set(given) <= _SIGNS.keys() else {}


def is_junction(item: Item) -> bool:
    """Whether the block is drawn as a circle."""
    wired = [pin.port for pin in item.inputs if pin.source]
    return 2 <= len(wired) <= 5 and wired == list(signs(item))


def has_fixed_order(item: Item) -> bool:
    """Numbered ports keep their order. Any others go where their wires cross least."""
    return not signs(item) and any(re.fullmatch(r"[uy]\d+", pin.port) for pin in (*item.inputs, *item.outputs))


def faces_right(item: Item, pin: Pin, mirrored: bool) -> bool:
    return pin.is_output != mirrored and not isinstance(item.block, Outport)


def shows_name(item: Item) -> bool:
    """A name that an operator made up says nothing, and a port's name is its caption."""
    return (
        not _NAMED_BY_OPERATORS.fullmatch(item.name)
        and caption(item) != printable(item.name)
        and not isinstance(item.block, Boundary)
    )


def icon(item: Item) -> list[Point] | None:
    kind = type(item.block)
    return _ICONS.get(kind.__name__) if kind.__module__.startswith("loopwright.blocks.") else None


def fraction(item: Item) -> tuple[str, str] | None:
    """The numerator and the denominator that the block shows, if it shows a fraction."""
    block = item.block
    if isinstance(block, TransferFunction):
        variable = "s" if block.sample_time is None else "z"
        return attempt(lambda: (polynomial(block.num, variable), polynomial(block.den, variable)), None)
    match = _FRACTION.fullmatch(caption(item))
    return match and (match[1], (match[2] or match[3]).replace("-", MINUS))


def caption(item: Item) -> str:
    """The block's words, on one line."""
    block = item.block
    if isinstance(block, Boundary):
        return printable(item.name) + (
            f" ({type(block).__name__.lower()})" if isinstance(block, Enable | Trigger) else ""
        )
    if isinstance(block, Gain):
        return _value(block.k, item.name if len(item.name) <= _LONGEST_SYMBOL else "K")
    if isinstance(block, Constant):
        return _value(block.value, "const")
    if lines := attempt(lambda: formulas(block), list[str]()):
        return ", ".join(lines)
    text = attempt(lambda: str(block.caption()), type(block).__name__).strip()
    if text == type(block).__name__:
        text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text)
    return printable(text or item.name, 200)


def caption_lines(item: Item) -> list[str]:
    if lines := attempt(lambda: formulas(item.block), list[str]()):
        return lines
    text = caption(item).replace(" - ", f" {MINUS} ")
    clauses = re.split(r"(?<=[,:]) ", text) if len(text) > _LINE_LENGTH else [text]
    lines = [line for clause in clauses for line in wrap(clause, _LINE_LENGTH + 4, break_on_hyphens=False)]
    if len(lines) <= _MAX_LINES:
        return lines
    return wrap(text, _LINE_LENGTH, max_lines=_MAX_LINES, placeholder="…", break_on_hyphens=False)


def _value(value: object, otherwise: str) -> str:
    if isinstance(value, float):
        return number(value)
    if isinstance(value, np.ndarray) and value.ndim == 1 and len(row := " ".join(map(number, value[:9]))) <= 8:
        return f"[{row}]"
    return printable(value) if isinstance(value, str) else otherwise
