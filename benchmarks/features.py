"""What the survey times. Each function prepares a feature at a size, untimed, and returns the work to time."""

import atexit
import os
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from itertools import count
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from workloads import RK4, assorted, pid_loop, scored_pid_loop

import loopwright as lw
from loopwright import blocks


class Feature(NamedTuple):
    group: str
    name: str
    size: int
    noun: str
    prepare: Callable


def in_scratch_folder(prepare, size):
    folder = TemporaryDirectory()
    atexit.register(folder.cleanup)
    os.chdir(folder.name)
    return prepare(size)


# Diagrams.


def on_assorted(action):
    return lambda size: partial(action, assorted(size))


def from_file(action):
    def prepare(size):
        assorted(size).save("diagram.json")
        return lambda: action(lw.load("diagram.json"))

    return prepare


def nested(size):
    diagram, inside = lw.Diagram(), assorted(10)
    for i in range(size):
        diagram.add(f"copy{i}", inside)
    return lambda: lw.simulate(diagram, 1, **RK4)


def overriding(size):
    diagram, values = assorted(size), count(2)
    lw.simulate(diagram, 0.01, **RK4)
    return lambda: lw.simulate(diagram, 0.01, parameters={"pid0.kp": next(values)}, **RK4)


# Runs.


def solving(solver, **options):
    return on_assorted(lambda diagram: lw.simulate(diagram, 1, solver=solver, **options))


def alone(block, stop, **options):
    diagram = lw.Diagram()
    diagram.add("system", block)
    return lambda: lw.simulate(diagram, stop, **options)


def heat(size):
    """A rod cut into `size` cells: stiff, with a banded Jacobian."""
    rate = f"{size**2} * diff(diff(concatenate([[1], x, [0]])))"
    return alone(blocks.Equations(states={"x": np.zeros(size)}, derivatives={"x": rate}), 1)


def bouncing(heights, stop):
    bounce = {"when": "h", "direction": "falling", "set": {"v": "-v"}}
    states = {"h": heights, "v": 0 * heights}
    return alone(blocks.Equations(states=states, derivatives={"h": "v", "v": -2}, events=[bounce]), stop)


def sliding(size):
    rate = "0.5 * sin(t) - sign(x)"
    return alone(blocks.Equations(states={"x": np.linspace(0.1, 2, size)}, derivatives={"x": rate}), 10)


def side_by_side(section, stop, **options):
    """Feedback loops with different gains. `section` gives the blocks from the error back to the sum."""

    def prepare(size):
        diagram = lw.Diagram()
        r = diagram.add("r", blocks.Sine(omega=1))
        for i, share in enumerate(np.linspace(0.5, 1, size).tolist()):
            signal = error = diagram.add(f"error{i}", blocks.Sum(signs="+-"))
            for block in section(share):
                signal = signal >> block
            (r, signal) >> error
        return lambda: lw.simulate(diagram, stop, **options)

    return prepare


def lag():
    return blocks.TransferFunction(num=[1], den=[1, 1])


def delayed(share):
    return [blocks.TransportDelay(delay=share), lag()]


def algebraic(share):
    return [blocks.Gain(k=share), blocks.Math(function="tanh")]


def relayed(share):
    return [blocks.Relay(on_above=share / 10, off_below=-share / 10, on=2, off=-2), lag()]


def sampled(share):
    return [blocks.ZeroOrderHold(sample_time=round(share, 3) / 10), lag()]


def wide_loop(size):
    diagram = lw.Diagram()
    r, squash = diagram.add("r", blocks.Sine(omega=np.arange(size))), diagram.add("f", blocks.Math(function="tanh"))
    np.full((size, size), 0.5 / size) @ (r - squash) >> squash
    return lambda: lw.simulate(diagram, 1, times=np.linspace(0, 1, 1001))


def hits(size):
    diagram = pid_loop().with_parameters({"pid.sample_time": 0.001})
    return lambda: lw.simulate(diagram, size / 1000, record=["plant.y"])


def calling_python(size):
    diagram = pid_loop().replace(
        "limit", blocks.PythonFunction(function=lambda u: min(max(u, -2), 2), sample_time=0.001)
    )
    return lambda: lw.simulate(diagram, size / 1000, record=["plant.y"], **RK4)


def playing(size):
    t = np.linspace(0, 10, size)
    diagram = pid_loop().replace("r", blocks.Samples(times=t, values=np.sin(t)))
    return lambda: lw.simulate(diagram, 10, record=["plant.y"])


def stepping(size):
    diagram = pid_loop().replace("r", blocks.Inport())

    def work():
        stepper = lw.Stepper(diagram, record=["plant.y"], **RK4)
        for _ in range(size):
            stepper.step(r=1.0)

    return work


def resuming(size):
    diagram = assorted(size)
    lw.simulate(diagram, 0.01, **RK4)

    def work():
        lw.simulate(diagram, 0.01, **RK4).snapshot.save("snapshot.json")
        lw.simulate(diagram, 0.02, resume=lw.Snapshot.load("snapshot.json"), **RK4)

    return work


# Many runs, and fits.


def sweeping(path, values, **options):
    def prepare(size):
        diagram, rows = scored_pid_loop(), {path: values(size)}
        return lambda: lw.sweep(diagram, rows, 5, times=[5], record=["cost.y"], **options)

    return prepare


