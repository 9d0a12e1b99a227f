"""Learning in the loop: the block that owns parameters, and blocks that update them from samples."""

from typing import ClassVar

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt

from loopwright.blocks import run
from loopwright.blocks.arithmetic import Sum
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.boundary import Inport, Outport
from loopwright.blocks.ports import Input, Output, Port, State
from loopwright.blocks.types import Array, Bound
from loopwright.diagrams import Composite, Diagram
from loopwright.library.approximators import Approximator, Regressor
from loopwright.library.approximators.base import check_shape

_COVARIANCE_HEADROOM = 100


class Parameters(Block):
    """Values that learn. Any number of updates may be wired into each input, and are added.

    theta' = rate                                        when continuous
    theta[k+1] = theta[k] + period * rate + increment    when sampled

    A law wired into `rate` keeps its speed at any sample time, its own or a subsystem's. One wired into `increment`
    acts once for each hit, and makes the block sampled. `theta` starts at `initial`, and stays within its bounds.
    """

    lower: Bound = Field(None, description="The least value, for all the parameters or for each.")
    upper: Bound = Field(None, description="The greatest value, for all the parameters or for each.")
    frozen: bool = Field(False, description="Whether the updates are ignored.")

    def ports(self) -> dict[str, Port]:
        return {
            "rate": Input(summed=True, optional=True),
            "increment": Input(summed=True, optional=True),
            "theta": State(lower=self.lower, upper=self.upper, kind="parameters", output=True),
        }

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        if u.increment is not None:
            return {}
        return {"theta": self._applied(0.0 if u.rate is None else u.rate)}

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        if u.increment is None:
            return {}
        change = u.increment if u.rate is None else u.increment + run.period() * u.rate
        return {"theta": x.theta + self._applied(change)}

    def _applied(self, change: Signal) -> Signal:
        # The zeros keep the update's shape, which a scalar `initial` takes.
        return np.zeros_like(change) if self.frozen else change

    def caption(self) -> str:
        return "θ, frozen" if self.frozen else "θ"


class Update(Block, abstract=True):
    """A rule that turns a regressor and a prediction error into an `increment` for a Parameters block.

    `error` is the target minus the prediction. With several outputs, `phi` has a row for each.
    """

    needs_rate: ClassVar[bool] = True

    phi = Input(kind="regressor")
    error = Input()
    increment = Output()

    @staticmethod
    def rows(u: Signals) -> tuple[Signal, Signal]:
        """The regressor as a matrix and the error as a vector."""
        phi, error = np.atleast_2d(u.phi), np.atleast_1d(u.error)
        if phi.shape[:-1] != error.shape:
            raise ValueError(
                f"'phi' has shape {u.phi.shape} and 'error' {u.error.shape}. Each error needs a row of phi."
            )
        return phi, error


class GradientDescent(Update):
    """A step down the squared error of each sample: least mean squares (Widrow and Hoff, 1960), or backpropagation.

    increment = gain * error * phi / n + momentum * the previous increment
    n = regulariser + |phi|^2 when normalised, and 1 when not
    """

    gain: Array = Field(0.1, description="The step size, for all the parameters or for each.")
    normalised: bool = Field(False, description="Whether to divide by |phi|^2, which is stable for gains below 2.")
    regulariser: PositiveFloat = Field(1e-6, description="What keeps a normalised step finite as phi goes to 0.")
    momentum: float = Field(0.0, ge=0, lt=1, description="The share of the previous increment that is added.")

    previous = State()

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        phi, error = self.rows(u)
        if self.normalised:
            error = error / (self.regulariser + np.sum(phi * phi))
        return {"increment": self.gain * _shaped(error @ phi, u) + self.momentum * x.previous}

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"previous": self.outputs(t, x, u)["increment"]}

    def requirements(self) -> Values:
        return {"the gain must not be negative": self.gain >= 0, "give one gain, or a vector": np.ndim(self.gain) < 2}


