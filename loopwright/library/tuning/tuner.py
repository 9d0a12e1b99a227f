"""The block that wraps a diagram and tunes it."""

import re
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from fractions import Fraction
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, PrivateAttr

from loopwright.blocks import Inport, run
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, Port, State
from loopwright.blocks.types import Array, Period
from loopwright.blocks.values import plain
from loopwright.diagrams import Diagram, Subsystem
from loopwright.diagrams.settings import Settings
from loopwright.errors import DiagramError, LoopwrightError
from loopwright.library.search import AnyMethod, DifferentialEvolution, GeneticAlgorithm, Method, Search, as_method
from loopwright.library.search.asktell import SEED_LIMIT
from loopwright.library.tuning.objective import Combination, Objective
from loopwright.library.tuning.online import Evolution
from loopwright.library.tuning.variables import Variables

MAX_SEEDS = MAX_WINDOW = 100_000

_Seeds = (
    Annotated[int, Field(ge=1, le=MAX_SEEDS)]
    | Annotated[list[Annotated[int, Field(ge=0, le=SEED_LIMIT)]], Field(min_length=1, max_length=MAX_SEEDS)]
)
_NamedMethod = Annotated[AnyMethod, BeforeValidator(as_method, json_schema_input_type=AnyMethod | str)]


