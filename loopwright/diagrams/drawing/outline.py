"""What there is to show of a diagram, in any format: its blocks, their pins, and what the checks know of each wire."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from loopwright.blocks.block import Block
from loopwright.blocks.boundary import Outport
from loopwright.blocks.ports import Input, Port, State
from loopwright.diagrams.diagram import Diagram, End
from loopwright.diagrams.flattening import Rate
from loopwright.diagrams.linking import link
from loopwright.diagrams.subsystem import MAX_NESTING, Composite
from loopwright.diagrams.system import System
from loopwright.errors import DiagramError, LoopwrightError, suggest

Opened = bool | str | Iterable[str]
"""Which subsystems show their insides: none, all, or those at some paths."""


class Pin(NamedTuple):
    """Where a wire meets a block. An input has a pin for each wire into it, so that signals never merge."""

    path: str
    port: str
    source: Pin | None = None
    is_output: bool = False

    def __str__(self) -> str:
        return f"{self.path}.{self.port}"


class Traits(NamedTuple):
    """What an output carries."""

    shape: tuple[int, ...] = ()
    type: Port = Port()
    rate: Rate | None = None

    @property
    def is_parameters(self) -> bool:
        return self.type.kind == "parameters"


@dataclass
class Item:
    path: str
    block: Block
    inputs: list[Pin]
    outputs: dict[Pin, Traits]
    has_state: bool = False
    has_several_ports: bool = False
    can_open: bool = False
    inside: Level | None = None
    """Set on an opened subsystem."""

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def is_wrapper(self) -> bool:
        """Whether it runs the diagram inside it apart, as a tuner does. Its ports are then not that diagram's."""
        return self.can_open and not isinstance(self.block, Composite)

    @property
    def has_one_wire_per_port(self) -> bool:
        return len({pin.port for pin in self.inputs}) == len(self.inputs)

    @property
    def rate(self) -> Rate | None:
        """The rate that all the outputs share."""
        rates = {traits.rate for traits in self.outputs.values()}
        return rates.pop() if len(rates) == 1 else None


@dataclass
class Level:
    """The blocks of a diagram, or of one subsystem, by path."""

    items: dict[str, Item] = field(default_factory=dict)

    def wires(self) -> Iterator[tuple[Pin, Pin]]:
        return ((pin.source, pin) for item in self.items.values() for pin in item.inputs if pin.source)

    def traits(self, output: Pin) -> Traits:
        return self.items[output.path].outputs[output]

    def walk(self) -> Iterator[Item]:
        """The items here and in opened subsystems."""
        for item in self.items.values():
            yield item
            yield from item.inside.walk() if item.inside else ()


