"""Joining the blocks' equations along the wires into one `System`."""

from dataclasses import replace
from hashlib import blake2b

import networkx as nx

from loopwright.blocks import run
from loopwright.blocks.behaviour import Behaviour, Variable
from loopwright.blocks.boundary import Boundary
from loopwright.compiler import graph as g
from loopwright.compiler.derivatives import reverse
from loopwright.compiler.graph import Node
from loopwright.compiler.memory import PARAMETERS, Slot
from loopwright.compiler.roots import root
from loopwright.diagrams import execution
from loopwright.diagrams.diagram import Diagram, End, blaming
from loopwright.diagrams.flattening import Flat, flatten
from loopwright.diagrams.inference import infer
from loopwright.diagrams.port_types import output_type, type_problems
from loopwright.diagrams.rates import Rates, fed_through, find_rates
from loopwright.diagrams.system import SEED, Hold, Label, Parameter, Requirement, Signal, System
from loopwright.errors import DiagramError

LOOP = "algebraic loop"
"""The `what` of the label on a loop's solution. Its `block` is the first on the loop."""

MAX_LOOP_UNKNOWNS = 500


def link(diagram: Diagram) -> System:
    """Check a diagram and turn it into equations. Raises one error that lists every problem found."""
    return link_flat(flatten(diagram))


@g.collection_paused()
def link_flat(flat: Flat) -> System:
    behaviours = infer(flat)
    flat.problems += type_problems(flat, behaviours)
    for path, behaviour in behaviours.items():
        flat.problems += [f"'{path}': {need}." for need in behaviour.unmet()]
        if flat.parts[path].surroundings.gate and not behaviour.failure:
            with blaming(path, flat.problems):
                execution.gate(behaviour, flat.parts[path])
    rates = find_rates(flat, behaviours)
    if flat.problems:
        raise DiagramError(*dict.fromkeys(flat.problems))
    for path in rates.blocks:
        if not execution.is_hybrid(behaviours[path]):
            execution.sample(behaviours[path])
    return _Linker(flat, behaviours, rates).link()


