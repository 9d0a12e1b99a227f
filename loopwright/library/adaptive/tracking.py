"""What the output should do, and how far it is from that: the reference model and the tracking-error surface."""

from math import comb

import numpy as np
from pydantic import Field, PositiveFloat

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, Port, State
from loopwright.blocks.types import Vector

_HIGHEST_ORDER = 20


def is_hurwitz(polynomial: Signal) -> Signal:
    """Whether all the roots lie left of the imaginary axis. Routh's test needs only arithmetic, so it can be traced."""
    above, below = list(polynomial[::2]), list(polynomial[1::2])
    holds = above[0] != 0
    while below:
        holds = holds & (above[0] * below[0] > 0)
        ratio = above[0] / below[0]
        above, below = below, [a - ratio * b for a, b in zip(above[1:], [*below[1:], 0.0], strict=False)]
    return holds


def _lower_coefficients(polynomial: Signal | None, degree: int, bandwidth: Signal) -> list[Signal]:
    """Those of 1, s, ... s^(degree - 1) in a polynomial made monic. By default it is (s + bandwidth)^degree."""
    if polynomial is None:
        return [comb(degree, power) * bandwidth ** (degree - power) for power in range(degree)]
    return [polynomial[degree - power] / polynomial[0] for power in range(degree)]


def _weighted(weights: list[Signal], terms: list[Signal]) -> Signal:
    return sum(weight * term for weight, term in zip(weights, terms, strict=False))


class ReferenceModel(Block):
    """The response that a loop should have to the command u, with its derivatives.

    y = gain den(0) / den(s) u,  where den(s) = (s + bandwidth)^order unless it is given
    ys = [y, y', ... up to the derivative of the model's order]

    The state x is ys without its last entry, and starts at 0. A controller needs an order of at least the plant's
    relative degree.
    """

    order: int = Field(2, ge=1, le=_HIGHEST_ORDER, description="The number of poles, unless `den` is given.")
    bandwidth: PositiveFloat = Field(1.0, description="How far left the poles lie, in rad/s, unless `den` is given.")
    den: Vector | None = Field(None, description="The coefficients of the denominator, highest power first.")
    gain: float = Field(1.0, description="The ratio of y to u at rest.")

    def _degree(self) -> int:
        return self.order if self.den is None else len(self.den) - 1

    def ports(self) -> dict[str, Port]:
        return {"u": Input(shape=()), "y": Output(), "ys": Output(), "x": State(shape=(self._degree(),), output=True)}

    def requirements(self) -> Values:
        if self.den is None:
            return {}
        if not 1 <= self._degree() <= _HIGHEST_ORDER:
            raise ValueError(f"'den' must have 2 to {_HIGHEST_ORDER + 1} coefficients, such as [1, 4, 4]")
        unstable = "the model is unstable. Give a 'den' whose roots have negative real parts, or a 'bandwidth'"
        return {
            unstable: is_hurwitz(self.den),
            "give 'den', or 'order' and 'bandwidth', but not both": not {"order", "bandwidth"} & self.model_fields_set,
        }

    def _ys(self, x: Signals, u: Signals) -> Signal:
        weights = _lower_coefficients(self.den, self._degree(), self.bandwidth)
        return np.append(x.x, self.gain * weights[0] * u.u - _weighted(weights, list(x.x)))

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": x.x[0], "ys": self._ys(x, u)}

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"x": self._ys(x, u)[1:]}

    def caption(self) -> str:
        return "Reference model"


class TrackingSurface(Block):
    """Folds the tracking error and its derivatives into one number, which a controller then drives to zero.

    error = reference[0] - measured[0]
    surface = polynomial(d/dt) error,  where polynomial(s) = (s + bandwidth)^(d - 1) unless it is given
    nu = the d-th derivative of the output that would make surface' = -decay surface

    `measured` holds the output and its derivatives below the relative degree d, which is read from its length.
    `reference` holds at least one derivative more, or is a scalar: a set-point, whose derivatives count as zero.
    """

    bandwidth: PositiveFloat = Field(5.0, description="How fast the error dies away on the surface, in 1/s.")
    polynomial: Vector | None = Field(None, description="The surface's d coefficients, highest power first.")
    decay: PositiveFloat = Field(2.0, description="How fast the surface should be approached, in 1/s.")

    reference = Input(default=0.0)
    measured = Input()
    error = Output(shape=())
    surface = Output(shape=())
    nu = Output(shape=())

    def requirements(self) -> Values:
        if self.polynomial is None:
            return {}
        need = "'polynomial' is not Hurwitz. Give one whose roots have negative real parts, or a 'bandwidth'"
        return {need: is_hurwitz(self.polynomial)}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        degree = self._relative_degree(u)
        wanted = list(u.reference) if u.reference.ndim else [u.reference, *[0.0] * degree]
        errors = [goal - value for goal, value in zip(wanted, np.ravel(u.measured), strict=False)]
        weights = _lower_coefficients(self.polynomial, degree - 1, self.bandwidth)
        surface = _weighted(weights, errors) + errors[-1]
        nu = wanted[degree] + _weighted(weights, errors[1:]) + self.decay * surface
        return {"error": errors[0], "surface": surface, "nu": nu}

    def _relative_degree(self, u: Signals) -> int:
        degree: int = u.measured.size
        if u.measured.ndim > 1 or u.reference.ndim > 1 or degree > _HIGHEST_ORDER:
            raise ValueError("'measured' and 'reference' each hold one output and its derivatives. Wire in the `ys`.")
        if self.polynomial is not None and len(self.polynomial) != degree:
            raise ValueError(
                f"'polynomial' has {len(self.polynomial)} coefficients, but 'measured' has {degree} entries. "
                "Both must equal the relative degree. Wire in the plant's `ys`, or change the polynomial."
            )
        if u.reference.ndim and u.reference.size <= degree:
            raise ValueError(
                f"'reference' has {u.reference.size} entries, but a relative degree of {degree} needs {degree + 1}. "
                f"Wire in the `ys` of a ReferenceModel of order {degree}."
            )
        return degree

    def caption(self) -> str:
        return "Tracking surface"
