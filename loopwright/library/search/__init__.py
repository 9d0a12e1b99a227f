"""Seeded search methods behind one ask-and-tell interface. All of them minimise."""

from loopwright.library.search.asktell import History, Outcome, Search, minimize
from loopwright.library.search.catalogue import METHODS, AnyMethod, as_method
from loopwright.library.search.direct import (
    CoordinateDescent,
    CoordinateSearch,
    FactorialSearch,
    MultidirectionalSearch,
)
from loopwright.library.search.genetic import GeneticAlgorithm
from loopwright.library.search.method import Method
from loopwright.library.search.scipy_methods import DifferentialEvolution, NelderMead
from loopwright.library.search.space import Space
from loopwright.library.search.stochastic import SPSA, FiniteDifferences, SetBasedSearch

__all__ = [
    "METHODS",
    "SPSA",
    "AnyMethod",
    "CoordinateDescent",
    "CoordinateSearch",
    "DifferentialEvolution",
    "FactorialSearch",
    "FiniteDifferences",
    "GeneticAlgorithm",
    "History",
    "Method",
    "MultidirectionalSearch",
    "NelderMead",
    "Outcome",
    "Search",
    "SetBasedSearch",
    "Space",
    "as_method",
    "minimize",
]
