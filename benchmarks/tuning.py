"""Time a genetic algorithm of 100 members and 100 generations against its 10,000 runs as one sweep.

Run `python benchmarks/tuning.py`. The loop is that of the batch workload. The two take turns, and the best time of each
counts: CPU time on one core, and wall time on all.
"""

import os

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Idle threads would count as CPU time.

from time import perf_counter, process_time

import numpy as np
from workloads import RK4, scored_pid_loop

import loopwright as lw
from loopwright import library
from loopwright.library.search import GeneticAlgorithm

MEMBERS = GENERATIONS = 100
REPEATS = 15


def candidates(tuner):
    """The gains that the search tries, in order."""
    search, objective, tried = tuner.search(), tuner.objective(), []
    while not search.done:
        tried.append(search.ask())
        search.tell(objective(tried[-1]))
    return np.concatenate(tried)[:, 0]


def timed(work, clock):
    began = clock()
    answer = work()
    return clock() - began, answer


def compare(title, workers, clock):
    loop = scored_pid_loop()
    loop.simulation = {"stop": 5, **RK4}
    method = GeneticAlgorithm(members=MEMBERS, iterations=GENERATIONS)
    tuner = library.Tuner(diagram=loop, bounds={"pid.kp": (0.5, 5)}, cost="cost.y", method=method)
    gains = {"pid.kp": candidates(tuner)}

    def search():
        return library.tune(tuner, workers=workers).cost

    def sweep():
        return lw.sweep(loop, gains, times=[5], record="cost.y", workers=workers)["cost.y"].min()

    turns = np.array([[timed(work, clock) for work in (search, sweep)] for _ in range(REPEATS)])
    (searching, found), (sweeping, lowest) = turns.min(axis=0)
    np.testing.assert_allclose(found, lowest, rtol=1e-12)
    print(f"{title}: search {searching * 1e3:.1f} ms, sweep {sweeping * 1e3:.1f} ms: {searching / sweeping:.2f} times")


if __name__ == "__main__":
    compare("One core, CPU time", 1, process_time)
    compare("All cores, wall time", None, perf_counter)
