"""A diagram as a Gymnasium environment."""

from collections.abc import Callable, Mapping
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from loopwright.blocks.boundary import Inport, Outport
from loopwright.diagrams import Diagram
from loopwright.errors import LoopwrightError, suggest
from loopwright.solver.names import Names, listed
from loopwright.solver.optional import require
from loopwright.solver.stepper import Stepper

if TYPE_CHECKING:
    import gymnasium
else:
    gymnasium = require("gymnasium")

Vector = NDArray[np.float32]

_LARGEST = float(np.finfo(np.float32).max) / 4
"""The observations have no bounds, but Gymnasium wants a box whose width is finite."""


class Environment(gymnasium.Env[Vector, Vector]):
    """Each step holds an action on the diagram's Inports for one period.

    `actions` gives the (lower, upper) limits of each Inport that the agent drives. `observations` are signals, and by
    default the other Outports than those for `reward` and `terminated`. Both are flattened and joined, in order. An
    episode terminates when `terminated` is positive or a block stops the run, and is truncated at the stop time.
    `start` takes the episode's random generator and returns overrides of parameters, such as an initial state.
    """

    def __init__(
        self,
        diagram: Diagram,
        actions: Mapping[str, tuple[Any, Any]],
        period: float | None = None,
        *,
        observations: Names = None,
        reward: str = "reward",
        terminated: str | None = None,
        start: Callable[[np.random.Generator], Mapping[str, Any]] | None = None,
        stop: float | None = None,
        **options: Any,
    ) -> None:
        outports = [name for name, block in diagram.blocks.items() if isinstance(block, Outport)]
        self._diagram = diagram.with_parameters(options.pop("parameters", None) or {})
        self._period, self._options, self._start = period, options, start
        self._stop = diagram.simulation.stop if stop is None else stop
        self._reward, self._terminated = reward, terminated or ("terminated" if "terminated" in outports else None)
        self._observed = listed(observations) or [name for name in outports if name not in (reward, self._terminated)]
        self.stepper, self._is_overridden = Stepper(self._diagram, period, **options), False
        if not self._observed or not actions:
            raise LoopwrightError("An environment needs at least one action and one observation. Name them.")
        for name in filter(None, (reward, self._terminated)):
            if np.size(self.stepper[name]) != 1:
                raise LoopwrightError(f"'{name}' must be one number, but has the shape {np.shape(self.stepper[name])}.")
        limits = {name: self._limits(name, pair) for name, pair in actions.items()}
        self._shapes = {name: pair.shape[1:] for name, pair in limits.items()}
        self._lower, self._upper = np.hstack([pair.reshape(2, -1) for pair in limits.values()])
        self.action_space = gymnasium.spaces.Box(self._lower.astype(np.float32), self._upper.astype(np.float32))
        self.observation_space = gymnasium.spaces.Box(-_LARGEST, _LARGEST, self._observation().shape)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Vector, dict[str, Any]]:
        """`options` are overrides of parameters for this episode."""
        super().reset(seed=seed)
        overrides = {**(self._start(self.np_random) if self._start else {}), **(options or {})}
        if overrides or self._is_overridden:
            self.stepper = Stepper(self._diagram.with_parameters(overrides), self._period, **self._options)
        self._is_overridden = bool(overrides)
        self.stepper.reset(seed=int(self.np_random.integers(2**53)))
        return self._observation(), {"t": self.stepper.t}

    def step(self, action: Vector) -> tuple[Vector, float, bool, bool, dict[str, Any]]:
        if np.size(action) != self._lower.size:
            raise LoopwrightError(f"The action has {np.size(action)} elements, where {self._lower.size} are needed.")
        rest, inputs = np.clip(np.ravel(action), self._lower, self._upper), {}
        for name, shape in self._shapes.items():
            inputs[name], rest = rest[: prod(shape)].reshape(shape), rest[prod(shape) :]
        self.stepper.step(inputs)
        terminated = bool(self.stepper.stopped_by or (self._terminated and self.stepper[self._terminated] > 0))
        truncated = self._stop is not None and self.stepper.t >= float(self._stop)
        reward = float(np.ravel(self.stepper[self._reward])[0])
        return self._observation(), reward, terminated, bool(truncated), {"t": self.stepper.t}

    def _observation(self) -> Vector:
        values = np.concatenate([np.ravel(self.stepper[name]) for name in self._observed])
        return np.asarray(values.clip(-_LARGEST, _LARGEST), dtype=np.float32)

    def _limits(self, name: str, pair: tuple[Any, Any]) -> NDArray[np.float64]:
        inports = [each for each, block in self._diagram.blocks.items() if isinstance(block, Inport)]
        if name not in inports:
            raise LoopwrightError(f"The action '{name}' is not an Inport. {suggest(name, inports)}")
        shape = np.shape(self.stepper[name])
        try:
            limits = np.array([np.broadcast_to(limit, shape) for limit in pair], dtype=float).reshape(2, *shape)
        except TypeError, ValueError:
            limits = np.full(2, np.nan)
        if not (limits[0] < limits[1]).all():
            raise LoopwrightError(
                f"The limits of '{name}' are {pair!r:.60}. Give (lower, upper) for its shape {shape}."
            )
        return limits
