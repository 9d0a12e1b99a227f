"""What a block type's code says about it, for `loopwright blocks` and for the manual."""

import json
from inspect import cleandoc
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from loopwright.blocks.block import Block
from loopwright.blocks.ports import Input, Port, State
from loopwright.blocks.values import plain
from loopwright.errors import LoopwrightError

HEADINGS = ("parameter", "default", "meaning")


def explanation(kind: type[Block]) -> str:
    return cleandoc(kind.__doc__ or "")


def parameters(kind: type[Block], common: bool = False) -> list[tuple[str, str, str]]:
    """A row for each. Those that every block has come last, and only on request unless this one describes them anew."""
    fields = sorted(kind.model_fields.items(), key=lambda item: item[0] in Block.model_fields)
    inherited = {(name, field.description) for name, field in Block.model_fields.items()}
    return [
        (field.alias or name, _default(field), _meaning(field))
        for name, field in fields
        if common or (name, field.description) not in inherited
    ]


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    try:
        return type(value).__name__ if isinstance(value, Block) else json.dumps(plain(value), ensure_ascii=False)
    except LoopwrightError:
        return type(value).__name__


def _meaning(field: FieldInfo) -> str:
    choices = ", ".join(f"`{choice}`" for choice in _choices(field.annotation))
    return f"{field.description or ''}{f' One of {choices}.' if choices else ''}".strip()


def _choices(annotation: Any) -> list[Any]:
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in _choices(part)]


def ports(kind: type[Block]) -> str:
    """The ports that the block has with its defaults. If it needs parameters, those that its class declares."""
    try:
        found = kind().ports()
    except LoopwrightError:
        declared = {name: value for base in reversed(kind.__mro__) for name, value in vars(base).items()}
        found = {name: value for name, value in declared.items() if isinstance(value, Port)}
    groups = {
        "Inputs": [name for name, port in found.items() if isinstance(port, Input)],
        "Outputs": [n for n, p in found.items() if not isinstance(p, Input) and getattr(p, "output", True)],
        "States": [name for name, port in found.items() if isinstance(port, State)],
    }
    return " ".join(
        f"{noun}: {', '.join(_port(n, found[n]) for n in names)}." for noun, names in groups.items() if names
    )


def _port(name: str, port: Port) -> str:
    is_optional = isinstance(port, Input) and (port.optional or port.default is not None)
    notes = ", ".join(filter(None, [port.unit, port.kind, "optional" * is_optional]))
    return f"`{name}` ({notes})" if notes else f"`{name}`"
