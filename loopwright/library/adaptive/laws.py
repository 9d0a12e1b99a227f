"""Update laws in continuous time, with the modifications that make them robust, and the function that they decrease."""

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from loopwright.blocks import run
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, Port, State
from loopwright.blocks.types import Array, Vector
from loopwright.library.approximators.base import check_shape

_INNER_RADIUS = 0.95
"""The share of its radius beyond which a ball starts to turn updates aside."""


def _scaled(gain: Signal, vector: Signal) -> Signal:
    return gain @ vector if np.ndim(gain) == 2 else gain * vector


def _fullness(gain: Signal, most: Signal) -> Signal:
    """A matrix gain's trace as a share of the most that it may be."""
    return np.trace(gain) / np.where(most > 0, most, 1)


def _check_gain_fits(gain: Signal, size: int) -> None:
    check_shape("gain", gain, (size,) * max(np.ndim(gain), 1))


def _is_symmetric_positive_definite(matrix: Signal) -> Signal:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"'gain' has shape {matrix.shape}. Give a number, a vector or a square matrix")
    holds = np.all(abs(matrix - matrix.T) <= 1e-9 * np.max(abs(matrix)))
    for _ in range(len(matrix) - 1):  # Elimination needs only arithmetic, so it can be traced.
        holds = holds & (matrix[0, 0] > 0)
        matrix = matrix[1:, 1:] - np.outer(matrix[1:, 0], matrix[0, 1:]) / matrix[0, 0]
    return holds & (matrix[0, 0] > 0)


def _gain_requirements(gain: Signal) -> Values:
    if np.ndim(gain) < 2:
        return {"'gain' must not be negative. To reverse a law, negate its error": gain >= 0}
    return {"a matrix 'gain' must be symmetric and positive definite": _is_symmetric_positive_definite(gain)}


class AdaptationLaw(Block, abstract=True):
    """A rule that turns a regressor and a scalar error into the `rate` of a Parameters block.

    rate = G (regressor e / m - (sigma + e_modification |e|) (theta - centre))
    regressor = weight phi,  m = 1 + normalisation |regressor|^2,  e = error - clip(error, -dead_zone, dead_zone)

    A subclass gives G. With a `radius`, the outward part of the rate fades away over the last 5% of it, and a sampled
    step ends within the ball. Bounds on the Parameters block give a box instead. `theta` must be wired for `sigma`,
    `e_modification` and `radius`.
    """

    gain: Array = Field(1.0, description="The adaptation gain: a number, one for each parameter, or a matrix.")
    normalisation: NonNegativeFloat | None = Field(None, description="How much a large regressor slows the law.")
    sigma: NonNegativeFloat | None = Field(None, description="A steady leak of theta toward `centre`.")
    e_modification: NonNegativeFloat | None = Field(None, description="A leak in proportion to the size of the error.")
    dead_zone: NonNegativeFloat | None = Field(None, description="The size of error below which nothing is learned.")
    radius: PositiveFloat | None = Field(None, description="How far theta may go from `centre`.")
    centre: Array = Field(0.0, description="Where the leaks pull theta, and the middle of the ball.")

    def ports(self) -> dict[str, Port]:
        return {
            "phi": Input(kind="regressor", default=1.0),
            "error": Input(shape=()),
            "theta": Input(kind="parameters", optional=not self._leaks() and self.radius is None),
            "weight": Input(shape=(), default=1.0),
            "rate": Output(),
        }

    def requirements(self) -> Values:
        return _gain_requirements(self.gain)

    def check_start(self, theta: Signal) -> None:
        """Refuse first values of the parameters that the law could not have."""
        check_shape("centre", self.centre, (np.size(theta),))
        if self.radius is not None and np.linalg.norm(np.ravel(theta - self.centre)) > self.radius:
            raise ValueError("the parameters start outside the law's ball. Widen its 'radius', or move its 'centre'")

    def current_gain(self, x: Signals, u: Signals) -> Signal:
        """G: a number, a vector or a matrix."""
        return self.gain

    def divisor(self, x: Signals, u: Signals) -> Signal:
        """m."""
        return 1.0 if self.normalisation is None else 1 + self.normalisation * u.weight**2 * np.sum(u.phi * u.phi)

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        self._check_shapes(u)
        gain, phi = self.current_gain(x, u), np.atleast_1d(u.phi)
        error = u.error if self.dead_zone is None else u.error - np.clip(u.error, -self.dead_zone, self.dead_zone)
        drive = error * u.weight / self.divisor(x, u)
        # Scalars are multiplied first, which leaves one product for each parameter.
        rate = (gain * drive) * phi if np.ndim(gain) == 0 else drive * _scaled(gain, phi)
        if self._leaks():
            leak = sum(k * size for k, size in ((self.sigma, 1.0), (self.e_modification, abs(error))) if k is not None)
            rate = rate - leak * _scaled(gain, self._from_centre(u))
        if self.radius is not None:
            rate = self._within_ball(rate, gain, self._from_centre(u))
        return {"rate": np.reshape(rate, np.shape(u.phi))}

    def _leaks(self) -> bool:
        return self.sigma is not None or self.e_modification is not None

    def _from_centre(self, u: Signals) -> Signal:
        return np.broadcast_to(u.theta - self.centre, (np.size(u.phi),))

    def _within_ball(self, rate: Signal, gain: Signal, offset: Signal) -> Signal:
        """The smooth projection of Pomet and Praly (1992). It acts along G theta, as the Lyapunov proof needs."""
        radius: Signal = self.radius
        depth = np.maximum(offset @ offset / radius**2 - _INNER_RADIUS**2, 0) / (1 - _INNER_RADIUS**2)
        normal = _scaled(gain, offset)
        length = offset @ normal
        rate = rate - normal * (depth * np.maximum(offset @ rate, 0) / np.where(length > 0, length, 1))
        if not run.is_sampled():
            return rate
        landing = offset + run.period() * rate
        return rate - landing * ((1 - radius / np.maximum(np.linalg.norm(landing), radius)) / run.period())

    def _check_shapes(self, u: Signals) -> None:
        if np.ndim(u.phi) > 1:
            raise ValueError(f"'phi' has shape {u.phi.shape}, but the law learns from one error. Give it a vector.")
        _check_gain_fits(self.gain, np.size(u.phi))
        check_shape("centre", self.centre, (np.size(u.phi),))


