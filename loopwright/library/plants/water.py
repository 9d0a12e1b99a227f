"""The tanker ship and the surge tank."""

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from loopwright.blocks.block import Signal, Signals, Values
from loopwright.blocks.ports import Input, Port, State
from loopwright.library.plants.base import Plant

# K, tau1, tau2 and tau3, with the time that the ship takes to sail its own length as the unit.
_BALLAST = (5.88, -16.91, 0.45, 1.43)
_FULL = (0.83, -2.88, 0.38, 1.07)


class Tanker(Plant):
    """The heading of a tanker ship under its rudder u, both in radians, as in Passino (2005).

    delta = clip(u, -rudder_limit, rudder_limit) + wind
    heading'' = x3 + K tau3 / (tau1 tau2) delta
    x3' = -(1 / tau1 + 1 / tau2) heading'' + (K delta - heading'^3 - heading') / (tau1 tau2)

    x = [heading, heading', x3] starts at 0, and y = heading + noise. The relative degree is 2, and the input gain is
    negative. The inputs `load`, `wind` and `noise` may be left open. K and the time constants are those in ballast
    while the load is below 0.5, and those of the full ship from there on. A change of load leaves x as it is.
    """

    load: float = Field(0.0, ge=0, le=1, description="The load while its input is open: 0 in ballast, and 1 when full.")
    length: PositiveFloat = Field(350.0, description="The length of the ship, in m.")
    speed: PositiveFloat = Field(5.0, description="The forward speed, in m/s.")
    rudder_limit: PositiveFloat = Field(np.deg2rad(80), description="The largest rudder angle, in radians.")

    x = State(shape=(3,), output=True)

    def ports(self) -> dict[str, Port]:
        defaults = {"load": self.load, "wind": 0.0, "noise": 0.0}
        return super().ports() | {name: Input(shape=(), default=value) for name, value in defaults.items()}

    def output_derivatives(self, t: Signal, x: Signals, u: Signals) -> list[Signal]:
        return [x.x[0] + u.noise, x.x[1]]

    def _coefficients(self, gain: float, tau1: float, tau2: float, tau3: float) -> Signal:
        pace = self.speed / self.length
        stiffness = pace * pace / (tau1 * tau2)
        return np.stack([gain * pace, gain * tau3 * stiffness, pace / tau1 + pace / tau2, stiffness])

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        gain, lead, damping, stiffness = np.where(
            u.load < 0.5, self._coefficients(*_BALLAST), self._coefficients(*_FULL)
        )
        rudder = np.clip(u.u, -self.rudder_limit, self.rudder_limit) + u.wind
        rate, turn = x.x[1], x.x[2] + lead * rudder
        return {"x": np.stack([rate, turn, stiffness * (gain * rudder - rate**3 - rate) - damping * turn])}


class SurgeTank(Plant):
    """The level in a tank that widens upward and drains through a hole, as in Passino (2005).

    level' = (clip(u, -flow_limit, flow_limit) - outlet sqrt(2 gravity level)) / (area + widening level)

    x = y = level starts at 1 and stays above 0.001. The relative degree is 1. The book's tank has a sample_time of 0.1.
    """

    area: PositiveFloat = Field(0.2, description="The cross-section at the bottom.")
    widening: NonNegativeFloat = Field(0.01, description="How much the cross-section grows for each unit of height.")
    outlet: NonNegativeFloat = Field(1.0, description="The area of the hole.")
    gravity: PositiveFloat = Field(9.8, description="The acceleration of gravity.")
    flow_limit: PositiveFloat = Field(50.0, description="The largest flow that the pump gives or takes.")

    x = State(1.0, shape=(), lower=0.001, output=True)

    def output_derivatives(self, t: Signal, x: Signals, u: Signals) -> list[Signal]:
        return [x.x]

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        flow = np.clip(u.u, -self.flow_limit, self.flow_limit) - self.outlet * np.sqrt(2 * self.gravity * x.x)
        return {"x": flow / (self.area + self.widening * x.x)}
