"""A diagram: blocks and wires in a networkx graph."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal, NamedTuple, cast

import networkx as nx

from loopwright.blocks.block import Block, Values
from loopwright.blocks.foreign import from_system, is_system
from loopwright.blocks.functions import Function
from loopwright.blocks.ports import Port
from loopwright.blocks.types import check_name
from loopwright.diagrams.handles import Handle
from loopwright.diagrams.settings import Settings
from loopwright.errors import DiagramError, suggest
from loopwright.files import FilePath
lazy from loopwright.diagrams.drawing import Opened, describe, draw, to_svg
lazy from loopwright.diagrams.linking import link
lazy from loopwright.diagrams.storage import save
lazy from loopwright.diagrams.subsystem import Composite, Subsystem

Side = Literal["input", "output"]

_BLOCK_PATH = re.compile(r"(?P<name>[^./]*)(?P<mark>[./])(?P<rest>.+)")


class End(NamedTuple):
    """One port of one block."""

    block: str
    port: str

    def __str__(self) -> str:
        return f"{self.block}.{self.port}"


@contextmanager
def blaming(name: str, problems: list[str] | None = None) -> Iterator[None]:
    """Put a block's name before the problems raised inside. With a list, collect them there and go on."""
    try:
        yield
    except DiagramError as error:
        named = [f"'{name:.100}': {problem}" if name else problem for problem in error.problems]
        if problems is None:
            raise DiagramError(*named) from None
        problems += named