class _Linker:
    def __init__(self, flat: Flat, behaviours: dict[str, Behaviour], rates: Rates) -> None:
        self.flat, self.behaviours, self.rates = flat, behaviours, rates
        self.system = System(flat, rates=sorted(set(rates.blocks.values())))
        self.system.clocks = {path: self.system.rates.index(rate) for path, rate in rates.blocks.items()}
        self.scopes: dict[str, dict[Node, Node]] = {path: {} for path in behaviours}
        """For each block, what its own nodes stand for in the system."""
        self.holds = {
            end: Hold(
                self.system.rates.index(rate), self.system.allocate("held", behaviours[end.block].outputs[end.port])
            )
            for end, rate in sorted(rates.outputs.items())
        }
        self.wires: dict[End, Node] = {}

    def link(self) -> System:
        for path in self.behaviours:
            self.allocate(path)
        dependencies = self.dependencies()
        groups = nx.condensation(dependencies)
        for group in nx.topological_sort(groups):
            ends = sorted(groups.nodes[group]["members"])
            if len(ends) > 1 or dependencies.has_edge(ends[0], ends[0]):
                self.solve_loop(dependencies.subgraph(ends))
            else:
                self.compute(ends[0])
        for path in self.behaviours:
            self.finish(path)
        return self.system

    def dependencies(self) -> nx.DiGraph[End]:
        """An edge from each output to each output that reads it at the same instant."""
        graph: nx.DiGraph[End] = nx.DiGraph()
        for path, behaviour in self.behaviours.items():
            for port, node in behaviour.outputs.items():
                graph.add_node(end := End(path, port))
                for name in fed_through(behaviour, node):
                    graph.add_edges_from((source, end) for source in self.flat.drivers.get(End(path, name), []))
        return graph

    # One block.

    def allocate(self, path: str) -> None:
        system, behaviour, scope = self.system, self.behaviours[path], self.scopes[path]
        if behaviour.recipe:
            system.recipes[path] = behaviour.recipe
        for leaf, value in behaviour.parameters.items():
            scope[leaf] = system.allocate(PARAMETERS, leaf)
            system.parameters[End(path, leaf.attr[1])] = Parameter(scope[leaf], value, leaf in behaviour.structural)
        for delay in behaviour.delays:
            scope[delay.output] = system.allocate("delayed", delay.output)
        digest = blake2b(path.encode(), digest_size=6).digest()
        scope[run.NOISE_KEY] = g.apply("noise", SEED, float(int.from_bytes(digest)))
        if path in system.clocks:
            scope[run.PERIOD] = g.const(float(self.rates.blocks[path].period))
            scope[run.HIT_NUMBER] = Slot("hits", system.clocks[path]).read()
        if path in self.flat.external:
            leaf = scope[behaviour.inputs["u"]] = system.inputs[path] = system.allocate("inputs", behaviour.inputs["u"])
            default = system.parameters.get(End(path, "default"))
            system.idle[leaf] = g.broadcast(default.leaf if default else g.ZERO, leaf.shape)
        for name, state in behaviour.states.items():
            leaf = system.allocate("stage" if state.derivative else "discrete", state.leaf)
            initial, lower, upper = (
                node and self.resolved(path, node) for node in (state.initial, state.lower, state.upper)
            )
            variable = system.states[End(path, name)] = Variable(leaf, initial or g.ZERO, lower, upper)
            scope[state.leaf] = variable.bounded(leaf) if state.derivative else leaf
            if state.update and execution.is_hybrid(behaviour):
                # The continuous equations must see the value of the last hit, not the one prepared for the next.
                hold = Hold(system.clocks[path], system.allocate("held", leaf))
                scope[state.leaf], system.idle[hold.leaf] = g.label(leaf, Label(path, name, hold)), variable.initial

    def resolved(self, path: str, expression: Node, scope: dict[Node, Node] | None = None) -> Node:
        """An expression of a block, in the system's terms."""
        known = self.scopes[path] if scope is None else scope
        for node in g.walk([expression], lambda node: () if node in known else node.args):
            if node in known:
                continue
            if node.op == "input" and node is not run.TIME:
                first, *rest = (self.wires[source] for source in self.flat.drivers[End(path, node.attr[1])])
                known[node] = sum(rest, first)
            elif node.op == "wire gradient":
                target, source, weights = (known[arg] for arg in node.args)
                known[node] = reverse(target, weights, [self.behind_walls(source)])[0]
            else:
                known[node] = g.rebuild(node, [known[arg] for arg in node.args])
        return known[expression]

    def behind_walls(self, wire: Node) -> Node:
        """The same wire where it starts, outside any Inports and Outports that it has come through."""
        while (
            wire.op == "label"
            and isinstance(self.flat.parts[wire.attr.block].block, Boundary)
            and wire.args[0].op == "label"
        ):
            wire = wire.args[0]
        return wire

    def compute(self, end: End, value: Node | None = None) -> None:
        value = value or self.resolved(end.block, self.behaviours[end.block].outputs[end.port])
        self.wires[end] = g.label(value, Label(end.block, f"output '{end.port}'", self.holds.get(end)))
        kind = output_type(self.flat, self.behaviours, end)
        self.system.signals[end] = Signal(self.wires[end], kind, self.rates.outputs.get(end))

    def finish(self, path: str) -> None:
        system, behaviour = self.system, self.behaviours[path]

        def labelled(node: Node, what: str) -> Node:
            return g.label(self.resolved(path, node), Label(path, what))

        for name, state in behaviour.states.items():
            variable = system.states[End(path, name)]
            variable.derivative = state.derivative and labelled(state.derivative, f"derivative of '{name}'")
            variable.update = state.update and labelled(state.bounded(state.update), f"update of '{name}'")
            variable.memory = state.memory and labelled(state.bounded(state.memory), f"memory '{name}'")
        for event in behaviour.events:
            resets = {
                name: labelled(behaviour.states[name].bounded(new), f"reset of '{name}'")
                for name, new in event.set.items()
            }
            when = labelled(event.when, "event")
            if path in system.clocks and not execution.is_hybrid(behaviour):
                hold = Hold(system.clocks[path], system.allocate("held", when))
                when = g.label(when, Label(path, f"event {len(system.events)}", hold))
            system.events.append((path, replace(event, when=when, set=resets)))
        system.delays += [
            (path, run.Delay(*(self.resolved(path, part) for part in delay))) for delay in behaviour.delays
        ]
        system.requirements += [
            Requirement(path, need, self.resolved(path, holds)) for need, holds in behaviour.requirements.items()
        ]
        for port in behaviour.outputs:
            if (kept := self.holds.get(End(path, port))) and system.rates[kept.clock].offset:
                system.idle[kept.leaf] = self.resolved(path, _before_first_hit(behaviour, port))

    # Algebraic loops.

    def solve_loop(self, loop: nx.DiGraph[End]) -> None:
        """Cut the loop at a few outputs, and make those the root of "computed equals assumed"."""
        cuts, order = _cut(loop)
        nodes = [self.behaviours[block].outputs[port] for block, port in cuts]
        unknown = g.leaf(("loop", len(self.system.loops)), (sum(node.size for node in nodes),))
        if unknown.size > MAX_LOOP_UNKNOWNS:
            raise DiagramError(
                f"The algebraic loop through '{cuts[0]}' has over {MAX_LOOP_UNKNOWNS} unknowns. Add a delay or a lag."
            )
        scopes = {block: dict(self.scopes[block]) for block, _ in order}

        def computed(end: End) -> Node:
            value = self.resolved(end.block, self.behaviours[end.block].outputs[end.port], scopes[end.block])
            hold = self.holds.get(end)
            return g.where(Slot("due", hold.clock).read(), value, hold.leaf) if hold else value

        self.wires |= dict(zip(cuts, _divided(unknown, nodes), strict=True))
        for end in order:
            if end not in cuts:
                self.wires[end] = computed(end)
        guess = Variable(self.system.allocate("discrete", unknown), g.broadcast(g.ZERO, unknown.shape))
        solution = g.label(
            root(g.concat(map(computed, cuts)) - unknown, unknown, guess.leaf), Label(cuts[0].block, LOOP)
        )
        if guess.leaf in g.leaves([solution]):
            guess.memory = solution
            self.system.states[End(cuts[0].block, f"(guess {cuts[0].port})")] = guess
        for end, value in zip(cuts, _divided(solution, nodes), strict=True):
            self.compute(end, value)
        for end in order:
            if end not in cuts:
                self.compute(end)
        self.system.loops.append([*cuts, *(end for end in order if end not in cuts)])


