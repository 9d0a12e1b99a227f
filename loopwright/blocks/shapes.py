"""The rule for shapes in elementwise blocks."""

import numpy as np

from loopwright.blocks.block import Signal
from loopwright.compiler.indexing import Shape


def common_shape(*values: Signal) -> Shape:
    """The one shape of the values that are not scalars. NumPy would stretch (2, 1) against (2,); wires must not."""
    shapes = list(dict.fromkeys(shape for value in values if value is not None and (shape := np.shape(value))))
    if len(shapes) > 1:
        raise ValueError(f"the shapes {' and '.join(map(str, shapes))} do not match. Only a scalar fits any shape.")
    return shapes[0] if shapes else ()
