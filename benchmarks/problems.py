"""What every contestant shares: the sizes of the workloads, and their right answers. It needs only NumPy."""

from functools import partial

import numpy as np

STEP, RUNS, DHP_STEPS = 1e-3, 1000, 240_000


def gains(runs=RUNS):
    return np.linspace(0.5, 5, runs)


def chain_start(lags, stirred):
    """From rest, most of a long chain stays near zero, where tanh is cheap. Stirred, none of it does."""
    return np.cos(np.arange(lags)) if stirred else np.zeros(lags)


def _chain_ends(lags, stirred=False):
    def rate(x):
        return 10 * (np.concatenate([[1], np.tanh(x[:-1])]) - x)

    x = chain_start(lags, stirred)
    for _ in range(1000):
        a = rate(x)
        b = rate(x + STEP / 2 * a)
        c = rate(x + STEP / 2 * b)
        x = x + STEP / 6 * (a + 2 * b + 2 * c + rate(x + STEP * c))
    return np.tanh(x[[9, -1]])


def _bounce_times():
    times = np.sqrt(2 * 10 / 9.81) * (2 * np.cumsum(0.8 ** np.arange(20)) - 1)
    return times[times < 10]


_WING_ROCK = [-7.965916420e-03, 1.060148605e-03, -2.025338109e-04]  # By DOP853 at rtol 1e-12.

# For each workload, its answer or how to compute it, and the absolute tolerance.
ANSWERS = {
    "pid": (1.010697427156, 1e-11),
    "multirate": (1.012791743987, 1e-11),
    "wingrock": (_WING_ROCK, 1e-6),
    "wingrock_rk45": (_WING_ROCK, 1e-6),
    "chain100": (partial(_chain_ends, 100), 1e-11),
    "chain100_stirred": (partial(_chain_ends, 100, True), 1e-11),
    "chain1000": (partial(_chain_ends, 1000), 1e-11),
    "chain1000_stirred": (partial(_chain_ends, 1000, True), 1e-11),
    "batch": (0.888597688427, 1e-11),
    "batch_two_cores": (0.888597688427, 1e-11),
    "ball": (_bounce_times, 1e-7),
    "dhp": ([-0.213815108720, 0.605048133118, -0.043203168041], 1e-9),  # After 1,000 steps; dhp.py agrees.
}


_PEER_TOLERANCES = {"multirate": 1e-3, "wingrock": 1e-5, "wingrock_rk45": 1e-5}
"""Peers differ in the order of hits, and in how they hold a bound."""


def is_right(workload, answer, of_peer=False):
    right, tolerance = ANSWERS[workload]
    right = right() if callable(right) else right
    tolerance = _PEER_TOLERANCES.get(workload, tolerance) if of_peer else tolerance
    return np.shape(answer) == np.shape(right) and bool(np.all(abs(np.subtract(answer, right)) <= tolerance))
