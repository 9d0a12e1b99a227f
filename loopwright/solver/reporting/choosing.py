"""Which signals to show when the user names none."""

import re
from collections.abc import Iterator

import numpy as np

from loopwright.blocks.boundary import Outport
from loopwright.blocks.ports import State
from loopwright.solver.records import Record

MOST_PANELS = 5

REFERENCES = ("controller.ym", "model.y", "reference.y", "command.y", "r.y", "setpoint.y")
"""The usual names of what the plant should follow, with a reference model's output before its input."""


def choose(record: Record) -> list[list[str]]:
    """Panels of signals: the plant's with its reference, the controller's, and what is learned. Others fill up."""
    recorded, chosen = set(record.signals), list[str]()
    main = [name for name in _main_signals(record) if name in recorded]
    for name in main if len(main) > 1 else [*main, *_other_signals(record)]:
        if len(chosen) < MOST_PANELS and not any(_repeats(record, name, earlier) for earlier in chosen):
            chosen.append(name)
    panels = [[name] for name in chosen]
    if chosen and chosen[0].startswith("plant."):
        panels[0] += _reference(record, chosen[0])
    return [panel for panel in panels if panel[0] not in panels[0][1:]]


def _outputs(record: Record, block: str) -> list[str]:
    ports = record.diagram.ports(block, "output") if block in record.diagram else {}
    return [f"{block}.{port}" for port in sorted(ports, key=lambda port: (port != "y", port != "x"))]


def _main_signals(record: Record) -> Iterator[str]:
    diagram = record.diagram
    yield from _outputs(record, "plant")[:1]
    yield from (str(start) for start, end in diagram.wires if end.block == "plant" and start.block != "plant")
    yield "plant.x"
    yield from (f"{name}.y" for name, block in diagram.blocks.items() if isinstance(block, Outport))
    yield from (name for name in record.signals if record.port(name).kind == "parameters" and _is_state(record, name))
    yield from _outputs(record, "controller")


def _is_state(record: Record, name: str) -> bool:
    """The state that holds learned values knows their bounds, which the wires from it do not."""
    path, _, port = name.partition(".")
    return isinstance(record.diagram[path].ports().get(port), State)


def _other_signals(record: Record) -> list[str]:
    """The top level first; there, blocks that the user named, and of those the ones with states."""

    def rank(name: str) -> tuple[int, bool, bool]:
        path = name.partition(".")[0]
        if "/" in path:
            return path.count("/"), False, False
        block = record.diagram[path]
        is_numbered = re.fullmatch(rf"{type(block).__name__.lower()}\d+", path) is not None
        return 0, is_numbered, not any(isinstance(port, State) for port in block.ports().values())

    return sorted(record.signals, key=rank)


def _reference(record: Record, output: str) -> list[str]:
    names = [name for name in REFERENCES if name in record.signals]
    shape = np.shape(record.final[output])
    return [name for name in names if np.shape(record.final[name]) in (shape, ())][:1]


def _repeats(record: Record, name: str, other: str) -> bool:
    """Whether two names show one signal, such as a subsystem's output and the wire inside."""
    first, second = record[name], record[other]
    if first.size != second.size:
        return False
    some = np.linspace(0, first.size - 1, min(first.size, 997)).astype(int)
    return np.array_equal(first.flat[some], second.flat[some], equal_nan=True)