class Diagram:
    """Blocks and the wires between them.

    `graph` is the only store of structure. A node is a block's name, with the attribute `block`. An edge is a wire,
    with the attributes `output` and `input`, which name its ports.
    """

    def __init__(
        self,
        name: str = "",
        parameters: Mapping[str, Any] | None = None,
        simulation: Settings | Mapping[str, Any] | None = None,
    ) -> None:
        self.name = name
        self.parameters = dict(parameters or {})
        self.simulation = simulation or {}
        self.graph: nx.MultiDiGraph[str] = nx.MultiDiGraph()

    @property
    def simulation(self) -> Settings:
        """The default settings of a run. A dict can be assigned."""
        return self._simulation

    @simulation.setter
    def simulation(self, settings: Settings | Mapping[str, Any]) -> None:
        if not isinstance(settings, Settings | Mapping):
            raise DiagramError(f"'simulation' is {settings!r:.60}. Give a dict, such as {{'stop': 10}}.")
        self._simulation = settings if isinstance(settings, Settings) else Settings().updated(dict(settings))

    # Looking.

    @property
    def blocks(self) -> dict[str, Block]:
        """The blocks by name, with their references as written."""
        return {name: node["block"] for name, node in self.graph.nodes.items()}

    @property
    def wires(self) -> list[tuple[End, End]]:
        """Each wire, from an output to an input."""
        return [(End(a, ports["output"]), End(b, ports["input"])) for a, b, ports in self.graph.edges(data=True)]

    def __getitem__(self, path: str | Handle) -> Block:
        """The block at a name or a path such as "sub/pid", with the values of the parameters that it refers to."""
        name, _, rest = str(path).partition("/")
        stored = self._stored(name)
        with blaming(name):
            block = stored.bind(self.parameters)
            return _composite(block, rest).open()[rest] if rest else block

    def __contains__(self, name: object) -> bool:
        return name in self.graph

    def __iter__(self) -> Iterator[str]:
        return iter(self.graph)

    def __repr__(self) -> str:
        return f"<Diagram {self.name!r}: {len(self.graph)} blocks, {self.graph.number_of_edges()} wires>"

    def handle(self, name: str) -> Handle:
        """What `add` returned for a block, to wire it with operators."""
        self._stored(name)
        return Handle(self, name)

    def ports(self, name: str, side: Side) -> Mapping[str, Port]:
        """A block's "input" or "output" ports."""
        block = self._stored(name)
        try:
            with blaming(name):
                block = block.bind_if_possible(self.parameters)
                return block.input_ports() if side == "input" else block.output_ports()
        except (TypeError, ValueError, AttributeError, LookupError) as error:
            if not (missing := block.references()):
                raise
            raise DiagramError(f"'{name}' needs the parameters {sorted(missing)} before it can be wired.") from error

    def end(self, where: str | Handle, side: Side) -> End:
        """The port that "block.port" means. A bare name means the block's only port, or else `u` or `y`."""
        name, _, port = str(where).partition(".")
        ports, usual = self.ports(name, side), "u" if side == "input" else "y"
        port = port or (next(iter(ports)) if len(ports) == 1 else usual)
        if port in ports:
            return End(name, port)
        if "." not in str(where) and ports:
            raise DiagramError(f"'{name}' has several {side}s. Name one: {', '.join(f'{name}.{p}' for p in ports)}.")
        raise DiagramError(f"'{name}' has no {side} '{port:.60}'. {suggest(port, ports)}")

    def _stored(self, name: str) -> Block:
        if name not in self.graph:
            raise DiagramError(f"There is no block '{name:.60}'. {suggest(name, self.graph)}")
        block: Block = self.graph.nodes[name]["block"]
        return block

    # Building.

    def add(self, name: str, block: Block | Diagram | Callable[..., Any]) -> Handle:
        """Add a block, a diagram as a subsystem, a plain function, or a system of SciPy or python-control."""
        try:
            check_name(name)
        except ValueError as error:
            raise DiagramError(f"{error}.") from None
        if name in self.graph:
            raise DiagramError(f"There is already a block '{name}'. Choose another name, or use replace().")
        self.graph.add_node(name, block=_as_block(name, block))
        return Handle(self, name)

    def connect(self, source: str | Handle, target: str | Handle) -> None:
        """Wire an output to an input."""
        if any(isinstance(end, Handle) and end.diagram is not self for end in (source, target)):
            raise DiagramError(f"'{source}' and '{target}' are not in one diagram. Go through an Inport or an Outport.")
        start, end = self.end(source, "output"), self.end(target, "input")
        self.graph.add_edge(start.block, end.block, output=start.port, input=end.port)

    def disconnect(self, target: str | Handle) -> None:
        """Remove the wires into an input."""
        name, port = self.end(target, "input")
        arriving = self.graph.in_edges(name, keys=True, data=True)
        self.graph.remove_edges_from([(a, b, key) for a, b, key, ports in arriving if ports["input"] == port])

    def remove(self, name: str | Handle) -> None:
        """Remove a block and its wires."""
        self._stored(str(name))
        self.graph.remove_node(str(name))

    def replace(self, path: str | Handle, block: Block | Diagram | Callable[..., Any]) -> Diagram:
        """Put another block in one's place, keeping the wires. Changes this diagram, and returns it."""
        name, _, rest = str(path).partition("/")
        self._stored(name)
        trial = Diagram(parameters=self.parameters)
        trial.add(name, self._edited(name, rest, lambda inside: inside.replace(rest, block)) if rest else block)
        used: list[tuple[Side, str]] = [("input", ports["input"]) for *_, ports in self.graph.in_edges(name, data=True)]
        used += [("output", ports["output"]) for *_, ports in self.graph.out_edges(name, data=True)]
        problems = [
            f"The new '{name}' has no {side} '{port}', which is wired. {suggest(port, trial.ports(name, side))}"
            for side, port in dict.fromkeys(used)
            if port not in trial.ports(name, side)
        ]
        if problems:
            raise DiagramError(*problems)
        self.graph.add_node(name, block=trial.blocks[name])
        return self

    def copy(self) -> Diagram:
        twin = Diagram(self.name, self.parameters, self.simulation)
        twin.graph = self.graph.copy()
        return twin

    def with_parameters(self, overrides: Mapping[str, Any]) -> Diagram:
        """A copy with other values at paths such as "k", "pid.kp" and "sub/pid.kp", whose order does not matter."""
        if not isinstance(overrides, Mapping):
            raise DiagramError(f"The overrides are {overrides!r:.60}. Give a dict, such as {{'pid.kp': 3}}.")
        changed = self.copy()
        changed._override(overrides)
        return changed

    def set(self, path: str, value: Any) -> None:
        """Change the value at a path, in this diagram."""
        self._override({path: value})

    def _override(self, overrides: Mapping[str, Any]) -> None:
        """Works from the outside in, and gives each block all its new values at once: they may fit only each other."""
        own: defaultdict[str, Values] = defaultdict(dict)
        inner: defaultdict[str, Values] = defaultdict(dict)
        for path, value in overrides.items():
            if parts := _BLOCK_PATH.fullmatch(str(path)):
                (own if parts["mark"] == "." else inner)[parts["name"]][parts["rest"]] = value
            elif path in self.parameters:
                self.parameters[path] = value
            else:
                choices = [*self.parameters, *(f"{n}.{p}" for n, b in self.blocks.items() for p in b.parameter_names())]
                raise DiagramError(f"There is no parameter '{path!s:.60}'. {suggest(path, choices)}")
        for name, changes in own.items():
            block = self._stored(name)
            with blaming(name):
                self.graph.add_node(name, block=block.with_parameters(changes))
        for name, changes in inner.items():
            edited = self._edited(name, next(iter(changes)), partial(Diagram._override, overrides=changes))
            self.graph.add_node(name, block=edited)

    def _edited(self, name: str, inner: str, change: Callable[[Diagram], object]) -> Block:
        block = self._stored(name)
        with blaming(name):
            if isinstance(block, Subsystem):
                return block.edited_within(self.parameters, change)
            # Any other builds its inside from numbers, so it must take the values that its references have now.
            return _composite(block.bind(self.parameters), inner).edited(change)

    # What other modules of this folder do with a diagram. They import this one, hence the late imports.

    def as_subsystem(self, **parameters: Any) -> Subsystem:
        """The diagram as a block, whose ports are its Inport and Outport blocks."""
        wires = [(str(start), str(end)) for start, end in self.wires]
        own = {"parameters": self.parameters} if self.parameters else {}
        return Subsystem(**(own | parameters), blocks=self.blocks, wires=wires)

    def check(self) -> None:
        """Raise a `DiagramError` that lists every problem that can be found without a run."""
        link(self)

    def save(self, path: FilePath) -> None:
        """Write the diagram as JSON. A failed save leaves the old file whole."""
        save(self, path)

    def draw(self, path: FilePath, opened: Opened = False) -> None:
        """Write a drawing as .svg, .png, .pdf, .dot, .mmd or .txt. `opened` is True, or some paths of subsystems."""
        draw(self, path, opened)

    def describe(self, opened: Opened = True) -> str:
        """A table of the blocks with their ports, types and rates, and then the order of execution."""
        return describe(self, opened)

    def _repr_svg_(self) -> str:
        return to_svg(self)


def _composite(block: Block, inner: str) -> Composite:
    if not hasattr(block, "edited"):
        raise DiagramError(f"it is not a subsystem, so it holds no '{inner:.60}'.")
    return cast("Composite", block)


def _as_block(name: str, block: Any) -> Block:
    if isinstance(block, Block):
        return block
    if isinstance(block, Diagram):
        return block.as_subsystem()
    if is_system(block):
        with blaming(name):
            return from_system(block)
    if isinstance(block, type) or not callable(block):
        raise DiagramError(
            f"'{name}' must be a block such as blocks.Gain(k=2), a diagram or a function, not {block!r:.60}."
        )
    return Function(function=block)
