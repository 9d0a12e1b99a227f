"""Finding a point at which a diagram is at rest."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from itertools import starmap
from math import inf
from typing import Any

import numpy as np

from loopwright.blocks.boundary import Inport
from loopwright.blocks.hysteresis import RateLimiter
from loopwright.blocks.sources import Constant
from loopwright.blocks.types import as_array
from loopwright.compiler import graph as g
from loopwright.compiler.graph import Floats, Node
from loopwright.diagrams import Diagram
from loopwright.diagrams.diagram import End
from loopwright.diagrams.flattening import flatten
from loopwright.errors import LoopwrightError
from loopwright.solver.analysis.model import Model, Quantity, differentiated, packed, unpacked
from loopwright.solver.analysis.points import OperatingPoint
from loopwright.solver.analysis.probes import link_for_analysis
from loopwright.solver.names import Names, element_names, full_name, listed, positions, states_named, without_index

_TOLERANCE = 1e-10
_SMALL = 1e-3
"""Below this size, an unknown is judged by its absolute error."""
_MOST_ITERATIONS, _MOST_HALVINGS, _RESTARTS = 100, 30, 12

Equations = Callable[[Floats], tuple[Floats, Floats]]


def trim(
    start: Any,
    targets: Mapping[Any, Any] | None = None,
    *,
    free: Names = None,
    moving: Names = None,
    parameters: Mapping[str, Any] | None = None,
    time: float | None = None,
) -> OperatingPoint:
    """A point near `start` at which no state changes, and the signals or states in `targets` have the given values.

    `start` is a diagram, the result of a run or an earlier point. `free` names what may change to meet the targets:
    Inports, Constant blocks or parameters such as "pid.kp". With targets, it is all Inports by default. The states in
    `moving` need not be at rest, and keep their values. Sources are read at `time`.
    """
    point = OperatingPoint.of(start, parameters)
    point = point if time is None else replace(point, time=float(time))
    inports = [name for name, block in point.diagram.blocks.items() if isinstance(block, Inport)]
    paths = [_free_path(point.diagram, name) for name in listed(inports if free is None and targets else free)]
    model = Model(link_for_analysis(point.diagram), point)
    freed = {path: _parameter_leaf(model, path) for path in paths}
    _Balance(model, {str(name): value for name, value in (targets or {}).items()}, list(freed.values())).solve(moving)
    found = {path: np.array(model.values[leaf])[()] for path, leaf in freed.items()}
    signals = model.evaluate(model.signals)
    states = {str(end): model.values[s.leaf] for end, s in model.system.states.items() if "(" not in end.port}
    for path, part in flatten(point.diagram).parts.items():
        if isinstance(part.block, RateLimiter):
            states[f"{path}.last"] = signals[f"{path}.y"]
    return OperatingPoint(point.diagram.with_parameters(found), point.time, states, found, signals)


def _free_path(diagram: Diagram, name: str) -> str:
    """The parameter that a name frees. An Inport is given a default of its full shape, for the search to change."""
    if "." in name:
        return name
    if name in diagram.parameters and name not in diagram:
        raise LoopwrightError(f"'{name}' belongs to the diagram. Free a parameter of a block, such as 'pid.kp'.")
    block = diagram[name]
    if isinstance(block, Inport):
        shape = link_for_analysis(diagram).signals[End(name, "y")].node.shape
        diagram.set(f"{name}.default", np.broadcast_to(0.0 if block.default is None else block.default, shape))
    elif not isinstance(block, Constant):
        raise LoopwrightError(f"'{name}' is not an Inport or a Constant. Free one of its parameters: '{name}.NAME'.")
    return f"{name}.{'default' if isinstance(block, Inport) else 'value'}"


def _parameter_leaf(model: Model, path: str) -> Node:
    known = {str(end).replace(".parameters.", ".", 1): each for end, each in model.system.parameters.items()}
    parameter = known[full_name(path.replace(".parameters.", ".", 1), known, "numeric parameter")]
    if parameter.structural or path != without_index(path):
        raise LoopwrightError(f"'{path}' cannot be free: it is part of an array, or it decides its block's structure.")
    return parameter.leaf


class _Balance:
    """One equation for each element of each state and target. The unknowns are the states, then what is free."""

    def __init__(self, model: Model, targets: dict[str, Any], freed: list[Node]) -> None:
        self.model = model
        self.states = {leaf: quantity for leaf, quantity in model.quantities.items() if quantity.role != "held"}
        self.unknowns = [*self.states, *freed]
        self.names = [name for leaf, q in self.states.items() for name in element_names(q.name, leaf.shape)]
        misses = [self.miss(name, value) for name, value in targets.items()]
        self.failures = [f"'{name}' still changes" for name in self.names]
        self.failures += [
            f"'{name}' is off" for name, miss in zip(targets, misses, strict=True) for _ in range(miss.size)
        ]
        self.function = differentiated([*starmap(_unrest, self.states.items()), *misses], self.unknowns)

    def miss(self, name: str, target: Any) -> Node:
        known = {quantity.name: leaf for leaf, quantity in self.states.items()} | self.model.signals
        node = known[without_index(name) if without_index(name) in known else full_name(name, self.model.signals)]
        picked = positions(name, node.shape)
        try:
            wanted = np.broadcast_to(np.ravel(as_array(target)), picked.shape)
        except ValueError:
            raise LoopwrightError(
                f"The target of '{name}' is {target!r:.60}. Give 1 or {picked.size} numbers."
            ) from None
        return g.rearrange(node, lambda all: all.ravel()[picked]) - g.const(wanted)

    def at(self, unknowns: Floats) -> tuple[Floats, Floats]:
        return self.function(self.model.values | unpacked(unknowns, self.unknowns))

    def solve(self, moving: Names) -> None:
        """Leaves the solution in the model's values."""
        start, (lower, upper) = packed(self.model.values, self.unknowns), self.bounds()
        random = np.random.default_rng(0)
        nearby = [start + 0.1 * 1.5**k * (1 + abs(start)) * random.normal(size=start.size) for k in range(_RESTARTS)]
        starts = [np.clip(each, lower, upper) for each in (start, *nearby)]
        # A state that nothing ever moves, such as the integral of a P controller, is at rest with any value.
        still = ~np.any([np.column_stack(self.at(each)).any(axis=1) for each in starts[:4]], axis=0)
        fixed = [*np.flatnonzero(still[: len(self.names)]), *states_named(moving, self.names)]
        rows, columns = (np.delete(np.arange(size), fixed) for size in (len(self.failures), start.size))

        def whole(part: Floats) -> Floats:
            unknowns = start.copy()
            unknowns[columns] = part
            return unknowns

        def equations(part: Floats) -> tuple[Floats, Floats]:
            residual, slope = self.at(whole(part))
            return residual[rows], slope[rows][:, columns]

        attempts = []
        for each in starts:
            solution = _descend(equations, each[columns], lower[columns], upper[columns])
            residual, slope = equations(solution)
            allowed = _TOLERANCE * (np.nan_to_num(abs(slope), posinf=0) @ (abs(solution) + _SMALL))
            if (unmet := ~(abs(residual) <= allowed)).any():
                attempts.append(np.where(unmet, residual, 0))
                continue
            self.model.values |= unpacked(whole(solution), self.unknowns)
            return
        raise self.refusal(min(attempts, key=lambda residual: bool(np.isnan(residual).any())), rows)

    def bounds(self) -> tuple[Floats, Floats]:
        def side(name: str, otherwise: float) -> Floats:
            nodes = {leaf: getattr(self.states.get(leaf), name, None) for leaf in self.unknowns}
            filled = {leaf: node or g.broadcast(g.const(otherwise), leaf.shape) for leaf, node in nodes.items()}
            return packed(self.model.evaluate(filled), self.unknowns)

        return side("lower", -inf), side("upper", inf)

    def refusal(self, residual: Floats, rows: Any) -> LoopwrightError:
        worst = [at for at in np.argsort(-np.nan_to_num(abs(residual), nan=inf))[:3] if residual[at]]
        failures = ", ".join(f"{self.failures[rows[at]]} by {residual[at]:.3g}" for at in worst)
        return LoopwrightError(
            f"No equilibrium was found: {failures}. "
            "Start nearer to one, free more inputs, or name the states that never rest in 'moving'."
        )


