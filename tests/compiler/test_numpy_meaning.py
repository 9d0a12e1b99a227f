"""Compiled code, the evaluator and NumPy itself agree."""

import math

import numpy as np
import pytest

from loopwright.compiler import RowFunction, Tracer
from loopwright.compiler import graph as g
from loopwright.compiler.evaluator import evaluate
from loopwright.compiler.tracer import lift
from loopwright.compiler.tracing import trace
from loopwright.errors import TraceError


def assert_means_the_same(function, *args, rtol=1e-12, atol=1e-13):
    with np.errstate(all="ignore"):
        expected = np.asarray(function(*args), dtype=float)
    graph = lift(trace(function, *(Tracer(g.leaf(i, np.shape(arg))) for i, arg in enumerate(args))))
    evaluated = evaluate([graph], lambda leaf: args[leaf.attr])[graph]
    compiled = RowFunction(function)(*(np.asarray(arg)[None] for arg in args))[0]
    for found in (evaluated, compiled):
        np.testing.assert_allclose(found, expected, rtol=rtol, atol=atol, strict=True)


AWKWARD = np.array(
    [0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2.5, -2.5, 3, 0.1, 1e-9, -40, 700, -740, 800, np.inf, -np.inf, np.nan]
)
UNARY = (
    "negative sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh arcsinh "
    "arccosh arctanh absolute sign floor ceil trunc rint round square reciprocal deg2rad isnan isinf isfinite "
    "logical_not"
)
BINARY = (
    "add subtract multiply divide power hypot arctan2 maximum minimum fmax fmin less less_equal greater greater_equal "
    "equal not_equal logical_and logical_or logical_xor heaviside logaddexp"
)


@pytest.mark.parametrize("name", UNARY.split())
def test_unary_ufunc_on_awkward_numbers(name):
    function = getattr(np, name)
    assert_means_the_same(
        lambda few, many: np.append(function(few), function(many)), AWKWARD, np.tile(AWKWARD, 3), atol=1e-322
    )


@pytest.mark.parametrize("name", BINARY.split())
def test_binary_ufunc_on_awkward_numbers(name):
    assert_means_the_same(getattr(np, name), AWKWARD[:, None], AWKWARD)


@pytest.mark.parametrize("function", [np.remainder, np.fmod, np.floor_divide])
def test_division_with_remainder(function):
    finite = AWKWARD[:-3]
    assert_means_the_same(function, finite[:, None], finite)


@pytest.mark.parametrize("function", [np.exp, np.tanh])
def test_own_elementary_functions_are_within_a_few_ulps(function):
    rng = np.random.default_rng(0)
    x = rng.normal(size=20_000) * 10.0 ** rng.uniform(-8, 2, 20_000)
    np.testing.assert_array_max_ulp(RowFunction(function)(x), function(x), maxulp=4)


def filled_in(a, b, v):
    out = np.zeros(len(v) + 1)
    out[1:] = v
    out[0] = a[0, 0]
    out[-1] += 2
    return out


IDIOMS = {
    "matrix products": lambda a, b, v: v @ (a @ b.T) @ a @ v + np.dot(v, v),
    "outer": lambda a, b, v: np.outer(v, v[::-1]) - a,
    "einsum": lambda a, b, v: np.einsum("ij,kj,k->ji", a, b, v) + np.einsum("ii", a),
    "einsum with ellipsis": lambda a, b, v: np.einsum("...j,j", np.stack([a, b]), v),
    "batched matmul": lambda a, b, v: np.stack([a, b]) @ np.stack([b, a]),
    "reductions": lambda a, b, v: a.sum(0) + a.max(1) - b.min() * np.prod(np.tanh(b), axis=0) + a.mean(1) + np.var(b),
    "indexing": lambda a, b, v: a[::-1, 1:][[0, 2, 0], None] + b[-1, :-1],
    "index by signal": lambda a, b, v: a[np.argmax(v)] + v[np.argmin(b[0])],
    "joining": lambda a, b, v: np.block([[a, b], [b.T, np.diag(v)]]).reshape(-1)[::3],
    "np.array of signals": lambda a, b, v: np.clip(np.array([[v[0], 1.0], [0, a[1, 1]]], dtype=float), -0.3, 0.4),
    "assignment": filled_in,
    "interp": lambda a, b, v: np.interp(a, np.cumsum(abs(v)) - 1, b[0]) + np.interp(v, [0, 1], [2, 3], left=7, right=9),
    "searchsorted": lambda a, b, v: np.searchsorted(np.arange(5.0), np.round(3 * a)),
    "norms": lambda a, b, v: np.linalg.norm(a, axis=0) + np.linalg.norm(v, 1) + np.linalg.norm(v, np.inf),
    "solve": lambda a, b, v: np.linalg.solve(a + 4 * np.eye(len(v)), b) + np.linalg.solve(b @ b.T + np.eye(len(v)), v),
    "logic": lambda a, b, v: np.where((a > 0) & ~(b > 1) | (v == v[0]), a, np.any(b > 2) + np.all(a < 9) * 2),
    "powers": lambda a, b, v: a**2 + a**3 - (1 + b**2) ** -1.5 + abs(v) ** 0.5 + 2**v,
    "polynomials": lambda a, b, v: np.polyval(v[:3], np.convolve(v[:2], a[0])),
    "shifts": lambda a, b, v: np.roll(a, 1, axis=1) + np.diff(np.append(v, 0)) + np.triu(b) + np.kron(v[:1], v),
}


@pytest.mark.parametrize("size", [3, 9, 70])
@pytest.mark.parametrize("idiom", IDIOMS)
def test_idiom(idiom, size):
    rng = np.random.default_rng(size)
    args = rng.normal(size=(size, size)), rng.normal(size=(size, size)), rng.normal(size=size)
    assert_means_the_same(IDIOMS[idiom], *args, rtol=1e-9, atol=1e-10)


@pytest.mark.parametrize("shape", [(2, 60), (7, 31), (12, 9), (3, 6, 243), (5, 1, 17), (30, 2)])
def test_rows_that_share_a_vector_are_summed_apart(shape):
    rng = np.random.default_rng(0)
    rows, vector = rng.normal(size=shape), rng.normal(size=shape[-1])
    assert_means_the_same(lambda a, v: np.append(a @ v, np.max(a - v, axis=-1)), rows, vector, rtol=1e-12, atol=1e-13)


def test_many_like_scalars_are_rolled_without_changing_them():
    def chain(x):
        return np.stack([np.tanh(x[i - 1]) * (i + 1) - x[i] if i % 2 else np.exp(x[7 * i % 150]) for i in range(150)])

    assert_means_the_same(chain, np.random.default_rng(0).normal(size=150))


@pytest.mark.parametrize("position", [-1e300, 1e300, np.inf, np.nan, -4, 3])
def test_no_index_reads_outside_its_array(position):
    found = RowFunction(lambda table, i: table[i])([[1.0, 2.0, 3.0]], [position])[0]
    assert np.isnan(found) if np.isnan(position) else found == (1 if position < 0 else 3)


def branching(x):
    return 1 if x > 0 else 2


@pytest.mark.parametrize(
    ("function", "cure"),
    [(branching, "np.where"), (lambda x: math.sin(x), "np.sin"), (lambda x: np.fft.fft(x), "PythonFunction")],
)
def test_untraceable_code_names_the_line_and_the_cure(function, cure):
    with pytest.raises(TraceError, match=rf"(?s){cure}.*test_numpy_meaning.py, line \d+"):
        trace(function, Tracer(g.leaf("x")))
