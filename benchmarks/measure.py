"""Time one workload in a process of its own, so that it starts cold and its memory is its own.

A workload is an entry of a module's WORKLOADS: a function that builds, and returns a function that runs.
"""

import json
import os
import resource
import subprocess
import sys
from importlib import import_module
from pathlib import Path
from time import perf_counter, process_time
from typing import Any, NamedTuple

import numpy as np

ENVIRONMENT = os.environ | {
    "OPENBLAS_NUM_THREADS": "1",  # Idle threads would count as CPU time.
    "OMP_NUM_THREADS": "1",
    "MPLBACKEND": "Agg",
    "PYTHONPATH": str(Path(__file__).parents[1]),
}
_MARK = "measured: "
_LONG_RUN = 1.0
"""A run of this many seconds is repeated only once."""


class Timing(NamedTuple):
    """Times are in seconds, of CPU but for `wall`, which belongs to a warm run. Memory is in MB."""

    cold: float
    """Building and the first run."""
    first: float
    warm: float
    wall: float
    peak_memory: float
    added_memory: float
    answer: Any


class Unmeasured(Exception):
    pass


def measure(module, workload, python=sys.executable, limit=120, repeat_for=0.5):
    """If the time limit cuts the repeats short, the first run stands for a warm one."""
    command = [python, __file__, module, workload, str(repeat_for)]
    try:
        output = subprocess.run(command, env=ENVIRONMENT, capture_output=True, check=True, timeout=limit).stdout
    except subprocess.TimeoutExpired as error:
        output = error.stdout or b""
    except subprocess.CalledProcessError as error:
        raise Unmeasured(f"failed: {(error.stderr.decode().strip() or str(error)).splitlines()[-1]:.200}") from None
    reports = [line.removeprefix(_MARK) for line in output.decode().splitlines() if line.startswith(_MARK)]
    if not reports:
        raise Unmeasured(f"over {limit} s")
    return Timing(*json.loads(reports[-1]))


def best(timings):
    """The least of each figure: noise only ever adds."""
    return Timing(*map(min, zip(*(timing[:-1] for timing in timings), strict=True)), timings[0].answer)


def peak_memory():
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return peak * (1 if sys.platform == "darwin" else 1024) / 1e6


def cpu_time():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return process_time() + children.ru_utime + children.ru_stime


def timed(work):
    """What `work` returns, its CPU time and its wall time."""
    cpu, wall = cpu_time(), perf_counter()
    return work(), cpu_time() - cpu, perf_counter() - wall


def _child(module, workload, repeat_for):
    build = import_module(module).WORKLOADS[workload]
    memory = peak_memory()
    run, building, _ = timed(build)
    answer, first, wall = timed(run)
    timing = Timing(
        building + first, first, first, wall, peak_memory(), peak_memory() - memory, np.asarray(answer).tolist()
    )
    print(_MARK + json.dumps(timing), flush=True)
    spent, repeats = 0.0, 0
    while repeat_for and (spent < repeat_for or (repeats < 3 and timing.warm < _LONG_RUN)):
        again, cpu, wall = timed(run)
        np.testing.assert_allclose(again, timing.answer, rtol=1e-9, atol=1e-12, err_msg="A repeat gave another answer.")
        timing = timing._replace(warm=min(timing.warm, cpu), wall=min(timing.wall, wall))
        spent, repeats = spent + max(cpu, 1e-3), repeats + 1
    print(_MARK + json.dumps(timing), flush=True)


if __name__ == "__main__":
    _child(sys.argv[1], sys.argv[2], float(sys.argv[-1]))
