"""Text equations. They are parsed into a fixed set of operators and NumPy functions, and never run as code."""

import ast
import keyword
import operator
import re
import sys
import warnings
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from loopwright.compiler.functions import traced
from loopwright.errors import suggest

MAX_LENGTH = 10_000
MAX_DEPTH = 200

_COMMENT = re.compile("#.*")
_OUR_WORDS = {"and", "or", "not", "if", "else", "True", "False"}
_RESERVED = re.compile(rf"\b({'|'.join(word for word in keyword.kwlist if word not in _OUR_WORDS)})\b")
"""Words that mean something only to Python, and so are free to be names, as `lambda` often is."""

_ARITIES = {
    "abs sign sqrt cbrt square exp expm1 exp2 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh "
    "arcsinh arccosh arctanh sinc floor ceil trunc rint round deg2rad rad2deg isnan isfinite logical_not array "
    "sum prod mean max min any all argmax argmin cumsum diff diag trace transpose ravel concatenate stack": 1,
    "arctan2 hypot power mod remainder fmod maximum minimum heaviside logical_and logical_or logical_xor "
    "dot outer cross polyval": 2,
    "where clip interp": 3,
}
_Function = tuple[Callable[..., Any], int]
FUNCTIONS: dict[str, _Function] = {
    name: (getattr(np, name), n) for names, n in _ARITIES.items() for name in names.split()
}
FUNCTIONS |= {"norm": (np.linalg.norm, 1), "solve": (np.linalg.solve, 2), "array": (traced, 1)}
FUNCTIONS |= {f"a{name}": FUNCTIONS[f"arc{name}"] for name in ("sin", "cos", "tan", "tan2")}
CONSTANTS = {"pi": np.pi, "inf": np.inf}

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.MatMult: operator.matmul,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    **dict.fromkeys((ast.And, ast.BitAnd), operator.and_),
    **dict.fromkeys((ast.Or, ast.BitOr), operator.or_),
    **dict.fromkeys((ast.Not, ast.Invert), operator.invert),
}
_ADVICE = {
    ast.BitXor: "Write a power as **, not ^.",
    ast.Attribute: "Equations have no attributes: write sin(x), not np.sin(x).",
}

Lookup = Callable[[str], Any]
Formula = Callable[[Lookup], Any]
"""An equation, ready to compute once it is told the value of each name."""


@lru_cache(maxsize=4096)
def parse(text: str) -> tuple[Formula, frozenset[str]]:
    """An equation and the names that it uses. Raises ValueError if it is not plain arithmetic."""
    if len(text) > MAX_LENGTH:
        raise ValueError(f"an equation is limited to {MAX_LENGTH:,} characters. Split it over several outputs")
    line = " ".join(_COMMENT.sub("", text).split())
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(_RESERVED.sub(lambda word: word[0].swapcase(), line), mode="eval").body
    except SyntaxError as error:
        raise ValueError(f"{error.msg} at {f'character {error.offset}' if error.offset else 'the end'}") from None
    except RecursionError, MemoryError:
        raise ValueError(f"an equation is limited to {MAX_DEPTH} levels of nesting") from None
    _restore_names(tree, line.encode())
    names: set[str] = set()
    return _formula(tree, names, 0), frozenset(names)


def _restore_names(tree: ast.expr, line: bytes) -> None:
    """Spell names as they were written. Reserved words were disguised, and Python merges letters that look alike."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            node.id = line[node.col_offset : node.end_col_offset].decode()


def _formula(node: ast.expr, names: set[str], depth: int) -> Formula:
    if depth > MAX_DEPTH:
        raise ValueError(f"an equation is limited to {MAX_DEPTH} levels of nesting. Split it over several outputs")

    def applying(function: Callable[..., Any], *operands: ast.expr) -> Formula:
        parts = [_formula(operand, names, depth + 1) for operand in operands]
        return lambda lookup: traced(function(*[part(lookup) for part in parts]))

    match node:
        case ast.Constant(int() | float() as number):
            return lambda _: traced(float(number) if number <= sys.float_info.max else np.inf)
        case ast.Name(name):
            names.add(name)
            return lambda lookup: traced(lookup(name))
        case ast.UnaryOp(op, operand):
            return applying(_operator(op), operand)
        case ast.BinOp(left, op, right):
            return applying(_operator(op), left, right)
        case ast.BoolOp(op, values):
            return applying(lambda *truths: reduce(_operator(op), truths), *values)
        case ast.Compare(left, ops, rest):
            tests = [_operator(op) for op in ops]
            return applying(
                lambda *v: reduce(operator.and_, map(operator.call, tests, v, v[1:], strict=False)), left, *rest
            )
        case ast.IfExp(test, chosen, otherwise):
            return applying(np.where, test, chosen, otherwise)
        case ast.List(items) | ast.Tuple(items):
            return applying(lambda *values: list(values), *items)
        case ast.Subscript(array, key):
            parts = key.elts if isinstance(key, ast.Tuple) else [key]
            fixed = [_fixed_index(part) for part in parts]
            computed = [part for part, index in zip(parts, fixed, strict=True) if index is None]
            return applying(lambda value, *indices: value[_filled(fixed, list(indices))], array, *computed)
        case ast.Call(ast.Name("concatenate"), [ast.List(items) | ast.Tuple(items)], []):
            return applying(lambda *values: np.concatenate([np.atleast_1d(value) for value in values]), *items)
        case ast.Call(ast.Name(name), args, keywords):
            return applying(_function(name, len(args), keywords), *args)
    raise _refusal(node.func if isinstance(node, ast.Call) else node)


def _operator(op: ast.AST) -> Callable[..., Any]:
    if type(op) not in _OPERATORS:
        raise _refusal(op)
    return _OPERATORS[type(op)]


def _function(name: str, count: int, keywords: list[ast.keyword]) -> Callable[..., Any]:
    if name not in FUNCTIONS:
        raise ValueError(f"there is no function '{name}'. {suggest(name, FUNCTIONS)}")
    function, arity = FUNCTIONS[name]
    if count != arity:
        pairwise = f". For the {name}imum of two values write {name}imum(a, b)" * (name in ("max", "min"))
        raise ValueError(f"{name}() takes {arity} argument{'s' * (arity > 1)}, not {count}{pairwise}")
    options = {option.arg or "": _fixed_index(option.value) for option in keywords}
    if options.keys() - {"axis"} or not all(isinstance(axis, int) for axis in options.values()):
        raise ValueError("the only option that a function can take is a whole number as `axis`")
    return lambda *args: function(*args, **options)


def _fixed_index(node: ast.expr | None) -> int | slice | None:
    match node:
        case ast.Constant(int() as index):
            return int(index)
        case ast.UnaryOp(ast.USub(), ast.Constant(int() as index)):
            return -index
        case ast.Slice(lower, upper, step):
            if any(part is not None and _fixed_index(part) is None for part in (lower, upper, step)):
                raise ValueError("the ends of a slice must be whole numbers")
            return slice(*map(_fixed_index, (lower, upper, step)))
    return None


def _filled(fixed: list[int | slice | None], computed: list[Any]) -> tuple[Any, ...]:
    return tuple(computed.pop(0) if index is None else index for index in fixed)


def _refusal(node: ast.AST) -> ValueError:
    advice = _ADVICE.get(type(node), "Use numbers, names, lists, indices, operators and NumPy's functions.")
    return ValueError(f"an equation holds arithmetic only. {advice}")
