"""The `loopwright` command. Each command imports what it needs, so that the others start quickly."""

import sys
from collections.abc import Sequence

import typer

from loopwright.cli import catalogue, inspecting, running, study, tuning
from loopwright.cli.terminal import complain
from loopwright.errors import LoopwrightError

app = typer.Typer(
    help="Simulate block diagrams. A DIAGRAM is a JSON file, or the name of a bundled example.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in (
    running.run,
    running.sweep,
    tuning.tune,
    inspecting.check,
    inspecting.draw,
    catalogue.blocks,
    catalogue.examples,
    catalogue.schema,
    study.dhp_study,
):
    app.command()(command)


def main(arguments: Sequence[str] | None = None) -> None:
    """Exits with 0, with 1 if a diagram, a file or a run is at fault, or with 2 if the command line is."""
    try:
        app(arguments, prog_name="loopwright")
    except LoopwrightError as error:
        complain(f"Error: {error}")
        sys.exit(1)
    except MemoryError:
        complain("Error: there is not enough memory. Record fewer signals, or make the run shorter.")
        sys.exit(1)
