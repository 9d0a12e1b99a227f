"""A linked diagram as plain functions of its states, with their values and exact derivatives at a point."""

from collections.abc import Callable, Mapping, Sequence
from itertools import accumulate
from math import ceil, comb, perm
from typing import Any, NamedTuple

import numpy as np

from loopwright.blocks import run
from loopwright.blocks.behaviour import Variable
from loopwright.blocks.foreign import companion
from loopwright.compiler import RowFunction
from loopwright.compiler import graph as g
from loopwright.compiler.derivatives import forward
from loopwright.compiler.evaluator import evaluate
from loopwright.compiler.graph import Floats, Node
from loopwright.compiler.memory import Slot
from loopwright.compiler.tracer import Tracer, lift
from loopwright.diagrams.system import SEED, System
from loopwright.errors import LoopwrightError
from loopwright.solver.analysis.points import OperatingPoint
from loopwright.solver.names import Names, states_named

Values = dict[Node, Floats]


class Quantity(NamedTuple):
    """Something that the diagram carries from one instant to the next."""

    name: str
    role: str
    """A "state" of a block, a "held" output, or a state of a "delay"'s approximation."""
    motion: Node
    """Its rate if it is continuous, and otherwise its value after this instant."""
    clock: int | None = None
    lower: Node | None = None
    upper: Node | None = None


def due(clock: int) -> Node:
    return Slot("due", clock).read()


class Model:
    """`values` starts with every rate due at once. Remembering states, such as a relay's, are constants here."""

    def __init__(self, system: System, point: OperatingPoint, pade: int = 1) -> None:
        self.system = system
        self.quantities: dict[Node, Quantity] = {}
        self.values = _given_values(system, point)
        self._stand_ins = {leaf: system.idle[leaf] for leaf in system.inputs.values()}
        self._known: dict[Node, Node] = {}
        rests = [self._approximate(number, pade) for number in range(len(system.delays))]
        for leaf, quantity in list(self.quantities.items()):
            self.quantities[leaf] = quantity._replace(motion=self.explicit(quantity.motion))
        for end, state in system.states.items():
            self._add_state(str(end), state, system.clocks.get(end.block))
        self.signals = {str(end): self.explicit(signal.node) for end, signal in system.signals.items()}
        self.signals |= {
            str(port): self.signals[str(end)] for port, end in system.flat.aliases.items() if end.port == "y"
        }
        for _ in rests:  # One delay may feed another.
            self.values |= self.evaluate({leaf: self.explicit(rest) for leaf, rest in rests})
        self.values |= self.evaluate({leaf: q.motion for leaf, q in self.quantities.items() if q.role == "held"})

    def explicit(self, expression: Node) -> Node:
        """An expression in which a sampled output is its new value if its rate is due, and its held value if not."""
        for node in g.walk([expression], lambda node: () if node in self._known else node.args):
            if node in self._known:
                continue
            new = self._stand_ins.get(node) or g.rebuild(node, [self._known[arg] for arg in node.args])
            if node.op == "label" and (hold := node.attr.held):
                new = g.where(due(hold.clock), new.args[0], hold.leaf)
                port = node.attr.what.removeprefix("output ").strip("'")
                name = f"{node.attr.block}.{port} (held)"
                self.quantities[hold.leaf] = Quantity(name, "held", new, hold.clock)
                self.values[hold.leaf] = np.zeros(hold.leaf.shape)
            elif node.op == "rate":
                raise LoopwrightError("A block uses the rate of a signal in its equations, which cannot be analysed.")
            self._known[node] = new
        return self._known[expression]

    def freeze(self, names: Names) -> None:
        """Make constants of the states of some blocks."""
        leaves = [leaf for leaf, quantity in self.quantities.items() if quantity.role == "state"]
        for at in set(states_named(names, [self.quantities[leaf].name for leaf in leaves])):
            del self.quantities[leaves[at]]

    def evaluate(self, nodes: Mapping[Any, Node]) -> dict[Any, Floats]:
        values = evaluate(nodes.values(), self.values.__getitem__)
        return {key: values[node] for key, node in nodes.items()}

    def _add_state(self, name: str, state: Variable, clock: int | None) -> None:
        if state.derivative:
            motion, clock = self.explicit(state.derivative), None
        elif state.update and clock is not None:
            motion = g.where(due(clock), self.explicit(state.update), state.leaf)
        else:
            return
        self.quantities[state.leaf] = Quantity(name, "state", motion, clock, state.lower, state.upper)

    def _approximate(self, number: int, order: int) -> tuple[Node, Node]:
        """Put a Padé approximation in a delay's place. Returns its states, and their values when it is at rest."""
        path, delay = self.system.delays[number]
        A, B, C, _ = _pade(order)
        leaf = g.leaf(("pade", number), (order, delay.output.size))
        states, signal, lag = Tracer(leaf), Tracer(delay.signal).reshape(1, -1), Tracer(delay.lag).ravel()
        self.quantities[leaf] = Quantity(f"{path}.pade", "delay", lift((A @ states + B * signal) * order / lag))
        self.values[leaf] = np.zeros(leaf.shape)
        self._stand_ins[delay.output] = g.reshape(lift(C @ states), delay.output.shape)
        return leaf, lift(np.linalg.solve(A, -B) * signal)