def _cut(loop: nx.DiGraph[End]) -> tuple[list[End], list[End]]:
    """Outputs whose wires, once cut, leave no cycle; and an order for all outputs after that."""
    rest: nx.DiGraph[End] = nx.DiGraph()
    rest.add_nodes_from(sorted(loop))
    rest.add_edges_from(sorted(loop.edges))
    cuts: list[End] = []
    while not nx.is_directed_acyclic_graph(rest):
        cuts.append(max(sorted(edge[0] for edge in nx.find_cycle(rest)), key=lambda end: rest.degree[end]))
        rest.remove_edges_from(list(rest.out_edges(cuts[-1])))
    return cuts, list(nx.topological_sort(rest))


def _divided(vector: Node, like: list[Node]) -> list[Node]:
    return [g.stretch(vector, sum(node.size for node in like[:i]), node.shape) for i, node in enumerate(like)]


def _before_first_hit(behaviour: Behaviour, port: str) -> Node:
    """An output that shows states shows their initial values. Any other is `initial`, or 0."""
    output = behaviour.outputs[port]
    initials = {state.leaf: state.initial for state in behaviour.states.values()}
    used = set(g.leaves([output])) - behaviour.parameters.keys()
    if used and used <= initials.keys():
        return g.substitute([output], initials)[0]
    return g.broadcast(behaviour.idle_outputs.get(port, g.ZERO), output.shape)
