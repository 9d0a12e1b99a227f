"""The integration methods, as tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import Polynomial
lazy from scipy.integrate import DOP853

from loopwright.compiler.graph import Floats

_THETA = Polynomial([0, 1])
_BUBBLE = _THETA**2 * (1 - _THETA) ** 2


@dataclass(frozen=True, eq=False)
class Tableau:
    """Stage i is at `y + h * couplings[i] @ slopes`. Stage `last` is the result, and any later ones serve only to
    interpolate. `interpolant[i]` holds the coefficients of theta, theta^2, ... in slope i's weight within the step.
    """

    order: int
    couplings: Floats
    last: int
    interpolant: Floats
    error_weights: Floats
    coarse_weights: Floats
    error_order: int = 0
    """The power of the step in the error estimate. 0 for a fixed-step method."""

    @property
    def nodes(self) -> Floats:
        nodes: Floats = self.couplings.sum(axis=1)
        return np.where(abs(nodes - 1) < 1e-12, 1.0, nodes)

    @property
    def is_implicit(self) -> bool:
        return bool(self.couplings.trace())


def _square(rows: Sequence[Sequence[float]]) -> Floats:
    """The first stage is always the start of the step, so its row is left out."""
    size = len(rows) + 1
    return np.array([np.pad(np.array(row, float), (0, size))[:size] for row in [[], *rows]])


def _interpolant(couplings: Floats, last: int, corrections: Sequence[tuple[Polynomial, Floats]] = ()) -> Floats:
    """Hermite's cubic, plus terms that vanish with their slopes at both ends."""
    unit = np.eye(len(couplings))
    terms = [
        (_THETA**2 * (3 - 2 * _THETA), couplings[last]),
        (_THETA * (1 - _THETA) ** 2, unit[0]),
        (_THETA**2 * (_THETA - 1), unit[last]),
        *((_BUBBLE * shape, weights) for shape, weights in corrections),
    ]
    degree = max(shape.degree() for shape, _ in terms)
    powers = np.array([np.pad(shape.coef, (0, degree))[1 : degree + 1] for shape, _ in terms], float)
    return np.asarray(np.transpose([weights for _, weights in terms]) @ powers)


def _euler() -> Tableau:
    return Tableau(1, _square([[1]]), 1, np.array([[1.0], [0.0]]), np.zeros(2), np.zeros(2))


def _rk4() -> Tableau:
    couplings = _square([[1 / 2], [0, 1 / 2], [0, 0, 1], [1 / 6, 1 / 3, 1 / 3, 1 / 6]])
    return Tableau(4, couplings, 4, _interpolant(couplings, 4), np.zeros(5), np.zeros(5))


def _rk45() -> Tableau:
    """Dormand and Prince's pair of orders 5 and 4, with Shampine's interpolant."""
    couplings = _square(
        [
            [1 / 5],
            [3 / 40, 9 / 40],
            [44 / 45, -56 / 15, 32 / 9],
            [19372 / 6561, -25360 / 2187, 64448 / 6561, -212 / 729],
            [9017 / 3168, -355 / 33, 46732 / 5247, 49 / 176, -5103 / 18656],
            [35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84],
        ]
    )
    embedded = np.array([5179 / 57600, 0, 7571 / 16695, 393 / 640, -92097 / 339200, 187 / 2100, 1 / 40])
    quartic = np.array([
        -12715105075 / 11282082432, 0, 87487479700 / 32700410799, -10690763975 / 1880347072,
        701980252875 / 199316789632, -1453857185 / 822651844, 69997945 / 29380423,
    ])  # fmt: skip
    interpolant = _interpolant(couplings, 6, [(_THETA**0, quartic)])
    return Tableau(5, couplings, 6, interpolant, couplings[6] - embedded, np.zeros(7), 5)


def _dop853() -> Tableau:
    """Hairer's method of order 8, whose several hundred digits SciPy already holds."""
    couplings = _square([*DOP853.A[1:].tolist(), DOP853.B.tolist(), *DOP853.A_EXTRA.tolist()])
    shapes = [_THETA**0, _THETA, _THETA * (1 - _THETA), _THETA**2 * (1 - _THETA)]
    interpolant = _interpolant(couplings, 12, list(zip(shapes, DOP853.D, strict=True)))
    return Tableau(8, couplings, 12, interpolant, DOP853.E5, DOP853.E3, 8)


def _stiff() -> Tableau:
    """The implicit half of Kennedy and Carpenter's ARK4(3)6L[2]SA: L-stable, and its last stage is its result."""
    couplings = _square(
        [
            [1 / 4, 1 / 4],
            [8611 / 62500, -1743 / 31250, 1 / 4],
            [5012029 / 34652500, -654441 / 2922500, 174375 / 388108, 1 / 4],
            [15267082809 / 155376265600, -71443401 / 120774400, 730878875 / 902184768, 2285395 / 8070912, 1 / 4],
            [82889 / 524892, 0, 15625 / 83664, 69875 / 102672, -2260 / 8211, 1 / 4],
        ]
    )
    embedded = np.array([
        4586570599 / 29645900160, 0, 178811875 / 945068544, 814220225 / 1159782912, -3700637 / 11593932, 61727 / 225920
    ])  # fmt: skip
    return Tableau(4, couplings, 5, _interpolant(couplings, 5), couplings[5] - embedded, np.zeros(6), 4)


@cache
def tableau(solver: str) -> Tableau:
    """The method that a solver starts with."""
    return {"euler": _euler, "rk4": _rk4, "auto": _rk45, "rk45": _rk45, "dop853": _dop853, "stiff": _stiff}[solver]()
