"""The wing-rock loop as plain functions, one for each block, from which every peer builds its diagram.

The peers only zero the gain estimate's rate at a bound, so it overshoots the bound a little within a step.
"""

from typing import NamedTuple

import numpy as np

_ROLL_CENTRES, _RATE_CENTRES = np.repeat([-2.0, 0, 2], 3), np.tile([-2.0, 0, 2], 3)


class Part(NamedTuple):
    """A function of the signals named. With an `initial`, the part is the integral of that function."""

    function: object
    inputs: tuple[str, ...]
    size: int = 1
    initial: object = None


def _clip(value, lower, upper):
    return min(max(value, lower), upper)


def parts(xp=np):
    """`xp` is NumPy or jax.numpy. On single numbers, plain Python is much faster than NumPy."""
    clip, where = (_clip, lambda test, a, b: a if test else b) if xp is np else (xp.clip, xp.where)

    def acceleration(x):
        roll, rate, aileron = x
        cubic = 0.01668756 * rate**3 + (0.08578836 * rate - 0.06578382 * roll) * roll * rate
        return -0.0148927 * roll + 0.0415424 * rate + cubic + 1.5 * aileron

    def errors(x):
        """The tracking surface, and the signal nu."""
        a = acceleration(x)
        surface = -(a + 20 * x[1] + 100 * x[0])
        return xp.array([surface, 2 * surface - 20 * a - 100 * x[1]])

    def regressor(x):
        strengths = xp.exp(((x[0] - _ROLL_CENTRES) ** 2 + (x[1] - _RATE_CENTRES) ** 2) / -8)
        xi = strengths / strengths.sum()
        return xp.concatenate([xi, x[0] * xi, x[1] * xi, x[2] * xi])

    def gain_rate(e, u, gain):
        push = -2 * e[0] * u
        return where(((gain <= 10) & (push < 0)) | ((gain >= 40) & (push > 0)), 0.0, push)

    def plant_rate(x, u):
        return xp.array([x[1], acceleration(x), 15 * (u - x[2])])

    return {
        "x": Part(plant_rate, ("x", "u"), 3, np.array([0.4, 0, 0])),
        "theta": Part(lambda e, phi: -2 * e[0] * phi, ("errors", "phi"), 36, np.zeros(36)),
        "gain": Part(gain_rate, ("errors", "certain", "gain"), 1, 20.0),
        "errors": Part(errors, ("x",), 2),
        "phi": Part(regressor, ("x",), 36),
        "drift": Part(lambda theta, phi: xp.sum(theta * phi) if xp is not np else theta @ phi, ("theta", "phi")),
        "certain": Part(lambda e, drift, gain: (e[1] - drift) / clip(gain, 10.0, 40.0), ("errors", "drift", "gain")),
        "sliding": Part(lambda e: 0.001 * clip(100 * e[0], -1.0, 1.0), ("errors",)),
        "u": Part(lambda a, b: a + b, ("certain", "sliding")),
    }


def on_one_vector(part, all_parts):
    """The part's function for a peer that joins a block's inputs into one vector, and each input's place in that."""
    ends = np.cumsum([all_parts[name].size for name in part.inputs]).tolist()
    places = [slice(start, end) for start, end in zip([0, *ends], ends, strict=False)]
    picks = [place.start if place.stop - place.start == 1 else place for place in places]
    return lambda u: part.function(*[u[pick] for pick in picks]), places
