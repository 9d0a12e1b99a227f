"""Plants to control. Each has the input `u`, and the outputs `x` (its state), `y` and `ys` (y and its derivatives)."""

from loopwright.library.plants.affine import AffinePlant, AffineSystem
from loopwright.library.plants.base import Plant
from loopwright.library.plants.mechanical import BallOnBeam, CartPole, WingRock
from loopwright.library.plants.narendra import NarendraMukhopadhyay
from loopwright.library.plants.water import SurgeTank, Tanker

__all__ = [
    "AffinePlant",
    "AffineSystem",
    "BallOnBeam",
    "CartPole",
    "NarendraMukhopadhyay",
    "Plant",
    "SurgeTank",
    "Tanker",
    "WingRock",
]
