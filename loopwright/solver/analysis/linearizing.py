"""Linear models of a diagram, from the exact derivatives of its equations."""

from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cache
from itertools import pairwise
from math import gcd, inf, lcm
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
lazy from scipy.linalg import expm

from loopwright.blocks.boundary import Outport
from loopwright.compiler import graph as g
from loopwright.compiler.graph import Floats, Node
from loopwright.diagrams.flattening import Rate
from loopwright.errors import LoopwrightError
from loopwright.solver.analysis.linear import Linearization
from loopwright.solver.analysis.model import Model, Quantity, differentiated, due
from loopwright.solver.analysis.points import OperatingPoint
from loopwright.solver.analysis.probes import Place, find_place, link_for_analysis, sources, with_probes
from loopwright.solver.names import Names, element_names, listed, positions, without_index

MAX_PADE_ORDER = 12
MAX_STATES = 5000
MAX_HITS = 20_000
"""In one period of a model with several rates."""


def linearize(
    at: Any,
    inputs: Names = None,
    outputs: Names = None,
    *,
    opened: Names = None,
    frozen: Names = None,
    parameters: Mapping[str, Any] | None = None,
    pade: int | None = None,
    all_states: bool = False,
) -> Linearization:
    """The linear model from small changes added to `inputs` to the changes that they cause in `outputs`.

    `at` is a diagram, for its initial state; the result of a run, for its end; or a point from `trim`. Inputs and
    outputs are signals, their elements, or input ports. By default they are the Inports and the Outports. The wires
    in `opened` are cut, and what they feed keeps its value. The states of the blocks in `frozen` are constants.
    `pade` is the order with which delays are approximated. States that no input moves or no output shows are left
    out, unless `all_states` is set or there are no inputs or no outputs.

    With sampled blocks on the way the model is discrete: inputs are held over the period in which all rates repeat.
    """
    if pade is not None and pade not in range(1, MAX_PADE_ORDER + 1):
        raise LoopwrightError(f"'pade' is {pade!r:.60}. Give an order from 1 to {MAX_PADE_ORDER}.")
    point = OperatingPoint.of(at, parameters)
    closed = Model(link_for_analysis(point.diagram), point)
    outports = [name for name, block in point.diagram.blocks.items() if isinstance(block, Outport)]
    given = {
        name: find_place(closed, name) for name in listed(closed.system.flat.external if inputs is None else inputs)
    }
    shown = {name: find_place(closed, name) for name in listed(outports if outputs is None else outputs)}
    cuts = {_whole_place(closed, name) for name in listed(opened)}
    model = Model(with_probes(closed, {place for _, place in given.values()}, cuts), point, int(pade or 1))
    model.freeze(frozen)
    columns = [_Channel(name, full, place.added(model.system)) for name, (full, place) in given.items()]
    rows = [_Channel(name, full, _arriving(closed, model, place)) for name, (full, place) in shown.items()]
    return _Linearizer(model, columns, rows, all_states or not (columns and rows)).linearization(pade is not None)


def loop_gain(at: Any, signal: Names, *, opened: Names = None, **options: Any) -> Linearization:
    """L, round the loop that is cut at a signal. Its sign is that of negative feedback, so the loop is 1 / (1 + L)."""
    around = linearize(at, signal, signal, opened=[*listed(signal), *listed(opened)], **options)
    return replace(around, C=0.0 - around.C, D=0.0 - around.D)


def _whole_place(model: Model, name: str) -> Place:
    if name != without_index(name):
        raise LoopwrightError(f"A wire is opened as a whole, so '{name}' cannot be. Pass it through a Select block.")
    return find_place(model, name)[1]


def _arriving(closed: Model, probed: Model, place: Place) -> Node:
    if not (ends := sources(closed.system, place)):
        raise LoopwrightError(f"Nothing is wired to '{place.end}', so it cannot be an output.")
    first, *rest = (probed.signals[str(end)] for end in ends)
    return sum(rest, first)


