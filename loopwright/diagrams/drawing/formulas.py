"""The equations that a block shows in place of its type's name."""

import re

from loopwright.blocks import Equations, StateSpace
from loopwright.blocks.block import Block
from loopwright.blocks.expressions import parse
from loopwright.diagrams.drawing.lettering import MINUS, printable

_PRIME, _NEXT = "\N{PRIME}", "\N{SUPERSCRIPT PLUS SIGN}"
_MOST_LINES, _LONGEST_SIDE = 4, 28
_SIGNS = {r" ?\*\* ?2(?![\d.])": "²", r" ?\*\* ?": "^", r" ?\* ?": "·", "-": MINUS, r"\bpi\b": "π"}


def formulas(block: Block) -> list[str]:
    """A line for each equation, unless there are too many. A long one is a function of the signals that it reads."""
    if type(block) is StateSpace:
        return [f"x{_PRIME if block.sample_time is None else _NEXT} = Ax + Bu", "y = Cx + Du"]
    if type(block) is not Equations:
        return []
    groups = {_PRIME: block.derivative_equations, _NEXT: block.update_equations, "": block.output_equations}
    written = {name + mark: text for mark, group in groups.items() for name, text in group.items()}
    sides = {left: _typeset(text) for left, text in written.items() if left != text.strip()}
    if len(sides) > _MOST_LINES:
        return []
    long = [left for left, right in sides.items() if len(right) > _LONGEST_SIDE]
    for left, index in zip(long, "₁₂₃₄" if len(long) > 1 else [""], strict=False):
        sides[left] = f"f{index}({', '.join(_signals_in(written[left], block))})"
    return [printable(f"{left} = {right}", 2 * _LONGEST_SIDE) for left, right in sides.items()]


def _typeset(text: str) -> str:
    text = " ".join(text.split())
    for pattern, sign in _SIGNS.items():
        text = re.sub(pattern, sign, text)
    return text


def _signals_in(text: str, block: Equations) -> list[str]:
    signals = dict.fromkeys(["t", *block.states, *block.inputs, *block.output_equations])
    return [name for name in signals if name in parse(text)[1]]
