"""One block's equations as graphs, traced for given shapes of its inputs."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import inf, prod
from typing import Any, NamedTuple

import numpy as np

from loopwright.blocks import run
from loopwright.blocks.block import Block
from loopwright.blocks.parameters import hides_parameters, map_numbers
from loopwright.blocks.ports import Event, Input, Output, Port, Sizes, State
from loopwright.compiler import graph as g
from loopwright.compiler.evaluator import evaluate
from loopwright.compiler.graph import Floats, Node
from loopwright.compiler.indexing import Shape
from loopwright.compiler.tracer import Known, Tracer, known, lift
from loopwright.compiler.tracing import trace
from loopwright.errors import TraceError, suggest


@dataclass
class Variable:
    """A state: the leaf that reads it, and how it starts and changes."""

    leaf: Node
    initial: Node
    lower: Node | None = None
    upper: Node | None = None
    derivative: Node | None = None
    update: Node | None = None
    memory: Node | None = None

    def bounded(self, value: Node) -> Node:
        value = value if self.lower is None else g.apply("maximum", value, self.lower)
        return value if self.upper is None else g.apply("minimum", value, self.upper)


@dataclass
class Behaviour:
    """What a block does, in terms of leaves that stand for its inputs, states and parameters."""

    ports: dict[str, Port] = field(default_factory=dict)
    inputs: dict[str, Node] = field(default_factory=dict)
    outputs: dict[str, Node] = field(default_factory=dict)
    states: dict[str, Variable] = field(default_factory=dict)
    events: list[Event] = field(default_factory=list)
    delays: list[run.Delay] = field(default_factory=list)
    requirements: dict[str, Node] = field(default_factory=dict)
    parameters: dict[Node, Floats] = field(default_factory=dict)
    structural: set[Node] = field(default_factory=set)
    """The parameters whose values decided the shape of the graphs."""
    flexible: set[str] = field(default_factory=set)
    """The states that may take any shape."""
    idle_outputs: dict[str, Node] = field(default_factory=dict)
    """What a sampled block without states outputs before its first hit, where that is not zero."""
    failure: str | None = None
    recipe: Recipe | None = None

    def add_state(self, name: str, initial: Node) -> Variable:
        self.states[name] = Variable(g.leaf(("state", name), initial.shape), initial)
        return self.states[name]

    def unmet(self) -> list[str]:
        """The requirements that the parameters fail."""
        values = evaluate(self.requirements.values(), self.parameters.__getitem__)
        return [need for need, holds in self.requirements.items() if not np.all(values[holds])]


class Recipe(NamedTuple):
    """How a block was traced, and all that came of it but the parameters' values."""

    arriving: Mapping[str, Shape | None]
    wanted: Mapping[str, Shape]
    sampled: bool
    outcome: tuple[Any, ...]

    def values_of(self, block: Block) -> dict[Node, Floats] | None:
        """The parameters of another block, if it has just the same equations and meets their requirements."""
        behaviour = trace_block(block, self.arriving, self.wanted, self.sampled)
        return behaviour.parameters if behaviour.recipe == self and not behaviour.unmet() else None


def _outcome(behaviour: Behaviour) -> tuple[Any, ...]:
    return (
        behaviour.failure,
        [(name, type(p), p.shape, p.unit, p.kind, p.dtype) for name, p in behaviour.ports.items()],
        [(name, *vars(state).values()) for name, state in behaviour.states.items()],
        [(event.when, event.direction, event.set, event.stop) for event in behaviour.events],
        [*behaviour.inputs.values(), *behaviour.outputs.items(), *behaviour.requirements.items()],
        [*behaviour.delays, *behaviour.parameters, *behaviour.idle_outputs.items(), set(behaviour.flexible)],
    )


class _Namespace:
    def __init__(self, noun: str, nodes: Mapping[str, Node | None]) -> None:
        self.__noun, self.__nodes = noun, nodes

    def __getattr__(self, name: str) -> Tracer | None:
        if name not in self.__nodes:
            raise AttributeError(f"there is no {self.__noun} '{name}'. {suggest(name, self.__nodes)}")
        node = self.__nodes[name]
        return None if node is None else Tracer(node)

    __getitem__ = __getattr__

    def __iter__(self) -> Iterator[Tracer | None]:
        return map(self.__getattr__, self.__nodes)


