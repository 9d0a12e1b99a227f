"""A search in progress: ask for points, tell their costs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from loopwright.errors import LoopwrightError
from loopwright.library.search.catalogue import MethodLike, as_method
from loopwright.library.search.method import Memory
from loopwright.library.search.space import Array, Space

FORMAT = "loopwright-search/1"
SEED_LIMIT = 2**53  # A packed state holds the seed as a float.
LARGEST = np.finfo(float).max


@dataclass(frozen=True)
class History:
    """One row for each batch: where the method stood after it, the cost there, and the totals so far."""

    path: Array
    cost: Array
    best_cost: Array
    evaluations: Array


@dataclass(frozen=True)
class Outcome:
    """The best point that a search evaluated. `converged` says whether the method's own stopping rule was met.

    `start` holds, as rows, the starting points that were given.
    """

    start: Array | None
    point: Array
    cost: float
    iterations: int
    evaluations: int
    converged: bool
    history: History


class Search:
    """Minimises over `space`: evaluate the rows of `ask()`, and `tell` their costs, until `done`.

    `start` is one point, or for a population several as rows. The random numbers of each batch follow from the seed
    and the batch's number, so the whole state is a few arrays of fixed shape: see `to_dict` and `pack`.
    """

    def __init__(self, space: Space, method: MethodLike, *, start: ArrayLike | None = None, seed: int = 0) -> None:
        if not isinstance(seed, int | np.integer) or not 0 <= seed < SEED_LIMIT:
            raise LoopwrightError(f"The seed is {seed!r}. Give a whole number from 0 to 2**53 - 1.")
        self.space, self.method = space, as_method(method)
        self._generator = np.random.Generator(np.random.PCG64DXSM(0))
        self._state: Memory = {"seed": seed, "batches": 0, "evaluations": 0, "best_cost": np.inf}
        self._start = None if start is None else self._checked_start(start)
        self._state |= self.method.begin(space, self._start, self._rng())
        self._state["best_point"] = self._state["point"]
        self._rows: list[tuple[float, ...]] = []
        self._asked: Array | None = None
        self._proposal()  # Refuses settings that do not fit the space.

    @property
    def batches(self) -> int:
        """How many batches have been told."""
        return int(self._state["batches"])

    @property
    def done(self) -> bool:
        """Whether a stopping rule is met. An on-line search may go on regardless."""
        method = self.method
        return self.batches >= method.iterations + method.extra_batches or method.converged(self._state)

    @property
    def current(self) -> tuple[Array, float]:
        """Where the method stands now, and the cost there. Unlike the best so far, this follows a changing cost."""
        return np.array(self._state["point"]), float(self._state["cost"])

    def ask(self) -> Array:
        """The points to evaluate next, as rows. They stay the same until `tell`."""
        return self._proposal().copy()

    def tell(self, costs: ArrayLike) -> None:
        """Take one cost for each row of `ask()`. A NaN or an infinity ranks last."""
        points, state, step = self._proposal(), self._state, self.batches
        ranked = _checked_costs(costs, len(points))
        state |= self.method.learn(self.space, state, step, points, ranked, self._rng(step + 1))
        state["batches"], state["evaluations"], self._asked = step + 1, state["evaluations"] + len(points), None
        if ranked[ranked.argmin()] < state["best_cost"]:
            allowed = np.where(self.space.contains(points), ranked, np.inf)
            if allowed[best := allowed.argmin()] < state["best_cost"]:
                state["best_point"], state["best_cost"] = points[best], allowed[best]
        self._rows.append((state["cost"], state["best_cost"], state["evaluations"], *state["point"].tolist()))

    def outcome(self) -> Outcome:
        """The best point so far, and the history."""
        state, evaluations = self._state, int(self._state["evaluations"])
        if not evaluations:
            raise LoopwrightError("The search has no outcome yet. Evaluate ask() and tell() the costs first.")
        if state["best_cost"] == np.inf:
            raise LoopwrightError(
                f"All {evaluations} candidates diverged: none within the bounds had a finite cost. "
                "Narrow the bounds, or give a 'start' that works."
            )
        table = self._table()
        return Outcome(
            start=self._start,
            point=np.array(state["best_point"]),
            cost=float(state["best_cost"]),
            iterations=max(self.batches - self.method.extra_batches, 0),
            evaluations=evaluations,
            converged=self.method.converged(state),
            history=History(path=table[:, 3:], cost=table[:, 0], best_cost=table[:, 1], evaluations=table[:, 2]),
        )

    def pack(self) -> Array:
        """The state, without the history, as finite numbers. Their count depends only on the method and the space."""
        return np.minimum(np.concatenate(list(self._state.values()), axis=None, dtype=float), LARGEST)

    def unpack(self, vector: ArrayLike) -> None:
        """Take the state that a search with the same method and space packed. The history starts afresh."""
        numbers = np.where(np.equal(vector, LARGEST), np.inf, vector)
        templates = [np.asarray(value) for value in self._state.values()]
        if numbers.shape != (size := sum(template.size for template in templates),):
            raise LoopwrightError(f"The packed state has shape {numbers.shape}, but this search packs {size} numbers.")
        at = 0
        for key, template in zip(self._state, templates, strict=True):
            self._state[key] = numbers[at : at + template.size].reshape(template.shape)[()]
            at += template.size
        self._start, self._rows, self._asked = None, [], None

    def to_dict(self) -> dict[str, Any]:
        """The whole search as strict JSON data, in which null is the cost of a failure."""
        return {
            "format": FORMAT,
            "space": self.space.to_dict(),
            "method": self.method.model_dump(mode="json"),
            "start": None if self._start is None else self._start.tolist(),
            "state": {key: _to_json(value) for key, value in self._state.items()},
            "history": _to_json(self._table()),
        }

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> Self:
        """The search that `to_dict` saved. It goes on exactly as the original would have."""
        try:
            if saved["format"] != FORMAT:
                raise ValueError(f"its format is {saved['format']!r}, not '{FORMAT}'")
            search = cls(Space(**saved["space"]), saved["method"], start=saved["start"])
            for key, template in search._state.items():
                search._state[key] = _from_json(saved["state"][key], np.shape(template), nullable="cost" in key)
            search._rows = list(map(tuple, _from_json(saved["history"], (-1, 3 + search.space.size), nullable=True)))
        except (KeyError, TypeError, ValueError) as error:
            reason = f"{error} is missing" if isinstance(error, KeyError) else error
            raise LoopwrightError(f"Cannot resume this search: {reason}. Start a new one.") from None
        search._asked = None
        return search

    def _proposal(self) -> Array:
        if self._asked is None:
            self._asked = self.method.propose(self.space, self._state, self.batches)
        return self._asked

    def _table(self) -> Array:
        return np.array(self._rows, float).reshape(-1, 3 + self.space.size)

    def _rng(self, batch: int = 0) -> np.random.Generator:
        """The random numbers that make a batch. Setting a hashed state is far quicker than seeding a generator."""
        digest = blake2b(b"%d %d" % (self._state["seed"], batch), digest_size=32).digest()
        self._generator.bit_generator.state = {
            "bit_generator": "PCG64DXSM",
            "state": {"state": int.from_bytes(digest[:16]), "inc": int.from_bytes(digest[16:]) | 1},
            "has_uint32": 0,
            "uinteger": 0,
        }
        return self._generator

    def _checked_start(self, start: ArrayLike) -> Array:
        space, rows = self.space, np.atleast_2d(np.asarray(start, object))
        points = np.array([space.per_variable("start", row) for row in rows]).reshape(-1, space.size)
        for row, column in np.argwhere(space.snap(points) != points):
            kind = "whole number" if space.integer[column] else "number"
            raise LoopwrightError(
                f"'{space.names[column]}' starts at {points[row, column]:g}. "
                f"Give a {kind} from {space.lower[column]:g} to {space.upper[column]:g}."
            )
        return points


def minimize(
    cost: Callable[[Array], Any],
    space: Space | None = None,
    method: MethodLike = "GeneticAlgorithm",
    *,
    lower: ArrayLike | None = None,
    upper: ArrayLike | None = None,
    start: ArrayLike | None = None,
    seed: int = 0,
    batched: bool = False,
) -> Outcome:
    """Minimise `cost` over `space`, or over real variables between `lower` and `upper`.

    `cost` takes a point and returns a number. If `batched`, it takes points as rows and returns a number for each.
    """
    if space is None and lower is not None and upper is not None:
        space = Space(lower, upper)
    elif not isinstance(space, Space) or lower is not None or upper is not None:
        raise LoopwrightError("Give the bounds either as a Space, or as both lower= and upper=.")
    search = Search(space, method, start=start, seed=seed)
    while not search.done:
        points = search.ask()
        search.tell(cost(points) if batched else [cost(point) for point in points])
    return search.outcome()


def _checked_costs(costs: ArrayLike, count: int) -> Array:
    try:
        numbers = np.asarray(costs)
        arrived = f"{numbers.dtype.name} values of shape {numbers.shape}"
    except ValueError:
        numbers, arrived = np.empty(0), "values of unequal shapes"
    if numbers.shape != (count,) or numbers.dtype.kind not in "biuf":
        raise LoopwrightError(f"The costs are {arrived}. Give one real number for each of the {count} points.")
    return np.where(np.isfinite(numbers), numbers.astype(float, copy=False), np.inf)


def _to_json(numbers: ArrayLike) -> Any:
    array = np.asarray(numbers, float)
    return np.where(np.isfinite(array), array, np.array(None)).tolist()


def _from_json(data: Any, shape: tuple[int, ...], nullable: bool) -> Any:
    array = np.array(data, float).reshape(shape)
    if not nullable and np.isnan(array).any():
        raise ValueError("it has a null that is not a cost")
    return np.where(np.isnan(array), np.inf, array)[()]
