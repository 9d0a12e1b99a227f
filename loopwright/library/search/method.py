"""What every search method is: settings, and rules that act on a memory of plain arrays."""

from abc import abstractmethod
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
)

from loopwright.errors import LoopwrightError, suggest
from loopwright.library.search.space import Array, Space

Memory = dict[str, Any]
"""Numbers and float arrays whose shapes never change. `point` and `cost` say where the method stands."""

MAX_MEMBERS = 1_000_000

Lengths = PositiveFloat | tuple[PositiveFloat, ...]
Probability = Annotated[float, Field(ge=0, le=1)]


class Method(BaseModel):
    """The settings and rules of a way to minimise. A method holds no state: a `Search` keeps its memory."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    type: str
    iterations: int = Field(1000, ge=1, description="The most iterations to make.")

    extra_batches: ClassVar[int] = 0
    """How many batches the method needs besides one for each iteration."""

    def __init__(self, /, **settings: Any) -> None:
        try:
            super().__init__(**settings)
        except ValidationError as error:
            fault, kind = error.errors()[0], self.__class__
            key = fault["loc"][0]
            if fault["type"] == "extra_forbidden":
                message = f"{kind.__name__} has no setting '{key}'. {suggest(key, kind.model_fields)}"
            else:
                message = f"{kind.__name__}: '{key}' is {fault['input']!r}. {fault['msg']}."
            raise LoopwrightError(message) from None

    @model_serializer(mode="wrap")
    def _with_type(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        # A file that leaves out default values must still say which method it holds.
        return {"type": self.type, **dump(self)}

    @abstractmethod
    def begin(self, space: Space, start: Array | None, rng: np.random.Generator) -> Memory:
        """The memory before any cost is known. `start` has the user's starting points as rows."""

    @abstractmethod
    def propose(self, space: Space, memory: Memory, step: int) -> Array:
        """The points to evaluate, as rows, after `step` earlier batches."""

    @abstractmethod
    def learn(
        self, space: Space, memory: Memory, step: int, points: Array, costs: Array, rng: np.random.Generator
    ) -> Memory:
        """The entries of the memory that change with the costs of the proposal. A failed point costs +inf."""

    def converged(self, memory: Memory) -> bool:
        """Whether the method's own stopping rule is met."""
        return False


def first_point(space: Space, start: Array | None) -> Array:
    """Where a method that follows one point begins: at `start`, or else in the middle of the box."""
    if start is None:
        return space.middle
    if len(start) > 1:
        raise LoopwrightError(f"'start' has {len(start)} points, but this method follows one. Give one point.")
    return np.array(start[0])


def first_population(space: Space, start: Array | None, members: int, rng: np.random.Generator) -> Memory:
    """The memory of a population that holds the starting points, and is otherwise uniform over the box."""
    population = space.sample(members, rng)
    if start is not None:
        if len(start) > members:
            raise LoopwrightError(f"'start' has {len(start)} points for {members} members. Raise 'members'.")
        population[: len(start)] = start
    return {"point": population[0], "cost": np.inf, "population": population}


def best_of(points: Array, costs: Array) -> Memory:
    """The `point` and `cost` of the cheapest row. The first wins a tie."""
    best = costs.argmin()
    return {"point": points[best], "cost": costs[best]}
