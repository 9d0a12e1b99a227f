"""How a block's behaviour changes when it is sampled, enabled or triggered."""

from collections.abc import Mapping
from dataclasses import replace

from loopwright.blocks import run
from loopwright.blocks.behaviour import Behaviour
from loopwright.blocks.boundary import Enable, Inport, Outport, Trigger
from loopwright.blocks.ports import Event
from loopwright.compiler import graph as g
from loopwright.compiler.graph import Node
from loopwright.diagrams.flattening import GATE, Part
from loopwright.errors import DiagramError

_NO_SIDE_YET = 2.0


def is_hybrid(behaviour: Behaviour) -> bool:
    """Whether a block has both continuous and discrete states, which a sample time leaves as they are."""
    states = behaviour.states.values()
    return any(state.derivative for state in states) and any(state.update for state in states)


def reset_values(resets: Mapping[str, Node], fired: Node, current: dict[str, Node]) -> dict[str, Node]:
    """The states after an event, of whose elements those in `fired` have happened."""
    anywhere = g.reduce("max", fired)
    return {
        name: g.where(fired if fired.shape == new.shape else anywhere, new, current[name])
        for name, new in resets.items()
    }


def sample(behaviour: Behaviour) -> None:
    """Make every state change at hits: derivatives by forward Euler, and events before the outputs are computed."""
    for state in behaviour.states.values():
        if state.derivative:
            state.update = state.leaf + run.PERIOD * state.derivative
        state.update, state.derivative, state.memory = state.update or state.memory or state.leaf, None, None
    current = {name: state.leaf for name, state in behaviour.states.items()}
    resets = [event for event in behaviour.events if not event.stop and event.set]
    behaviour.events = [event for event in behaviour.events if event.stop]
    sides = [
        behaviour.add_state(f"(side {i})", g.broadcast(g.const(_NO_SIDE_YET), e.when.shape))
        for i, e in enumerate(resets)
    ]
    for event, side in zip(resets, sides, strict=True):
        fired = _crossed(event, side.leaf, g.apply("sign", event.when))
        current |= {
            name: behaviour.states[name].bounded(new) for name, new in reset_values(event.set, fired, current).items()
        }
    if resets:
        _substitute(behaviour, {behaviour.states[name].leaf: node for name, node in current.items()})
    for event, side in zip(resets, sides, strict=True):
        (when,) = g.substitute([event.when], {behaviour.states[name].leaf: node for name, node in current.items()})
        # Half a step marks a signal that has reached zero, and must not count again as it leaves on the other side.
        arrived = g.where(g.apply("equal", g.apply("absolute", side.leaf), 1), -0.5 * side.leaf, side.leaf)
        side.update = g.where(when, g.apply("sign", when), g.where(side.leaf < _NO_SIDE_YET, arrived, 0))


def _crossed(event: Event, before: Node, now: Node) -> Node:
    def rising(before: Node, now: Node) -> Node:
        return g.where(before <= -1, now >= 0, (before <= 0) * (now > 0))

    ways = {"rising": rising(before, now), "falling": rising(-before, -now)}
    return (before < _NO_SIDE_YET) * (ways.get(event.direction) or ways["rising"] + ways["falling"])


def _substitute(behaviour: Behaviour, replacements: dict[Node, Node]) -> None:
    behaviour.outputs = {name: g.substitute([node], replacements)[0] for name, node in behaviour.outputs.items()}
    for state in behaviour.states.values():
        for role in ("update", "memory"):
            if node := getattr(state, role):
                setattr(state, role, g.substitute([node], replacements)[0])


def gate(behaviour: Behaviour, part: Part) -> None:
    """Let a block of an enabled or triggered subsystem act only while its gate is open."""
    is_open = behaviour.inputs[GATE] = g.leaf(("input", GATE))
    triggered = part.surroundings.triggered
    if triggered:
        _run_at_edges(behaviour, part)
    for state in behaviour.states.values():
        state.derivative = state.derivative and g.where(is_open, state.derivative, 0)
        state.update = state.update and g.where(is_open, state.update, state.leaf)
        state.memory = state.memory and g.where(is_open, state.memory, state.leaf)
    behaviour.events = [_gated(event, is_open, behaviour) for event in behaviour.events]
    if part.surroundings.resets and behaviour.states:
        behaviour.events.append(
            Event(is_open - 0.5, "rising", {name: s.initial for name, s in behaviour.states.items()})
        )
    if isinstance(part.block, Enable | Trigger):
        behaviour.outputs["y"] = g.where(is_open, behaviour.outputs["y"], 0)
    elif isinstance(part.block, Outport) or (triggered and not isinstance(part.block, Inport)):
        for name, node in behaviour.outputs.items():
            shown = behaviour.states.get(name)
            start = shown.initial if shown else behaviour.idle_outputs.get(name, g.ZERO)
            last = behaviour.add_state(f"(last {name})", g.broadcast(start, node.shape))
            last.memory = behaviour.outputs[name] = g.where(is_open, node, last.leaf)


def _gated(event: Event, is_open: Node, behaviour: Behaviour) -> Event:
    if event.stop:
        return replace(event, when=g.where(is_open, event.when, -1))
    return replace(
        event, set={name: g.where(is_open, new, behaviour.states[name].leaf) for name, new in event.set.items()}
    )


def _run_at_edges(behaviour: Behaviour, part: Part) -> None:
    if part.rate or behaviour.delays or any(state.derivative for state in behaviour.states.values()):
        raise DiagramError("a triggered subsystem has no rate, so it cannot hold continuous states or sample times.")
    sample(behaviour)
    for state in behaviour.states.values():
        state.memory, state.update = state.update, None
    used = g.leaves(
        [*behaviour.outputs.values(), *(state.memory for state in behaviour.states.values() if state.memory)]
    )
    if run.PERIOD in used:
        raise DiagramError("it needs a sample time, and a triggered subsystem has none.")
    if run.HIT_NUMBER in used:
        count = behaviour.add_state("(count)", g.ZERO)
        count.memory = count.leaf + 1
        _substitute(behaviour, {run.HIT_NUMBER: count.leaf})
