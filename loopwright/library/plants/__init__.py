"""Plants to control. Each has the input `u`, and the outputs `x` (its state), `y` and `ys` (y and its derivatives)."""

from loopwright.library.plants.base import Plant
from loopwright.library.plants.mechanical import BallOnBeam, CartPole, WingRock
from loopwright.library.plants.water import SurgeTank, Tanker

__all__ = ["BallOnBeam", "CartPole", "Plant", "SurgeTank", "Tanker", "WingRock"]
