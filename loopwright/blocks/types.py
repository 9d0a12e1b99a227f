"""The types of blocks' parameters. Arrays are stored as read-only float arrays, and scalars as floats."""

import math
import re
from fractions import Fraction
from numbers import Real
from typing import Annotated, Any

import numpy as np
from pydantic import AfterValidator, PlainValidator, WithJsonSchema

_NAME = re.compile(r"\w[\w-]{0,99}")
_FRACTION = re.compile(r"\s*\d{1,30}(\.\d{0,30})?([eE][-+]?\d{1,2}|\s*/\s*[1-9]\d{0,29})?\s*")
_SNAP_ULPS = 4

MAX_TIME = 1e18
MAX_AXES = 8

_NUMBER = {"type": "number"}
_VECTOR = {"type": "array", "items": _NUMBER}
_ARRAY = {"type": ["number", "array"]}


def as_array(value: Any, infinite: bool = False) -> Any:
    """A float, or a read-only float array of its own."""
    try:
        array = None if value is None or np.iscomplexobj(value) else np.array(value, dtype=float)
    except TypeError, ValueError, OverflowError:
        raise ValueError("expected a number, or lists of numbers with rows of equal length") from None
    if array is None or array.ndim > MAX_AXES:
        raise ValueError(f"expected a real number, or an array of them with up to {MAX_AXES} axes")
    if np.isnan(array).any() or (not infinite and np.isinf(array).any()):
        raise ValueError("expected finite numbers")
    array.flags.writeable = False
    return array if array.ndim else float(array)


def _with_rank(rank: int, description: str) -> PlainValidator:
    def validate(value: Any) -> Any:
        array = as_array(value)
        if np.ndim(array) > rank or np.size(array) == 0:
            raise ValueError(f"expected {description}, not shape {np.shape(array)}")
        return as_array(np.array(array, ndmin=rank))

    return PlainValidator(validate)


def _bound(value: Any) -> Any:
    return None if value is None else as_array(value, infinite=True)


def _initial(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(name): _initial(item) for name, item in value.items()}
    if isinstance(value, list | tuple) and len({np.asarray(item, dtype=object).shape for item in value}) > 1:
        return tuple(as_array(item) for item in value)
    return None if value is None else as_array(value)


def exact_time(value: Any) -> Fraction:
    """A time as an exact fraction. A float means the simplest fraction within a few ulps of it."""
    if isinstance(value, str) and _FRACTION.fullmatch(value):
        value = Fraction("".join(value.split()))
    if isinstance(value, bool) or not isinstance(value, Real) or value < 0 or not value < MAX_TIME:
        raise ValueError(f'expected a time from 0 to {MAX_TIME:g}, such as 0.01 or "1/60"')
    if isinstance(value, Fraction):
        return value
    number = float(value)
    if len(f"{number:.14e}".split("e")[0].rstrip("0")) <= 13 and float(f"{number:.11e}") == number:
        return Fraction(repr(number))
    margin = Fraction(_SNAP_ULPS * math.ulp(number))
    return _simplest_between(Fraction(number) - margin, Fraction(number) + margin)


def _simplest_between(low: Fraction, high: Fraction) -> Fraction:
    whole = math.ceil(low)
    if whole <= high:
        return Fraction(whole)
    return whole - 1 + 1 / _simplest_between(1 / (high - whole + 1), 1 / (low - whole + 1))


def _period(value: Any) -> Fraction:
    if (period := exact_time(value)) < 1 / MAX_TIME:
        raise ValueError("expected a positive time; leave it out for a continuous block")
    return period


def check_name(name: Any) -> str:
    if not isinstance(name, str) or not _NAME.fullmatch(name):
        raise ValueError(f"{name!r:.60} cannot be a name. Use up to 100 letters, digits, '_' and '-'")
    return name


Array = Annotated[Any, PlainValidator(as_array), WithJsonSchema(_ARRAY)]
"""A finite number, or an array of any shape."""
Vector = Annotated[Any, _with_rank(1, "a list of numbers"), WithJsonSchema({"anyOf": [_NUMBER, _VECTOR]})]
"""One or more numbers, stored with one axis."""
Matrix = Annotated[Any, _with_rank(2, "a list of rows"), WithJsonSchema(_ARRAY)]
"""Rows of numbers, stored with two axes."""
Bound = Annotated[Any, PlainValidator(_bound), WithJsonSchema({"type": ["number", "array", "string", "null"]})]
"""A limit: a number or an array, which may be infinite, or None."""
Initial = Annotated[Any, PlainValidator(_initial), WithJsonSchema({"type": ["number", "array", "object", "null"]})]
Time = Annotated[Any, PlainValidator(exact_time), WithJsonSchema({"type": ["number", "string"]})]
Period = Annotated[Any, PlainValidator(_period), WithJsonSchema({"type": ["number", "string"]})]
Name = Annotated[str, AfterValidator(check_name)]
