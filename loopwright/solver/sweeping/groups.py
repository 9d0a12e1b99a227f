"""From columns of overrides to the parameters of each run, grouped by structure."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from loopwright.compiler.graph import Floats
from loopwright.diagrams.diagram import Diagram
from loopwright.errors import DiagramError
from loopwright.solver.running.linked import Linked, cells, linked

Columns = Mapping[str, Any]
"""For each path, an array or a list with an entry for each run."""
Indices = NDArray[np.intp]


class Group(NamedTuple):
    model: Linked
    rows: Indices
    positions: Indices
    """The parameters that differ from the model's."""
    values: Floats
    """Their values, with a row for each run."""


class _Placement(NamedTuple):
    """Where the columns' elements go among the parameters, as long as they lie between `least` and `most`."""

    model: Linked
    least: Floats
    most: Floats
    positions: Indices
    sources: Indices


_placements: WeakKeyDictionary[Linked, dict[tuple[Any, ...], _Placement]] = WeakKeyDictionary()
"""A tuner sweeps the same paths again and again."""


def overrides(columns: Columns, row: int) -> dict[str, Any]:
    return {path: c[row].tolist() if isinstance(c[row], np.generic) else c[row] for path, c in columns.items()}


def grouped(diagram: Diagram, columns: Columns, count: int) -> list[Group]:
    """Rows that make no valid diagram are left out. If all are, the first one's error is raised."""
    try:
        base = linked(diagram)
    except DiagramError:
        base = None  # The rows may supply what it lacks.
    if base and all(isinstance(column, np.ndarray) and column.dtype.kind in "fiu" for column in columns.values()):
        table = np.hstack([np.zeros((count, 0)), *(column.reshape(count, -1) for column in columns.values())])
        if placement := _placement(base, {path: column.shape[1:] for path, column in columns.items()}, table):
            return [Group(placement.model, np.arange(count), placement.positions, table[:, placement.sources])]
    return row_by_row(diagram, columns, range(count))


def _placement(base: Linked, shapes: dict[str, tuple[int, ...]], table: Floats) -> _Placement | None:
    known, key = _placements.setdefault(base, {}), tuple(shapes.items())
    least, most = table.min(axis=0), table.max(axis=0)
    if (found := known.get(key)) and (found.least <= least).all() and (most <= found.most).all():
        return found
    if not np.isfinite(most - least).all():
        return None
    wider = found and _probe(base, shapes, np.minimum(least, found.least), np.maximum(most, found.most))
    if found := wider or _probe(base, shapes, least, most):
        known[key] = found
    return found


def _probe(base: Linked, shapes: dict[str, tuple[int, ...]], least: Floats, most: Floats) -> _Placement | None:
    """Link the diagram at a few points, to learn whether every parameter that changes is a plain copy of an element.

    That is the usual case, in which a million rows then cost no more than these few.
    """
    inside = least + np.random.default_rng(0).uniform(0.1, 0.9, least.size) * (most - least)
    points, models = np.stack([inside, least, most]), list[Linked]()
    for point in points:
        parts = np.split(point, np.cumsum([np.prod(shape, dtype=int) for shape in shapes.values()]))
        values = {path: part.reshape(shape)[()] for (path, shape), part in zip(shapes.items(), parts, strict=False)}
        try:
            models.append((models[0] if models else base).varied(base.diagram.with_parameters(values)))
        except DiagramError:
            return None
        if models[-1].structure is not models[0].structure:
            return None
    numbers = np.stack([model.numbers for model in models])
    changes = (numbers != numbers[0]).any(axis=0)
    if any(changes[cells(leaf)].any() for leaf, _, structural in models[0].system.parameters.values() if structural):
        return None
    elements = {tuple(values): element for element, values in enumerate(points.T.tolist())}
    sources = [elements.get(tuple(values), -1) for values in numbers[:, changes].T.tolist()]
    return (
        None if -1 in sources else _Placement(models[0], least, most, np.flatnonzero(changes), np.array(sources, int))
    )


def row_by_row(diagram: Diagram, columns: Columns, wanted: Iterable[int]) -> list[Group]:
    members: dict[tuple[Any, ...], tuple[Linked, list[int], list[Floats]]] = {}
    errors, model = [], None
    for row in wanted:
        try:
            values = overrides(columns, row)
            model = model.varied(diagram.with_parameters(values)) if model else linked(diagram, values)
        except DiagramError as error:
            errors.append(error)
            continue
        _, rows, numbers = members.setdefault((model.structure, *model.system.rates), (model, [], []))
        rows.append(row)
        numbers.append(model.numbers)
    if not members:
        raise errors[0]
    groups = []
    for model, rows, numbers in members.values():
        positions = np.flatnonzero(np.any(np.array(numbers) != model.numbers, axis=0))
        groups.append(Group(model, np.array(rows), positions, np.array([each[positions] for each in numbers])))
    return groups
