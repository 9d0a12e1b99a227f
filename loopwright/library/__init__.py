"""Plants, approximators, update laws, controllers, critics and tuners."""

from loopwright.library.approximators import (
    Approximator,
    Linear,
    Perceptron,
    Polynomial,
    RadialBasis,
    Regressor,
    TakagiSugeno,
)
from loopwright.library.learning import Parameters

__all__ = [
    "Approximator",
    "Linear",
    "Parameters",
    "Perceptron",
    "Polynomial",
    "RadialBasis",
    "Regressor",
    "TakagiSugeno",
]
