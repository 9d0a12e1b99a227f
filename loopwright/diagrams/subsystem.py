"""Blocks that hold a diagram."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, ClassVar, Self

from pydantic import Field

from loopwright.blocks.block import Block, Values
from loopwright.blocks.boundary import Inport, Outport
from loopwright.blocks.ports import Input, Output, Port
from loopwright.blocks.types import Name
from loopwright.blocks.values import bound, references
from loopwright.diagrams.diagram import Diagram, blaming
from loopwright.errors import DiagramError

MAX_NESTING = 50


class Composite(Block, abstract=True):
    """A block that is a diagram of other blocks. A subclass builds that diagram from its parameters.

    The Inport and Outport blocks inside are its ports. Its sample time passes to the blocks that have none, and its
    `initial` is a dict that sets the `initial` of the blocks that it names.
    """

    traces_when_nested: ClassVar[bool] = False

    def build(self) -> Diagram:
        """A new diagram of the blocks inside."""
        raise NotImplementedError

    def open(self) -> Diagram:
        """A diagram of the blocks inside, to look at or to change. `as_subsystem` makes a block of it again."""
        return self.inside.copy()

    @cached_property
    def inside(self) -> Diagram:
        """The diagram that `open` copies. It must not be changed."""
        diagram = self.build()
        if self.initial is not None and not isinstance(self.initial, dict):
            raise DiagramError("the 'initial' of a subsystem names its blocks, as in {\"integrator\": 1}.")
        for name, initial in (self.initial or {}).items():
            diagram.set(f"{name}.initial", initial)
        return diagram

    def edited(self, change: Callable[[Diagram], object]) -> Subsystem:
        """A plain subsystem with the same blocks and rate, after a change to them."""
        diagram = self.open()
        change(diagram)
        return diagram.as_subsystem(**self._timing())

    def _timing(self) -> Values:
        return {name: value for name, value in self.given().items() if name in ("sample_time", "offset")}

    def ports(self) -> dict[str, Port]:
        blocks = self.inside.blocks.items()
        inputs: dict[str, Port] = {name: block.input_port() for name, block in blocks if isinstance(block, Inport)}
        return inputs | {name: _as_output(block.input_port()) for name, block in blocks if isinstance(block, Outport)}

    def _repr_svg_(self) -> str:
        return self.inside._repr_svg_()


def _as_output(port: Input) -> Output:
    return Output(shape=port.shape, unit=port.unit, kind=port.kind)


class Subsystem(Composite):
    """A diagram used as a block. Its Inport and Outport blocks name its ports.

    With an Enable or a Trigger block inside, it runs only while enabled, or at the trigger's edges.
    """

    parameters: dict[Name, Any] = Field({}, description='Values that the blocks inside refer to as "$name".')
    blocks: dict[Name, Block] = Field({}, description="The blocks inside, by name.")
    wires: list[tuple[str, str]] = Field([], description="Pairs of an output and an input.")

    def build(self) -> Diagram:
        return assemble(Diagram(parameters=self.parameters), self.blocks, self.wires)

    def edited_within(self, outer: Mapping[str, Any], change: Callable[[Diagram], object]) -> Subsystem:
        """As `edited`, but what the change leaves alone still refers to the `outer` parameters."""
        before = self.bind_if_possible(outer).inside
        after = before.copy()
        change(after)
        changed = {name: value for name, value in after.parameters.items() if value is not before.parameters.get(name)}
        after.parameters = self.parameters | changed
        touched = {name for name, block in after.blocks.items() if block is not before.graph.nodes[name]["block"]}
        starts = self.initial.items() if isinstance(self.initial, dict) else ()
        initial = {path: value for path, value in starts if path.partition("/")[0] not in touched}
        return after.as_subsystem(**self._timing(), **({"initial": initial} if initial else {}))

    def caption(self) -> str:
        return ""

    def references(self) -> set[str]:
        return self._free_inside | set(references([self.parameters, self.initial, self.sample_time, self.offset]))

    def bind(self, parameters: Mapping[str, Any]) -> Self:
        """The subsystem with the outer parameters that its blocks use copied into its own."""
        if not self.references():
            return self
        taken = {name: f"${name}" for name in sorted(self._free_inside)}
        outside = {name: value for name, value in self.given().items() if name not in ("blocks", "wires")}
        return self.replace(**bound(outside | {"parameters": self.parameters | taken}, parameters))

    @cached_property
    def _free_inside(self) -> set[str]:
        return set(references(self.blocks)) - self.parameters.keys()

    @cached_property
    def depth(self) -> int:
        """How many subsystems lie within each other here."""
        return 1 + max((block.depth for block in self.blocks.values() if isinstance(block, Subsystem)), default=0)

    def requirements(self) -> Values:
        return {f"subsystems are limited to {MAX_NESTING} levels of nesting": self.depth <= MAX_NESTING}

    @classmethod
    def _refers(cls, parameters: Values) -> bool:
        return super()._refers({name: parameters.get(name) for name in Block.model_fields})

    @classmethod
    def _parse_nested(cls, parameters: Values) -> Values:
        if not isinstance(parameters.get("blocks"), dict):
            return parameters
        problems: list[str] = []
        blocks = parse_blocks(parameters["blocks"], problems)
        if problems:
            raise DiagramError(*problems)
        return parameters | {"blocks": blocks}


def parse_blocks(entries: Mapping[str, Any], problems: list[str]) -> dict[str, Block]:
    """The blocks that can be made from a file's entries. What is wrong with the others goes into `problems`."""
    blocks = {}
    for name, entry in entries.items():
        with blaming(name, problems):
            entry = entry.as_subsystem() if isinstance(entry, Diagram) else entry
            blocks[name] = entry if isinstance(entry, Block) else Block.from_data(entry)
    return blocks


def assemble(diagram: Diagram, blocks: Mapping[str, Block], wires: list[Any]) -> Diagram:
    """Fill a diagram, reporting every name and wire that is wrong."""
    problems: list[str] = []
    for name, block in blocks.items():
        with blaming("", problems):
            diagram.add(name, block)
    for source, target in wires:
        with blaming("", problems):
            diagram.connect(source, target)
    if problems:
        raise DiagramError(*dict.fromkeys(problems))
    return diagram
