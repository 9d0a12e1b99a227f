"""Active disturbance rejection control."""

from math import comb

import numpy as np
from pydantic import Field, PositiveFloat

from loopwright.blocks import Gain, Integrator, Sum
from loopwright.blocks.block import Values
from loopwright.compiler.graph import Floats
from loopwright.diagrams import Diagram
from loopwright.library.learning import Parameters
from loopwright.library.schemes.base import Scheme, inports, outports, through


class ADRC(Scheme):
    """Linear active disturbance rejection control (Han, 2009), tuned by two bandwidths (Gao, 2003).

    It takes the plant to be y^(order) = f + b0 u, observes the total disturbance f, and cancels it.

    z' = [z[1], ..., z[order - 1], f + b0 u] + l[:order] (measured - z[0]),  f' = l[order] (measured - z[0])
    u = clip((k[0] reference - k @ z - f) / b0, lower, upper)

    l puts every pole of the observer at -observer_bandwidth, and k every pole of the loop at -bandwidth. The observer
    sees the limited control, so nothing winds up. z (the block `observer`) and f (`parameters`) start at 0.
    """

    order: int = Field(2, ge=1, le=10, description="How often the output is differentiated before the control appears.")
    b0: float = Field(1.0, allow_inf_nan=False, description="A rough value of the input gain, with the right sign.")
    bandwidth: PositiveFloat = Field(1.0, allow_inf_nan=False, description="The speed of the closed loop, in rad/s.")
    observer_bandwidth: PositiveFloat | None = Field(
        None, allow_inf_nan=False, description="The speed of the observer, in rad/s. By default, 10 times `bandwidth`."
    )

    @property
    def _observer_speed(self) -> float:
        return self.observer_bandwidth or 10 * self.bandwidth

    def build(self) -> Diagram:
        inside, order = Diagram(), self.order
        reference, measured = inports(inside, reference=1, measured=1)
        k, corrections = _binomial(order, self.bandwidth)[::-1], _binomial(order + 1, self._observer_speed)

        z = inside.add("observer", Integrator(initial=np.zeros(order)))
        innovation = through("innovation", Sum(signs="+-"), measured, z[0])
        f = through("parameters", Parameters(frozen=self.frozen), corrections[-1] * innovation)
        wanted = through("wanted", Sum(signs="+--"), k[0] * reference, through("feedback", Gain(k=[k]), z), f)
        u = self.limited(through("inverse", Gain(k=1 / self.b0), wanted))

        terms = [
            through("shift", Gain(k=np.eye(order, k=1)), z),
            through("drive", Gain(k=np.eye(order)[-1]), f + self.b0 * u),
            through("correction", Gain(k=corrections[:-1]), innovation),
        ]
        through("rate", Sum(signs="+++"), *terms) >> z
        outports(y=u, estimate=z, disturbance=f)
        return inside

    def requirements(self) -> Values:
        needs = super().requirements() | {
            "'b0' must not be zero. Give the input gain's sign and rough size": self.b0 != 0
        }
        if self.sample_time is not None:
            limit = float(1 / self.sample_time)
            too_fast = f"the sampled loop would ring or diverge. Keep both bandwidths up to 1 / sample_time, {limit:g}"
            needs[too_fast] = max(self.bandwidth, self._observer_speed) <= limit
        return needs


def _binomial(order: int, speed: float) -> Floats:
    """The coefficients of (s + speed)^order after the leading 1."""
    return np.array([comb(order, power) * speed**power for power in range(1, order + 1)])
