"""The point at which a diagram is analysed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from loopwright.compiler.graph import Floats
from loopwright.diagrams import Diagram
from loopwright.errors import LoopwrightError
from loopwright.solver.names import full_name, positions, without_index
from loopwright.solver.results import Result


@dataclass(frozen=True, repr=False, eq=False)
class OperatingPoint:
    """A diagram at one instant. `point["plant.y"]` is the value of a signal there."""

    diagram: Diagram
    time: float = 0.0
    states: dict[str, Floats] = field(default_factory=dict)
    """By "path.state". Those that are not here have their initial values."""
    found: dict[str, Any] = field(default_factory=dict)
    """The values that `trim` found for the free parameters. `diagram` has them."""
    signals: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, where: Any, parameters: Mapping[str, Any] | None = None) -> OperatingPoint:
        """The start of a diagram, the end of a run, or a point itself, with some parameters changed."""
        if isinstance(where, Diagram):
            point = cls(where)
        elif isinstance(where, OperatingPoint):
            point = where
        elif isinstance(where, Result):
            point = cls(where.diagram, where.time, dict(where.states))
        else:
            raise LoopwrightError(f"Expected a diagram, the result of a run or a point from trim, not {where!r:.60}.")
        return cls(point.diagram.with_parameters(parameters or {}), point.time, point.states)

    @property
    def parameters(self) -> dict[str, Any]:
        """The overrides with which a run starts at this point."""
        initials: dict[str, Any] = {}
        for name, value in self.states.items():
            block, _, state = name.partition(".")
            initials.setdefault(f"{block}.initial", {})[state] = value
        return self.found | initials

    def __getitem__(self, name: object) -> Any:
        values, text = self.states | self.signals, str(name)
        value = values[without_index(text) if without_index(text) in values else full_name(text, self.signals)]
        picked = np.ravel(value)[positions(text, np.shape(value))]
        return value[()] if text == without_index(text) else picked.squeeze()[()]

    def __repr__(self) -> str:
        rounded = {name: np.round(value, 12) + 0.0 for name, value in (self.found | self.states).items()}
        lines = (f"  {name} = {np.array2string(value, threshold=8)}" for name, value in rounded.items())
        return "\n".join([f"Operating point at t = {self.time:g}", *lines])
