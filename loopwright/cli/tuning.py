"""The command that tunes."""

from pathlib import Path
from time import perf_counter
from typing import Annotated

import numpy as np
from typer import Option

import loopwright as lw
from loopwright.cli import options
from loopwright.cli.options import check_target, open_diagram
from loopwright.cli.terminal import counted, say, show_table
from loopwright.errors import LoopwrightError
lazy from loopwright.library import tuning
lazy from loopwright.library.tuning import Tuner


def tune(
    source: options.Source,
    out: Annotated[Path | None, Option(metavar="FILE", help="Save the tuned diagram as .json, ready to run.")] = None,
    overrides: options.Overrides = None,
    stop: options.Stop = None,
    seed: Annotated[int | None, Option(help="The seed of the search.")] = None,
    checkpoint: Annotated[
        Path | None, Option(metavar="FILE", help="Keep the search in a .json file, and go on from it if it is there.")
    ] = None,
    history: Annotated[Path | None, Option(metavar="FILE", help="Save a row for each iteration as .csv.")] = None,
    block: Annotated[str | None, Option(metavar="NAME", help="The tuner, if the diagram has several.")] = None,
    bounds: Annotated[
        list[str] | None,
        Option(metavar="PATH=LOWER,UPPER", help="Tune this parameter of a diagram that has no tuner. Repeatable."),
    ] = None,
    cost: Annotated[str | None, Option(metavar="SIGNAL", help="With --bounds, the signal to minimise.")] = None,
    integer: Annotated[
        list[str] | None,
        Option(metavar="PATH", help="With --bounds, a path that takes only whole numbers. Repeatable."),
    ] = None,
    method: Annotated[str | None, Option(metavar="NAME", help="Another search method, such as NelderMead.")] = None,
) -> None:
    """Search for the parameters that minimise a cost, and print them."""
    for path, suffix in ((out, ".json"), (checkpoint, ".json"), (history, ".csv")):
        check_target(path, (suffix,))
    if out and checkpoint and out.resolve() == checkpoint.resolve():
        raise LoopwrightError(f"--out and --checkpoint are both '{out}'. Give each a file of its own.")
    wraps = bounds or cost or integer
    if wraps and block:
        raise LoopwrightError("--block chooses a tuner, and --bounds makes a new one. Give one of the two.")
    if method and not wraps and (lost := [path for path in options.assignments(overrides) if ".method." in path]):
        whole = lost[0].rpartition(".")[0]
        raise LoopwrightError(f"--method would undo --set {lost[0]}. Use --set {whole}={method} in its place.")
    diagram = open_diagram(source, overrides, stop=stop)
    tuner = _wrapped(diagram, bounds, cost, integer) if wraps else tuning.find_tuner(diagram, block)
    if stop:
        tuner = tuner.replace(simulation={"stop": diagram.simulation.stop})
    if out and not bounds and out.exists() and out.resolve() == Path(source).resolve():
        raise LoopwrightError(f"The tuned diagram would replace the tuner in '{out}'. Choose another name for --out.")
    around = lw.Diagram(diagram.name, simulation=diagram.simulation)
    around.add("tuner", tuner.replace(method=options.parse_value(method)) if method else tuner)
    began = perf_counter()
    tuned = tuning.tune(around, seed=seed, checkpoint=checkpoint)
    work = f"{counted(tuned.outcome.iterations, 'iteration')}, {counted(tuned.outcome.evaluations, 'candidate')}"
    say(f"{diagram.name or source}: {tuner.cost} = {tuned.cost:.6g} in {perf_counter() - began:.2g} s ({work})")
    values = tuned.parameters.items()
    show_table(("parameter", "value"), ((path, np.array2string(np.array(v), precision=6)) for path, v in values))
    if out:
        tuned.diagram.save(out)
    if history:
        tuned.save_history(history)
    if out or history:
        say(f"Wrote {', '.join(str(path) for path in (out, history) if path)}")


def _wrapped(diagram: lw.Diagram, bounds: list[str] | None, cost: str | None, integer: list[str] | None) -> Tuner:
    if not bounds or not cost:
        raise LoopwrightError("Give --bounds and --cost together, as in --bounds pid.kp=0,10 --cost ise.y.")
    pairs = {path: options.parse_value(text) for path, text in options.assignments(bounds).items()}
    if odd := [path for path, pair in pairs.items() if not isinstance(pair, list) or len(pair) != 2]:
        raise LoopwrightError(f"Cannot read the bounds of '{odd[0]}'. Write two numbers, as in --bounds {odd[0]}=0,10.")
    return Tuner(diagram=diagram, bounds=pairs, cost=cost, integer=integer or [])
