"""How a wire shows what it carries, and the legend that explains it."""

from collections.abc import Iterator
from itertools import cycle

from loopwright.diagrams.drawing.geometry import GREY, INK, PITCH, Line, Mark, Pen, Text
from loopwright.diagrams.drawing.lettering import TIMES
from loopwright.diagrams.drawing.outline import Item, Level, Outline, Traits
from loopwright.diagrams.flattening import Rate

_RATE_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7f3c8d", "#8c6d31")
"""The first six are Okabe and Ito's, which stay distinct to colour-blind readers."""


class Styles:
    """The pens of one diagram. A rate has the same colour at every level."""

    def __init__(self, outline: Outline) -> None:
        systems = filter(None, [outline.system, *outline.wrapped.values()])
        rates = dict.fromkeys(rate for system in systems for rate in system.rates)
        self._colours: dict[Rate | None, str] = {None: INK}
        self._colours.update(zip(rates, cycle(_RATE_COLOURS)))

    def wire(self, traits: Traits) -> Pen:
        return Pen(self._colours[traits.rate], 1.8 if traits.shape else 1.1, traits.is_parameters)

    def block(self, item: Item) -> Pen:
        return Pen(self._colours[item.rate], 1.3)

    def legend(self, level: Level, width: float) -> Iterator[Mark]:
        """Rows of samples from the origin, no wider than `width` where they can help it."""
        shown = [traits for item in level.walk() for traits in item.outputs.values()]
        rates = {traits.rate for traits in shown}
        entries = {
            f"every {rate}" if rate else "continuous": Pen(colour)
            for rate, colour in self._colours.items()
            if rate in rates and rates != {None}
        }
        if any(traits.is_parameters for traits in shown):
            entries["parameters"] = Pen(dashed=True)
        x = y = 0.0
        for words, pen in entries.items():
            text = Text(27, 0, words, 9, align=0, colour=GREY)
            if x and x + text.box.right > width:
                x, y = 0, y + PITCH
            yield Line(((x, y), (x + 21, y)), pen._replace(width=1.6))
            yield text.moved(x, y)
            x += text.box.right + 18


def size_of(traits: Traits) -> str:
    """Empty for a scalar."""
    return TIMES.join(map(str, traits.shape))
