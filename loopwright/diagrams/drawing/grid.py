"""Blocks and long wires as cells in columns, and the links that join them in the channels between the columns.

Channel c lies between columns c and c + 1. A signal crosses columns in a lane, which is a cell of its own, so a wire
can never run through a block. Its readers branch off the lane in whichever channel they face.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

from loopwright.diagrams.drawing.flow import Flow
from loopwright.diagrams.drawing.forms import faces_right, is_junction
from loopwright.diagrams.drawing.outline import Level, Pin

LEFT, RIGHT = -1, 1


@dataclass(eq=False)
class Cell:
    """A block, or a lane, which spans the columns from `first` to `last`."""

    first: int
    last: int
    path: str = ""
    """Empty for a lane."""
    signal: Pin | None = None
    """What a lane carries."""
    returns: bool = False
    """Whether the signal runs from right to left here."""

    @property
    def columns(self) -> range:
        return range(self.first, self.last + 1)


class Terminal(NamedTuple):
    cell: Cell
    wall: int
    """The side of the channel that it is on."""
    pin: Pin | None = None


class Link(NamedTuple):
    signal: Pin
    channel: int
    start: Terminal
    end: Terminal
    is_main: bool = False


class Grid:
    def __init__(self, level: Level, flow: Flow) -> None:
        self.level = level
        self.blocks = {path: Cell(at, at, path, returns=path in flow.mirrored) for path, at in flow.columns.items()}
        self.cells = list(self.blocks.values())
        self.links: list[Link] = []
        """A link into a lane comes before the links out of it."""
        self.from_below = self._returning_into_junctions()
        """The pins under a circle, which a feedback wire reaches without first going round to the left."""
        readers: dict[Pin, list[Pin]] = defaultdict(list)
        for source, pin in level.wires():
            readers[source].append(pin)
        steps = set(pairwise(flow.main))
        main = {(source.path, pin.path): pin for source, pin in reversed(list(level.wires()))}
        self.main = {pin for step, pin in main.items() if step in steps}
        for source, pins in readers.items():
            self._join(source, pins)

    def _returning_into_junctions(self) -> set[Pin]:
        pins = set()
        for path, item in self.level.items.items():
            if is_junction(item):
                distances = {
                    pin: self._facing(pin.source)[0] - self.blocks[path].first for pin in item.inputs if pin.source
                }
                if returning := [pin for pin, distance in distances.items() if distance >= 0]:
                    pins.add(min(returning, key=distances.__getitem__))
        return pins

    def _facing(self, pin: Pin) -> tuple[int, Terminal]:
        """The channel that a pin opens into."""
        cell = self.blocks[pin.path]
        if faces_right(self.level.items[pin.path], pin, cell.returns) or (not pin.is_output and pin in self.from_below):
            return cell.first, Terminal(cell, LEFT, pin)
        return cell.first - 1, Terminal(cell, RIGHT, pin)

    def _join(self, signal: Pin, pins: list[Pin]) -> None:
        home, source = self._facing(signal)
        ends = [self._facing(pin) for pin in pins]
        channels = [channel for channel, _ in ends]
        # The main path gets a lane to itself, which can be level with it.
        turns = [channel for channel, end in ends if end.pin in self.main]
        starts = {home: source}
        stops = sorted({home, max(home, *channels), *turns})
        for near, far in pairwise(stops):
            lane = self._lane(signal, near, far, starts[near], is_main=far in turns)
            starts |= dict.fromkeys(lane.columns, Terminal(lane, LEFT))
        if min(channels) < home:
            lane = self._lane(signal, home, min(channels), source)
            starts |= dict.fromkeys(range(min(channels), home), Terminal(lane, RIGHT))
        self.links += [Link(signal, channel, starts[channel], end, end.pin in self.main) for channel, end in ends]

    def _lane(self, signal: Pin, near: int, far: int, start: Terminal, is_main: bool = False) -> Cell:
        lane = Cell(min(near, far) + 1, max(near, far), signal=signal, returns=far < near)
        self.cells.append(lane)
        self.links.append(Link(signal, near, start, Terminal(lane, LEFT if lane.returns else RIGHT), is_main))
        return lane