def trace_block(
    block: Block, arriving: Mapping[str, Shape | None], wanted: Mapping[str, Shape], sampled: bool
) -> Behaviour:
    """Trace a block. `arriving` has the shape at each wired input, if known; `wanted` has shapes asked of its states.

    A failure is noted in the result, not raised: it may come from a shape that is still a guess.
    """
    behaviour, parameters, context = Behaviour(), Known(), run.Context(sampled)

    def stand_in(path: str, value: Floats) -> Tracer:
        node = g.leaf(("parameter", path), value.shape)
        parameters.values[node] = value
        return Tracer(node)

    tokens = known.set(parameters), run.context.set(context)
    try:
        _Tracing(map_numbers(block, stand_in), behaviour, arriving).run(wanted)
        watched = [*(delay.output for delay in context.delays.values()), *(event.when for event in behaviour.events)]
        if not all(node.size for node in watched):
            raise TraceError("an event or a delay has no elements. Give it a signal that is not empty.")
    except (TraceError, ValueError, TypeError) as error:
        behaviour.failure = str(error)
    finally:
        known.reset(tokens[0])
        run.context.reset(tokens[1])
    behaviour.delays, behaviour.parameters = list(context.delays.values()), parameters.values
    behaviour.structural = set(parameters.values) if hides_parameters(type(block)) else parameters.read
    behaviour.recipe = Recipe(arriving, dict(wanted), sampled, _outcome(behaviour))
    return behaviour


