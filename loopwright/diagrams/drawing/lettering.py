"""Measuring text, and writing numbers and polynomials."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

lazy import matplotlib
lazy from matplotlib.ft2font import FT2Font

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
MINUS, TIMES = "\N{MINUS SIGN}", "\N{MULTIPLICATION SIGN}"


def font_file() -> Path:
    """DejaVu Sans comes with matplotlib. It is wider than what a browser falls back on, so its measures are safe."""
    return Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")


@cache
def _font() -> Any:
    font = FT2Font(str(font_file()))
    font.set_size(1, 72)
    return font


@cache
def _advance(character: str) -> float:
    if not _font().get_char_index(ord(character)):
        return 1.0
    return float(_font().load_char(ord(character)).linearHoriAdvance) / 2**16


def text_width(text: str, size: float) -> float:
    return size * sum(map(_advance, text))


def printable(text: str, limit: int | None = None) -> str:
    """One line of at most `limit` characters, free of the control characters that XML and terminals cannot hold."""
    text = text if limit is None or len(text) <= limit else text[: limit - 1] + "…"
    return "".join(character if character.isprintable() else " " for character in text)


def number(value: float) -> str:
    return f"{value + 0.0:.4g}".replace("e+0", "e").replace("e+", "e").replace("e-0", "e-").replace("-", MINUS)


def polynomial(coefficients: Sequence[float], variable: str) -> str:
    """A polynomial from its coefficients, the highest power's first. The middle of a long one is left out."""
    terms = []
    for power, value in zip(range(len(coefficients) - 1, -1, -1), coefficients, strict=True):
        if value:
            factor = "" if abs(value) == 1 and power else number(abs(value))
            raised = variable + str(power).translate(_SUPERSCRIPTS) if power > 1 else variable * power
            terms.append(f"{MINUS if value < 0 else '+'} {factor}{raised}")
    first, *rest = (terms if len(terms) <= 6 else [*terms[:3], "+ …", terms[-1]]) or ["0"]
    return " ".join([first.replace(" ", "").lstrip("+"), *rest])