class _Channel(NamedTuple):
    written: str
    name: str
    node: Node

    def picked(self) -> list[int]:
        return list(positions(self.written, self.node.shape))

    def names(self) -> list[str]:
        names = element_names(self.name, self.node.shape)
        return [names[position] for position in self.picked()]


def _selection(channels: list[_Channel], nodes: list[Node]) -> list[int]:
    """Where the channels' elements lie among the nodes, flattened and joined."""
    starts = dict(zip(nodes, np.cumsum([0, *(node.size for node in nodes)]), strict=False))
    return [starts[channel.node] + position for channel in channels for position in channel.picked()]


class _Linearizer:
    """Every matrix here has the rows [quantities, outputs] and the columns [quantities, inputs]."""

    def __init__(self, model: Model, inputs: list[_Channel], outputs: list[_Channel], all_states: bool) -> None:
        self.model, self.inputs, self.outputs, self.all_states = model, inputs, outputs, all_states
        self.added, self.shown = (list(dict.fromkeys(each.node for each in side)) for side in (inputs, outputs))
        self.quantities = self.on_the_way()
        if (size := sum(leaf.size for leaf in self.quantities)) > MAX_STATES:
            largest = max(self.quantities, key=lambda leaf: leaf.size)
            raise LoopwrightError(
                f"The model would have {size:,} states and held values, and the limit is {MAX_STATES:,}. "
                f"'{self.quantities[largest].name}' has {largest.size:,}. Name the blocks that learn in 'frozen'."
            )
        self.elements = [(n, q) for leaf, q in self.quantities.items() for n in element_names(q.name, leaf.shape)]
        motions = [_within_bounds(leaf, quantity) for leaf, quantity in self.quantities.items()]
        self.function = differentiated([*motions, *self.shown], [*self.quantities, *self.added])
        self.rates = {q.clock: model.system.rates[q.clock] for q in self.quantities.values() if q.clock is not None}
        self.jacobian = cache(self._jacobian)

    def on_the_way(self) -> dict[Node, Quantity]:
        """The quantities that are wired between the inputs and the outputs. Other blocks' rates do not matter."""
        quantities = self.model.quantities
        reads = [(leaf, target) for target, q in quantities.items() for leaf in g.leaves([q.motion])]
        states = [leaf for leaf, q in quantities.items() if q.role == "state" and self.all_states]
        kept = _between(reads, [*self.added, *states], [*g.leaves(self.shown), *states])
        return {leaf: quantity for leaf, quantity in quantities.items() if leaf in kept}

    def _jacobian(self, clocks: frozenset[int]) -> Floats:
        """The derivatives at an instant when these rates are due."""
        flags = {due(clock): np.array(float(clock in clocks)) for clock in range(len(self.model.system.rates))}
        _, whole = self.function(self.model.values | flags)
        n = len(self.elements)
        rows = [*range(n), *(n + at for at in _selection(self.outputs, self.shown))]
        columns = [*range(n), *(n + at for at in _selection(self.inputs, self.added))]
        matrix: Floats = whole[rows][:, columns]
        for row, column in np.argwhere(~np.isfinite(matrix))[:1]:
            of, by = ([name for name, _ in self.elements] + _names(side) for side in (self.outputs, self.inputs))
            raise LoopwrightError(
                f"The equation of '{of[row]}' has no finite slope by '{by[column]}' here. Linearise at another point."
            )
        return matrix

    def linearization(self, may_approximate: bool) -> Linearization:
        n, (period, instants) = len(self.elements), _instants(self.rates)
        kept = self.coupled([self.jacobian(clocks) for clocks in {frozenset(), *instants.values()}])
        matrix = self.over_one_period(period, instants) if period else self.jacobian(frozenset())
        # A held output is a state of the model only if something reads it before its next hit.
        kept = [at for at in kept if self.elements[at][1].role != "held" or matrix[:, at].any()]
        for name, quantity in (self.elements[at] for at in kept):
            if quantity.role == "delay" and not may_approximate:
                raise LoopwrightError(
                    f"'{name.partition('.')[0]}' holds a delay, which no finite model can. Give an order: pade=4."
                )
        return Linearization(
            A=matrix[kept][:, kept],
            B=matrix[kept, n:],
            C=matrix[n:, kept],
            D=matrix[n:, n:],
            sample_time=float(period) or None,
            states=tuple(self.elements[at][0] for at in kept),
            inputs=tuple(_names(self.inputs)),
            outputs=tuple(_names(self.outputs)),
        )

    def coupled(self, matrices: list[Floats]) -> list[int]:
        """The elements that lie between the inputs and the outputs along slopes that are not zero."""
        n, pattern = len(self.elements), np.any(matrices, axis=0)
        if self.all_states:
            return list(range(n))
        reads = [(column, row) for row, column in np.argwhere(pattern[:n, :n]).tolist()]
        moved, seen = (np.flatnonzero(part.any(axis=1)).tolist() for part in (pattern[:n, n:], pattern[n:, :n].T))
        return sorted(_between(reads, moved, seen))

    def over_one_period(self, period: Fraction, instants: dict[Fraction, frozenset[int]]) -> Floats:
        """Hits and the exact flow between them, one after another, with the inputs as constant states."""
        n, between = len(self.elements), self.jacobian(frozenset())
        flowing = [at for at, (_, quantity) in enumerate(self.elements) if quantity.clock is None]
        jumping = [at for at, (_, quantity) in enumerate(self.elements) if quantity.clock is not None]
        total, rates = np.eye(between.shape[1]), np.zeros((between.shape[1],) * 2)
        rates[flowing] = between[flowing]
        flow = cache(lambda duration: expm(rates * float(duration))[flowing])
        for now, then in pairwise([*instants, period]):
            total[jumping] = self.jacobian(instants[now])[jumping] @ total
            total[flowing] = flow(then - now) @ total
        return np.vstack([total[:n], self.jacobian(instants[Fraction(0)])[n:]])


