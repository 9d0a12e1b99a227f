"""Writing to the terminal. Text from a diagram is never read as markup or as control codes."""

import sys
from collections.abc import Iterable, Sequence

lazy from rich.console import Console
lazy from rich.table import Column, Table
lazy from rich.text import Text


def say(text: object = "") -> None:
    print(_harmless(text, sys.stdout.encoding), flush=True)


def complain(text: object) -> None:
    print(_harmless(text, sys.stderr.encoding), file=sys.stderr)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """On a terminal, long cells wrap. In a pipe, each row stays on one line."""
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    columns = (Column(Text(_harmless(heading, console.encoding)), overflow="fold") for heading in headings)
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        table.add_row(*(Text(_harmless(cell, console.encoding)) for cell in row))
    with console.capture() as capture:
        console.print(table)
    print("\n".join(line.rstrip() for line in capture.get().splitlines()), flush=True)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _harmless(text: object, encoding: str | None) -> str:
    visible = "".join(letter if letter.isprintable() or letter == "\n" else " " for letter in str(text))
    return visible.encode(encoding or "utf-8", "replace").decode(encoding or "utf-8")
