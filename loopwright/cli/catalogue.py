"""The commands that show what comes with Loopwright."""

import json
import os
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from loopwright.blocks import registry
from loopwright.cli import reference
from loopwright.cli.options import check_target
from loopwright.cli.terminal import say, show_table
from loopwright.diagrams import schema as file_schema
from loopwright.errors import LoopwrightError, suggest
from loopwright.files import write_text
lazy from loopwright.library.examples import MODULES, builder, example


def blocks(name: Annotated[str | None, Argument(help="A block type, such as PID.")] = None) -> None:
    """List the block types, or describe one."""
    kinds = registry.block_types()
    if name is None:
        show_table(("block", "what it is"), ((name, file_schema.summary(kind)) for name, kind in kinds.items()))
        return
    if name not in kinds:
        raise LoopwrightError(f"There is no block type '{name:.60}'. {suggest(name, kinds)}")
    say("\n\n".join(filter(None, [name, reference.explanation(kinds[name]), reference.ports(kinds[name])])) + "\n")
    show_table(reference.HEADINGS, reference.parameters(kinds[name], common=True))


def examples(
    name: Annotated[str | None, Argument(help="The example to copy.")] = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to. By default, NAME.json.")] = None,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """List the bundled examples, or copy one to a file to edit."""
    if name is None and out:
        raise LoopwrightError("Name the example to copy. 'loopwright examples' lists them.")
    if name is None:
        show_table(
            ("example", "what it shows"), ((name, file_schema.summary(builder(name))) for name in sorted(MODULES))
        )
        return
    diagram, path = example(name), out or Path(f"{name}.json")
    check_target(path, (".json",))
    if os.path.lexists(path) and not force:
        raise LoopwrightError(f"'{path}' exists already. Choose another name with --out, or replace it with --force.")
    diagram.save(path)
    say(f"Wrote {path}")


def schema(out: Annotated[Path | None, Option(metavar="FILE", help="Write it to a .json file.")] = None) -> None:
    """Print the JSON Schema of diagram files."""
    check_target(out, (".json",))
    text = json.dumps(file_schema.schema(), indent=1)
    if out:
        write_text(out, text + "\n")
    say(f"Wrote {out}" if out else text)
