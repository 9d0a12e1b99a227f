"""What the results of one run and of a sweep have in common: signals by name, and their types."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, cast

import numpy as np

from loopwright.blocks.ports import Port
from loopwright.compiler.evaluator import evaluate
from loopwright.compiler.graph import Floats, Node
from loopwright.diagrams.diagram import Diagram, End
from loopwright.diagrams.flattening import Rate
from loopwright.diagrams.settings import Settings
from loopwright.diagrams.system import Signal
from loopwright.errors import LoopwrightError
from loopwright.solver.names import full_name, positions, without_index
from loopwright.solver.running.linked import Linked, cells, linked
lazy from loopwright.solver.reporting.measures import StepMeasures, TrackingMeasures, step, tracking


class Record(ABC):
    """`record["block.port"]` is a recorded signal, and `record["block.port[2]"]` one element of it."""

    t: Floats
    signals: list[str]
    """The names of the recorded signals."""

    def __init__(self, model: Linked, diagram: Diagram, settings: Settings) -> None:
        self._linked, self._diagram, self._settings = model, diagram, settings

    @cached_property
    def _linked(self) -> Linked:
        """A pickled record leaves its equations behind."""
        return linked(self._diagram)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("_linked", "final", "failures")}

    @property
    @abstractmethod
    def final(self) -> Mapping[str, Floats]:
        """The value of each signal at the end."""

    @abstractmethod
    def _recorded(self, end: End) -> Floats | None: ...

    def __getitem__(self, name: object) -> Floats:
        text = str(name)
        end = self._end(text)
        if (values := self._recorded(end)) is None:
            size = self._signal(text).node.size
            raise LoopwrightError(f"'{end}', of {size:,} elements, was not recorded. Run with record=[\"{end}\"].")
        if without_index(text) == text:
            return values
        shape = self._signal(text).node.shape
        picked, lead = positions(text, shape), values.shape[: values.ndim - len(shape)]
        return values.reshape(*lead, -1)[..., picked].reshape(*lead, *shape[text.count(",") + 1 :])

    def __contains__(self, name: object) -> bool:
        try:
            return self._recorded(self._end(name)) is not None
        except LoopwrightError:
            return False

    def __iter__(self) -> Any:
        return iter(self.signals)

    @cached_property
    def diagram(self) -> Diagram:
        """A copy of the diagram as it was run, with the overrides and the settings of the call."""
        diagram = self._diagram.copy()
        diagram.simulation = self._settings
        return diagram

    def port(self, name: object) -> Port:
        """A signal's type, with its unit and kind."""
        return self._signal(name).type

    def rate(self, name: object) -> Rate | None:
        """The period and offset of a sampled signal."""
        return self._signal(name).rate

    def bounds(self, name: object) -> tuple[Floats | None, Floats | None]:
        """The lower and upper bound of the state that a signal shows, where it has them."""
        node = self._signal(name).node
        while node.op == "label":
            node = node.args[0]
        for state in self._linked.system.states.values():
            if node in (state.leaf, state.bounded(state.leaf)):
                return self._constant(state.lower), self._constant(state.upper)
        return None, None

    def step_measures(self, *signals: Any, **options: Any) -> StepMeasures:
        """Rise time, overshoot, settling time and so on. `reporting.measures.step` has the options."""
        return step(cast(Any, self), *signals, **options)

    def tracking_measures(self, *signals: Any, **options: Any) -> TrackingMeasures:
        """The size of a tracking error, and the effort. `reporting.measures.tracking` has the options."""
        return tracking(cast(Any, self), *signals, **options)

    def _constant(self, node: Node | None) -> Floats | None:
        return None if node is None else evaluate([node], lambda leaf: self._linked.numbers[cells(leaf)])[node]

    def _end(self, name: object) -> End:
        names = self._linked.structure.names
        return names.get(str(name)) or names[full_name(str(name), names)]

    def _signal(self, name: object) -> Signal:
        return self._linked.system.signals[self._end(name)]


def read_only(array: Floats) -> Floats:
    """Signals that pass a value on share its memory, so a change to one would change the others."""
    view = np.asarray(array).view()
    view.flags.writeable = False
    return view
