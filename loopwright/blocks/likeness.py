"""Tracing a block once for all that differ from it only in their numbers, as in a long chain of lags."""

from collections import defaultdict, deque
from collections.abc import Hashable, Mapping
from dataclasses import replace

import numpy as np

from loopwright.blocks.behaviour import Behaviour, trace_block
from loopwright.blocks.block import Block
from loopwright.blocks.parameters import map_numbers
from loopwright.compiler.graph import Floats
from loopwright.compiler.indexing import Shape

_MOST_KEPT = 4
"""Of one type and the same inputs. A longer search would cost more than it saves."""


class Traces:
    def __init__(self) -> None:
        self._kept: defaultdict[Hashable, deque[tuple[Block, Behaviour]]] = defaultdict(
            lambda: deque(maxlen=_MOST_KEPT)
        )

    def behaviour(
        self, block: Block, arriving: Mapping[str, Shape | None], wanted: Mapping[str, Shape], sampled: bool
    ) -> Behaviour:
        """What `trace_block` gives. The caller may change it."""
        values: dict[str, Floats] = {}
        outline = map_numbers(block, lambda path, value: (float, values.setdefault(path, value).shape))
        kept = self._kept[type(block), frozenset(block.model_fields_set), *arriving.items(), *wanted.items(), sampled]
        found = next((traced for like, traced in kept if _agrees(traced, values) and like == outline), None)
        if found is None:
            kept.appendleft((outline, found := trace_block(block, arriving, wanted, sampled)))
        return replace(
            found,
            inputs=dict(found.inputs),
            outputs=dict(found.outputs),
            states={name: replace(state) for name, state in found.states.items()},
            parameters={leaf: values[leaf.attr[1]] for leaf in found.parameters},
            structural=set(found.structural),
        )


def _agrees(traced: Behaviour, values: Mapping[str, Floats]) -> bool:
    """Whether the numbers that decided a trace are the same. A failure's message may hold any of them."""
    deciding = traced.parameters if traced.failure else traced.structural
    return all(np.array_equal(traced.parameters[leaf], values.get(leaf.attr[1], np.nan)) for leaf in deciding)
