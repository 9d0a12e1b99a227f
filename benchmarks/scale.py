"""The start-up time, and how time and memory grow with the blocks, the steps and the runs."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import workloads
from measure import ENVIRONMENT, best, measure
from tables import against, figure

import loopwright as lw

_IMPORT = "from time import process_time as now; start = now(); import loopwright; print(now() - start)"
_GROWTH = {"blocks": (200, 2000), "steps": (10**6, 10**7), "runs": (1000, 10_000)}


def long_run(steps, **options):
    run = workloads.last(workloads.pid_loop(), "plant.y", steps / 1000, **workloads.RK4, **options)
    return lambda: np.testing.assert_allclose(run(), 1, atol=1e-9) or 0


def from_file(build):
    """The file is written by a diagram that is never linked, so the run starts as cold as a user's."""
    folder = TemporaryDirectory()
    build().save(Path(folder.name, "large.json"))
    return lambda: len(lw.simulate(lw.load(Path(folder.name, "large.json")), 1, **workloads.RK4).t)


WORKLOADS = {
    **{f"{n} blocks": partial(workloads.chain, n // 2, stirred=True) for n in _GROWTH["blocks"]},
    **{f"{n} steps": partial(long_run, n) for n in _GROWTH["steps"]},
    **{f"{n} runs": partial(workloads.batch, n) for n in _GROWTH["runs"]},
    "first dhp step": partial(workloads.dhp, 1),
    "sparse record": partial(long_run, 10**8, times=np.linspace(0, 10**5, 1001)),
    "chain": partial(from_file, partial(workloads.lag_chain, 5000, stirred=True)),
    "assorted": partial(from_file, partial(workloads.assorted, 10_000)),
}


def rows(rounds):
    def row(title, value, target):
        return [title, against(value, target), figure(target)]

    def timing(name, rounds=rounds, **options):
        return best([measure("scale", name, limit=600, **options) for _ in range(rounds)])

    imports = [float(subprocess.check_output([sys.executable, "-c", _IMPORT], env=ENVIRONMENT)) for _ in range(5)]
    yield row("`import loopwright`, s", min(imports), 0.5)
    yield row("dhp, from the import to its first step, s", timing("first dhp step").cold, 1.5)
    for noun, sizes in _GROWTH.items():
        small, large = (timing(f"{size} {noun}") for size in sizes)
        for field, meaning in (("cold", "cold time"), ("warm", "warm time"), ("added_memory", "added memory")):
            growth = getattr(large, field) / getattr(small, field)
            yield row(f"From {sizes[0]:,} to {sizes[1]:,} {noun}: growth of the {meaning}", growth, 12)
    yield row("10^8 steps, 1,001 of them recorded: peak MB", timing("sparse record", 1, repeat_for=0).peak_memory, 300)
    for kind in ("chain", "assorted"):
        large = timing(kind, 1, repeat_for=0)
        yield row(f"10,000 blocks, {kind}: load, compile and 1,000 steps, s", large.first, 30)
        yield row(f"10,000 blocks, {kind}: peak MB, with every signal recorded", large.peak_memory, 1000)
