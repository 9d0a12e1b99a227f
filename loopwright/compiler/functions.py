"""How NumPy's ufuncs and functions are traced. Most are a line of other NumPy code."""

from collections.abc import Callable
from functools import partial
from math import log, pi, prod
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from loopwright.compiler import graph as g
from loopwright.compiler.graph import OPS
from loopwright.compiler.indexing import Index
from loopwright.compiler.tracer import RULES, Tracer, concrete, lift

_LARGEST_UNROLLED_POWER = 16


def traced(value: Any) -> Tracer:
    return Tracer(lift(value))


def rule(*functions: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    def register(how: Callable[..., Any]) -> Callable[..., Any]:
        RULES.update(dict.fromkeys(functions, how))
        return how

    return register


def _elementwise(op: str, *args: Any) -> Tracer:
    return Tracer(g.apply(op, *map(lift, args)))


def _composed(how: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *args: how(*map(traced, args))


RULES.update({op.numpy: partial(_elementwise, name) for name, op in OPS.items() if hasattr(np, name)})

_COMPOSED: dict[Any, Callable[..., Any]] = {
    np.positive: lambda x: x,
    np.conjugate: lambda x: x,
    np.real: lambda x: x,
    np.copy: lambda x: x,
    np.fabs: abs,
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: 1 / x,
    np.exp2: lambda x: _elementwise("power", 2.0, x),
    np.deg2rad: lambda x: x * (pi / 180),
    np.radians: lambda x: x * (pi / 180),
    np.rad2deg: lambda x: x * (180 / pi),
    np.degrees: lambda x: x * (180 / pi),
    np.ceil: lambda x: -np.floor(-x),
    np.trunc: lambda x: np.where(x < 0, np.ceil(x), np.floor(x)),
    np.fix: lambda x: np.trunc(x),
    np.fmod: lambda x, y: np.where(x < 0, -(-x % abs(y)), x % abs(y)),
    np.divmod: lambda x, y: (x // y, x % y),
    np.copysign: lambda x, y: np.where(y < 0, -abs(x), abs(x)),
    np.heaviside: lambda x, at_zero: np.where(x == 0, at_zero, 0.5 + 0.5 * np.sign(x)),
    np.fmax: lambda x, y: np.where(np.isnan(x) | (x < y), y, x),
    np.fmin: lambda x, y: np.where(np.isnan(x) | (x > y), y, x),
    np.logaddexp: lambda x, y: np.where(x == y, (x + y) / 2 + log(2), np.maximum(x, y) + np.log1p(np.exp(-abs(x - y)))),
    np.sinc: lambda x: np.where(x == 0, 1, np.sin(pi * x) / (pi * x)),
    np.greater: lambda x, y: y < x,
    np.greater_equal: lambda x, y: y <= x,
    np.not_equal: lambda x, y: ~(x == y),
    np.logical_xor: lambda x, y: ~x != ~y,
    np.bitwise_and: lambda x, y: x & y,
    np.bitwise_or: lambda x, y: x | y,
    np.bitwise_xor: lambda x, y: x ^ y,
    np.invert: lambda x: ~x,
    np.isfinite: lambda x: ~np.isnan(x - x),
    np.isinf: lambda x: np.isnan(x - x) & ~np.isnan(x),
    np.shape: lambda x: x.shape,
    np.ndim: lambda x: x.ndim,
    np.size: lambda x: x.size,
    np.add.outer: lambda x, y: x.reshape(x.shape + (1,) * y.ndim) + y,
    np.subtract.outer: lambda x, y: np.add.outer(x, -y),
    np.multiply.outer: lambda x, y: x.reshape(x.shape + (1,) * y.ndim) * y,
    np.minimum.outer: lambda x, y: np.minimum(x.reshape(x.shape + (1,) * y.ndim), y),
    np.outer: lambda x, y: np.multiply.outer(x.flatten(), y.flatten()),
}
RULES.update({function: _composed(how) for function, how in _COMPOSED.items()})


@rule(np.power, np.float_power)
def _power(base: Any, exponent: Any) -> Any:
    base, node = traced(base), lift(exponent)
    if node.op != "const" or node.shape:
        return _elementwise("power", base, exponent)
    n = float(g.data(node))
    if n == 0.5:
        return np.sqrt(base)
    if not n.is_integer() or not 0 < abs(n) <= _LARGEST_UNROLLED_POWER:
        return _elementwise("power", base, exponent)
    if n < 0:
        return 1 / _power(base, -n)
    return base if n == 1 else _power(base * base, n // 2) * (base if n % 2 else 1)


@rule(np.round, np.around)
def _round(x: Any, decimals: int = 0) -> Any:
    return np.rint(x * 10.0**decimals) / 10.0**decimals


@rule(np.clip)
def _clip(x: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    for op, bound in (("maximum", a_min), ("maximum", min), ("minimum", a_max), ("minimum", max)):
        x = x if bound is None else _elementwise(op, x, bound)
    return x


@rule(np.select)
def _select(conditions: Any, choices: Any, default: Any = 0.0) -> Any:
    for condition, choice in reversed(list(zip(conditions, choices, strict=True))):
        default = _elementwise("where", condition, choice, default)
    return default


def _filled(value: float, like: Any, dtype: Any = None, shape: Any = None) -> Tracer:
    return Tracer(g.broadcast(g.const(value), np.broadcast_shapes(like.shape if shape is None else shape)))


RULES.update(
    {np.zeros_like: partial(_filled, 0), np.empty_like: partial(_filled, 0), np.ones_like: partial(_filled, 1)}
)
RULES[np.full_like] = lambda like, value: np.broadcast_to(traced(value), np.shape(like))


# Functions that only move elements are traced by letting NumPy move their positions.


def _moving(function: Any, x: Any, *args: Any, **options: Any) -> Tracer:
    args, options = concrete((args, options))
    return Tracer(g.rearrange(lift(x), lambda positions: function(positions, *args, **options)))


def _joining(function: Any, arrays: Any, *args: Any, **options: Any) -> Tracer:
    parts: list[g.Node] = []

    def number(array: Any) -> Any:
        if function is np.block and isinstance(array, list):
            return [number(item) for item in array]
        start = sum(part.size for part in parts)
        parts.append(lift(array))
        g.check_size((start + parts[-1].size,))
        return start + np.arange(parts[-1].size).reshape(parts[-1].shape)

    positions = function([number(array) for array in arrays], *args, **options)
    index = Index.of(positions)
    return Tracer(g.concat(parts, index.shape) if index.is_dense else g.view(g.concat(parts), index))


def _padding_with_zeros(function: Any, x: Any, *args: Any, **options: Any) -> Tracer:
    node = lift(x)
    positions = function(1 + np.arange(node.size).reshape(node.shape), *args, **options)
    return Tracer(g.view(g.concat([g.ZERO, node]), Index.of(positions)))


def _splitting(function: Any, x: Tracer, *args: Any, **options: Any) -> list[Tracer]:
    pieces = function(np.arange(x.size).reshape(x.shape), *args, **options)
    return [Tracer(g.view(x.node, Index.of(piece))) for piece in pieces]


_MOVERS: list[tuple[Callable[..., Any], list[Any]]] = [
    (_moving, [np.reshape, np.ravel, np.transpose, np.swapaxes, np.moveaxis, np.squeeze, np.expand_dims]),
    (_moving, [np.broadcast_to, np.atleast_1d, np.atleast_2d, np.flip, np.fliplr, np.flipud, np.roll]),
    (_moving, [np.tile, np.repeat, np.diagonal, np.delete]),
    (_joining, [np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack, np.block]),
    (_padding_with_zeros, [np.diag, np.triu, np.tril]),
    (_splitting, [np.split, np.array_split]),
]
RULES.update({function: partial(how, function) for how, functions in _MOVERS for function in functions})
RULES[np.broadcast_arrays] = lambda *arrays: [
    np.broadcast_to(traced(array), np.broadcast_shapes(*(lift(each).shape for each in arrays))) for array in arrays
]


@rule(np.append)
def _append(x: Any, y: Any, axis: int | None = None) -> Any:
    return _joining(np.concatenate, [x, y], axis=axis)


@rule(np.take)
def _take(x: Any, index: Any, axis: int | None = None) -> Any:
    if axis is None:
        return traced(x).flatten()[index]
    table: Any = traced(x)
    taken = np.moveaxis(table, axis, 0)[index]
    count, start = np.ndim(index), axis % np.ndim(x)
    return np.moveaxis(taken, range(count), range(start, start + count))


@rule(np.diff)
def _diff(x: Any, n: int = 1, axis: int = -1) -> Any:
    x = np.moveaxis(x, axis, 0)
    for _ in range(n):
        x = x[1:] - x[:-1]
    return np.moveaxis(x, 0, axis)


# Reductions.


def _reduction(op: str, x: Any, axis: Any = None, *, keepdims: bool = False) -> Tracer:
    node = lift(x)
    axes = normalize_axis_tuple(range(len(node.shape)) if axis is None else axis, len(node.shape))
    reduced = Tracer(g.reduce(op, node, axes))
    return _moving(np.expand_dims, reduced, axes) if keepdims else reduced


RULES.update({getattr(np, op): partial(_reduction, op) for op in g.REDUCTIONS})
RULES.update({np.amax: RULES[np.max], np.amin: RULES[np.min]})
RULES.update({ufunc.reduce: partial(_reduction, op, axis=0) for op, ufunc in g.REDUCTIONS.items()})
RULES[np.any] = lambda x, *args, **options: np.sum(x != 0, *args, **options) != 0
RULES[np.all] = lambda x, *args, **options: np.sum(x == 0, *args, **options) == 0
RULES[np.trace] = lambda x: np.sum(np.diagonal(x), axis=-1)
RULES[np.std] = lambda *args, **options: np.sqrt(np.var(*args, **options))


@rule(np.mean)
def _mean(x: Tracer, axis: Any = None, *, keepdims: bool = False) -> Any:
    total = _reduction("sum", x, axis, keepdims=keepdims)
    return total / (x.size // total.size)


@rule(np.var)
def _variance(x: Tracer, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    total = _reduction("sum", (x - _mean(x, axis, keepdims=True)) ** 2, axis, keepdims=keepdims)
    return total / (x.size // total.size - ddof)


@rule(np.cumsum)
def _cumsum(x: Any, axis: int | None = None) -> Any:
    x = x.flatten() if axis is None else np.moveaxis(x, axis, 0)
    shift = 1
    while shift < len(x):
        x, shift = np.concatenate([x[:shift], x[shift:] + x[:-shift]]), 2 * shift
    return np.moveaxis(x, 0, axis or 0)


def _first_extreme(op: str, x: Any, axis: int | None = None) -> Any:
    x = x.flatten() if axis is None else np.moveaxis(x, axis, -1)
    wins = np.isnan(x) | (x == _reduction(op, x, -1, keepdims=True))
    return np.min(np.where(wins, np.arange(x.shape[-1]), prod(x.shape)), axis=-1)


RULES.update({np.argmax: partial(_first_extreme, "max"), np.argmin: partial(_first_extreme, "min")})


# Tables and polynomials.


@rule(np.searchsorted)
def _searchsorted(table: Any, x: Any, side: str = "left") -> Any:
    if side == "right":
        return Tracer(g.search(lift(table), lift(x)))
    return len(table) - _searchsorted(-traced(table)[::-1], -traced(x), "right")


@rule(np.interp)
def _interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    x, xp, fp = traced(x), traced(xp), traced(fp)
    if xp.ndim != 1 or xp.shape != fp.shape:
        raise ValueError(f"interp needs two vectors of one length, not shapes {xp.shape} and {fp.shape}")
    # One row for each stretch between corners, with a level stretch beyond each end.
    corners = np.concatenate([xp[:1], xp])
    heights = np.concatenate([fp[:1] if left is None else [left], fp[:-1], fp[-1:]])
    slopes = np.concatenate([[0.0], _diff(fp) / _diff(xp), [0.0]])
    row = g.search(xp.node, x.node)
    corner, height, slope = (Tracer(g.take(lift(column), row)) for column in (corners, heights, slopes))
    value = height + slope * (x - corner)
    return value if right is None else np.where(x > xp[-1], right, value)


@rule(np.polyval)
def _polyval(coefficients: Any, x: Any) -> Any:
    total = _filled(0, traced(x))
    for coefficient in traced(coefficients):
        total = total * x + coefficient
    return total


@rule(np.convolve)
def _convolve(a: Any, b: Any) -> Any:
    a, b = (np.atleast_1d(traced(x)) for x in (a, b))
    return sum(np.concatenate([np.zeros(i), a[i] * b, np.zeros(len(a) - 1 - i)]) for i in range(len(a)))
