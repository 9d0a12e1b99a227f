"""State estimation, after Kalman (1960) and Kalman and Bucy (1961)."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import numpy as np
from pydantic import Field

from loopwright.blocks import inner, run
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.linear import Matrices
from loopwright.blocks.ports import Input, Output, Port, State
from loopwright.blocks.shapes import check_square, only_for, wire_shape
from loopwright.blocks.types import Array, Initial, Matrix
from loopwright.compiler import jacobian
from loopwright.compiler.functions import traced
from loopwright.errors import suggest


def _square(name: str, covariance: Signal, size: int) -> Signal:
    """A covariance matrix, from itself, its diagonal, or one variance for all."""
    check_square(name, covariance, size)
    return covariance if np.ndim(covariance) == 2 else covariance * np.eye(size)


def _is_covariance(value: Signal, definite: bool) -> Signal:
    if np.ndim(value) < 2:
        return value > 0 if definite else value >= 0
    matrix = np.asarray(value, dtype=float)
    if matrix.shape != matrix.shape[:1] * 2:
        return False
    least, rounding = np.linalg.eigvalsh(matrix)[0], 1e-12 * abs(matrix).max()
    return abs(matrix - matrix.T).max() <= rounding and (least > 0 if definite else least >= -rounding)


class _Filter(Block):
    """The equations of both filters, which differ only in where the model comes from."""

    Q: Array = Field(1.0, description="The process noise's covariance per sample, or its intensity if continuous.")
    R: Array = Field(1.0, description="The measurement noise's covariance, or its intensity if continuous.")
    P0: Array = Field(1.0, description="The covariance of the first estimate.")
    initial: Annotated[Initial, only_for("estimate")] = Field(None, description="The first estimate.")

    def motion(self, t: Signal, state: Signal, u: Signals) -> Signal:
        """The state's rate, or in a discrete filter its next value."""
        raise NotImplementedError

    def sensor(self, t: Signal, state: Signal, u: Signals) -> Signal:
        """The vector that would be measured without noise."""
        raise NotImplementedError

    def is_discrete(self, t: Signal, x: Signals, u: Signals) -> bool:
        return self.sample_time is not None

    def requirements(self) -> Values:
        return {
            "'Q' must be symmetric and positive semidefinite": _is_covariance(self.Q, definite=False),
            "'R' must be symmetric and positive definite": _is_covariance(self.R, definite=True),
            "'P0' must be symmetric and positive semidefinite": _is_covariance(self.P0, definite=False),
        }

    def _own_ports(self, start: Signal) -> dict[str, Port]:
        size = len(start)
        return {
            "estimate": State(start, shape=(size,)),
            "covariance": State(_square("P0", self.P0, size)),
            "x": Output(shape=(size,)),
            "P": Output(shape=(size, size)),
        }

    def _measurement(self, t: Signal, x: Signals, u: Signals) -> tuple[Signal, Signal, Signal]:
        """The innovation, the sensor's Jacobian, and the noise's covariance."""
        expected = self.sensor(t, x.estimate, u)
        if u.measured.size != expected.size:
            raise ValueError(f"'measured' has {u.measured.size} elements, but the model gives {expected.size}.")
        slope = jacobian(lambda state: self.sensor(t, state, u), x.estimate)
        return np.ravel(u.measured) - expected, slope, _square("R", self.R, expected.size)

    def _corrected(self, t: Signal, x: Signals, u: Signals) -> tuple[Signal, Signal]:
        (innovation, H, R), P = self._measurement(t, x, u), x.covariance
        gain = np.linalg.solve(H @ P @ H.T + R, H @ P).T
        kept = np.eye(len(P)) - gain @ H
        # Joseph's form keeps the covariance positive under rounding.
        return x.estimate + gain @ innovation, kept @ P @ kept.T + gain @ R @ gain.T

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        estimate, covariance = self._corrected(t, x, u) if self.is_discrete(t, x, u) else (x.estimate, x.covariance)
        return {"x": estimate, "P": covariance}

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        if not self.is_discrete(t, x, u):
            return {}
        estimate, P = self._corrected(t, x, u)
        F = jacobian(lambda state: self.motion(t, state, u), estimate)
        P = F @ P @ F.T + _square("Q", self.Q, len(P))
        return {"estimate": self.motion(t, estimate, u), "covariance": (P + P.T) / 2}

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        if self.is_discrete(t, x, u):
            return {}
        (innovation, H, R), P = self._measurement(t, x, u), x.covariance
        gain = np.linalg.solve(R, H @ P).T
        half = jacobian(lambda state: self.motion(t, state, u), x.estimate) @ P - gain @ H @ P / 2
        return {
            "estimate": self.motion(t, x.estimate, u) + gain @ innovation,
            "covariance": half + half.T + _square("Q", self.Q, len(P)),
        }


