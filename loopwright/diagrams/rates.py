"""The rate of each block and output, for those that take theirs from their inputs."""

from collections import defaultdict
from typing import NamedTuple

from loopwright.blocks import run
from loopwright.blocks.behaviour import Behaviour
from loopwright.compiler import graph as g
from loopwright.compiler.graph import Node
from loopwright.diagrams.diagram import End
from loopwright.diagrams.execution import is_hybrid
from loopwright.diagrams.flattening import Flat, Rate

Sources = set[Rate | None]
"""The rates at which a signal can change. None stands for any time; a constant has no source."""


class Rates(NamedTuple):
    blocks: dict[str, Rate]
    """The rate of each sampled block."""
    outputs: dict[End, Rate]
    """The rate of each output that is computed at hits and held."""


def fed_through(behaviour: Behaviour, node: Node) -> list[str]:
    """The inputs that an expression of a block reads."""
    used = set(g.leaves([node]))
    return [name for name, leaf in behaviour.inputs.items() if leaf in used]


def find_rates(flat: Flat, behaviours: dict[str, Behaviour]) -> Rates:
    """Problems are added to `flat`."""
    blocks = {path: part.rate for path, part in flat.parts.items() if part.rate}
    inheriting = [
        path
        for path, part in flat.parts.items()
        if not part.rate and not part.surroundings.triggered
        if part.block.needs_rate or any(state.update for state in behaviours[path].states.values())
    ]
    if not blocks and not inheriting:
        return Rates({}, {})
    sources = _propagate(flat, behaviours, set(inheriting))
    for path in inheriting:
        found = sources[End(path, "")]
        if len(found) == 1 and (rate := next(iter(found))):
            blocks[path] = rate
        else:
            arriving = " and ".join(sorted(f"rate {rate}" if rate else "continuous signals" for rate in found))
            flat.problems.append(
                f"'{path}' runs only at hits, and its inputs have {arriving or 'no rate'}. Give it a sample_time."
            )
    outputs = {}
    for end, found in sources.items():
        # Before its first hit a follower must still follow, so only one that starts at once can be held.
        if end.port and len(found) == 1 and (rate := next(iter(found))) and (end.block in blocks or not rate.offset):
            outputs[end] = rate
    return Rates(blocks, outputs)


def _propagate(flat: Flat, behaviours: dict[str, Behaviour], inheriting: set[str]) -> dict[End, Sources]:
    """The sources of each output, and under the port "" those of each block that inherits its rate."""
    sources: defaultdict[End, Sources] = defaultdict(set)
    followers: defaultdict[End, list[End]] = defaultdict(list)

    def follow(end: End, inputs: list[str]) -> None:
        for name in inputs:
            for driver in flat.drivers.get(End(end.block, name), []):
                followers[driver].append(end)

    for path, behaviour in behaviours.items():
        rate, whole = flat.parts[path].rate, End(path, "")
        sampled = rate is not None or path in inheriting
        sources[whole] = {rate} if rate else set()
        follow(whole, list(behaviour.inputs) if path in inheriting else [])
        moving = {state.leaf for state in behaviour.states.values() if not sampled or state.derivative}
        moving |= {run.TIME, *(delay.output for delay in behaviour.delays)}
        for port, node in behaviour.outputs.items():
            end, moves = End(path, port), not moving.isdisjoint(g.leaves([node]))
            if sampled and not (moves and is_hybrid(behaviour)):
                followers[whole].append(end)
            else:
                sources[end] = {None} if moves or path in flat.external else set()
                follow(end, fed_through(behaviour, node))

    pending = [end for end, found in sources.items() if found]
    while pending:
        end = pending.pop()
        for follower in followers[end]:
            if not sources[end] <= sources[follower]:
                sources[follower] |= sources[end]
                pending.append(follower)
    return sources
