"""The stability margins of a loop, from its frequency response."""

from collections.abc import Callable
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.optimize import brentq, minimize_scalar

from loopwright.compiler.graph import Floats


class Margins(NamedTuple):
    """Of several crossings, each margin takes the nearest to instability. With none it is infinite."""

    gain: float
    """The factor on the loop gain that brings the loop to the edge of stability. It may be below 1."""
    phase: float
    """In degrees."""
    delay: float
    """The added delay that brings the loop to the edge."""
    modulus: float
    """The least distance of the loop gain from -1."""
    phase_crossover: float
    """The frequency of the gain margin, in rad/s."""
    gain_crossover: float
    """The frequency of the phase margin, in rad/s."""


def find_margins(response: Callable[[Any], Any], grid: Floats, is_sampled: bool) -> Margins:
    """`grid` must be fine enough to separate the crossings. For a sampled loop it ends at the Nyquist frequency."""
    gains = response(grid)
    real_axis = [0.0, *_roots(lambda w: response(w).imag, grid, gains.imag), *([grid[-1]] * is_sampled)]
    # The imaginary part also changes sign at a pole or a zero on the axis, and neither is a crossing.
    factors = {w: -1 / gain.real for w in real_axis if -1e12 < (gain := response(w)).real < -1e-12 and _is_real(gain)}
    lags = {w: np.angle(-response(w)) for w in _roots(lambda w: abs(response(w)) - 1, grid, abs(gains) - 1)}
    phase_crossover = min(factors, key=lambda w: abs(np.log(factors[w])), default=nan)
    gain_crossover = min(lags, key=lambda w: abs(lags[w]), default=nan)
    margins = (
        factors.get(phase_crossover, inf),
        np.degrees(lags.get(gain_crossover, inf)),
        min((lag % (2 * np.pi) / w for w, lag in lags.items()), default=inf),
        _least(lambda w: abs(1 + response(w)), grid, abs(1 + gains)),
    )
    return Margins(*map(float, (*margins, phase_crossover, gain_crossover)))


def _is_real(gain: complex) -> bool:
    return abs(gain.imag) <= 1e-6 * abs(gain.real)


def _roots(function: Callable[[float], float], grid: Floats, values: Floats) -> list[float]:
    changes = np.flatnonzero((values[:-1] > 0) != (values[1:] > 0))
    return [brentq(function, grid[at], grid[at + 1], xtol=1e-14 * grid[at], disp=False) for at in changes]


def _least(function: Callable[[float], float], grid: Floats, values: Floats) -> float:
    at = int(np.argmin(values))
    around = grid[max(at - 1, 0)], grid[min(at + 1, len(grid) - 1)]
    return float(min(values[at], minimize_scalar(function, bounds=around, options={"xatol": 1e-9 * grid[at]}).fun))