class KalmanFilter(_Filter):
    """The time-varying Kalman filter of a linear system, which is discrete when it has its own sample time.

    state' = A state + B u + noise of Q, or state[k + 1] = A state[k] + B u[k] + noise of Q
    measured = C state + D u + noise of R

    The outputs are the estimate x, which starts at `initial`, and its covariance P, which starts at P0. A discrete
    filter's already include the measurement of the same hit. Q, R and P0 are matrices, diagonals or single variances.
    """

    A: Matrix = Field(description="How the states drive each other.")
    B: Matrix | None = Field(None, description="How the inputs drive the states. Without it there is no input `u`.")
    C: Matrix | None = Field(None, description="How the states reach the measurements. By default all are measured.")
    D: Array = Field(0.0, description="How the inputs reach the measurements directly.")

    def matrices(self) -> Matrices:
        return Matrices.checked(self.A, self.B, self.C, self.D)

    def ports(self) -> dict[str, Port]:
        system = self.matrices()
        measured = Input(shape=wire_shape(len(system.C)))
        return system.input_ports() | {"measured": measured} | self._own_ports(np.zeros(len(self.A)))

    def requirements(self) -> Values:
        self.ports()
        return super().requirements()

    def motion(self, t: Signal, state: Signal, u: Signals) -> Signal:
        return self.matrices().motion(state, u)

    def sensor(self, t: Signal, state: Signal, u: Signals) -> Signal:
        return np.ravel(self.matrices().output(state, u))


class ExtendedKalmanFilter(_Filter):
    """The Kalman filter of a nonlinear model, linearised at each estimate with exact Jacobians.

    The model is a block with states, such as the plant itself. The filter has its inputs and `measured`. The output x
    is the estimate of all its states, in order, in one vector, and P is the covariance of that. They start at
    `initial`, or else where the model does, and at P0. Q, R and P0 are matrices, diagonals or single variances.

    A discrete model gives a discrete filter, whose outputs already include the measurement of the same hit. So does a
    continuous model if the filter has its own sample time: it then predicts by one fourth-order Runge-Kutta step, with
    the inputs held. The model's bounds and events are not applied.
    """

    model: Block = Field(description="The block whose states are estimated.")
    measures: list[str] = Field(["y"], min_length=1, description="The model's outputs or states in `measured`.")

    def _starts(self) -> Values:
        """Where each of the model's states starts, which also gives its shape."""
        states = {name: port for name, port in self.model.ports().items() if isinstance(port, State)}
        given = self.model.initial
        if given is not None and not isinstance(given, dict):
            is_shared = len(states) == 1 or (not isinstance(given, tuple) and np.ndim(given) == 0)
            if not is_shared and len(given) != len(states):
                raise ValueError(f"give the model's 'initial' by name, for its states {', '.join(states)}")
            given = dict.fromkeys(states, given) if is_shared else dict(zip(states, given, strict=True))
        starts = {}
        for name, port in states.items():
            fixed = [size for size in port.shape or () if isinstance(size, int)]
            starts[name] = (given or {}).get(name, port.initial) + np.zeros(fixed)
        return starts

    def ports(self) -> dict[str, Port]:
        inputs: dict[str, Port] = dict(self.model.input_ports())
        return inputs | {"measured": Input()} | self._own_ports(inner.joined(self._starts().values()))

    def requirements(self) -> Values:
        ports = self.model.ports()
        readable = [name for name, port in ports.items() if not isinstance(port, Input)]
        if not any(isinstance(port, State) for port in ports.values()):
            raise ValueError("the model must be one block with states of its own, such as an Equations block")
        for name in self.measures:
            if name not in readable:
                raise ValueError(
                    f"'measures' names '{name}', which the model lacks. {suggest(name, readable)}".strip(".")
                )
        for name in self.model.input_ports().keys() & {"measured", "estimate", "covariance", "x", "P"}:
            raise ValueError(f"the model's input '{name}' has the name of one of the filter's ports. Rename it")
        self.ports()
        return super().requirements()

    def _evaluate(self, method: Callable[..., Values], t: Signal, state: Signal, u: Signals) -> tuple[Values, Values]:
        """The model's states by name, and what one of its methods gives there."""
        x = inner.split(state, {name: np.shape(start) for name, start in self._starts().items()})
        return x, inner.evaluate(method, t, x, {name: u[name] for name in self.model.input_ports()})

    def _is_model_discrete(self, t: Signal, state: Signal, u: Signals) -> bool:
        updates, rates = (self._evaluate(each, t, state, u)[1] for each in (self.model.updates, self.model.derivatives))
        if updates and rates:
            raise ValueError("the model has both continuous and discrete states. Give it one kind.")
        return bool(updates)

    def is_discrete(self, t: Signal, x: Signals, u: Signals) -> bool:
        return self.sample_time is not None or self._is_model_discrete(t, x.estimate, u)

    def sensor(self, t: Signal, state: Signal, u: Signals) -> Signal:
        x, outputs = self._evaluate(self.model.outputs, t, state, u)
        return inner.joined(traced((x | outputs)[name]) for name in self.measures)

    def motion(self, t: Signal, state: Signal, u: Signals) -> Signal:
        if self._is_model_discrete(t, state, u):
            x, updates = self._evaluate(self.model.updates, t, state, u)
            return inner.joined_like(x | updates, x)
        if self.sample_time is None:
            return self._rate(t, state, u)
        return inner.runge_kutta(partial(self._rate, u=u), t, state, run.period())

    def _rate(self, t: Signal, state: Signal, u: Signals) -> Signal:
        x, rates = self._evaluate(self.model.derivatives, t, state, u)
        return inner.joined_like(rates, x)
