"""Wing rock, the ball on a beam, and the cart and pole."""

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

from loopwright.blocks.block import Signal, Signals, Values
from loopwright.blocks.ports import State
from loopwright.blocks.types import Vector
from loopwright.library.plants.base import Plant


class WingRock(Plant):
    """The roll of a slender delta wing at a high angle of attack, as in Passino (2005).

    roll'' = a1 roll + a2 roll' + a3 roll'^3 + a4 roll^2 roll' + a5 roll roll'^2 + b aileron
    aileron' = (u - aileron) / tau

    x = [roll, roll', aileron] starts at [0.4, 0, 0], and y = roll. The relative degree is 3 and the input gain b / tau.
    Left alone, it rocks by 1.63 rad every 53 s.
    """

    a: Vector = Field(
        [-0.0148927, 0.0415424, 0.01668756, -0.06578382, 0.08578836], description="The coefficients a1 to a5."
    )
    b: float = Field(1.5, description="The effect of the aileron.")
    tau: PositiveFloat = Field(1 / 15, description="The time constant of the aileron, in seconds.")

    x = State((0.4, 0.0, 0.0), shape=(3,), output=True)

    def requirements(self) -> Values:
        return {"'a' must hold five coefficients": len(self.a) == 5}

    def _acceleration(self, x: Signals) -> Signal:
        (roll, rate, aileron), (a1, a2, a3, a4, a5) = x.x, self.a
        damping = (a2 + a4 * roll * roll) + rate * (a3 * rate + a5 * roll)
        return (a1 * roll + self.b * aileron) + damping * rate

    def output_derivatives(self, t: Signal, x: Signals, u: Signals) -> list[Signal]:
        return [x.x[0], x.x[1], self._acceleration(x)]

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"x": np.stack([x.x[1], self._acceleration(x), (u.u - x.x[2]) * (1 / self.tau)])}


class BallOnBeam(Plant):
    """A ball that rolls along a tilting beam against friction, as in Passino (2005).

    position'' = friction atan(100 position') (exp(-10^4 position'^2) - 1) - gain u

    x = [position, position'] starts at rest, and y = position. The relative degree is 2, and the input gain negative.
    The friction is so steep near rest that fixed steps should be about 1 ms.
    """

    gain: PositiveFloat = Field(514.96, description="The size of the input gain.")
    friction: NonNegativeFloat = Field(9.84, description="The size of the friction.")

    x = State(shape=(2,), output=True)

    def output_derivatives(self, t: Signal, x: Signals, u: Signals) -> list[Signal]:
        return list(x.x)

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        speed = 100 * x.x[1]
        drag = self.friction * np.arctan(speed) * (np.exp(-speed * speed) - 1)
        return {"x": np.stack([x.x[1], drag - self.gain * u.u])}


class CartPole(Plant):
    """A rod hinged on a cart that the force u pushes, without friction (Barto, Sutton and Anderson, 1983).

    push = (u + pole_mass half_length angle'^2 sin(angle)) / total_mass
    angle'' = (gravity sin(angle) - push cos(angle)) / (half_length (4/3 - pole_mass cos(angle)^2 / total_mass))
    position'' = push - pole_mass half_length angle'' cos(angle) / total_mass

    x = [position, position', angle, angle'] starts at [0, 0, 0.1, 0], and y = angle, from upright. The relative degree
    is 2, and the input gain is negative while the pole is above the horizontal.
    """

    cart_mass: PositiveFloat = Field(1.0, description="The mass of the cart, in kg.")
    pole_mass: NonNegativeFloat = Field(0.1, description="The mass of the pole, in kg.")
    half_length: PositiveFloat = Field(0.5, description="The distance from the hinge to the pole's middle, in m.")
    gravity: float = Field(9.8, description="The acceleration of gravity, in m/s^2.")

    x = State((0.0, 0.0, 0.1, 0.0), shape=(4,), output=True)

    def output_derivatives(self, t: Signal, x: Signals, u: Signals) -> list[Signal]:
        return [x.x[2], x.x[3]]

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        _, speed, angle, rate = x.x
        sin, cos, mass = np.sin(angle), np.cos(angle), self.cart_mass + self.pole_mass
        lever = self.pole_mass * self.half_length / mass
        push = u.u / mass + lever * rate * rate * sin
        turn = (self.gravity * sin - push * cos) / (4 / 3 * self.half_length - lever * cos * cos)
        return {"x": np.stack([speed, push - lever * turn * cos, rate, turn])}
