"""Positions on a line that keep some gaps and honour some wishes. This sets both the columns and the heights.

It is the linear programme of Gansner, Koutsofios, North and Vo (1993). Its cost is a sum of absolute values, so most
wishes are met exactly, which is what makes wires straight. With whole offsets, the positions are whole too.
"""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
lazy from scipy.optimize import linprog
lazy from scipy.sparse import lil_array

_GRAVITY = 1e-4
"""A faint pull towards 0, which settles whatever nothing else does."""


class Springs[Key: Hashable]:
    def __init__(self, keys: Iterable[Key]) -> None:
        self._index = {key: i for i, key in enumerate(keys)}
        self._gaps: list[tuple[int, int, float]] = []
        self._pulls: list[tuple[int, int, float, float]] = []

    def keep(self, low: Key, high: Key, gap: float) -> None:
        """Require `high - low >= gap`. These must not form a cycle."""
        self._gaps.append((self._index[low], self._index[high], gap))

    def pull(self, low: Key, high: Key, offset: float, weight: float) -> None:
        """Wish for `high - low == offset`."""
        self._pulls.append((self._index[low], self._index[high], offset, weight))

    def settle(self) -> dict[Key, int]:
        if not self._index:
            return {}
        # The unknowns are the positions, and then by how much each wish is missed.
        count = len(self._index)
        rows = [({low: 1, high: -1}, -gap) for low, high, gap in self._gaps]
        for miss, (low, high, offset, _) in enumerate(self._pulls, count):
            if low != high:
                rows += [({high: sign, low: -sign, miss: -1}, sign * offset) for sign in (1, -1)]
        costs = [_GRAVITY] * count + [weight for *_, weight in self._pulls]
        matrix = lil_array((len(rows), len(costs)))
        for row, (terms, _) in enumerate(rows):
            for column, factor in terms.items():
                matrix[row, column] = factor
        sparse: Any = matrix.tocsr()  # SciPy takes a sparse matrix here, though its type hints say otherwise.
        solution = linprog(costs, sparse, np.array([limit for _, limit in rows]), method="highs-ds").x
        assert solution is not None, "gaps without a cycle can always be kept"
        return {key: round(solution[i]) for key, i in self._index.items()}
