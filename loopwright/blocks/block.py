"""What a block is: frozen parameters, typed ports, and equations in plain NumPy."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cache
from typing import Any, ClassVar, Self, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from loopwright.blocks import registry
from loopwright.blocks.ports import Event, Input, Output, Port, State
from loopwright.blocks.types import Initial, Period, Time
from loopwright.blocks.values import as_sentence, bound, explain, plain, references, refers
from loopwright.errors import DiagramError, suggest

type Signal = Any
"""An array in a block's equations."""
type Signals = Any
"""A block's states or inputs, as attributes. Iterating gives them in order."""
type Values = dict[str, Any]


class Block(BaseModel):
    """The base of every block.

    Parameters are pydantic fields. Ports and states are class attributes, or come from `ports` where they depend on
    parameters. The equations are methods of the time `t`, the states `x` and the inputs `u`.
    """

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        validate_default=True,
        defer_build=True,
        arbitrary_types_allowed=True,
        ignored_types=(Port,),
    )

    initial: Initial = Field(None, description="The states at the start, by name or in order.")
    sample_time: Period | None = Field(None, description="The time between hits, which makes the block sampled.")
    offset: Time = Field(Fraction(0), description="The time of the first hit.")

    needs_rate: ClassVar[bool] = False
    """True for a block that makes sense only when sampled, though it has no `updates`."""
    traces_when_nested: ClassVar[bool] = True
    """False for a block that, as another's parameter, should keep its real numbers while that one is traced."""

    def __init_subclass__(cls, abstract: bool = False, **options: Any) -> None:
        super().__init_subclass__(**options)
        if not abstract and not cls.__name__.startswith("_"):
            registry.register(cls)

    def __init__(self, /, **parameters: Any) -> None:
        parameters = self._parse_nested(parameters)
        if self._refers(parameters):
            self._keep_unchecked(parameters)
            return
        try:
            super().__init__(**parameters)
        except ValidationError as error:
            raise self._refusal(explain(error, self.parameter_names())) from None
        nans = [
            f"'{name}' is NaN." for name, value in vars(self).items() if isinstance(value, float) and value != value
        ]
        try:
            with np.errstate(all="ignore"):
                unmet = [as_sentence(need) for need, holds in self.requirements().items() if not np.all(holds)]
        except ValueError as error:
            unmet = [as_sentence(str(error))]
        if nans or unmet:
            raise self._refusal(nans or unmet)

    # What a subclass may define.

    def ports(self) -> dict[str, Port]:
        """The inputs, outputs and states, by name."""
        return dict(_declared_ports(type(self)))

    def requirements(self) -> Values:
        """Conditions on the parameters, each under the sentence to show if it fails. Sweeps check them row by row."""
        return {}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        """The value of each `Output`."""
        return {}

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        """The rate of each continuous state. In a sampled block they advance by forward Euler."""
        return {}

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        """The value of each discrete state at the next hit."""
        return {}

    def memories(self, t: Signal, x: Signals, u: Signals) -> Values:
        """The value that each remembering state takes after every solver step, or after every hit when sampled."""
        return {}

    def events(self, t: Signal, x: Signals, u: Signals) -> Sequence[Event]:
        """The zero crossings that reset states or stop the run."""
        return ()

    def caption(self) -> str:
        """What a drawing shows in the block."""
        return type(self).__name__

    # Ports by direction.

    def input_ports(self) -> dict[str, Input]:
        return {name: port for name, port in self.ports().items() if isinstance(port, Input)}

    def output_ports(self) -> dict[str, Port]:
        ports = self.ports().items()
        return {
            name: port for name, port in ports if isinstance(port, Output) or (isinstance(port, State) and port.output)
        }

    # Copies and files.

    def given(self) -> Values:
        """The parameters that were set, the block's own first."""
        names = sorted(self.parameter_names().items(), key=lambda names: names[0] in Block.model_fields)
        return {name: vars(self)[field] for name, field in names if field in self.model_fields_set}

    @classmethod
    def parameter_names(cls) -> dict[str, str]:
        """The field that holds each parameter. The two names differ where a method has taken the parameter's."""
        return {field.alias or name: name for name, field in cls.model_fields.items()}

    def replace(self, **changes: Any) -> Self:
        """A copy with other values for some parameters."""
        return type(self)(**(self.given() | changes))

    def with_parameters(self, overrides: Mapping[str, Any]) -> Self:
        """A copy with other values for parameters, entries of `parameters`, or parts such as `initial.angle`."""
        fields, entries = self.parameter_names(), vars(self).get("parameters", {})
        changes: Values = {}
        parts: defaultdict[str, Values] = defaultdict(dict)
        for path, value in overrides.items():
            name, _, rest = path.partition(".")
            if isinstance(entries, dict) and (name in entries or (name == "parameters" and rest)):
                name, rest = "parameters", path.removeprefix("parameters.")
                self._check_names([rest], entries)
            self._check_names([name], [*fields, *entries])
            (parts[name] if rest else changes)[rest or name] = value
        for name, values in parts.items():
            whole = changes.get(name, vars(self).get(fields[name]))
            if not isinstance(whole, BaseModel | dict | None):
                raise self._refusal([f"the parameter '{name}' has no part '{next(iter(values))}'. Set all of it."])
            changes[name] = _with_parts(whole, values)
        return self.replace(**changes)

    def references(self) -> set[str]:
        """The diagram parameters that the block refers to."""
        return set(references(vars(self)))

    def bind(self, parameters: Mapping[str, Any]) -> Self:
        """The block with its references replaced by their values, and checked."""
        return type(self)(**bound(self.given(), parameters)) if self.references() else self

    def bind_if_possible(self, parameters: Mapping[str, Any]) -> Self:
        """As `bind`, but leaves the block as it is while a diagram further out has yet to give some value."""
        names = self.references()
        is_ready = names and all(name in parameters and not refers(parameters[name]) for name in names)
        return self.bind(parameters) if is_ready else self

    def to_data(self) -> Values:
        """The block as a file holds it."""
        return {"type": registry.name_of(type(self)), **plain(self.given())}

    @staticmethod
    def from_data(data: Any) -> Block:
        if not isinstance(data, dict) or not isinstance(data.get("type"), str):
            raise DiagramError('a block is an object with a "type", such as {"type": "Gain", "k": 2}.')
        block: Block = registry.lookup(data["type"])(**{key: value for key, value in data.items() if key != "type"})
        return block

    def __eq__(self, other: object) -> bool:
        names = type(self).model_fields
        return type(other) is type(self) and all(
            same_value(vars(self).get(name), vars(other).get(name)) for name in names
        )

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.parameter_names():
            raise self._refusal([f"a block never changes. Use block.replace({name}=...), or diagram.set(path, value)."])
        super().__setattr__(name, value)

    def __hash__(self) -> int:
        return hash(type(self))

    def __repr_args__(self) -> Any:
        return self.given().items()

    # Construction.

    @classmethod
    def _parse_nested(cls, parameters: Values) -> Values:
        return parameters | {name: _parsed(parameters[name]) for name in _block_fields(cls) if name in parameters}

    @classmethod
    def _refers(cls, parameters: Values) -> bool:
        return refers(parameters)

    def _keep_unchecked(self, parameters: Values) -> None:
        """Values that hold references can be checked only when `bind` has replaced those."""
        self._check_names(parameters, self.parameter_names())
        self.__setstate__(type(self).model_construct(**parameters).__getstate__())

    @classmethod
    def _check_names(cls, names: Iterable[str], known: Collection[str]) -> None:
        if unknown := [name for name in names if name not in known]:
            raise cls._refusal([f"there is no parameter '{name:.60}'. {suggest(name, known)}" for name in unknown])

    @classmethod
    def _refusal(cls, problems: list[str]) -> DiagramError:
        return DiagramError(*(f"{cls.__name__}: {problem}" for problem in problems))


