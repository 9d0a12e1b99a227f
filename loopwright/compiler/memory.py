"""The one block of memory that compiled code works in, and the routines that read and write it.

Everything a run needs is at a fixed offset in one float64 array. So every routine has the same signature, a copy of
the array is a copy of the run, and two runs share nothing.
"""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from loopwright.compiler import graph as g
from loopwright.compiler.evaluator import evaluate
from loopwright.compiler.graph import Floats, Node
from loopwright.compiler.indexing import Shape

LINE = 8
"""Doubles in a cache line. Buffers start on one and are padded to one, so whole vectors can be read from them."""

PARAMETERS = "parameters"
"""The buffer that does not change during a run. Work that depends on it alone is done once."""

NOTHING = slice(0, 0)


class Slot(NamedTuple):
    """A place in a named buffer."""

    buffer: str
    offset: int = 0

    def read(self, shape: Shape = ()) -> Node:
        return g.leaf(self, shape)


class Routine(NamedTuple):
    """Assignments that happen together: all values are computed from the memory as it was.

    If any `checked` value is not finite, nothing is stored and the routine returns 1.
    """

    stores: tuple[tuple[Slot, Node], ...]
    checked: tuple[Node, ...] = ()
    may_fuse: bool = False
    """Whether its sums may round differently from NumPy's, for speed."""

    @property
    def roots(self) -> list[Node]:
        return [*(node for _, node in self.stores), *self.checked]


class Buffer(NamedTuple):
    start: int
    size: int
    lanes: int


@dataclass
class Layout:
    """Where each buffer lies. With several `lanes`, each element of a buffer holds a value for each run."""

    lanes: int = 1
    size: int = 0
    buffers: dict[str, Buffer] = field(default_factory=dict)
    presets: list[tuple[int, Floats]] = field(default_factory=list)

    def copy(self) -> Layout:
        return replace(self, buffers=dict(self.buffers), presets=list(self.presets))

    def reserve(self, size: int) -> int:
        start = padded(self.size)
        self.size = start + padded(size)
        return start

    def add(self, name: str, size: int, shared: bool = False) -> None:
        """Add a buffer. A shared one has the same contents for all lanes."""
        lanes = 1 if shared else self.lanes
        self.buffers[name] = Buffer(self.reserve(size * lanes), size, lanes)

    def preset(self, values: Floats) -> int:
        self.presets.append((self.reserve(values.size), values.ravel()))
        return self.presets[-1][0]

    def image(self) -> Floats:
        """Fresh memory: zero but for the presets."""
        memory = np.zeros(padded(self.size))
        for start, values in self.presets:
            memory[start : start + values.size] = values
        return memory

    def view(self, memory: Floats, name: str) -> Floats:
        start, size, lanes = self.buffers[name]
        return memory[start : start + size * lanes]

    def evaluate(self, roots: list[Node], memory: Floats) -> dict[Node, Floats]:
        """Evaluate a graph with NumPy, on the contents of memory."""
        return evaluate(roots, lambda node: self.view(memory, node.attr.buffer)[node.attr.offset :][: node.size].copy())

    def interpret(self, routine: Routine, memory: Floats) -> int:
        """Do with NumPy what the routine's machine code does."""
        values = self.evaluate(routine.roots, memory)
        if not all(np.isfinite(values[node]).all() for node in routine.checked):
            return 1
        for slot, node in routine.stores:
            self.view(memory, slot.buffer)[slot.offset : slot.offset + node.size] = values[node].ravel()
        return 0


def padded(size: int) -> int:
    return -(-size // LINE) * LINE


def address_of(array: Floats) -> int:
    return int(array.__array_interface__["data"][0])


def aligned_copy(image: Floats, skipped: slice = NOTHING) -> tuple[Floats, int]:
    """A copy that starts on a cache line, and its address. The `skipped` cells are left undefined."""
    block = np.empty(image.size + LINE)
    address = address_of(block)
    skip = -address % (8 * LINE)
    memory = block[skip // 8 : skip // 8 + image.size]
    memory[: skipped.start], memory[skipped.stop :] = image[: skipped.start], image[skipped.stop :]
    return memory, address + skip