class RecursiveLeastSquares(Update):
    """The steps that keep parameters at the least-squares fit to all the samples so far, old ones counting less.

    K = P phi / (forgetting + phi' P phi);  increment = K error;  P[k+1] = (P - K phi' P) / forgetting

    P starts as `covariance` times the identity, and returns to that at a reset; a state of zero asks for the same.
    A parameter whose variance reaches `upper` stops forgetting, so that P cannot wind up without excitation.
    """

    forgetting: float = Field(1.0, gt=0, le=1, description="The factor by which a sample's weight falls at each hit.")
    covariance: Array = Field(100.0, description="The diagonal of P at the start: one number, or a vector.")
    upper: Bound = Field(None, description="The bound on the diagonal of P. By default, 100 times `covariance`.")
    reset_every: PositiveInt | None = Field(None, description="The number of hits between resets of P.")

    reset = Input(default=0.0, shape=())
    P = State(kind="covariance")

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"increment": self._step(x, u)[0]}

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"P": self._step(x, u)[1]}

    def _step(self, x: Signals, u: Signals) -> tuple[Signal, Signal]:
        phi, errors = self.rows(u)
        covariance, increment, sound = self._after_reset(x, u, phi.shape[1]), np.zeros_like(phi[0]), True
        for row, error in zip(phi, errors, strict=True):
            direction = covariance @ row
            variance = row @ direction
            sound = sound & (variance >= 0)
            divisor = self.forgetting + np.maximum(variance, 0)
            increment = increment + direction * ((error - row @ increment) / divisor)
            root = direction / np.sqrt(divisor)  # The outer product of a vector with itself is exactly symmetric.
            covariance = covariance - np.outer(root, root)
        upper = _COVARIANCE_HEADROOM * self.covariance if self.upper is None else self.upper
        # If rounding has made P indefinite, the step is dropped, and a P of zero resets at the next hit.
        growth = sound / np.sqrt(np.maximum(self.forgetting, np.diagonal(covariance) / upper))
        return _shaped(sound * increment, u), covariance * np.outer(growth, growth)

    def _after_reset(self, x: Signals, u: Signals, size: int) -> Signal:
        for name, value, shape in (("covariance", self.covariance, (size,)), ("initial", x.P, (size, size))):
            if u.phi.ndim:  # A scalar may be a guess at a shape that is still being inferred.
                check_shape(name, value, shape)
        covariance = np.broadcast_to(x.P, (size, size))
        due = (u.reset != 0) | (np.trace(covariance) <= 0)
        if self.reset_every:
            due = due | ((run.hit_number() % self.reset_every == 0) & (run.hit_number() > 0))
        return np.where(due, self.covariance * np.eye(size), covariance)

    def requirements(self) -> Values:
        return {
            "the covariance must be positive": self.covariance > 0,
            "'upper' must not be below 'covariance'": self.upper is None or self.upper >= self.covariance,
        }

    def caption(self) -> str:
        return "RLS"


def _shaped(increment: Signal, u: Signals) -> Signal:
    return increment if u.phi.ndim else increment[0]


class LearningModel(Composite, abstract=True):
    """An approximator, with the Parameters block that holds its tuned groups."""

    approximator: Approximator = Field(description="The structure, whose tuned groups learn.")
    lower: Bound = Field(None, description="The least value of theta. Spreads also stay above 1% of theirs.")
    upper: Bound = Field(None, description="The greatest value of theta.")
    frozen: bool = Field(False, description="Whether learning is off.")

    def parameters_block(self) -> Parameters:
        lower, upper = self.approximator.flat_bounds()
        lower = lower if self.lower is None else np.maximum(lower, self.lower)
        upper = upper if self.upper is None else np.minimum(upper, self.upper)
        return Parameters(
            initial=self.approximator.flatten(),
            lower=None if np.isinf(lower).all() else lower,
            upper=None if np.isinf(upper).all() else upper,
            frozen=self.frozen,
        )

    def requirements(self) -> Values:
        for name in ("lower", "upper"):
            check_shape(name, getattr(self, name), (self.approximator.size,))
        return {}


class Learner(LearningModel):
    """An approximator that learns, one sample at a time, to map the input `u` to the input `target`.

    y = approximator(u; theta),  error = target - y,  theta[k+1] = theta[k] + update(dy/dtheta, error)

    `theta` starts at the approximator's stored values. `y` and `error` are from before the sample is learned.
    """

    update: Update = Field(default_factory=RecursiveLeastSquares, description="How they learn.")

    def build(self) -> Diagram:
        model, inside = self.approximator, Diagram()
        u, target = inside.add("u", Inport()), inside.add("target", Inport())
        theta = inside.add("parameters", self.parameters_block())
        y, phi = inside.add("approximator", model), inside.add("regressor", Regressor(approximator=model))
        u >> (y, phi)
        theta >> (y.theta, phi.theta)
        error = (target, y) >> inside.add("difference", Sum(signs="+-"))
        (phi, error) >> inside.add("update", self.update) >> theta.increment
        for name, signal in {"y": y, "error": error, "theta": theta}.items():
            signal >> inside.add(name, Outport())
        return inside
