"""Designs of experiments: columns of equal length, with one row for each run of a sweep."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy from scipy.stats import qmc

from loopwright.errors import LoopwrightError, suggest

Design = dict[str, NDArray[Any]]
Bounds = Mapping[str, tuple[float, float]]

MAX_VALUES = 100_000_000


def grid(levels: Mapping[str, ArrayLike]) -> Design:
    """Every combination of the levels. The last name changes fastest. A level may itself be an array."""
    axes = {name: _checked_levels(name, values) for name, values in levels.items()}
    counts = [len(axis) for axis in axes.values()]
    runs = math.prod(counts)
    _check_size(runs, sum(axis[0].size for axis in axes.values()))
    rows = np.arange(runs)
    return {name: axis[rows // math.prod(counts[at + 1 :]) % len(axis)] for at, (name, axis) in enumerate(axes.items())}


def factorial(bounds: Bounds) -> Design:
    """The two-level factorial design: every corner of the box."""
    return grid({name: checked_bounds(name, pair) for name, pair in bounds.items()})


def random(bounds: Bounds, runs: int, *, seed: int = 0, integer: Collection[str] = ()) -> Design:
    """Independent uniform points in the box. The names in `integer` take whole values, both bounds included."""
    _check_size(runs, len(bounds))
    return _scaled(_generator(seed).random((runs, len(bounds))), bounds, integer)


def sobol(bounds: Bounds, runs: int, *, seed: int = 0, integer: Collection[str] = ()) -> Design:
    """Scrambled Sobol points, which fill the box more evenly than random ones, and best when `runs` is a power of 2."""
    _check_size(runs, len(bounds))
    points = qmc.Sobol(len(bounds), rng=_generator(seed)).random_base2(math.ceil(math.log2(runs)))
    return _scaled(points[:runs], bounds, integer)


def corner_signs(size: int) -> NDArray[np.float64]:
    """All the rows of `size` signs, counting up in binary from all -1 to all +1."""
    if size:
        _check_size(2**size, size)
    return (np.arange(2**size)[:, None] >> np.arange(size)[::-1] & 1) * 2.0 - 1.0


def checked_bounds(name: str, pair: Any, integer: bool = False) -> tuple[float, float]:
    """A finite lower and upper bound with room between them. Those of an integer move inward to whole numbers."""
    try:
        lower, upper = map(float, pair)
    except TypeError, ValueError:
        lower = upper = math.nan
    if not math.isfinite(upper - lower):
        raise LoopwrightError(f"The bounds of '{name}' are {pair!r}. Give two finite numbers: lower, then upper.")
    if integer:
        lower, upper = float(math.ceil(lower)), float(math.floor(upper))
    if lower >= upper:
        raise LoopwrightError(
            f"The bounds of '{name}', {pair!r}, are empty: they leave no choice of {'whole ' * bool(integer)}numbers. "
            "Put lower below upper, or leave out a variable that is fixed."
        )
    return lower, upper


def _checked_levels(name: str, values: ArrayLike) -> NDArray[Any]:
    try:
        levels = np.asarray(values)
    except ValueError:
        levels = np.empty(0)
    if not levels.ndim or not levels.size:
        raise LoopwrightError(f"The levels of '{name}' are {values!r}. Give a list of one or more, all of one shape.")
    return levels


def _check_size(runs: int, columns: int) -> None:
    if not columns:
        raise LoopwrightError("The design has no variables. Name at least one.")
    if not isinstance(runs, int | np.integer) or runs < 1:
        raise LoopwrightError(f"'runs' is {runs!r}. Give a whole number, 1 or more.")
    if int(runs) * columns > MAX_VALUES:
        raise LoopwrightError(
            f"{runs:,} runs of {columns} variables are over the limit of {MAX_VALUES:,} values. "
            "Use fewer variables, levels or runs."
        )


def _generator(seed: int) -> np.random.Generator:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise LoopwrightError(f"The seed is {seed!r}. Give a whole number, 0 or more.")
    return np.random.default_rng(seed)


def _scaled(fractions: NDArray[np.float64], bounds: Bounds, integer: Collection[str]) -> Design:
    whole = [integer] if isinstance(integer, str) else integer
    for name in whole:
        if name not in bounds:
            raise LoopwrightError(f"'integer' names '{name}', which has no bounds. {suggest(name, bounds)}")
    design: Design = {}
    for (name, pair), column in zip(bounds.items(), fractions.T, strict=True):
        lower, upper = checked_bounds(name, pair, name in whole)
        if name in whole:
            design[name] = int(lower) + (column * (upper - lower + 1)).astype(np.int64)
        else:
            design[name] = lower + column * (upper - lower)
    return design
