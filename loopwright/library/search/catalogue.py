"""The methods that a name or a file can select."""

from collections.abc import Mapping
from typing import Annotated, Any, get_args

from pydantic import Field

from loopwright.errors import LoopwrightError, suggest
from loopwright.library.search.direct import (
    CoordinateDescent,
    CoordinateSearch,
    FactorialSearch,
    MultidirectionalSearch,
)
from loopwright.library.search.genetic import GeneticAlgorithm
from loopwright.library.search.method import Method
from loopwright.library.search.scipy_methods import DifferentialEvolution, NelderMead
from loopwright.library.search.stochastic import SPSA, FiniteDifferences, SetBasedSearch

AnyMethod = Annotated[
    GeneticAlgorithm
    | SetBasedSearch
    | DifferentialEvolution
    | SPSA
    | FiniteDifferences
    | CoordinateSearch
    | FactorialSearch
    | CoordinateDescent
    | MultidirectionalSearch
    | NelderMead,
    Field(discriminator="type"),
]
"""The annotation for a pydantic field that holds a method, and saves it as a nested object."""

METHODS: dict[str, type[Method]] = {kind.__name__: kind for kind in get_args(get_args(AnyMethod)[0])}

MethodLike = Method | str | Mapping[str, Any]


def as_method(method: MethodLike) -> Method:
    """A method, given as itself, by its name, or as its saved settings."""
    if isinstance(method, Method):
        return method
    settings = dict(method) if isinstance(method, Mapping) else {"type": method}
    name = str(settings.get("type"))
    if name not in METHODS:
        raise LoopwrightError(f"There is no search method of type '{name}'. {suggest(name, METHODS)}")
    return METHODS[name](**settings)