class Tuner(Block):
    """Searches for the parameters of a diagram that minimise the final value of one of its signals.

    Off line, `library.tune` or `loopwright tune` does the whole search. In a running diagram each hit does one
    generation, and the outputs are its best parameters, with "_" for the "." and "/" of their paths, and their `cost`.

    With a `window`, the diagram's Inports are the tuner's inputs. Each candidate then runs from t = 0 on their last
    `window` samples, each held for one sample time. Until the window is full, the outputs are `start` and a cost of 0.
    """

    diagram: Subsystem = Field(description="The diagram to tune.")
    bounds: dict[str, tuple[Array, Array]] = Field(
        description="For each parameter's path, its least and greatest value. Arrays make it an array."
    )
    cost: str = Field(description="The signal whose final value is to be small.")
    integer: list[str] = Field([], description="The paths that take only whole numbers.")
    method: _NamedMethod = Field(GeneticAlgorithm(), description="The search method: its name, or its settings too.")
    start: dict[str, Array] = Field({}, description="Where the search begins, by path.")
    all_at_start: bool = Field(False, description="Whether a whole population begins at `start`, or just one member.")
    scenarios: list[dict[str, Any]] = Field([], description="Sets of overrides. Each candidate runs under each.")
    seeds: _Seeds = Field(1, description="The seeds with which each candidate runs, or how many.")
    fresh_noise: bool = Field(False, description="Whether every run draws new seeds in place of those.")
    combine: Combination = Field("mean", description="How the costs over scenarios and seeds make one.")
    simulation: Settings = Field(Settings(), description="How the diagram is run. By default, as it says itself.")
    window: int | None = Field(None, ge=1, le=MAX_WINDOW, description="How many samples of the inputs are replayed.")
    include_current: bool = Field(False, description="Whether the window ends at this hit, or at the one before.")
    wired_states: list[str] = Field(
        [], description="Blocks that start each replay at what the input `BLOCK_state` was when the window began."
    )
    sample_time: Period = Field(Fraction(1), description="The time between generations in a running diagram.")

    _evolution: Evolution = PrivateAttr()
    """Made from the real parameters, which tracing replaces."""

    def __init__(self, /, **parameters: Any) -> None:
        wrapped, changes = parameters.get("diagram"), parameters.get("simulation", {})
        if isinstance(wrapped, Diagram) and (settings := _merged(wrapped.simulation, changes)):
            parameters["simulation"] = settings
        try:
            super().__init__(**parameters)
            if not self.references():
                self._evolution = self._planned()
        except LoopwrightError as error:
            problems = error.problems if isinstance(error, DiagramError) else [str(error)]
            raise self._refusal([problem.removeprefix(f"{type(self).__name__}: ") for problem in problems]) from None

    # For searches.

    def objective(self, *, workers: int | None = None, executor: Executor | None = None) -> Objective:
        """The cost as a function of rows of points, for any optimiser. The options are those of `sweep`."""
        if missing := self.references():
            raise DiagramError(f"The tuner refers to {sorted(missing)}. Take it from its diagram, as diagram[name].")
        if self.window:
            raise DiagramError("The tuner has a 'window', so it works on line. Simulate the diagram that holds it.")
        objective = self._evolution.objective
        return (
            replace(objective, workers=workers, executor=executor) if (workers, executor) != (None, None) else objective
        )

    def search(self, seed: int = 0) -> Search:
        """A new search with the tuner's bounds, method and start."""
        return self._evolution.search(seed)

    def _planned(self) -> Evolution:
        variables, first = Variables(self.bounds, self.integer), self.simulation.seed
        seeds = range(first, first + self.seeds) if isinstance(self.seeds, int) else self.seeds
        scenarios = self.scenarios or [{}]
        objective = Objective(self.open(), variables, self.cost, scenarios, seeds, self.combine, self.fresh_noise)
        members = getattr(self.method, "members", 1) if self.all_at_start else 1
        start = np.tile(variables.point(self.start), (members, 1)) if self.start or self.all_at_start else None
        inports = list(self._inports())
        evolution = Evolution(objective, self.method, start, self.sample_time, self.window, inports, self.wired_states)
        evolution.search(0)  # Refuses a start or a method that does not fit the bounds.
        return evolution

    def requirements(self) -> Values:
        names = [*self._inports(), *(f"{_port(path)}_state" for path in self.wired_states), *map(_port, self.bounds)]
        names += ["cost", "search", "samples_seen", *(f"past_{name}" for name in self._inputs())]
        varied = [path for scenario in self.scenarios for path in scenario]
        wired = [path for path in (*self.bounds, *varied) if _initial_of(path) in self.wired_states]
        is_stuck = self.all_at_start and isinstance(self.method, DifferentialEvolution)
        return {
            "a 'window' needs a sample_time": not self.window or "sample_time" in self.model_fields_set,
            "the sample_time of 'diagram' would be lost. Put that subsystem in a diagram": not self.diagram.sample_time,
            "'wired_states' needs a 'window'": bool(self.window or not self.wired_states),
            "DifferentialEvolution moves by the differences between members. Leave out 'all_at_start'": not is_stuck,
            **{f"'{path}' is tuned, so no scenario can set it": False for path in varied if path in self.bounds},
            **{f"'{path}' comes from a wire, so leave it out of 'bounds' and 'scenarios'": False for path in wired},
            **{f"two ports would be named '{name}'. Rename one": False for name in names if names.count(name) > 1},
        }

    # As a block in a running diagram.

    def ports(self) -> dict[str, Port]:
        inputs = self._inputs()
        past = {f"past_{name}": State() for name in inputs}
        outputs = {name: Output() for name in ("cost", *map(_port, self.bounds))}
        return {**inputs, **outputs, "search": State(), "samples_seen": State(shape=()), **past}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return dict(zip(("cost", *map(_port, self.bounds)), self._generation(x, u)[1:], strict=True))

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        past = {f"past_{name}": self._line(x, u, name)[1:] for name in self._inputs()}
        seen = np.minimum(x.samples_seen + 1, self.window or 0)
        return {"search": self._generation(x, u)[0], "samples_seen": seen, **past}

    def _generation(self, x: Signals, u: Signals) -> list[Signal]:
        evolution, packed = self._evolution, self.search().pack().shape
        kept = slice(1, None) if self.include_current else slice(-1)
        windows = [self._line(x, u, name)[kept] for name in self._inputs()]
        evolution.replaying(tuple(window.shape for window in windows))  # Finds faults before the run.
        is_full = x.samples_seen + self.include_current >= (self.window or 0)
        given = [run.uniform(index=0), is_full, np.broadcast_to(x.search, packed), *windows]
        return run.python(evolution, given, [packed, (), *evolution.objective.variables.shapes.values()])

    def _line(self, x: Signals, u: Signals, name: str) -> Signal:
        """An input's past samples and then its present one."""
        past = np.broadcast_to(x[f"past_{name}"], (self.window or 0, *u[name].shape))
        return np.concatenate([past, u[name][np.newaxis]])

    def _inports(self) -> dict[str, Input]:
        blocks = self.diagram.inside if self.window else Diagram()
        return {name: block.input_port() for name in blocks if type(block := blocks[name]) is Inport}

    def _inputs(self) -> dict[str, Input]:
        return self._inports() | {f"{_port(path)}_state": Input() for path in self.wired_states}

    # Copies and files.

    def open(self) -> Diagram:
        """A copy of the wrapped diagram, with the settings under which it is run."""
        diagram = self.diagram.open()
        diagram.simulation = self.simulation
        return diagram

    def edited(self, change: Callable[[Diagram], object]) -> Self:
        """The tuner after a change to the wrapped diagram, which paths such as "tuner/plant.load" reach."""
        return self.replace(diagram=self.diagram.edited(change))

    def replace(self, **changes: Any) -> Self:
        """A copy with other values for some parameters. A `simulation` changes only the settings that it names."""
        wrapped = changes.get("diagram")
        if not isinstance(wrapped, Diagram):
            if "simulation" in changes:
                changes["simulation"] = _merged(self.simulation, changes["simulation"])
        elif "simulation" not in changes and wrapped.simulation not in (Settings(), self.simulation):
            # The tuner cannot tell its own changes from the settings that it took from the old diagram.
            raise self._refusal(
                ["the new 'diagram' has other settings. Give simulation={} for those, or your changes."]
            )
        return super().replace(**changes)

    def with_parameters(self, overrides: Mapping[str, Any]) -> Self:
        if any(path.startswith("method.") for path in overrides):
            # A method's settings mean nothing without its type, which is seldom among those that were given.
            method = overrides.get("method", self.method)
            overrides = {**overrides, "method": {"type": method} if isinstance(method, str) else _as_data(method)}
        return super().with_parameters(overrides)

    def to_data(self) -> Values:
        data = super().to_data()
        return data | {name: plain(_as_data(getattr(self, name))) for name in ("method", "simulation") if name in data}


def _port(path: str) -> str:
    return re.sub(r"[./]", "_", path)


def _initial_of(path: str) -> str | None:
    """The block whose `initial`, or a part of that, lies at a path."""
    block, _, parameter = path.partition(".")
    return block if parameter.partition(".")[0] == "initial" else None


def _merged(settings: Any, changes: Any) -> Any:
    """Settings with some changed. A reference, or a value of the wrong kind, is left for the field to judge."""
    old, new = _as_data(settings), _as_data(changes)
    return old | new if isinstance(old, dict) and isinstance(new, dict) else changes


def _as_data(settings: Any) -> Any:
    """Only the settings that were given, so that a file stays short."""
    if isinstance(settings, Method):
        return settings.model_dump(mode="json", exclude_unset=True)
    return settings.to_data() if isinstance(settings, Settings) else settings
