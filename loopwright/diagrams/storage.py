"""The diagram file: strict JSON, stable under saving and loading, and pleasant to diff."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from loopwright.blocks.samples import beside
from loopwright.blocks.types import Name
from loopwright.blocks.values import contents, explain, plain
from loopwright.diagrams.diagram import Diagram, blaming
from loopwright.diagrams.subsystem import MAX_NESTING, assemble, parse_blocks
from loopwright.errors import DiagramError
from loopwright.files import FilePath, checked_path, read_json, write_text

FORMAT = "loopwright/1"

_LINE_WIDTH = 120
_MAX_DEPTH = 2 * MAX_NESTING + 20


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    schema_address: str | None = Field(None, alias="$schema")
    format: str
    name: str = ""
    parameters: dict[Name, Any] = {}
    blocks: dict[str, Any]
    wires: list[tuple[str, str]] = []
    simulation: dict[str, Any] = {}


def load(path: FilePath) -> Diagram:
    """Read a diagram file. Nothing that the file names is run or imported."""
    with beside(checked_path(path)):
        return from_data(read_json(path))


def save(diagram: Diagram, path: FilePath) -> None:
    with beside(checked_path(path)):
        write_text(path, to_text(diagram))


def from_data(data: Any) -> Diagram:
    """A diagram from the parsed contents of a file."""
    file = _validated(data)
    diagram, problems = Diagram(file.name, file.parameters), list[str]()
    diagram.graph.graph["$schema"] = file.schema_address
    with blaming("", problems):
        diagram.simulation = file.simulation
    blocks = parse_blocks(file.blocks, problems)
    broken = file.blocks.keys() - blocks.keys()
    with blaming("", problems):
        assemble(
            diagram, blocks, [wire for wire in file.wires if broken.isdisjoint(end.partition(".")[0] for end in wire)]
        )
    for name in diagram:
        with blaming("", problems):
            diagram[name]
    if problems:
        raise DiagramError(*dict.fromkeys(problems))
    return diagram


def _validated(data: Any) -> _File:
    if not isinstance(data, dict) or data.get("format") != FORMAT:
        found = data.get("format") if isinstance(data, dict) else None
        raise DiagramError(
            f"The file has the format {found!r:.40}, and this release reads '{FORMAT}'. Upgrade, or correct it."
            if found
            else f'This is not a diagram: it has no "format": "{FORMAT}".'
        )
    if any(depth > _MAX_DEPTH for depth, _ in contents(data)):
        raise DiagramError(f"The file is nested too deeply: subsystems are limited to {MAX_NESTING} levels.")
    try:
        return _File(**data)
    except ValidationError as error:
        raise DiagramError(*(f"In the file, {problem}" for problem in explain(error, _File.model_fields))) from None


def to_data(diagram: Diagram) -> dict[str, Any]:
    blocks, problems = {}, list[str]()
    for name, block in diagram.blocks.items():
        with blaming(name, problems):
            blocks[name] = block.to_data()
    if problems:
        raise DiagramError(*problems)
    data = {
        "$schema": diagram.graph.graph.get("$schema"),
        "format": FORMAT,
        "name": diagram.name,
        "parameters": plain(diagram.parameters),
        "blocks": blocks,
        "wires": [[str(start), str(end)] for start, end in diagram.wires],
        "simulation": diagram.simulation.to_data(),
    }
    data = {key: value for key, value in data.items() if value or key in ("blocks", "wires")}
    _validated(data)  # A file that cannot be loaded must not take the place of one that can.
    return data


def to_text(diagram: Diagram) -> str:
    return _laid_out(to_data(diagram), "", spread=True) + "\n"


def _laid_out(value: Any, indent: str, spread: bool = False) -> str:
    """JSON with one block, wire or row of numbers to a line, so that a change to one is a change to one line."""
    flat = json.dumps(value, allow_nan=False, ensure_ascii=False)
    if not value or not isinstance(value, dict | list):
        return flat
    inner = indent + "  "
    fits = not spread and len(inner) + len(flat) <= _LINE_WIDTH
    if isinstance(value, list):
        if fits or not isinstance(value[0], dict | list):
            return flat
        return "[\n" + ",\n".join(inner + _laid_out(item, inner) for item in value) + f"\n{indent}]"
    if fits and "blocks" not in value:
        return flat
    lines = (
        f"{inner}{_laid_out(key, '')}: {_laid_out(item, inner, key in ('blocks', 'wires'))}"
        for key, item in value.items()
    )
    return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
