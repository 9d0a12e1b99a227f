"""Running users' code on tracers: a NumPy whose constructors accept signals, and errors that point to their line."""

import builtins
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import FunctionType, LazyImportType, MethodType
from typing import Any

import numpy as np

from loopwright.compiler import graph as g
from loopwright.compiler.tracer import Tracer, lift
from loopwright.errors import LoopwrightError, TraceError

_NOT_USERS = (str(Path(__file__).parents[1]), str(Path(np.__file__).parents[1]), str(Path(traceback.__file__).parent))


def _holds_tracer(value: Any) -> bool:
    return isinstance(value, Tracer) or (isinstance(value, list | tuple) and any(map(_holds_tracer, value)))


def _converting(name: str, value: Any, dtype: Any = None, **options: Any) -> Any:
    if not _holds_tracer(value):
        return getattr(np, name)(value, dtype, **options)
    array = Tracer(lift(value))
    array = array.reshape((1,) * (options.get("ndmin", 0) - array.ndim) + array.shape)
    return array if dtype is None else array.astype(dtype)


def _blank(name: str, shape: Any, dtype: Any = float) -> Any:
    if np.dtype(dtype) != float:
        return getattr(np, name)(shape, dtype)
    return Tracer(g.broadcast(g.const(name == "ones"), np.broadcast_shapes(shape)))


def _accepting_lists(function: Callable[..., Any], first: Any, *args: Any, **options: Any) -> Any:
    listed = isinstance(first, list | tuple) and _holds_tracer(first)
    return function(Tracer(lift(first)) if listed else first, *args, **options)


class _Numpy:
    """NumPy has no hook for `np.array([a, b])` or for `np.zeros(3)[0] = a`, so traced code sees this in its place."""

    def __getattr__(self, name: str) -> Any:
        if name in ("array", "asarray", "asanyarray"):
            return partial(_converting, name)
        if name in ("zeros", "ones", "empty"):
            return partial(_blank, name)
        if name in ("sum", "prod", "max", "min", "mean", "diag", "abs", "clip", "dot", "polyval"):
            return partial(_accepting_lists, getattr(np, name))
        return getattr(np, name)

    @staticmethod
    def full(shape: Any, value: Any, dtype: Any = None) -> Any:
        return np.broadcast_to(value, shape) if isinstance(value, Tracer) else np.full(shape, value, dtype)

    @staticmethod
    def interp(x: Any, xp: Any, fp: Any, *args: Any, **options: Any) -> Any:
        return np.interp(x, _converting("asarray", xp), _converting("asarray", fp), *args, **options)


class _Scope(dict[str, Any]):
    """A function's globals, with `_Numpy` for NumPy there and in the functions that it calls from its own module."""

    def __init__(self, original: dict[str, Any]) -> None:
        super().__init__(__builtins__=builtins, __name__=original.get("__name__"), __file__=original.get("__file__"))
        self.original = original

    def __missing__(self, name: str) -> Any:
        value = self.original[name]
        if isinstance(value, LazyImportType):
            value = value.resolve()
        if value is np:
            return _Numpy()
        if isinstance(value, FunctionType) and value.__globals__ is self.original:
            return self.rebind(value)
        return value

    def rebind(self, function: FunctionType) -> FunctionType:
        copy = FunctionType(function.__code__, self, function.__name__, function.__defaults__, function.__closure__)
        copy.__kwdefaults__ = function.__kwdefaults__
        return copy


def traceable(function: Callable[..., Any]) -> Callable[..., Any]:
    """The same function or method, seeing the NumPy whose constructors accept signals."""
    if isinstance(function, MethodType):
        return MethodType(traceable(function.__func__), function.__self__)
    return _Scope(function.__globals__).rebind(function) if isinstance(function, FunctionType) else function


def trace(function: Callable[..., Any], *args: Any) -> Any:
    """Call a function on tracers. Whatever goes wrong becomes a `TraceError` that quotes the user's line."""
    try:
        return traceable(function)(*args)
    except Exception as error:
        # NumPy wraps an error from `__float__` in one of its own.
        cause = error.__cause__ if isinstance(error.__cause__, TraceError) else error
        reason = str(cause) if isinstance(cause, LoopwrightError | ValueError) else f"{type(cause).__name__}: {cause}"
        frames = [
            frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(_NOT_USERS)
        ]
        if frames and "\n  at " not in reason:
            reason += f"\n  at {frames[-1].filename}, line {frames[-1].lineno}: {frames[-1].line}"
        raise TraceError(reason) from error
