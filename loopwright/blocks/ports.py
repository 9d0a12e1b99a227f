"""What a block declares besides its parameters: inputs, outputs, states and events."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

Sizes = tuple[int | str, ...]
"""A shape in which a size may be a name. Within a block, one name stands for one size."""

Direction = Literal["rising", "falling", "either"]


@dataclass(frozen=True, kw_only=True, eq=False)
class Port:
    """The type of a signal. What is left out is inferred, or not checked."""

    shape: Sizes | None = None
    unit: str | None = None
    kind: str | None = None
    """What the signal means, such as "regressor" or "parameters". Two ports with different kinds cannot be wired."""
    dtype: type[float] | type[int] | type[bool] = float
    """An input of `int` or `bool` refuses an output that declares a wider type. All values are stored as floats."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Input(Port):
    default: Any = None
    """The value of the input when no wire reaches it."""
    optional: bool = False
    """Whether it may be left open without a default. The equations then see None."""
    summed: bool = False
    """Whether it takes any number of wires, and adds them."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Output(Port):
    pass


@dataclass(frozen=True, eq=False)
class State(Port):
    """A value that the run keeps. With no shape and a scalar `initial`, it takes the shape that its wires need."""

    initial: Any = 0.0
    _: KW_ONLY
    lower: Any = None
    upper: Any = None
    output: bool = False
    """Whether the state is also an output of the same name."""


@dataclass(frozen=True, eq=False)
class Event:
    """When the signal `when` crosses zero, the states in `set` jump to the values given there.

    Each element of `when` is watched, and sets the matching element of each state of the same shape. An event with
    `stop` ends the run as soon as `when` is positive.
    """

    when: Any
    direction: Direction = "either"
    set: Mapping[str, Any] = field(default_factory=dict)
    stop: bool = False
