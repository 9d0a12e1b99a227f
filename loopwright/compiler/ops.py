"""The table of elementwise operations: NumPy meaning, machine form and derivatives, side by side."""

from math import factorial, log
from typing import Any

import numpy as np

from loopwright.compiler.graph import OPS, Node, Op, Operand, apply, where

TRUTHS = frozenset({"less", "less_equal", "equal", "isnan", "logical_and", "logical_or", "logical_not"})
OUTLINED = frozenset({"exp", "tanh"})
"""Operations whose long definitions are emitted once, as functions."""

MIXING_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))
"""The shifts and multipliers of the SplitMix64 finaliser."""
MIXING_INCREMENT = 0x9E3779B97F4A7C15

_LN2_HIGH, _LN2_LOW = 6.93147180369123816490e-01, 1.90821492927058770002e-10
_ROUNDER = 1.5 * 2.0**52


def _noise(key: Any, counter: Any) -> Any:
    """A uniform number in (0, 1) that depends on the bits of both arguments alone."""

    def mix(bits: Any) -> Any:
        bits = bits + np.uint64(MIXING_INCREMENT)
        for shift, multiplier in MIXING_ROUNDS:
            bits = (bits ^ (bits >> np.uint64(shift))) * np.uint64(multiplier)
        return bits

    key_bits, counter_bits = (np.asarray(value, dtype=float).view(np.uint64) for value in (key, counter))
    return ((mix(mix(key_bits) ^ counter_bits) >> np.uint64(12)) + 0.5) * 2.0**-52


def _nearest_whole(x: Node) -> Node:
    # Adding 1.5 * 2**52 pushes the fraction out of the mantissa, on processors with no rounding instruction too.
    return (x + _ROUNDER) - _ROUNDER


def _split_exp(x: Node) -> tuple[Node, Node]:
    """k and p such that exp(x) = 2**k * (1 + p), with p from a Taylor series summed by Estrin's scheme."""
    k = _nearest_whole(x * (1 / log(2)))
    r = apply("fma", k, -_LN2_LOW, apply("fma", k, -_LN2_HIGH, x))
    terms: list[Operand] = [1 / factorial(n) for n in range(2, 14)]
    power = r
    while len(terms) > 1:
        paired: list[Operand] = [apply("fma", terms[i + 1], power, terms[i]) for i in range(0, len(terms) - 1, 2)]
        terms, power = paired + terms[2 * len(paired) :], power * power
    return k, apply("fma", terms[0], r * r, r)


def _exp(x: Node) -> Node:
    k, p = _split_exp(apply("at_most", apply("at_least", x, -746.0), 710.0))
    half = _nearest_whole(k * 0.5)  # Scaling in two steps reaches both the subnormal numbers and infinity.
    return (p + 1.0) * apply("two_to", half) * apply("two_to", k - half)


def _tanh(x: Node) -> Node:
    k, p = _split_exp(apply("at_most", apply("absolute", x), 20.0) * 2.0)
    scale = apply("two_to", k)
    expm1 = apply("fma", scale, p, scale - 1.0)
    return apply("copysign", expm1 / (expm1 + 2.0), x)


def _remainder(x: Node, y: Node) -> Node:
    rest = apply("fmod", x, y)
    return where(rest * apply("sign", y) < 0, rest + y, rest)


def _floor_divide(x: Node, y: Node) -> Node:
    return where(apply("equal", y, 0), x / y, apply("rint", (x - _remainder(x, y)) / y))


def _power_partials(z: Node, x: Node, y: Node) -> tuple[Node, Node]:
    return apply("scale", y, apply("power", x, y - 1)), apply("scale", z, apply("log", x))


def _root(x: Node) -> Node:
    return apply("sqrt", x)


