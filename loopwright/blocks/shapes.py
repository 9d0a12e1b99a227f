"""Rules that many blocks share: shapes, the order of limits, and initial values."""

import numpy as np
from pydantic import AfterValidator

from loopwright.blocks.block import Block, Signal, Values
from loopwright.compiler.indexing import Shape


def common_shape(*values: Signal) -> Shape:
    """The one shape of the values that are not scalars. NumPy would stretch (2, 1) against (2,); wires must not."""
    shapes = list(dict.fromkeys(shape for value in values if value is not None and (shape := np.shape(value))))
    if len(shapes) > 1:
        raise ValueError(f"the shapes {' and '.join(map(str, shapes))} do not match. Only a scalar fits any shape.")
    return shapes[0] if shapes else ()


def wire_shape(size: int) -> Shape:
    """The shape of a linear block's signal with so many elements: one is a scalar."""
    return () if size == 1 else (size,)


def check_square(name: str, value: Signal, size: int) -> None:
    """Refuse a parameter that is not a square matrix, its diagonal, or one number for all of that."""
    if np.shape(value) not in ((), (size,), (size, size)):
        raise ValueError(f"'{name}' has shape {np.shape(value)}. Give one number, {size}, or {size} by {size}.")


def in_order(**limits: Signal) -> Values:
    """The requirement that the first of two named limits is not above the second. An absent limit asks nothing."""
    (low, lower), (high, upper) = limits.items()
    if lower is None or upper is None:
        return {}
    common_shape(lower, upper)
    return {f"'{low}' must not be above '{high}'": lower <= upper}


def initial_of(block: Block, name: str = "y", default: float = 0.0) -> Signal:
    """What `initial` gives to a block with one state, or none."""
    value = block.initial.get(name) if isinstance(block.initial, dict) else block.initial
    return default if value is None else value


def only_for(state: str, scalars_only: bool = False) -> AfterValidator:
    """Makes an `initial` that names no state set this one, in a block whose other states are its own bookkeeping."""

    def named(value: Signal) -> Signal:
        is_meant = isinstance(value, float) or (isinstance(value, np.ndarray) and not scalars_only)
        return {state: value} if is_meant else value

    return AfterValidator(named)