def _pade(order: int) -> tuple[Floats, Floats, Floats, Floats]:
    """exp(-order s), with one zero fewer than poles: nothing is fed through, so no algebraic loop can arise."""
    weights = [order**k / perm(2 * order - 1, k) for k in range(order + 1)]
    num = [(-1) ** k * comb(order - 1, k) * weight for k, weight in enumerate(weights)]
    return companion(num[::-1], [comb(order, k) * weight for k, weight in enumerate(weights)][::-1])


def _given_values(system: System, point: OperatingPoint) -> Values:
    numbers: dict[Node, Any] = {run.TIME: point.time, SEED: point.diagram.simulation.seed}
    numbers |= {parameter.leaf: parameter.value for parameter in system.parameters.values()}
    for clock, rate in enumerate(system.rates):
        numbers[due(clock)] = 1
        numbers[Slot("hits", clock).read()] = max(0, ceil((point.time - rate.offset) / rate.period - 1e-9))
    values = {leaf: np.asarray(number, dtype=float) for leaf, number in numbers.items()}
    initials = evaluate([state.initial for state in system.states.values()], values.__getitem__)
    for end, state in system.states.items():
        value = np.asarray(point.states.get(str(end), initials[state.initial]), dtype=float)
        if value.shape not in ((), state.leaf.shape):
            raise LoopwrightError(f"'{end}' has the shape {state.leaf.shape} now, but {value.shape} at the point.")
        values[state.leaf] = np.broadcast_to(value, state.leaf.shape)
    return values


def packed(values: Mapping[Node, Floats], leaves: Sequence[Node]) -> Floats:
    return np.concatenate([[], *(np.ravel(values[leaf]) for leaf in leaves)])


def unpacked(vector: Floats, leaves: Sequence[Node]) -> Values:
    return {leaf: vector[at : at + leaf.size].reshape(leaf.shape) for leaf, at in _offsets(leaves)}


def _offsets(leaves: Sequence[Node]) -> zip[tuple[Node, int]]:
    return zip(leaves, accumulate((leaf.size for leaf in leaves), initial=0), strict=False)


def differentiated(roots: Sequence[Node], by: Sequence[Node]) -> Callable[[Values], tuple[Floats, Floats]]:
    """A compiled function from the leaves' values to the roots, flattened and joined, and their Jacobian."""
    joined, size = g.concat(roots), sum(leaf.size for leaf in by)
    g.check_size((joined.size, size))
    leaves = list(dict.fromkeys([run.TIME, *by, *g.leaves([joined])]))

    def along(point: Any, direction: Any) -> tuple[Tracer, Tracer]:
        (change,) = forward([joined], {leaf: g.stretch(direction.node, at, leaf.shape) for leaf, at in _offsets(by)})
        reads = {leaf: g.stretch(point.node, at, leaf.shape) for leaf, at in _offsets(leaves)}
        value, change = g.substitute([joined, change], reads)
        return Tracer(value), Tracer(change)

    compiled = RowFunction(along, shared=1)

    def function(values: Values) -> tuple[Floats, Floats]:
        if not joined.size:
            return np.zeros(0), np.zeros((0, size))
        found, columns = compiled(packed(values, leaves), np.eye(max(size, 1)))
        return found[0], columns[:size].T

    return function