class GradientLaw(AdaptationLaw):
    """The law of the Lyapunov designs: parameters move along the regressor, at a fixed gain.

    rate = gain weight phi error

    `normalisation`, `sigma`, `e_modification`, `dead_zone` and `radius` change it as `AdaptationLaw` says. When
    sampled, the parameters advance by forward Euler.
    """

    def caption(self) -> str:
        return "Gradient law"


def as_law(adaptation: AdaptationLaw | Array) -> AdaptationLaw:
    """A law, or the gradient law with this gain."""
    return adaptation if isinstance(adaptation, AdaptationLaw) else GradientLaw(gain=adaptation)


class LeastSquaresLaw(AdaptationLaw):
    """A law whose matrix gain P shrinks in the directions that it has learned about.

    rate = P regressor error / m
    P' = forgetting (1 - trace(P) / trace(gain)) P - P regressor regressor' P / m

    P starts at `gain`, and the state is P - gain. Forgetting fades as P grows back, so P cannot wind up. When sampled,
    m grows by period regressor' P regressor, which makes each step that of recursive least squares. The rest is as
    `AdaptationLaw` says.
    """

    forgetting: NonNegativeFloat = Field(0.0, description="How fast old data loses its weight, in 1/s.")

    def ports(self) -> dict[str, Port]:
        return super().ports() | {"change": State(kind="covariance")}

    def _first_gain(self, u: Signals) -> Signal:
        return self.gain if np.ndim(self.gain) == 2 else self.gain * np.eye(np.size(u.phi))

    def current_gain(self, x: Signals, u: Signals) -> Signal:
        return self._first_gain(u) + x.change

    def divisor(self, x: Signals, u: Signals) -> Signal:
        regressor, plain = u.weight * np.atleast_1d(u.phi), super().divisor(x, u)
        return plain + run.period() * (regressor @ (self.current_gain(x, u) @ regressor)) if run.is_sampled() else plain

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        gain, most = self.current_gain(x, u), np.trace(self._first_gain(u))
        direction = gain @ (u.weight * np.atleast_1d(u.phi))
        shrinking = np.outer(direction, direction) * (1 / self.divisor(x, u))
        if not run.is_sampled():
            return {"change": self.forgetting * (1 - _fullness(gain, most)) * gain - shrinking}
        # The exact step of the logistic growth, which forward Euler could carry past the first gain.
        shrunk, kept = gain - run.period() * shrinking, np.exp(-self.forgetting * run.period())
        return {"change": (shrunk / (kept + (1 - kept) * _fullness(shrunk, most)) - gain) / run.period()}

    def caption(self) -> str:
        return "Least-squares law"


class LyapunovMonitor(Block):
    """The function that a gradient law keeps from rising, for a plant whose ideal parameters are known.

    y = surface^2 / (2 |input_gain|) + (theta - ideal)' gain^-1 (theta - ideal) / 2

    `input_gain` is 1 for the indirect scheme, and the plant's for the direct one: wire it if it varies. Parameters with
    a gain of zero are left out. A controller's `monitor` method fills in the gains.
    """

    ideal: Vector = Field([0.0], description="The parameters with which the approximation is best.")
    gain: Array = Field(1.0, description="The law's gain: a number, one for each parameter, or a matrix.")
    input_gain: float = Field(1.0, description="The value of the input `input_gain` while it is open.")

    def ports(self) -> dict[str, Port]:
        return {
            "surface": Input(shape=()),
            "theta": Input(kind="parameters"),
            "input_gain": Input(shape=(), default=self.input_gain),
            "y": Output(shape=()),
        }

    def requirements(self) -> Values:
        _check_gain_fits(self.gain, len(self.ideal))
        return _gain_requirements(self.gain) | {"'input_gain' must not be zero": self.input_gain != 0}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        if u.theta.size != len(self.ideal):
            raise ValueError(f"'theta' has {u.theta.size} entries and 'ideal' {len(self.ideal)}. Give one for each.")
        miss = np.ravel(u.theta) - self.ideal
        if np.ndim(self.gain) == 2:
            weighted = np.linalg.solve(self.gain, miss)
        else:
            weighted = miss / np.where(self.gain > 0, self.gain, np.inf)
        return {"y": (u.surface**2 / abs(u.input_gain) + miss @ weighted) / 2}

    def caption(self) -> str:
        return "V"
