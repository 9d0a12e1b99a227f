"""Blocks from the systems of SciPy and python-control."""

from collections.abc import Callable
from typing import Any

import numpy as np
from pydantic import Field
lazy from scipy.linalg import block_diag

from loopwright.blocks import run
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.linear import StateSpace, TransferFunction, ZeroPoleGain
from loopwright.blocks.ports import Input, Output, Port, State
from loopwright.blocks.shapes import wire_shape
from loopwright.compiler.tracing import trace
from loopwright.errors import DiagramError, TraceError


def is_system(value: object) -> bool:
    """Whether `from_system` is meant for a value. Neither library is imported to find out."""
    names = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(value).__mro__}
    known = {("scipy", "LinearTimeInvariant"), ("control", "InputOutputSystem"), ("loopwright", "Linearization")}
    return not names.isdisjoint(known)


def from_system(system: Any, **parameters: Any) -> Block:
    """The block for a system of `scipy.signal` or python-control, or for a linearisation.

    `parameters` go to the block: `initial`, say, or the `sample_time` of a discrete system that names none.
    """
    if not is_system(system):
        raise DiagramError(f"Expected a system of scipy.signal or python-control, not {system!r:.60}.")
    parameters = _timing(system.dt, parameters)
    if hasattr(system, "A"):
        return state_space(system.A, system.B, system.C, system.D, **parameters)
    if hasattr(system, "updfcn"):
        return _NonlinearSystem(system=system, **parameters)
    if type(system).__name__.startswith("ZerosPolesGain"):
        return ZeroPoleGain(zeros=system.zeros, poles=system.poles, gain=system.gain, **parameters)
    if not hasattr(system, "num"):
        raise DiagramError(f"A {type(system).__name__} has no equations in time. Fit a transfer function to it.")
    if isinstance(system.den, np.ndarray) and system.den.dtype != object:
        fractions = [[(num, system.den)] for num in np.atleast_2d(system.num)]
    else:
        fractions = [list(zip(*rows, strict=True)) for rows in zip(system.num, system.den, strict=True)]
    if len(fractions) == len(fractions[0]) == 1:
        return TransferFunction(num=fractions[0][0][0], den=fractions[0][0][1], **parameters)
    return state_space(*_realised(fractions), **parameters)


def state_space(A: Any, B: Any, C: Any, D: Any, **parameters: Any) -> Block:
    """A `StateSpace` block. A system with no state gets one that nothing reaches, and so keeps the same ports."""
    if not np.size(A):
        A, B, C = [[0.0 if parameters.get("sample_time") else -1.0]], np.zeros((1, D.shape[1])), np.zeros((len(D), 1))
    return StateSpace(A=A, C=C if np.size(C) else None, **({"B": B} if np.size(B) else {}), **_direct(D), **parameters)


def _direct(D: Any) -> Values:
    return {"D": D} if np.any(D) else {}


def _timing(dt: Any, parameters: Values) -> Values:
    if dt is True and not parameters.get("sample_time"):
        raise DiagramError("The system is discrete, with no period. Use blocks.from_system(system, sample_time=...).")
    if not dt and parameters.get("sample_time"):
        raise DiagramError("The system is continuous, and a sample_time would read s as z. Discretise it first.")
    return {"sample_time": dt} | parameters if dt else parameters


def _realised(fractions: list[list[tuple[Any, Any]]]) -> tuple[Any, Any, Any, Any]:
    """The matrices of a table of transfer functions, each with states of its own."""
    rows, columns = len(fractions), len(fractions[0])
    parts = [companion(*fraction) for row in fractions for fraction in row]
    A, B, C, D = (block_diag(*matrices) for matrices in zip(*parts, strict=True))
    spread, gather = np.tile(np.eye(columns), (rows, 1)), np.repeat(np.eye(rows), columns, axis=1)
    return A, B @ spread, gather @ C, gather @ D @ spread


def companion(num: Any, den: Any) -> tuple[Any, Any, Any, Any]:
    """A, B, C and D of a ratio of polynomials, in controller form."""
    num, den = (np.trim_zeros(np.asarray(part, dtype=float), "f") for part in (num, den))
    if len(num) > len(den):
        raise DiagramError("A numerator's degree is above its denominator's. Add poles, such as a fast filter's.")
    order = len(den) - 1
    num, den = np.pad(num, (len(den) - len(num), 0)) / den[0], den / den[0]
    first = np.eye(order, 1)
    return np.eye(order, k=-1) - first * den[1:], first, (num[1:] - num[0] * den[1:])[None], num[None, :1]


class _NonlinearSystem(Block):
    """A nonlinear system of python-control. Its functions are compiled if they can be traced, and called if not.

    x' = updfcn(t, x, u, params), or x[k + 1] = updfcn(t, x[k], u[k], params)
    y = outfcn(t, x, u, params)
    """

    system: Any = Field(description="The `NonlinearIOSystem`.")

    def ports(self) -> dict[str, Port]:
        inputs = {"u": Input(shape=wire_shape(self.system.ninputs))} if self.system.ninputs else {}
        states = {"x": State(shape=(self.system.nstates,), output=True)} if self.system.nstates else {}
        return {**inputs, "y": Output(), **states}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        count = self.system.noutputs or self.system.nstates
        written = self.system.outfcn or (lambda t, x, u, params: x)
        return {"y": self._call(written, self.system.output, count, t, x, u).reshape(wire_shape(count))}

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        return self._advance(t, x, u) if self.sample_time is None else {}

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {} if self.sample_time is None else self._advance(t, x, u)

    def caption(self) -> str:
        return str(self.system.name)

    def _advance(self, t: Signal, x: Signals, u: Signals) -> Values:
        count = self.system.nstates
        return {"x": self._call(self.system.updfcn, self.system.dynamics, count, t, x, u)} if count else {}

    def _call(
        self, written: Callable[..., Any], method: Callable[..., Any], count: int, t: Signal, x: Signals, u: Signals
    ) -> Signal:
        arguments = [t, *(np.ravel(next(iter(signals), np.zeros(0))) for signals in (x, u))]
        if not hasattr(self.system, "syslist"):  # An interconnection keeps its parts' parameters as it runs.
            try:
                value = trace(written, *arguments, self.system.params)
                return np.hstack([np.ravel(part) for part in value] if isinstance(value, list | tuple) else [value])
            except TraceError:
                pass
        return run.python(lambda *values: [np.ravel(method(*values))], arguments, [(count,)])[0]
