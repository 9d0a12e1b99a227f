"""One generation of a search inside a running diagram, on a replay of the latest inputs."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any

import numpy as np

from loopwright.blocks import run, types
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Output
from loopwright.compiler.indexing import Shape
from loopwright.diagrams import Diagram
from loopwright.errors import LoopwrightError
from loopwright.library.search import Method, Search
from loopwright.library.search.asktell import SEED_LIMIT
from loopwright.library.search.space import Array
from loopwright.library.tuning.objective import Objective
from loopwright.solver.running.linked import linked

_LARGEST_SAMPLE = 1e300


class _Replay(Block):
    """Takes an Inport's place, and gives one of its samples at each hit. The last one holds."""

    samples: types.Array

    y = Output()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": self.samples[np.minimum(run.hit_number(), len(self.samples) - 1)]}


@dataclass(frozen=True, eq=False)
class Evolution:
    """What a tuner does at a hit. It remembers nothing of a run: the search comes in packed, and goes out packed."""

    objective: Objective
    method: Method
    start: Array | None
    period: Fraction
    window: int | None
    inports: list[str]
    wired_states: list[str]
    _replays: dict[tuple[Shape, ...], Objective] = field(default_factory=dict)

    def search(self, seed: int) -> Search:
        return Search(self.objective.space, self.method, start=self.start, seed=seed)

    def replaying(self, shapes: tuple[Shape, ...]) -> Objective:
        """The objective for windows of these shapes: first the Inports', and then the wired states'."""
        if shapes not in self._replays:
            objective = self._with_replays(shapes) if self.window else self.objective
            _ = objective.prepared
            self._replays[shapes] = objective
        return self._replays[shapes]

    def __call__(self, chance: float, is_full: float, packed: Array, *windows: Array) -> list[Any]:
        """The packed search after one more generation, the cost of its best point, and that point's parameters.

        `packed` is all zeros before the first generation, and `chance`, between 0 and 1, then seeds the search.
        """
        variables, seed = self.objective.variables, int(chance * (SEED_LIMIT - 1))
        if not is_full:
            point = variables.space.middle if self.start is None else self.start[0]
            return [packed, 0.0, *variables.values(point).values()]
        search = self._unpacked(packed) if packed.any() else self.search(seed)
        objective, data = self.replaying(tuple(window.shape for window in windows)), self._data(windows)
        points = _advance(search, objective, seed, data)
        if not variables.space.contains(search.current[0]):
            # It came from a snapshot with other bounds, and an elite outside these would never leave.
            search = self.search(seed)
            points = _advance(search, objective, seed, data)
        point, cost = search.current
        if cost == np.inf:
            raise LoopwrightError(
                f"All {len(points)} candidates of generation {search.batches} diverged. Narrow the bounds."
                + objective.why_failed(points[0], data)
            )
        return [search.pack(), cost, *variables.values(point).values()]

    def _unpacked(self, packed: Array) -> Search:
        search = Search(self.objective.space, self.method)
        search.unpack(packed)
        return search

    def _data(self, windows: Sequence[Array]) -> dict[str, Array]:
        """The overrides that make the diagram replay these windows."""
        samples, states = windows[: len(self.inports)], windows[len(self.inports) :]
        data = {f"{name}.samples": window for name, window in zip(self.inports, samples, strict=True)}
        return data | {f"{path}.initial": window[0] for path, window in zip(self.wired_states, states, strict=True)}

    def _with_replays(self, shapes: tuple[Shape, ...]) -> Objective:
        diagram = self.objective.diagram.copy()
        diagram.simulation = diagram.simulation.updated({"stop": self.period * (self.window or 0)})
        for name, shape in zip(self.inports, shapes, strict=False):
            diagram.replace(name, _Replay(samples=np.zeros(shape), sample_time=self.period))
        for path in self.wired_states:
            _check_has_start(diagram, path)
        largest = self._data([np.full(shape, _LARGEST_SAMPLE) for shape in shapes])
        ranges = {path: np.stack([-most, most]) for path, most in largest.items()}
        return replace(self.objective, diagram=diagram, data_ranges=ranges)


def _check_has_start(diagram: Diagram, path: str) -> None:
    diagram[path]  # Refuses a name that is not a block's.
    system = linked(diagram).structure.system
    owners = [*(end.block for end in system.states), *(block for block, _ in system.delays), *system.clocks]
    if not any(f"{owner}/".startswith(f"{path}/") for owner in owners):
        raise LoopwrightError(f"'{path}' has no state to start from a wire. Take it out of 'wired_states'.")


def _advance(search: Search, objective: Objective, seed: int, data: dict[str, Array]) -> Array:
    """Do one generation, and return its candidates."""
    points = search.ask()
    search.tell(objective(points, (seed, search.batches), data))
    return points