def fitting(method, **structure):
    def prepare(size):
        x = np.random.default_rng(0).uniform(-2, 2, (size, 2))
        model = lw.library.TakagiSugeno.grid(-2, 2, [4, 4], **structure)
        return lambda: lw.library.fit(model, x, np.sin(x[:, 0]) * x[:, 1], method=method)

    return prepare


# Records.


def recording(size):
    diagram = pid_loop()
    return lambda: lw.simulate(diagram, size / 1000, **RK4)


def recording_between(size):
    diagram, times = pid_loop(), np.linspace(0, 20, size)
    return lambda: lw.simulate(diagram, times=times)


def on_record(action):
    return lambda size: partial(action, recording(size)())


def reading_csv(size):
    recording(size)().save("record.csv")
    return lambda: blocks.Samples(file="record.csv")


def command(arguments, on_pid_loop=False):
    def prepare(size):
        (pid_loop() if on_pid_loop else assorted(size)).save("diagram.json")
        line = [sys.executable, "-m", "loopwright", *arguments.format(size=size, stop=size / 1000).split()]
        return lambda: subprocess.run(line, check=True, stdout=subprocess.DEVNULL)

    return prepare


_RUN = "diagram.json --solver rk4 --step 0.001"
_LONG_RUN = f"run {_RUN} --stop {{stop}} --out r.csv --plot r.png"
_SWEEP = f"sweep {_RUN} --stop 5 --vary pid.kp=1:5:{{size}} --out s.csv"
_GROUPS = {
    "Diagrams": [
        ("build", 200, "blocks", lambda size: partial(assorted, size)),
        ("check", 200, "blocks", on_assorted(lw.Diagram.check)),
        ("draw .svg", 50, "blocks", on_assorted(lambda diagram: diagram.draw("diagram.svg"))),
        ("describe", 200, "blocks", on_assorted(lw.Diagram.describe)),
        ("run subsystems", 20, "of 10 blocks", nested),
        ("override one parameter", 200, "blocks", overriding),
    ],
    "JSON": [
        ("save", 200, "blocks", on_assorted(lambda diagram: diagram.save("diagram.json"))),
        ("load", 200, "blocks", from_file(lambda diagram: diagram)),
        ("load and run", 200, "blocks", from_file(lambda diagram: lw.simulate(diagram, 1, **RK4))),
        ("snapshot and resume", 200, "blocks", resuming),
    ],
    "Solvers": [
        *((f"solver {name}", 50, "blocks", solving(name, step=0.001)) for name in ("euler", "rk4")),
        *((f"solver {name}", 50, "blocks", solving(name)) for name in ("rk45", "dop853", "stiff", "auto")),
        ("stiff rod", 100, "states", heat),
        ("hits under auto", 10_000, "hits", hits),
        ("many rates", 10, "rates", side_by_side(sampled, 10)),
        ("events of one ball", 1000, "events", lambda size: bouncing(np.ones(()), 2 * size)),
        ("events of many balls", 20, "balls", lambda size: bouncing(np.linspace(1, 2, size), 10)),
        ("relays", 5, "loops", side_by_side(relayed, 10)),
        ("sliding", 10, "surfaces", sliding),
        ("delays", 10, "loops", side_by_side(delayed, 20)),
        ("algebraic loops", 10, "loops", side_by_side(algebraic, 10)),
        ("one wide algebraic loop", 10, "unknowns", wide_loop),
        ("Python function", 10_000, "calls", calling_python),
        ("played samples", 10_000, "samples", playing),
        ("stepper", 2000, "steps", stepping),
    ],
    "Sweeps and fits": [
        ("sweep under rk4", 1000, "runs", sweeping("pid.kp", partial(np.linspace, 1, 5), **RK4)),
        ("sweep under auto", 1000, "runs", sweeping("pid.kp", partial(np.linspace, 1, 5))),
        ("sweep a polynomial", 1000, "runs", sweeping("plant.den", partial(np.linspace, [1, 1, 1], [1, 2, 3]), **RK4)),
        ("sweep a step's time", 1000, "runs", sweeping("r.at", partial(np.linspace, 0, 1), **RK4)),
        ("fit linear groups", 5000, "rows", fitting("least_squares")),
        ("fit all groups", 500, "rows", fitting("levenberg_marquardt", tuned="all")),
    ],
    "Records": [
        ("record every step", 100_000, "rows", recording),
        ("record given times", 100_000, "rows", recording_between),
        *((f"export {s}", 50_000, "rows", on_record(lambda r, s=s: r.save(f"r{s}"))) for s in (".csv", ".npz", ".mat")),
        ("read .csv", 50_000, "rows", reading_csv),
        ("plot .png", 50_000, "rows", on_record(lambda result: result.plot(file="plot.png"))),
        ("report", 50_000, "rows", on_record(lambda result: result.report("report.html"))),
    ],
    "Command line": [
        ("`check`", 200, "blocks", command("check diagram.json")),
        ("`draw`", 50, "blocks", command("draw diagram.json --out diagram.svg")),
        ("`run`", 200, "blocks", command(f"run {_RUN} --stop 1")),
        ("`run --out --plot`", 50_000, "rows", command(_LONG_RUN, on_pid_loop=True)),
        ("`sweep`", 100, "runs", command(_SWEEP, on_pid_loop=True)),
    ],
}
FEATURES = [Feature(group, *entry) for group, entries in _GROUPS.items() for entry in entries]