@cache
def _declared_ports(kind: type) -> dict[str, Port]:
    attributes = {name: value for base in reversed(kind.__mro__) for name, value in vars(base).items()}
    return {name: value for name, value in attributes.items() if isinstance(value, Port)}


@cache
def _block_fields(kind: type[Block]) -> list[str]:
    def holds_block(annotation: Any) -> bool:
        return Block in getattr(annotation, "__mro__", ()) or any(map(holds_block, get_args(annotation)))

    return [name for name, field in kind.model_fields.items() if holds_block(field.annotation)]


def _with_parts(whole: BaseModel | Values | None, parts: Values) -> Any:
    if isinstance(whole, Block):
        return whole.with_parameters(parts)
    if isinstance(whole, BaseModel):
        return {name: getattr(whole, name) for name in whole.model_fields_set} | parts
    return (whole or {}) | parts


def _parsed(value: Any) -> Any:
    """Blocks from the nested objects of a file, and subsystems from diagrams."""
    if hasattr(value, "as_subsystem"):
        return value.as_subsystem()
    if isinstance(value, dict):
        return (
            Block.from_data(value) if isinstance(value.get("type"), str) else {k: _parsed(v) for k, v in value.items()}
        )
    return [_parsed(item) for item in value] if isinstance(value, list | tuple) else value


def same_value(a: Any, b: Any) -> bool:
    """Equality that looks into containers and arrays."""
    if a is b:
        return True
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(same_value(a[key], b[key]) for key in a)
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(same_value, a, b, strict=True))
    return np.array_equal(a, b) if isinstance(a, np.ndarray) or isinstance(b, np.ndarray) else bool(a == b)