class Outline:
    """A diagram and the outcome of its checks. `system` is None if it fails them, and `problem` says why."""

    def __init__(self, diagram: Diagram) -> None:
        self.diagram, self.problem = diagram, ""
        self.system: System | None = None
        try:
            self.system = link(diagram)
        except LoopwrightError as error:
            self.problem = str(error)
        self.subsystems = dict(subsystems(diagram))
        self.wrapped = {path: _linked(inside) for path, inside in self.subsystems.items() if self._is_wrapper(path)}
        """The system inside each wrapper, which is no part of `system`."""

    def level(self, path: str = "", opened: Opened = False) -> Level:
        """The top level, or the inside of the subsystem at a path."""
        if isinstance(opened, bool):
            paths = set(self.subsystems if opened else ())
        elif isinstance(opened, Iterable):
            paths = {self._known(each) for each in ([opened] if isinstance(opened, str) else opened)}
            paths |= {each.rsplit("/", up)[0] for each in paths for up in range(1, each.count("/") + 1)}
        else:
            raise DiagramError(f"'opened' must be True, False or paths of subsystems, not {opened!r:.60}.")
        return self._level(path and self._known(path), paths)

    def _is_wrapper(self, path: str) -> bool:
        parent, _, name = path.rpartition("/")
        return not isinstance(self.subsystems.get(parent, self.diagram).blocks[name], Composite)

    def _known(self, path: str) -> str:
        if not isinstance(path, str) or path not in self.subsystems:
            raise DiagramError(f"There is no subsystem '{path!s:.60}'. {suggest(path, self.subsystems)}")
        return path

    def _level(self, path: str, opened: set[str]) -> Level:
        diagram, prefix = (self.subsystems[path], f"{path}/") if path else (self.diagram, "")
        arriving: dict[str, list[Pin]] = defaultdict(list)
        leaving: dict[str, list[str]] = defaultdict(list)
        for start, end in dict.fromkeys(diagram.wires):
            source = Pin(prefix + start.block, start.port, is_output=True)
            arriving[end.block].append(Pin(prefix + end.block, end.port, source))
            leaving[start.block].append(start.port)
        level = Level()
        for name in diagram:
            item = self._item(prefix + name, _bound(diagram, name), arriving[name], leaving[name])
            if item.path in opened and item.has_one_wire_per_port:
                item.inside = self._level(item.path, opened)
            level.items[item.path] = item
        return level

    def _item(self, path: str, block: Block, arriving: list[Pin], leaving: list[str]) -> Item:
        declared: dict[str, Input] = attempt(block.input_ports, {})
        inputs = []
        for name in dict.fromkeys([*declared, *(pin.port for pin in arriving)]):
            wired = [pin for pin in arriving if pin.port == name]
            inputs += wired or ([Pin(path, name)] if _is_required(declared[name]) else [])
        offered: dict[str, Port] = {} if isinstance(block, Outport) else attempt(block.output_ports, {})
        names = dict.fromkeys([*offered, *leaving])
        outputs = {Pin(path, name, is_output=True): self._traits(End(path, name)) for name in names}
        ports: dict[str, Port] = attempt(block.ports, {})
        can_open, most_ports = path in self.subsystems, max(len(declared), len(inputs), len(outputs))
        has_state = can_open or any(isinstance(port, State) for port in ports.values())
        return Item(path, block, inputs, outputs, has_state, most_ports > 1, can_open)

    def _traits(self, end: End) -> Traits:
        system = self.system
        if wrapper := max((path for path in self.wrapped if end.block.startswith(f"{path}/")), key=len, default=""):
            system, end = self.wrapped[wrapper], End(end.block.removeprefix(f"{wrapper}/"), end.port)
        signal = system and system.signals.get(system.flat.aliases.get(end, end))
        return Traits(signal.node.shape, signal.type, signal.rate) if signal else Traits()


def attempt[T](ask: Callable[[], T], otherwise: T) -> T:
    """Ask a block something. One with an unresolved "$name" may be unable to answer, and must be drawn even so."""
    try:
        return ask()
    except LoopwrightError, TypeError, ValueError, AttributeError, LookupError:
        return otherwise


def _is_required(port: Input) -> bool:
    return port.default is None and not port.optional


def _bound(diagram: Diagram, name: str) -> Block:
    stored: Block = diagram.graph.nodes[name]["block"]
    return attempt(lambda: diagram[name], stored)


def _linked(diagram: Diagram) -> System | None:
    return attempt(lambda: link(diagram), None)


def subsystems(diagram: Diagram, prefix: str = "") -> Iterator[tuple[str, Diagram]]:
    """The path and the inside of each block that holds a diagram, at any depth."""
    for name, stored in diagram.blocks.items():
        if _holder(stored) and prefix.count("/") < MAX_NESTING:
            inside = _inside(_holder(_bound(diagram, name)))
            if inside is not None:
                yield prefix + name, inside
                yield from subsystems(inside, f"{prefix}{name}/")


def _holder(block: Block) -> Composite | None:
    """A subsystem itself, or the one that a wrapper has as its parameter `diagram`."""
    return next((each for each in (block, vars(block).get("diagram")) if isinstance(each, Composite)), None)


def _inside(holder: Composite | None) -> Diagram | None:
    return attempt(lambda: holder.inside, None) if holder else None
