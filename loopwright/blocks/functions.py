"""Blocks made from plain Python functions."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from pydantic import Field, NonNegativeInt

from loopwright.blocks import run
from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.ports import Input, Output, Port
from loopwright.compiler.tracing import traceable


class _FunctionBlock(Block):
    function: Callable[..., Any] = Field(description="Its required arguments are the inputs, but `t` is the time.")

    def ports(self) -> dict[str, Port]:
        return {**{name: Input() for name in self._argument_names() if name != "t"}, "y": Output()}

    def requirements(self) -> Values:
        return {"the output is named 'y', so no argument can be. Rename it": "y" not in self._argument_names()}

    def caption(self) -> str:
        return str(getattr(self.function, "__name__", "f")).strip("<>").replace("lambda", "f")

    def _argument_names(self) -> list[str]:
        try:
            parameters = inspect.signature(self.function).parameters.values()
        except ValueError:
            return ["u"]
        required = [
            p for p in parameters if p.default is p.empty and p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)
        ]
        if all(p.kind is p.POSITIONAL_ONLY for p in required) and parameters:
            return ["u"] if len(required) <= 1 else [f"u{i + 1}" for i in range(len(required))]
        return [p.name for p in required]

    def _arguments(self, t: Signal, u: Signals) -> list[Signal]:
        return [t if name == "t" else u[name] for name in self._argument_names()]


class Function(_FunctionBlock):
    """A NumPy function of the inputs, compiled with the rest of the diagram. A file cannot hold it.

    y = function(inputs)
    """

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": traceable(self.function)(*self._arguments(t, u))}


class PythonFunction(_FunctionBlock):
    """Any Python function of the inputs, called from the compiled run. A file cannot hold it.

    y = function(inputs)

    Each call costs some microseconds, its switches are not located, and its derivatives are differences. With a
    sample time it is called once at each hit; without one, as often as the solver needs.
    """

    shape: tuple[NonNegativeInt, ...] = Field((), description="The shape of the result.")

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return {"y": run.python(_OneResult(self.function), self._arguments(t, u), [self.shape])[0]}


@dataclass(frozen=True, eq=False)
class _OneResult:
    """Unlike a lambda, it equals the wrapper from an earlier trace, so the machine code can be used again."""

    function: Callable[..., Any]

    def __call__(self, *args: Any) -> list[Any]:
        return [self.function(*args)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _OneResult) and other.function is self.function

    def __hash__(self) -> int:
        return id(self.function)
