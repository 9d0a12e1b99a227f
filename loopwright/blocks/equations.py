"""The block whose equations are text."""

from collections import Counter
from collections.abc import Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from loopwright.blocks.block import Block, Signal, Signals, Values
from loopwright.blocks.expressions import CONSTANTS, parse
from loopwright.blocks.ports import Direction, Event, Input, Output, Port, State
from loopwright.blocks.types import Array, Bound, Name
from loopwright.errors import TraceError, suggest


def _as_text(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return f"[{', '.join(str(_as_text(item)) for item in value)}]"
    return str(value) if isinstance(value, int | float) else value


def _parsable(text: str) -> str:
    parse(text)
    return text


Text = Annotated[
    str, BeforeValidator(_as_text, json_schema_input_type=str | float | list[Any]), AfterValidator(_parsable)
]


class TextEvent(BaseModel):
    """When the equation `when` crosses zero, the states in `set` jump."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    when: Text
    direction: Direction = "either"
    set: dict[Name, Text] = {}


class Equations(Block):
    """A block written as text equations, in NumPy's notation.

    An equation can use the time `t`, `pi`, and the names of the inputs, states, parameters and outputs. Without
    `outputs`, the states are the outputs.

        Equations(inputs=["u"], states={"h": 1}, derivatives={"h": "u - sqrt(h)"}, outputs={"y": "h"})
    """

    inputs: list[Name] = Field([], description="The names of the inputs.")
    states: dict[Name, Array] = Field({}, description="Each state's name and initial value.")
    parameters: dict[Name, Array] = Field({}, description="Named numbers, which runs and sweeps can override.")
    derivative_equations: dict[Name, Text] = Field(
        {}, alias="derivatives", description="The rate of each continuous state."
    )
    update_equations: dict[Name, Text] = Field(
        {}, alias="updates", description="The next value of each discrete state."
    )
    output_equations: dict[Name, Text] = Field({}, alias="outputs", description="The value of each output.")
    event_equations: list[TextEvent] = Field([], alias="events", description="Zero crossings that reset states.")
    lower: dict[Name, Bound] = Field({}, description="Lower bounds on states, by name.")
    upper: dict[Name, Bound] = Field({}, description="Upper bounds on states, by name.")

    def requirements(self) -> Values:
        names = ["t", *self.inputs, *self.states, *self.parameters]
        known = dict.fromkeys([*names, *self.output_equations, *CONSTANTS])
        targets = [*self.derivative_equations, *self.update_equations, *self.lower, *self.upper]
        targets += [name for event in self.event_equations for name in event.set]
        problems = [
            f"the name '{name}' has two meanings. Rename one" for name, uses in Counter(names).items() if uses > 1
        ]
        problems += [
            f"'{name}' is not a state. {suggest(name, self.states)}" for name in targets if name not in self.states
        ]
        problems += [
            f"'{name}' is an input and an output. Rename one" for name in self.inputs if name in self.output_equations
        ]
        problems += [
            f"'{text:.60}' uses the unknown name '{name}'. {suggest(name, known)}"
            for text in self._texts()
            for name in sorted(parse(text)[1].difference(known))
        ]
        problems += [
            f"the output '{name}' has the name of a state or a parameter, but another value. Rename one"
            for name, text in self.output_equations.items()
            if (name in self.states or name in self.parameters or name == "t") and text.strip() != name
        ]
        return dict.fromkeys(problems, False)

    def _texts(self) -> Iterator[str]:
        for equations in (self.output_equations, self.derivative_equations, self.update_equations):
            yield from equations.values()
        for event in self.event_equations:
            yield from (event.when, *event.set.values())

    def ports(self) -> dict[str, Port]:
        shown = self.output_equations or self.states
        ports: dict[str, Port] = {name: Input() for name in self.inputs}
        for name, initial in self.states.items():
            ports[name] = State(initial, lower=self.lower.get(name), upper=self.upper.get(name), output=name in shown)
        return ports | {name: Output() for name in self.output_equations if name not in self.states}

    def outputs(self, t: Signal, x: Signals, u: Signals) -> Values:
        return _computed({k: v for k, v in self.output_equations.items() if k not in self.states}, self._names(t, x, u))

    def derivatives(self, t: Signal, x: Signals, u: Signals) -> Values:
        return _computed(self.derivative_equations, self._names(t, x, u))

    def updates(self, t: Signal, x: Signals, u: Signals) -> Values:
        return _computed(self.update_equations, self._names(t, x, u))

    def events(self, t: Signal, x: Signals, u: Signals) -> list[Event]:
        names = self._names(t, x, u)
        return [
            Event(_computed({"when": event.when}, names)["when"], event.direction, _computed(event.set, names))
            for event in self.event_equations
        ]

    def _names(self, t: Signal, x: Signals, u: Signals) -> Values:
        own = {
            "t": t,
            **self.parameters,
            **{name: u[name] for name in self.inputs},
            **{name: x[name] for name in self.states},
        }
        uses = {
            name: sorted(parse(text)[1] - own.keys()) for name, text in self.output_equations.items() if name not in own
        }
        names = CONSTANTS | own
        try:
            for name in TopologicalSorter(uses).static_order():
                names |= _computed({name: self.output_equations[name]}, names) if name in uses else {}
        except CycleError as error:
            raise TraceError(f"The outputs {' -> '.join(error.args[1])} are defined by each other.") from None
        return names


def _computed(equations: Mapping[str, str], names: Values) -> Values:
    values = {}
    for name, text in equations.items():
        try:
            values[name] = parse(text)[0](names.__getitem__)
        except (ValueError, TypeError, IndexError, OverflowError, TraceError) as error:
            raise TraceError(f"In the equation '{text:.60}' for '{name}': {error}") from error
    return values
