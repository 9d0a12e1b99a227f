"""Checking the kinds, number types and units that wires join."""

from collections.abc import Iterator
from functools import cache
from math import isclose
from typing import Any

from loopwright.blocks.behaviour import Behaviour
from loopwright.blocks.ports import Port
from loopwright.diagrams.diagram import End
from loopwright.diagrams.flattening import Flat
from loopwright.diagrams.inference import origin

_WIDTHS = {bool: 0, int: 1, float: 2}
_MAX_UNIT_LENGTH = 60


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
            given, target = output_type(flat, behaviours, source), flat.shown(end)
            if taken.kind and given.kind and taken.kind != given.kind:
                yield f"'{target}' takes {taken.kind}, but '{source}' carries {given.kind}. {_offer(behaviours, taken.kind)}"
            if _WIDTHS[given.dtype] > _WIDTHS[taken.dtype] and not _holds_only(behaviours, source, taken.dtype):
                yield f"'{target}' takes {taken.dtype.__name__} values, but '{source}' gives {given.dtype.__name__}. Round or compare it first."
            if taken.unit and given.unit and taken.unit != given.unit and (cure := _unit_cure(given.unit, taken.unit)):
                yield f"'{target}' takes {taken.unit}, but '{source}' gives {given.unit}. {cure}"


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


def _offer(behaviours: dict[str, Behaviour], kind: str) -> str:
    ends = [f"'{path}.{name}'" for path, b in behaviours.items() for name in b.outputs if b.ports[name].kind == kind]
    return f"Outputs of that kind in this diagram: {', '.join(ends[:8]) or 'none'}."


def _unit_cure(given: str, taken: str) -> str | None:
    """None if two spellings mean one unit."""
    try:
        factor = _quantity(given).to(_quantity(taken).units).magnitude
    except Exception:  # Pint reports a bad unit by many kinds of exception.
        return "These do not measure the same thing."
    return None if isclose(factor, 1) else f"Convert it, with a Gain of {factor:.10g} if the two share their zero."


def _quantity(unit: str) -> Any:
    # Pint computes what it parses, so a tower of powers would never finish.
    if len(unit) > _MAX_UNIT_LENGTH or any(
        part.count("^") > 1 for part in unit.replace("**", "^").replace("*", "/").split("/")
    ):
        raise ValueError(unit)
    return _registry().Quantity(1, unit)


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()