def _names(channels: list[_Channel]) -> list[str]:
    return [name for channel in channels for name in channel.names()]


def _within_bounds(leaf: Node, quantity: Quantity) -> Node:
    """A continuous state that is pushed against a bound does not move."""
    if quantity.clock is not None or not (quantity.lower or quantity.upper):
        return quantity.motion
    rate, lower, upper = quantity.motion, quantity.lower or -inf, quantity.upper or inf
    return g.where((leaf <= lower) * (rate < 0) + (leaf >= upper) * (rate > 0), 0, rate)


def _between(edges: list[tuple[Any, Any]], starts: list[Any], ends: list[Any]) -> set[Any]:
    graph: nx.DiGraph[Any] = nx.DiGraph()
    graph.add_edges_from(edges)
    graph.add_nodes_from([*starts, *ends])
    after, before = (
        {node for layer in nx.bfs_layers(way, list(set(first))) for node in layer}
        for way, first in ((graph, starts), (graph.reverse(copy=False), ends))
    )
    return after & before


def _instants(rates: dict[int, Rate]) -> tuple[Fraction, dict[Fraction, frozenset[int]]]:
    """The period in which all rates repeat, and those that are due at each hit in it, from the first on."""
    if not rates:
        return Fraction(0), {}
    periods = [rate.period for rate in rates.values()]
    period = Fraction(lcm(*(each.numerator for each in periods)), gcd(*(each.denominator for each in periods)))
    if sum(period / each for each in periods) > MAX_HITS:
        raise LoopwrightError(
            f"The rates {', '.join(map(str, rates.values()))} repeat only after more than {MAX_HITS:,} hits. "
            "Make them multiples of one another."
        )
    first = min(rate.offset % rate.period for rate in rates.values())
    hits: dict[Fraction, frozenset[int]] = {}
    for clock, rate in rates.items():
        for count in range(period // rate.period):
            time = rate.offset % rate.period - first + count * rate.period
            hits[time] = hits.get(time, frozenset()) | {clock}
    return period, dict(sorted(hits.items()))
