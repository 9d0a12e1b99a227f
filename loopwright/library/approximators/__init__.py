"""Functions with parameters to learn. Each is written once, and its gradients come from the compiler."""

from loopwright.library.approximators.base import Approximator, Regressor
from loopwright.library.approximators.fuzzy import FuzzySystem
from loopwright.library.approximators.gaussians import RadialBasis, TakagiSugeno
from loopwright.library.approximators.perceptron import Perceptron
from loopwright.library.approximators.polynomials import Linear, Polynomial

__all__ = [
    "Approximator",
    "FuzzySystem",
    "Linear",
    "Perceptron",
    "Polynomial",
    "RadialBasis",
    "Regressor",
    "TakagiSugeno",
]
