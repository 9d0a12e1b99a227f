"""Plants, approximators, update laws, controllers, critics and tuners."""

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

__all__ = [
    "Approximator",
    "FuzzySystem",
    "GradientDescent",
    "Learner",
    "Linear",
    "Parameters",
    "Perceptron",
    "Polynomial",
    "RadialBasis",
    "RecursiveLeastSquares",
    "Regressor",
    "TakagiSugeno",
    "fit",
    "freeze",
    "learned",
]
