"""A plant's step from one hit to the next: as a prediction, and as a plant that starts again and again."""

from collections.abc import Callable
from math import prod
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field, PositiveInt

from loopwright.blocks import inner, run
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, Port, State
from loopwright.blocks.shapes import common_shape, in_order, only_for
from loopwright.blocks.types import Array, Bound, Initial
from loopwright.library.approximators import Approximator

_OWN_PORTS = ("x", "next", "age", "ongoing")


class _Stepping(Block):
    """A block that advances another's states by one period, with the inputs held."""

    needs_rate: ClassVar[bool] = True

    plant: Block = Field(description="A block with states, or an approximator that maps [x, u] to the next x.")
    substeps: int = Field(1, ge=1, le=100, description="The Runge-Kutta steps in a period, for a continuous plant.")

    def plant_inputs(self) -> dict[str, Port]:
        return {"u": Input()} if isinstance(self.plant, Approximator) else dict(self.plant.input_ports())

    def plant_states(self) -> dict[str, State]:
        return {name: port for name, port in self.plant.ports().items() if isinstance(port, State)}

    def state_shape(self) -> tuple[int, ...]:
        """The shape of all the plant's states together: that of the only one, or else a vector."""
        if isinstance(self.plant, Approximator):
            return (self.plant.output_count,) if self.plant.output_count > 1 else ()
        shapes = [_shape_of(port) for port in self.plant_states().values()]
        return shapes[0] if len(shapes) == 1 else (sum(map(prod, shapes)),)

    def requirements(self) -> Values:
        if not self.plant_states() and not isinstance(self.plant, Approximator):
            raise ValueError(
                "'plant' must be one block with states of its own, such as an Equations block, or an approximator"
            )
        if taken := self.plant_inputs().keys() & _OWN_PORTS:
            raise ValueError(f"the plant's input '{min(taken)}' has a name that this block needs. Rename it")
        periods = {self.sample_time, self.plant.sample_time} - {None}
        return {"the plant has another sample_time. Give both the same": len(periods) < 2}

    def step(self, t: Signal, state: Signal, u: Signals) -> Signal:
        """The plant's states a period later."""
        if isinstance(self.plant, Approximator):
            return np.reshape(self.plant.evaluate(np.append(state, u.u)), state.shape)
        inputs = {name: u[name] for name in self.plant_inputs()}

        def given_by(method: Callable[..., Values], t: Signal, state: Signal) -> Values:
            return inner.evaluate(method, t, self._split(state), inputs)

        def rate(t: Signal, state: Signal) -> Signal:
            return self._joined(given_by(self.plant.derivatives, t, state), like=state)

        if updates := given_by(self.plant.updates, t, state):
            if given_by(self.plant.derivatives, t, state):
                raise ValueError("the plant has both continuous and discrete states. Give it one kind.")
            return self._bounded(self._joined(self._split(state) | updates, like=state))
        if self.plant.sample_time is not None:
            return self._bounded(state + run.period() * rate(t, state))  # As the plant itself then advances.
        length = run.period() / self.substeps
        for substep in range(self.substeps):
            state = self._bounded(inner.runge_kutta(rate, t + substep * length, state, length))
        return state

    def _split(self, state: Signal) -> Values:
        shapes = {name: _shape_of(port) for name, port in self.plant_states().items()}
        return dict.fromkeys(shapes, state) if len(shapes) == 1 else inner.split(state, shapes)

    def _joined(self, values: Values, like: Signal) -> Signal:
        return inner.joined_like(values, self._split(like)).reshape(like.shape)

    def _bounded(self, state: Signal) -> Signal:
        parts = self._split(state)
        for name, port in self.plant_states().items():
            for bound, limit in ((port.lower, np.maximum), (port.upper, np.minimum)):
                parts[name] = parts[name] if bound is None else limit(parts[name], bound)
        return self._joined(parts, like=state)


def _shape_of(state: State) -> tuple[int, ...]:
    declared = tuple(size for size in state.shape or () if isinstance(size, int))
    return declared or np.shape(state.initial)


class PlantModel(_Stepping):
    """Predicts a plant's state at the next hit. It has no state, so gradients pass through it.

    next = F(x, the plant's inputs)

    x holds all the plant's states, in order. F is a discrete plant's own update, fourth-order Runge-Kutta steps of a
    continuous one with the inputs held, or an approximator of [x, u]. Bounds on states hold, but events do not act.
    """

    def ports(self) -> dict[str, Port]:
        state = Input(shape=self.state_shape() or None, kind="state")
        return {"x": state, **self.plant_inputs(), "next": Output(kind="state")}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"next": self.step(t, u.x, u)}

    def caption(self) -> str:
        return f"Model of {self.plant.caption()}"


class Episodes(_Stepping):
    """A sampled plant that starts again from a random state, after a number of hits or on leaving a region.

    x[k+1] = F(x, the plant's inputs), as in PlantModel, or else x[k+1] ~ U(lower, upper)

    The first episode starts at `initial`, or else at 0. `ongoing` is false at the first hit of each episode.
    """

    hits: PositiveInt = Field(100, description="The greatest length of an episode.")
    lower: Array = Field(-1.0, description="The least starting value, for all the states or for each.")
    upper: Array = Field(1.0, description="The greatest starting value.")
    limit: Bound = Field(None, description="The size that no state may exceed, for all the states or for each.")
    initial: Annotated[Initial, only_for("x")] = Field(None, description="Where the first episode starts.")

    def ports(self) -> dict[str, Port]:
        return {
            **self.plant_inputs(),
            "x": State(shape=self.state_shape() or None, kind="state", output=True),
            "ongoing": Output(dtype=bool),
            "age": State(shape=()),
        }

    def requirements(self) -> Values:
        positive = {"'limit' must be positive": self.limit is None or self.limit > 0}
        return super().requirements() | in_order(lower=self.lower, upper=self.upper) | positive

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"ongoing": x.age > 0}

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        shape = common_shape(x.x, self.lower, self.upper, self.limit)
        reached = self.step(t, np.broadcast_to(x.x, shape), u)
        over = x.age + 1 >= self.hits
        if self.limit is not None:
            over = over | np.any(abs(reached) > self.limit)
        start = self.lower + (self.upper - self.lower) * run.uniform(shape)
        return {"x": np.where(over, start, reached), "age": np.where(over, 0, x.age + 1)}

    def caption(self) -> str:
        return f"Episodes of {self.plant.caption()}"
