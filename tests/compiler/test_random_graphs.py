"""Random expressions on random shapes: compiled code equals NumPy, and derivatives equal differences."""

import numpy as np
import pytest

from loopwright.compiler import RowFunction, Tracer, derivative, gradient, jacobian, stop_gradient
from loopwright.compiler import graph as g

SMOOTH = [
    np.sin,
    np.tanh,
    np.arctan,
    lambda x: np.exp(-x * x),
    lambda x: np.sqrt(1 + x * x),
    lambda x: 1 / (2 + np.cos(x)),
]
PAIRS = [
    np.add,
    np.subtract,
    np.multiply,
    np.maximum,
    lambda x, y: np.where(x > 0.1, y, x),
    lambda x, y: x / (1 + y * y),
]


def random_expression(seed):
    """A function of one array, built by a seeded walk that keeps every intermediate for reuse."""

    def expression(x):
        rng = np.random.default_rng(seed)
        pool = [x]
        for _ in range(12):
            a, b = (pool[i] for i in rng.integers(max(0, len(pool) - 4), len(pool), 2))
            axis = int(rng.integers(a.ndim))
            like_a = np.ravel(b)[rng.integers(b.size, size=a.shape)]
            moves = [
                lambda: SMOOTH[rng.integers(len(SMOOTH))](a),  # noqa: B023
                lambda: PAIRS[rng.integers(len(PAIRS))](a, like_a),  # noqa: B023
                lambda: a * np.sin([np.sum, np.max, np.mean][rng.integers(3)](a, axis=axis, keepdims=True)),  # noqa: B023
                lambda: np.flip(a, axis).T,  # noqa: B023
                lambda: np.tanh(a @ rng.normal(size=(a.shape[-1], rng.integers(1, 20))) / 4),  # noqa: B023
                lambda: np.concatenate([a, like_a * 0.5], axis=axis).reshape(2, -1)[:, :150],  # noqa: B023
            ]
            pool.append(moves[rng.integers(len(moves))]())
        return pool[-1] + np.mean(pool[-2])

    return expression


def random_point(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=rng.integers(1, [5, 14][seed % 2], size=rng.integers(1, 4)))


@pytest.mark.parametrize("seed", range(60))
def test_compiled_equals_numpy(seed):
    function, x = random_expression(seed), random_point(seed)
    np.testing.assert_allclose(RowFunction(function)(x[None])[0], function(x), rtol=1e-11, atol=1e-12)


@pytest.mark.parametrize("seed", range(40))
def test_both_modes_agree_with_central_differences(seed):
    function, x, rng = random_expression(seed), random_point(seed), np.random.default_rng(seed + 1)
    direction, weights = rng.normal(size=x.shape), rng.normal(size=function(x).shape)
    difference = (function(x + 1e-6 * direction) - function(x - 1e-6 * direction)) / 2e-6
    ahead, back = RowFunction(lambda p: (derivative(function, p, direction), gradient(function, p, weights)))(x[None])
    np.testing.assert_allclose(ahead[0], difference, rtol=1e-6, atol=1e-7)
    assert np.sum(back[0] * direction) == pytest.approx(np.sum(weights * ahead[0]), rel=1e-10, abs=1e-10)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: np.linalg.solve(np.outer(x, x) + np.eye(3), x**2),
        lambda x: np.interp(x, [0, 1, 2], x * x),
        lambda x: np.prod(x - [0.3, 0, 0]) + x[[0, 0, 1]] ** x[2],
        lambda x: np.arctan2(x[0], x[1]) + np.hypot(x[1], x[2]) + x[2] % x[1] + np.arcsin(x[0]) + np.log10(x[2]),
        lambda x: gradient(lambda y: np.sum(np.tanh(y) * y[::-1]), x),
    ],
)
def test_jacobian(function):
    x = np.array([0.3, 0.8, 1.7])
    columns = [(function(x + 1e-6 * unit) - function(x - 1e-6 * unit)) / 2e-6 for unit in np.eye(3)]
    np.testing.assert_allclose(jacobian(function, x), np.stack(columns, axis=-1), rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("mode", [gradient, derivative])
def test_nan_in_the_branch_not_taken_is_harmless(mode):
    assert mode(lambda x: np.where(x > 0, np.sqrt(x) * np.log(x), 3 * x), -1.0) == 3


def test_only_a_view_that_drops_elements_costs_a_guard_against_nan():
    def guards(pick):
        slope = gradient(lambda x: pick(x * np.exp(x)), Tracer(g.leaf("x", (2,))))
        return [node for node in g.walk([slope.node]) if node.op == "scale"]

    assert guards(lambda y: y[:1])
    assert not guards(lambda y: y.reshape(2, 1))


def test_stop_gradient_holds_its_argument():
    assert gradient(lambda x: x * stop_gradient(x), 3.0) == 3
