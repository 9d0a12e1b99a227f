"""The commands that look at a diagram without running it."""

from pathlib import Path
from typing import Annotated

from typer import Option

from loopwright.cli import options
from loopwright.cli.terminal import counted, say
from loopwright.diagrams.linking import link


def check(source: options.Source, overrides: options.Overrides = None) -> None:
    """Find the problems of a diagram without running it."""
    diagram = options.open_diagram(source, overrides)
    system = link(diagram)
    counts = [counted(len(system.flat.parts), "block")]
    counts += [counted(system.sizes["stage"], "continuous state"), counted(len(system.rates), "sample rate")]
    counts += [counted(len(system.loops), "algebraic loop")] if system.loops else []
    say(f"{diagram.name or source}: no problems ({', '.join(counts)})")


def draw(
    source: options.Source,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A .svg, .png, .pdf, .dot, .mmd or .txt file. Without it, print text.")
    ] = None,
    opened: Annotated[
        list[str] | None, Option("--open", metavar="PATH", help="Show the inside of a subsystem. Repeatable.")
    ] = None,
    open_all: Annotated[bool, Option("--open-all", help="Show the inside of every subsystem.")] = False,
    overrides: options.Overrides = None,
) -> None:
    """Draw a diagram."""
    diagram, levels = options.open_diagram(source, overrides), open_all or options.split_names(opened) or False
    if out is None:
        say(diagram.describe(levels).rstrip())
        return
    diagram.draw(out, levels)
    say(f"Wrote {out}")
