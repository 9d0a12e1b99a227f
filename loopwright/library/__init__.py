"""Plants, approximators, update laws, controllers, critics and tuners."""

from loopwright.library.adaptive import ReferenceModel, TrackingSurface
from loopwright.library.approximators import (
    Approximator,
    FuzzySystem,
    Linear,
    Perceptron,
    Polynomial,
    RadialBasis,
    Regressor,
    TakagiSugeno,
)
from loopwright.library.fitting import fit
from loopwright.library.keeping import freeze, learned
from loopwright.library.learning import GradientDescent, Learner, Parameters, RecursiveLeastSquares
from loopwright.library.plants import BallOnBeam, CartPole, Plant, SurgeTank, Tanker, WingRock

__all__ = [
    "Approximator",
    "BallOnBeam",
    "CartPole",
    "FuzzySystem",
    "GradientDescent",
    "Learner",
    "Linear",
    "Parameters",
    "Perceptron",
    "Plant",
    "Polynomial",
    "RadialBasis",
    "RecursiveLeastSquares",
    "ReferenceModel",
    "Regressor",
    "SurgeTank",
    "TakagiSugeno",
    "Tanker",
    "TrackingSurface",
    "WingRock",
    "fit",
    "freeze",
    "learned",
]