def _unrest(leaf: Node, quantity: Quantity) -> Node:
    """Zero where a state is at rest, which it also is when pushed against a bound."""
    if quantity.clock is not None:
        return quantity.motion - leaf
    lower, upper = quantity.lower, quantity.upper
    return g.clip(quantity.motion, lower - leaf if lower else -inf, upper - leaf if upper else inf)


def _descend(equations: Equations, x: Floats, lower: Floats, upper: Floats) -> Floats:
    """Newton's method with the shortest steps, so that what the equations leave open stays near its start."""
    for _ in range(_MOST_ITERATIONS):
        residual, slope = equations(x)
        if not residual.any() or not np.isfinite(residual).all() or not np.isfinite(slope).all():
            break
        sizes = np.linalg.norm(slope, axis=1)
        weights = 1 / np.where(sizes > 0, sizes, 1)
        step = np.linalg.lstsq(slope * weights[:, None], residual * weights)[0]
        if np.all(abs(step) <= 1e-16 * (abs(x) + _SMALL)):
            break
        trials = (np.clip(x - step / 2**k, lower, upper) for k in range(_MOST_HALVINGS))
        with np.errstate(all="ignore"):
            error = np.linalg.norm(residual * weights)
            better = next((z for z in trials if np.linalg.norm(equations(z)[0] * weights) < error), None)
        if better is None:
            break
        x = better
    return x
