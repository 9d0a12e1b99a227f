"""Blocks' numeric parameters as inputs of the graph, so that changing one needs no new machine code."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from loopwright.blocks.block import Block
from loopwright.compiler.graph import Floats


def map_numbers[AnyBlock: Block](block: AnyBlock, convert: Callable[[str, Floats], Any], prefix: str = "") -> AnyBlock:
    """An unchecked copy in which `convert(path, value)` replaces each float and float array, in nested blocks too."""
    copy = block.model_copy()
    vars(copy).clear()
    for name in type(block).model_fields:
        vars(copy)[name] = _mapped(vars(block)[name], convert, prefix + name)
    return copy


def _mapped(value: Any, convert: Callable[[str, Floats], Any], path: str) -> Any:
    if isinstance(value, float) or (isinstance(value, np.ndarray) and value.dtype == float):
        return convert(path, np.asarray(value))
    if isinstance(value, Block):
        return map_numbers(value, convert, f"{path}.") if value.traces_when_nested else value
    if isinstance(value, dict):
        return {key: _mapped(item, convert, f"{path}.{key}") for key, item in value.items()}
    if isinstance(value, list | tuple) and value:
        if all(isinstance(item, float) for item in value):
            return convert(path, np.array(value))
        items = [_mapped(item, convert, f"{path}.{position}") for position, item in enumerate(value)]
        return type(value)(items) if type(value) in (list, tuple) else value
    return value


def numbers(block: Block) -> dict[str, Floats]:
    """The values that `map_numbers` would replace, by path."""
    found: dict[str, Floats] = {}
    map_numbers(block, found.setdefault)
    return found


@cache
def hides_parameters(kind: type[Block]) -> bool:
    """Whether a class has validators or private attributes, which see its parameters where tracing cannot follow."""
    hooks = kind.__pydantic_decorators__
    return bool(hooks.field_validators or hooks.model_validators or kind.__pydantic_post_init__)