OPS.update(
    add=Op(np.add, "fadd", lambda z, x, y: (1.0, 1.0)),
    subtract=Op(np.subtract, "fsub", lambda z, x, y: (1.0, -1.0)),
    multiply=Op(np.multiply, "fmul", lambda z, x, y: (y, x)),
    divide=Op(np.divide, "fdiv", lambda z, x, y: (1 / y, -z / y), singular=True),
    negative=Op(np.negative, "fneg", lambda z, x: (-1.0,)),
    power=Op(np.power, "llvm.pow", _power_partials, singular=True),
    sqrt=Op(np.sqrt, "llvm.sqrt", lambda z, x: (0.5 / z,), singular=True),
    cbrt=Op(np.cbrt, "cbrt", lambda z, x: (1 / (3 * z * z),), singular=True),
    hypot=Op(np.hypot, "hypot", lambda z, x, y: (x / z, y / z), singular=True),
    exp=Op(np.exp, _exp, lambda z, x: (z,)),
    expm1=Op(np.expm1, "expm1", lambda z, x: (z + 1,)),
    log=Op(np.log, "log", lambda z, x: (1 / x,), singular=True),
    log2=Op(np.log2, "log2", lambda z, x: (1 / (x * log(2)),), singular=True),
    log10=Op(np.log10, "log10", lambda z, x: (1 / (x * log(10)),), singular=True),
    log1p=Op(np.log1p, "log1p", lambda z, x: (1 / (x + 1),), singular=True),
    sin=Op(np.sin, "llvm.sin", lambda z, x: (apply("cos", x),)),
    cos=Op(np.cos, "llvm.cos", lambda z, x: (-apply("sin", x),)),
    tan=Op(np.tan, "tan", lambda z, x: (1 + z * z,)),
    arcsin=Op(np.arcsin, "asin", lambda z, x: (1 / _root(1 - x * x),), singular=True),
    arccos=Op(np.arccos, "acos", lambda z, x: (-1 / _root(1 - x * x),), singular=True),
    arctan=Op(np.arctan, "atan", lambda z, x: (1 / (1 + x * x),)),
    arctan2=Op(np.arctan2, "atan2", lambda z, y, x: (x / (x * x + y * y), -y / (x * x + y * y)), singular=True),
    sinh=Op(np.sinh, "sinh", lambda z, x: (apply("cosh", x),)),
    cosh=Op(np.cosh, "cosh", lambda z, x: (apply("sinh", x),)),
    tanh=Op(np.tanh, _tanh, lambda z, x: (1 - z * z,)),
    arcsinh=Op(np.arcsinh, "asinh", lambda z, x: (1 / _root(x * x + 1),)),
    arccosh=Op(np.arccosh, "acosh", lambda z, x: (1 / _root(x * x - 1),), singular=True),
    arctanh=Op(np.arctanh, "atanh", lambda z, x: (1 / (1 - x * x),), singular=True),
    # Switches.
    absolute=Op(np.absolute, "llvm.fabs", lambda z, x: (apply("sign", x),)),
    sign=Op(np.sign, lambda x: where(x > 0, 1, where(x < 0, -1, x))),
    floor=Op(np.floor, "llvm.floor"),
    rint=Op(np.rint, "llvm.rint"),
    remainder=Op(np.remainder, _remainder, lambda z, x, y: (1.0, -apply("floor_divide", x, y))),
    floor_divide=Op(np.floor_divide, _floor_divide),
    maximum=Op(
        np.maximum, lambda x, y: where(apply("isnan", y), y, apply("at_least", x, y)), lambda z, x, y: (x >= y, x < y)
    ),
    minimum=Op(
        np.minimum, lambda x, y: where(apply("isnan", y), y, apply("at_most", x, y)), lambda z, x, y: (x <= y, x > y)
    ),
    less=Op(np.less, "fcmp olt"),
    less_equal=Op(np.less_equal, "fcmp ole"),
    equal=Op(np.equal, "fcmp oeq"),
    # Logic.
    isnan=Op(np.isnan, lambda x: apply("logical_not", apply("equal", x, x))),
    logical_and=Op(np.logical_and, "and"),
    logical_or=Op(np.logical_or, "or"),
    logical_not=Op(np.logical_not, "not"),
    where=Op(np.where, "select", lambda z, c, x, y: (None, where(c, 1, 0), where(c, 0, 1))),
    # The compiler's own. `scale` is a product in which a zero on the left wins over NaN and infinity.
    scale=Op(lambda x, y: np.where(x == 0, 0.0, x * y), lambda x, y: where(x, x * y, 0), lambda z, x, y: (y, x)),
    fma=Op(lambda x, y, z: x * y + z, "llvm.fmuladd", lambda r, x, y, z: (y, x, 1.0)),
    at_least=Op(lambda x, bound: np.where(x < bound, bound, x), lambda x, bound: where(x < bound, bound, x)),
    at_most=Op(lambda x, bound: np.where(x > bound, bound, x), lambda x, bound: where(x > bound, bound, x)),
    fmod=Op(np.fmod, "frem"),
    copysign=Op(np.copysign, "llvm.copysign", lambda z, x, y: (where(x * y < 0, -1, 1), None)),
    two_to=Op(np.exp2, "two_to"),
    noise=Op(_noise, "noise"),
)
