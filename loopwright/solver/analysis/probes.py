"""Places in a diagram at which a signal is disturbed, or its wire is cut."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.hysteresis import RateLimiter
from loopwright.blocks.ports import Input, Output, Port
from loopwright.blocks.types import Array
from loopwright.compiler.graph import Floats, Node
from loopwright.diagrams import Diagram
from loopwright.diagrams.diagram import End
from loopwright.diagrams.flattening import GATE, Part, Surroundings, flatten
from loopwright.diagrams.linking import link_flat
from loopwright.diagrams.system import System
from loopwright.solver.analysis.model import Model
from loopwright.solver.names import full_name, without_index


class _Probe(Block):
    """y = u + added, or y = added when nothing is wired to it."""

    added: Array = 0.0
    dtype: Any = float

    def ports(self) -> dict[str, Port]:
        return {"u": Input(default=0.0), "y": Output(dtype=self.dtype)}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": u.u + self.added + 0 * t}  # Reading the time keeps it continuous, unless it is given a rate.


class _Wire(Block):
    u = Input()
    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": u.u}


def link_for_analysis(diagram: Diagram) -> System:
    """The diagram's equations for small and slow changes, which pass a rate limiter as they are."""
    flat = flatten(diagram)
    for path, part in flat.parts.items():
        if isinstance(part.block, RateLimiter):
            flat.parts[path] = part._replace(block=_Wire())
    return link_flat(flat)


class Place(NamedTuple):
    """An output, which stands for all the wires from it, or one input."""

    end: End
    is_output: bool

    @property
    def probe(self) -> str:
        return f"{self.end.block}/({self.end.port})"

    def added(self, probed: System) -> Node:
        """The leaf that disturbs the signal here."""
        return probed.parameters[End(self.probe, "added")].leaf


def find_place(model: Model, name: str) -> tuple[str, Place]:
    """A name in full, and its place."""
    flat = model.system.flat
    inputs = {end: end for end in flat.drivers if end.port != GATE}
    for path, part in flat.parts.items():
        ports = part.block.input_ports().items()
        inputs |= {End(path, port): End(path, port) for port, kind in ports if kind.default is not None}
    places = {str(end): Place(end, False) for end in inputs}
    places |= {str(port): Place(end, end.port == "y") for port, end in flat.aliases.items()}
    places |= {str(end): Place(end, True) for end in model.system.signals}
    full = full_name(name, places if "." in without_index(name) else model.signals)
    return full, places[full]


def sources(system: System, place: Place) -> list[End]:
    """The outputs whose sum arrives at a place."""
    return [place.end] if place.is_output else system.flat.drivers.get(place.end, [])


def value_at(model: Model, place: Place) -> Floats:
    values = model.evaluate({at: model.signals[str(end)] for at, end in enumerate(sources(model.system, place))})
    if values:
        return np.asarray(sum(values.values()))
    port: Any = model.system.flat.parts[place.end.block].block.ports()[place.end.port]
    return np.asarray(0.0 if port.default is None else port.default, dtype=float)


def with_probes(model: Model, disturbed: set[Place], opened: set[Place]) -> System:
    """The model's system with a probe at each place. One that is opened gives the value that the signal has now."""
    system, flat = model.system, replace(model.system.flat)
    # A cut must not take the rate from a block that inherits it through that wire.
    rates = {path: system.rates[clock] for path, clock in system.clocks.items()}
    flat.parts = {path: part._replace(rate=rates.get(path)) for path, part in flat.parts.items()}
    for place in sorted(disturbed | opened):
        value, given = value_at(model, place), [system.signals[end] for end in sources(system, place)]
        is_cut = place in opened or not given
        probe = _Probe(added=value if is_cut else np.zeros_like(value), dtype=given[0].type.dtype if given else float)
        flat.parts[place.probe] = Part(probe, given[0].rate if place.is_output else None, Surroundings())
        output = End(place.probe, "y")
        if place.is_output:
            arriving = [place.end]
            flat.drivers = {to: [output if e == place.end else e for e in ends] for to, ends in flat.drivers.items()}
        else:
            arriving = flat.drivers.get(place.end, [])
            flat.drivers = flat.drivers | {place.end: [output]}
        if not is_cut:
            flat.drivers[End(place.probe, "u")] = arriving
    return link_flat(flat)
