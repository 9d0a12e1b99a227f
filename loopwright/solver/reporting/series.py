"""A recorded signal, or some of its elements, as plots and measures need it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from loopwright.compiler.graph import Floats
from loopwright.solver.names import element_names, full_name, positions, without_index
from loopwright.solver.records import Record
from loopwright.solver.sweeps import Sweep

_MOST_POINTS_INSPECTED = 200_000


@dataclass(frozen=True)
class Series:
    name: str
    labels: list[str]
    """One for each element."""
    t: Floats
    values: Floats
    """Time, then the element. A sweep has the run before those."""
    unit: str | None
    is_sampled: bool
    bounds: tuple[Floats, Floats]
    """For each element, and infinite where there is none."""

    @classmethod
    def of(cls, record: Record, written: object) -> Series:
        text = str(written)
        name = full_name(text, record.final)
        values, lead = record[name], 2 if isinstance(record, Sweep) else 1
        shape = values.shape[lead:]
        picked, labels = positions(text, shape), element_names(name, shape)
        columns = values.reshape(*values.shape[:lead], len(labels))
        lower, upper = (
            np.broadcast_to(otherwise if bound is None else bound, shape).ravel()[picked]
            for bound, otherwise in zip(record.bounds(name), (-np.inf, np.inf), strict=True)
        )
        return cls(
            name=name + text.removeprefix(without_index(text)),
            labels=[labels[at] for at in picked],
            t=record.t,
            values=columns[..., picked[0] : picked[-1] + 1] if picked.size else columns,
            unit=record.port(name).unit,
            is_sampled=record.rate(name) is not None,
            bounds=(lower, upper),
        )

    @cached_property
    def holds(self) -> bool:
        """Whether it keeps each value until the next point: it is sampled, or it only ever jumps, as a step does."""
        if self.is_sampled or not 2 < len(self.t) < _MOST_POINTS_INSPECTED:
            return self.is_sampled
        changes: Any = self.values[..., 1:, :] != self.values[..., :-1, :]
        return not (changes[..., 1:, :] & changes[..., :-1, :]).any()

    @property
    def title(self) -> str:
        return self._with_unit(self.name)

    def elements(self) -> list[tuple[str, Floats]]:
        """Each element's title and values."""
        return [(self._with_unit(label), self.values[..., at]) for at, label in enumerate(self.labels)]

    def _with_unit(self, name: str) -> str:
        return f"{name} ({self.unit})" if self.unit else name