class _Tracing:
    def __init__(self, block: Block, behaviour: Behaviour, arriving: Mapping[str, Shape | None]) -> None:
        self.block, self.behaviour, self.arriving = block, behaviour, arriving
        self.sizes: dict[str, int] = {}
        behaviour.ports = trace(block.ports)
        self.states = {name: port for name, port in behaviour.ports.items() if isinstance(port, State)}

    def run(self, wanted: Mapping[str, Shape]) -> None:
        for name, port in self.behaviour.ports.items():
            if isinstance(port, Input):
                self.learn_sizes(port.shape, self.arriving.get(name))
        initials = self.initial_values()
        for name, port in self.states.items():
            self.learn_sizes(port.shape, initials[name].shape or None)
        for name, port in self.states.items():
            self.learn_sizes(port.shape, wanted.get(name))
        self.behaviour.flexible = {
            name for name, port in self.states.items() if not initials[name].shape and not _is_fixed(port.shape)
        }
        shapes = {name: self.state_shape(name, initials[name], wanted.get(name, ())) for name in self.states}
        inputs = self.inputs()
        for _ in range(len(shapes) + 1):
            self.declare_states(initials, shapes)
            if not (grown := self.equations(inputs)):
                break
            shapes |= grown
        self.note_idle_outputs()
        self.note_requirements()

    # Shapes.

    def learn_sizes(self, declared: Sizes | None, shape: Shape | None) -> None:
        if declared and shape and len(declared) == len(shape):
            for size, actual in zip(declared, shape, strict=True):
                if isinstance(size, str):
                    self.sizes.setdefault(size, actual)

    def resolved(self, declared: Sizes | None) -> Shape | None:
        if declared is None or any(isinstance(size, str) and size not in self.sizes for size in declared):
            return None
        return tuple(self.sizes[size] if isinstance(size, str) else int(size) for size in declared)

    def state_shape(self, name: str, initial: Node, wanted: Shape) -> Shape:
        port = self.states[name]
        if (declared := self.resolved(port.shape)) is not None:
            return declared
        bounds = [lift(bound).shape for bound in (port.lower, port.upper) if bound is not None]
        return initial.shape or wanted or max(bounds, default=(), key=len)

    def inputs(self) -> _Namespace:
        nodes: dict[str, Node | None] = {}
        for name, port in self.behaviour.ports.items():
            if not isinstance(port, Input):
                continue
            shape = self.resolved(port.shape)
            if name in self.arriving:
                shape = self.arriving[name] or () if shape is None else shape
                nodes[name] = self.behaviour.inputs[name] = g.leaf(("input", name), shape)
            elif port.default is not None:
                nodes[name] = _fitted(port.default, shape, f"the default of '{name}'")
            else:
                nodes[name] = None
        return _Namespace("input", nodes)

    # States.

    def initial_values(self) -> dict[str, Node]:
        values = {name: lift(port.initial) for name, port in self.states.items()}
        given = self.block.initial
        if given is None:
            return values
        if not values:
            return values
        if isinstance(given, dict):
            for name in given.keys() - values.keys():
                raise TraceError(f"'initial' names '{name}', which is not a state. {suggest(name, values)}")
            return values | {name: lift(value) for name, value in given.items()}
        if len(values) == 1 or (not isinstance(given, tuple) and not given.shape):
            return dict.fromkeys(values, lift(given))
        if len(given) == len(values):
            return {name: lift(value) for name, value in zip(values, given, strict=True)}
        shapes = {name: self.state_shape(name, value, ()) for name, value in values.items()}
        if isinstance(given, tuple) or given.shape != (sum(map(prod, shapes.values())),):
            raise TraceError(f"'initial' has {len(given)} values, but the states have the shapes {shapes}.")
        starts = np.cumsum([0, *map(prod, shapes.values())]).tolist()
        return {name: g.stretch(given.node, start, shapes[name]) for name, start in zip(values, starts, strict=False)}

    def declare_states(self, initials: dict[str, Node], shapes: dict[str, Shape]) -> None:
        for name, port in self.states.items():
            state = self.behaviour.add_state(
                name, _fitted(Tracer(initials[name]), shapes[name], f"'initial' for '{name}'")
            )
            state.lower, state.upper = (
                None if bound is None else _fitted(bound, shapes[name], f"a bound of '{name}'")
                for bound in (port.lower, port.upper)
            )
            if port.output:
                self.behaviour.outputs[name] = state.leaf

    def note_idle_outputs(self) -> None:
        given, outputs = self.block.initial, self.behaviour.outputs
        if given is None or self.states:
            return
        for name, value in (given if isinstance(given, dict) else dict.fromkeys(outputs, given)).items():
            _check_names({name: value}, outputs, "'initial'", "an output")
            self.behaviour.idle_outputs[name] = _fitted(value, outputs[name].shape, f"'initial' for '{name}'")

    def note_requirements(self) -> None:
        for block in _with_nested(self.block):
            self.behaviour.requirements |= {need: lift(holds) for need, holds in trace(block.requirements).items()}
        for name, state in self.behaviour.states.items():
            if state.lower is not None or state.upper is not None:
                inside = (state.initial >= (state.lower or -inf)) * (state.initial <= (state.upper or inf))
                self.behaviour.requirements[f"the initial value of '{name}' must lie within its bounds"] = inside

    # Equations.

    def equations(self, u: _Namespace) -> dict[str, Shape]:
        """Trace every method, and return the flexible states that turn out to need a larger shape."""
        behaviour, grown = self.behaviour, {}
        args = Tracer(run.TIME), _Namespace("state", {name: state.leaf for name, state in behaviour.states.items()}), u
        declared = {name: port for name, port in behaviour.ports.items() if isinstance(port, Output)}
        values = self.results("outputs", args, declared, "an Output")
        for name, port in declared.items():
            if name not in values:
                raise TraceError(f"outputs() gives no value for '{name}'.")
            behaviour.outputs[name] = _fitted(values[name], self.resolved(port.shape), f"the output '{name}'")

        def assigned(name: str, value: Any, what: str) -> Node:
            node, shape = lift(value), behaviour.states[name].leaf.shape
            if node.shape and not shape and name in behaviour.flexible:
                grown[name] = node.shape
                return node
            return _fitted(value, shape, f"the {what} of '{name}'")

        for method, role in (("derivatives", "derivative"), ("updates", "update"), ("memories", "memory")):
            for name, value in self.results(method, args, self.states, "a State").items():
                state = behaviour.states[name]
                if state.derivative or state.update:
                    raise TraceError(
                        f"The state '{name}' can be in only one of derivatives(), updates() and memories()."
                    )
                setattr(state, role, assigned(name, value, role))
        behaviour.events = []
        for event in trace(self.block.events, *args):
            _check_names(event.set, self.states, "an event's set", "a State")
            resets = {name: assigned(name, value, "reset") for name, value in event.set.items()}
            behaviour.events.append(replace(event, when=lift(event.when), set=resets))
        return grown

    def results(self, method: str, args: tuple[Any, ...], names: Mapping[str, Port], noun: str) -> Mapping[str, Any]:
        if getattr(type(self.block), method) is getattr(Block, method):
            return {}
        values = trace(getattr(self.block, method), *args)
        if not isinstance(values, Mapping):
            raise TraceError(f"{method}() must return a dict from names to values.")
        _check_names(values, names, f"{method}()", noun)
        return values


def _check_names(values: Mapping[str, Any], names: Collection[str], source: str, noun: str) -> None:
    for name in values:
        if name not in names:
            raise TraceError(f"{source} names '{name}', which is not {noun} of the block. {suggest(name, names)}")


def _is_fixed(declared: Sizes | None) -> bool:
    return declared is not None and not any(isinstance(size, str) for size in declared)


def _fitted(value: Any, shape: Shape | None, what: str) -> Node:
    node = lift(value)
    if shape is not None and node.shape not in ((), shape):
        raise TraceError(f"{what} has shape {node.shape}, where {shape} is needed.")
    return node if shape is None else g.broadcast(node, shape)


def _with_nested(block: Block) -> Iterator[Block]:
    yield block
    for value in vars(block).values():
        if isinstance(value, Block) and value.traces_when_nested:
            yield from _with_nested(value)
