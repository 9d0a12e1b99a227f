"""The arguments that several commands take, and how their text is read."""

import json
import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

import loopwright as lw
from loopwright.errors import LoopwrightError, suggest
from loopwright.solver.designs import MAX_VALUES
lazy from loopwright.library.examples import MODULES

Source = Annotated[str, Argument(metavar="DIAGRAM", help="A JSON file, or the name of an example.")]
Overrides = Annotated[
    list[str] | None, Option("--set", metavar="PATH=VALUE", help="Change a parameter, as in pid.kp=3. Repeatable.")
]
Stop = Annotated[str | None, Option(metavar="TIME", help="The time at which the run ends.")]
Solver = Annotated[str | None, Option(metavar="NAME", help="auto, euler, rk4, rk45, dop853 or stiff.")]
Step = Annotated[str | None, Option(metavar="TIME", help="The fixed step, or the longest of an adaptive solver.")]
Rtol = Annotated[float | None, Option(help="The relative tolerance of adaptive solvers.")]
Atol = Annotated[float | None, Option(help="Their absolute tolerance.")]
Seed = Annotated[int | None, Option(help="The seed of all noise.")]
Recorded = Annotated[
    list[str] | None, Option(metavar="SIGNAL", help="Record only these. Repeatable, or a list with commas.")
]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Plot to a .png, .svg or .pdf file.")]


def open_diagram(source: str, overrides: Iterable[str] | None = None, **settings: Any) -> lw.Diagram:
    """The file of that name, or else the example, with the `--set` options and the settings that are not None."""
    diagram = _load(source).with_parameters({path: parse_value(text) for path, text in assignments(overrides).items()})
    given = {name: parse_value(v) if isinstance(v, str) else v for name, v in settings.items() if v is not None}
    diagram.simulation = diagram.simulation.updated(given)
    return diagram


def _load(source: str) -> lw.Diagram:
    if os.path.isfile(source):
        return lw.load(source)
    if source in MODULES:
        return lw.example(source)
    if os.path.exists(source) or Path(source).suffix or os.sep in source:
        return lw.load(source)
    nearby = sorted(path.name for path in Path().glob("*.json"))
    raise LoopwrightError(f"There is no file or example '{source:.100}'. {suggest(source, [*MODULES, *nearby])}")


def assignments(texts: Iterable[str] | None) -> dict[str, str]:
    pairs = [text.partition("=") for text in texts or ()]
    for path, sign, value in pairs:
        if not path.strip() or not value.strip():
            raise LoopwrightError(f"Cannot read '{path}{sign}{value}'. Write a path and a value, as in pid.kp=3.")
    return {path.strip(): value.strip() for path, _, value in pairs}


def parse_value(text: str) -> Any:
    """JSON, a number, or a list with commas and no brackets. Anything else stays text, such as clamping or 1/60."""
    for attempt in (text, f"[{text}]"):
        with suppress(ValueError, RecursionError):
            return json.loads(attempt)
    with suppress(ValueError):
        return [float(part) for part in text.split(",")] if "," in text else float(text)
    return text


def parse_values(text: str) -> list[Any]:
    """Values with commas between them, or FIRST:LAST:COUNT for evenly spaced ones."""
    if text.count(":") == 2 and "{" not in text:
        first, last, count = map(parse_value, text.split(":"))
        numeric = all(isinstance(end, int | float) and abs(end) < 1e300 for end in (first, last))
        if not numeric or not isinstance(count, int) or not 0 < count <= MAX_VALUES // 100:
            raise LoopwrightError(f"Cannot read '{text}'. Write FIRST:LAST:COUNT, as in 0:1:11, for up to a million.")
        values = np.linspace(float(first), float(last), count)
        return [int(value) for value in values] if (values % 1 == 0).all() else values.tolist()
    with suppress(ValueError, RecursionError):
        return list(json.loads(f"[{text}]"))
    return [parse_value(part.strip()) for part in text.split(",")]


def split_names(texts: Iterable[str] | None) -> list[str] | None:
    """At the commas that are not within an index such as [0,1]."""
    return [name.strip() for text in texts for name in re.split(r",(?![^\[]*\])", text)] if texts else None


def check_target(path: Path | None, suffixes: Sequence[str]) -> None:
    """Refuse a file that could not be written, before the work that would fill it."""
    if path is None:
        return
    if path.suffix.lower() not in suffixes:
        raise LoopwrightError(f"Cannot tell what to write to '{path}'. End the name with {' or '.join(suffixes)}.")
    if os.path.isdir(path) or not os.path.isdir(path.parent):
        reason = "it is a folder" if os.path.isdir(path) else f"there is no folder '{path.parent}'"
        raise LoopwrightError(f"Cannot write '{path}': {reason}.")
