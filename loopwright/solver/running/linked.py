"""A diagram's equations, kept so that a repeated run, or one with other numbers, need not link it again."""

from collections.abc import Hashable, Mapping
from copy import deepcopy
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from loopwright.blocks.block import Block, same_value
from loopwright.blocks.functions import PythonFunction
from loopwright.compiler.graph import Floats, Node
from loopwright.compiler.memory import PARAMETERS
from loopwright.diagrams.diagram import Diagram, End
from loopwright.diagrams.flattening import Flat, flatten
from loopwright.diagrams.linking import link_flat
from loopwright.diagrams.system import System
from loopwright.errors import LoopwrightError


class Structure:
    """A system, equal to any other that differs only in the values of its parameters and rates."""

    def __init__(self, system: System) -> None:
        self.system = system
        self._key = (
            tuple(signal.node for signal in system.signals.values()),
            tuple((end, *vars(state).values()) for end, state in system.states.items()),
            tuple((block, e.when, e.direction, e.stop, *e.set.items()) for block, e in system.events),
            (*system.delays, *system.requirements, *system.idle.items()),
            (*system.clocks.items(), *system.sizes.items()),
        )
        self._hash = hash(self._key)
        self.launches: dict[Hashable, Any] = {}
        """The latest launches of this very system."""

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Structure) and self._key == other._key

    @cached_property
    def names(self) -> dict[str, End]:
        """Every signal by name. The output of a subsystem is that of its Outport."""
        aliases = {str(port): end for port, end in self.system.flat.aliases.items() if end.port == "y"}
        return {str(end): end for end in self.system.signals} | aliases


class Linked:
    """`numbers` holds the parameters' buffer, but for the seed."""

    def __init__(self, diagram: Diagram, flat: Flat, structure: Structure, numbers: Floats) -> None:
        self.diagram, self.flat, self.structure, self.numbers = diagram, flat, structure, numbers
        self.system = structure.system

    @classmethod
    def of(cls, diagram: Diagram, flat: Flat) -> Linked:
        system = link_flat(flat)
        numbers = np.zeros(system.sizes[PARAMETERS])
        for leaf, value, _ in system.parameters.values():
            numbers[cells(leaf)] = np.ravel(value)
        return cls(diagram, flat, Structure(system), numbers)

    def varied(self, diagram: Diagram) -> Linked:
        """Another diagram, linked. If it has the same equations, only the blocks that differ are traced."""
        flat = flatten(diagram)
        numbers = self._numbers_of(flat)
        return Linked.of(diagram, flat) if numbers is None else Linked(diagram, flat, self.structure, numbers)

    def has_contents_of(self, diagram: Diagram) -> bool:
        return _contents(diagram) == self._contents and same_value(diagram.parameters, self.diagram.parameters)

    def is_current(self, diagram: Diagram) -> bool:
        """Whether a diagram is still as it was. Users' code may read things outside it, so that is traced again."""
        recipes, parts = self.system.recipes, self.flat.parts
        return self.has_contents_of(diagram) and all(
            recipes[path].values_of(parts[path].block) is not None for path in self._own
        )

    def _numbers_of(self, flat: Flat) -> Floats | None:
        old, numbers = self.flat, self.numbers.copy()
        if flat.problems or _wiring(flat) != _wiring(old):
            return None
        for path, (block, *timing) in flat.parts.items():
            earlier, *earlier_timing = old.parts[path]
            if timing != earlier_timing or type(block) is not type(earlier):
                return None
            if path in self._own or not same_value(block, earlier):
                if (values := self.system.recipes[path].values_of(block)) is None:
                    return None
                for leaf, value in values.items():
                    numbers[cells(self.system.parameters[End(path, leaf.attr[1])].leaf)] = np.ravel(value)
        return numbers

    @cached_property
    def _contents(self) -> tuple[Any, ...]:
        return _contents(self.diagram)

    @cached_property
    def _own(self) -> set[str]:
        """The blocks whose equations are the user's."""
        return {path for path, part in self.flat.parts.items() if _holds_code(part.block)}


_latest: WeakKeyDictionary[Diagram, Linked] = WeakKeyDictionary()


def linked(diagram: Diagram, overrides: Mapping[str, Any] | None = None) -> Linked:
    if not isinstance(diagram, Diagram):
        raise LoopwrightError(f"Expected a diagram, not {diagram!r:.60}. Get one from lw.load() or lw.example().")
    known = _latest.get(diagram)
    if known and not overrides and known.is_current(diagram):
        return known
    private = diagram.with_parameters(overrides or {})
    private.parameters = deepcopy(private.parameters)
    found = known.varied(private) if known else Linked.of(private, flatten(private))
    if not (known and overrides):
        _latest[diagram] = found
    return found


def kept_copy(diagram: Diagram) -> Diagram:
    """A copy that nobody will change. The one made for linking will do, and is at hand."""
    known = _latest.get(diagram)
    return known.diagram if known and known.has_contents_of(diagram) else diagram.copy()


def cells(leaf: Node) -> slice:
    """Where a leaf lies in its buffer."""
    return slice(leaf.attr.offset, leaf.attr.offset + leaf.size)


def _contents(diagram: Diagram) -> tuple[Any, ...]:
    return diagram.name, dict(iter(diagram.graph.nodes.data())), dict(diagram.graph.adjacency())


def _wiring(flat: Flat) -> tuple[Any, ...]:
    return flat.parts.keys(), flat.drivers, flat.aliases, flat.external


def _holds_code(value: Any) -> bool:
    if isinstance(value, Block):
        is_ours = type(value).__module__.startswith("loopwright.")
        return not isinstance(value, PythonFunction) and (not is_ours or _holds_code(vars(value)))
    if isinstance(value, dict | list | tuple):
        return any(map(_holds_code, value.values() if isinstance(value, dict) else value))
    return callable(value)
