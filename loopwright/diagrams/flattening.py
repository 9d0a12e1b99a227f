"""A diagram with its subsystems opened and its references replaced: plain blocks, each under its path."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

from loopwright.blocks.block import Block
from loopwright.blocks.boundary import Enable, Inport, Outport, Trigger
from loopwright.blocks.ports import Input
from loopwright.diagrams.diagram import Diagram, End, blaming
from loopwright.diagrams.subsystem import MAX_NESTING, Composite
from loopwright.errors import DiagramError

GATE = "(gate)"
"""The hidden input through which an Enable or a Trigger block reaches the other blocks of its subsystem."""


class Rate(NamedTuple):
    period: Fraction
    offset: Fraction

    def __str__(self) -> str:
        return f"{float(self.period):g}" + (f" from {float(self.offset):g}" if self.offset else "")


class Surroundings(NamedTuple):
    """What a block inherits from the subsystems around it."""

    rate: Rate | None = None
    gate: End | None = None
    triggered: bool = False
    resets: bool = False


class Part(NamedTuple):
    block: Block
    rate: Rate | None
    surroundings: Surroundings


@dataclass
class Flat:
    parts: dict[str, Part] = field(default_factory=dict)
    """Sorted by path, so that the order of declaration cannot matter."""
    drivers: dict[End, list[End]] = field(default_factory=lambda: defaultdict(list))
    """The outputs wired to each input."""
    aliases: dict[End, End] = field(default_factory=dict)
    """For each port of a subsystem, the port of the Inport or Outport block behind it."""
    external: list[str] = field(default_factory=list)
    """The Inport blocks of the top level."""
    broken: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)

    def shown(self, end: End) -> str:
        """A port as the user wired it, which for the outer side of an Inport or an Outport is the subsystem's."""
        outer = End(*end.block.rpartition("/")[::2])
        return str(outer if self.aliases.get(outer) == end else end)


def flatten(diagram: Diagram) -> Flat:
    flat = Flat(external=[name for name, block in diagram.blocks.items() if isinstance(block, Inport)])
    _add(flat, diagram, "", Surroundings())
    flat.parts = dict(sorted(flat.parts.items(), key=lambda item: _natural(item[0])))
    flat.drivers = {end: sorted(sources) for end, sources in flat.drivers.items()}
    for path, (block, _, _) in flat.parts.items():
        if path not in flat.external:
            flat.problems += _wiring_problems(flat, path, block)
    return flat


def _natural(path: str) -> tuple[str, str]:
    """A sort key that puts lag2 before lag10, which lays a chain of blocks out in memory in order."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(12), path), path


def _add(flat: Flat, diagram: Diagram, prefix: str, outer: Surroundings) -> None:
    if prefix.count("/") > MAX_NESTING:
        raise DiagramError(f"subsystems are limited to {MAX_NESTING} levels of nesting.")
    inner = _gated(diagram, prefix, outer)
    for name, stored in diagram.blocks.items():
        path = prefix + name
        flat.broken.add(path)
        with blaming(path, flat.problems):
            block = stored.bind(diagram.parameters)
            surroundings = outer if isinstance(block, Inport) else inner
            if block.offset and not block.sample_time:
                raise DiagramError("it has an offset but no sample_time.")
            rate = Rate(block.sample_time, block.offset) if block.sample_time else surroundings.rate
            if isinstance(block, Composite):
                _add(flat, block.inside, f"{path}/", surroundings._replace(rate=rate))
                flat.aliases |= _aliases(path, block.inside)
            else:
                flat.parts[path] = Part(block, rate, surroundings)
                if surroundings.gate:
                    flat.drivers[End(path, GATE)].append(surroundings.gate)
            flat.broken.remove(path)
    for wire in diagram.wires:
        start, end = (End(prefix + block, port) for block, port in wire)
        flat.drivers[flat.aliases.get(end, end)].append(flat.aliases.get(start, start))


def _aliases(path: str, inside: Diagram) -> dict[End, End]:
    return {
        End(path, name): End(f"{path}/{name}", "u" if isinstance(block, Inport) else "y")
        for name, block in inside.blocks.items()
        if isinstance(block, Inport | Outport)
    }


def _gated(diagram: Diagram, prefix: str, outer: Surroundings) -> Surroundings:
    gates = {name: block for name, block in diagram.blocks.items() if isinstance(block, Enable | Trigger)}
    if not gates:
        return outer
    if len(gates) > 1:
        raise DiagramError("a subsystem takes one Enable or Trigger block. For both, put one subsystem inside another.")
    ((name, gate),) = gates.items()
    if isinstance(gate, Trigger):
        return Surroundings(None, End(prefix + name, "y"), triggered=True)
    return outer._replace(gate=End(prefix + name, "y"), resets=gate.reset)


def _wiring_problems(flat: Flat, path: str, block: Block) -> list[str]:
    problems = []
    for name, port in block.ports().items():
        end = End(path, name)
        sources = flat.drivers.get(end, [])
        if not isinstance(port, Input):
            continue
        if not sources and port.default is None and not port.optional:
            problems.append(f"The input '{flat.shown(end)}' is open. Wire a signal to it.")
        elif len(sources) > 1 and not port.summed:
            names = " and ".join(f"'{flat.shown(source)}'" for source in sources)
            problems.append(f"The input '{flat.shown(end)}' is driven by {names}. Keep one, or add them with a Sum.")
    return problems
