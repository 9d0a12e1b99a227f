"""Keeping what a run has learned."""

from collections.abc import Iterator, Mapping
from typing import Any

from loopwright.blocks.block import Block
from loopwright.blocks.ports import State
from loopwright.diagrams import Composite, Diagram
from loopwright.errors import LoopwrightError
from loopwright.solver import Result

_LEARNED_KINDS = ("parameters", "covariance")


def learned(result: Result, *, frozen: bool = False, all_states: bool = False) -> Diagram:
    """The diagram of a run, starting from the parameters and covariances with which the run ended.

    Plants and filters start afresh, unless `all_states` is set. With `frozen`, nothing in the diagram learns any more.
    """
    if not isinstance(result, Result):
        raise LoopwrightError(f"learned takes the result of one run, from lw.simulate(), not {result!r:.60}.")
    diagram = result.diagram.copy()
    initials = _final_values(diagram, "", result.states, all_states)
    if not initials:
        raise LoopwrightError("Nothing in this diagram learns: it has no Parameters block. Try all_states=True.")
    for name, initial in initials.items():
        diagram.set(f"{name}.initial", initial)
    return freeze(diagram) if frozen else diagram


def freeze(diagram: Diagram) -> Diagram:
    """A copy of a diagram in which all the Parameters blocks keep their initial values."""
    if not isinstance(diagram, Diagram):
        raise LoopwrightError(f"freeze takes a diagram, not {diagram!r:.60}. For a result, use learned(frozen=True).")
    return diagram.with_parameters({f"{path}.frozen": True for path in _freezable(diagram)})


def _freezable(diagram: Diagram) -> Iterator[str]:
    """The outermost blocks that can be frozen. Setting one inside would turn its controller into a plain subsystem."""
    for name in diagram:
        block = diagram[name]
        if "frozen" in block.parameter_names():
            yield name
        elif isinstance(block, Composite):
            yield from (f"{name}/{path}" for path in _freezable(block.inside))


def _final_values(diagram: Diagram, prefix: str, states: Mapping[str, Any], all_states: bool) -> dict[str, Any]:
    """A new `initial` for each block that has something to keep."""
    initials = {}
    for name in diagram:
        block = diagram[name]
        if isinstance(block, Composite):
            kept = _final_values(block.inside, f"{prefix}{name}/", states, all_states)
        else:
            kept = {state: states[f"{prefix}{name}.{state}"] for state in _states(block, all_states)}
        if kept:
            initials[name] = kept if all_states and not isinstance(block, Composite) else _by_name(block) | kept
    return initials


def _states(block: Block, all_states: bool) -> list[str]:
    ports = block.ports().items()
    return [name for name, port in ports if isinstance(port, State) and (all_states or port.kind in _LEARNED_KINDS)]


def _by_name(block: Block) -> dict[str, Any]:
    """The initial values that a block was given, so that the states that are not kept start as they did."""
    if block.initial is None or isinstance(block.initial, dict):
        return block.initial or {}
    names = _states(block, all_states=True)
    if len(names) == 1 or isinstance(block.initial, float):
        return dict.fromkeys(names, block.initial)
    if len(names) != len(block.initial):
        raise LoopwrightError(f"To keep some states of a {type(block).__name__}, give its 'initial' by name: {names}.")
    return dict(zip(names, block.initial, strict=True))
