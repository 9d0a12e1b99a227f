"""A whole diagram as one set of equations: what the solver, and any analysis, starts from.

The leaves of its graphs are slots of these buffers:

    time         the time
    parameters   the seed, then every block's numeric parameters
    stage        the continuous states
    discrete     all other states
    held         the outputs of sampled blocks, as of their last hit
    inputs       the top-level Inports
    delayed      the outputs of delays
    hits, due    for each rate, the number of its current or next hit, and whether that is now
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from loopwright.blocks.behaviour import Recipe, Variable
from loopwright.blocks.ports import Event, Port
from loopwright.blocks.run import Delay
from loopwright.compiler.graph import Floats, Node
from loopwright.compiler.memory import PARAMETERS, Slot
from loopwright.diagrams.diagram import End
from loopwright.diagrams.flattening import Flat, Rate

SEED = Slot(PARAMETERS).read()


class Label(NamedTuple):
    """The name on a `label` node: the block that computed the value, and what the value is to it."""

    block: str
    what: str
    held: Hold | None = None
    """Set on an output that is computed at hits only."""


class Hold(NamedTuple):
    clock: int
    """A position in `System.rates`."""
    leaf: Node


class Signal(NamedTuple):
    node: Node
    type: Port
    rate: Rate | None


class Parameter(NamedTuple):
    leaf: Node
    value: Floats
    structural: bool


class Requirement(NamedTuple):
    block: str
    message: str
    holds: Node


@dataclass
class System:
    flat: Flat
    sizes: Counter[str] = field(default_factory=lambda: Counter({PARAMETERS: 1}))
    rates: list[Rate] = field(default_factory=list)
    clocks: dict[str, int] = field(default_factory=dict)
    """The position in `rates` of each sampled block's rate."""
    parameters: dict[End, Parameter] = field(default_factory=dict)
    requirements: list[Requirement] = field(default_factory=list)
    signals: dict[End, Signal] = field(default_factory=dict)
    """Every output, in an order in which they can be computed."""
    states: dict[End, Variable] = field(default_factory=dict)
    idle: dict[Node, Node] = field(default_factory=dict)
    """The first value of each leaf of `held` and `inputs`."""
    inputs: dict[str, Node] = field(default_factory=dict)
    events: list[tuple[str, Event]] = field(default_factory=list)
    """Each event with its block. The names in its `set` are of that block's states."""
    delays: list[tuple[str, Delay]] = field(default_factory=list)
    loops: list[list[End]] = field(default_factory=list)
    """The outputs on each algebraic loop."""
    recipes: dict[str, Recipe] = field(default_factory=dict)

    def allocate(self, buffer: str, like: Node) -> Node:
        leaf = Slot(buffer, self.sizes[buffer]).read(like.shape)
        self.sizes[buffer] += like.size
        return leaf
