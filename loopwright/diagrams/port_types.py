"""Checking the kinds, number types and units that wires join."""

import re
from collections.abc import Iterator
from functools import cache
from math import isclose, tau
from typing import Any

lazy import pint
lazy from pint.util import string_preprocessor

from loopwright.blocks.behaviour import Behaviour
from loopwright.blocks.ports import Port
from loopwright.diagrams.diagram import End
from loopwright.diagrams.flattening import Flat
from loopwright.diagrams.inference import origin

_WIDTHS = {bool: 0, int: 1, float: 2}
_MAX_UNIT_LENGTH = 60
_INTEGER = re.compile(r"(?<![\w.])\d[\d_]*(?![\w.])")


def output_type(flat: Flat, behaviours: dict[str, Behaviour], end: End) -> Port:
    """An output's type. What it leaves open is taken from the signal that it passes on, if it only does that."""
    ports = [
        behaviours[block].ports.get(port, Port())
        for block, port in origin(flat, behaviours, end)
        if block in behaviours
    ]
    return Port(
        unit=next((port.unit for port in ports if port.unit), None),
        kind=next((port.kind for port in ports if port.kind), None),
        dtype=min((port.dtype for port in ports), key=_WIDTHS.__getitem__, default=float),
    )


def type_problems(flat: Flat, behaviours: dict[str, Behaviour]) -> Iterator[str]:
    for end, sources in flat.drivers.items():
        taken = behaviours[end.block].ports.get(end.port) if end.block in behaviours else None
        if taken is None or not (taken.kind or taken.unit or taken.dtype is not float):
            continue
        for source in sources:
            for wanted, found, cure in _mismatches(flat, behaviours, source, end, taken):
                yield f"'{flat.shown(end)}' takes {wanted}, but '{flat.shown(source)}' {found}. {cure}"


def _mismatches(
    flat: Flat, behaviours: dict[str, Behaviour], source: End, target: End, taken: Port
) -> Iterator[tuple[str, str, str]]:
    """What the input takes, what the output does instead, and the cure."""
    given = output_type(flat, behaviours, source)
    if taken.kind and given.kind and taken.kind != given.kind:
        yield taken.kind, f"carries {given.kind}", _offer(flat, behaviours, target, taken.kind)
    if _WIDTHS[given.dtype] > _WIDTHS[taken.dtype] and not _holds_only(behaviours, source, taken.dtype):
        yield f"{taken.dtype.__name__} values", f"gives {given.dtype.__name__}", "Round or compare it first."
    if taken.unit and given.unit and taken.unit != given.unit and (cure := _unit_cure(given.unit, taken.unit)):
        yield taken.unit, f"gives {given.unit}", cure


def _holds_only(behaviours: dict[str, Behaviour], source: End, dtype: type) -> bool:
    """Whether an output that declares no number type is, by its equation, of this one."""
    behaviour = behaviours.get(source.block)
    if behaviour is None or source.port not in behaviour.outputs:
        return True
    node = behaviour.outputs[source.port]
    if node in behaviour.parameters:
        behaviour.structural.add(node)
        return bool((behaviour.parameters[node].astype(dtype) == behaviour.parameters[node]).all())
    return (
        node.op in ("less", "less_equal", "equal")
        or node.op.startswith("logical")
        or (dtype is int and node.op in ("floor", "rint"))
    )


def _offer(flat: Flat, behaviours: dict[str, Behaviour], target: End, kind: str) -> str:
    """Names the outputs of a kind that could be wired to an input: those at its level."""
    level = flat.shown(target).rpartition("/")[0]
    ends = (End(path, name) for path, b in behaviours.items() for name in b.outputs if b.ports[name].kind == kind)
    names = [f"'{name}'" for name in map(flat.shown, ends) if name.rpartition("/")[0] == level]
    return f"Outputs of that kind in this diagram: {', '.join(names[:8]) or 'none'}."


def _unit_cure(given: str, taken: str) -> str | None:
    """None if two spellings mean one unit."""
    source, target = _unit(given), _unit(taken)
    if source is None or target is None:
        return f"'{given if source is None else taken:.60}' is not a known unit, so spell the two alike."
    try:
        zero, one = (_registry().convert(value, source, target) for value in (0.0, 1.0))
    except TypeError, ArithmeticError:
        return "These do not measure the same thing."
    factor = (one - zero) * tau ** (_turns(source, target) - _turns(target, source))
    if zero:
        return f"Convert it: multiply by {factor:.10g} and add {zero:.10g}."
    return None if isclose(factor, 1) else f"Convert it with a Gain of {factor:.10g}."


def _turns(frequency: Any, angular: Any) -> bool:
    """Whether a frequency meets an angular one. To pint a radian is 1, so it would take 1 Hz for 1 rad/s."""
    return "hertz" in str(frequency) and "radian" in str(_registry().get_root_units(angular)[1])


def _unit(text: str) -> Any:
    """None if pint does not know the unit."""
    if len(text) > _MAX_UNIT_LENGTH:
        return None
    try:
        # Pint computes what it parses. In floats a tower of powers overflows, where in integers it would never end.
        return _registry().parse_units(_INTEGER.sub(r"\g<0>.0", string_preprocessor(text)))
    except Exception:  # Pint reports a bad unit by many kinds of exception.
        return None


@cache
def _registry() -> Any:
    return pint.UnitRegistry()
