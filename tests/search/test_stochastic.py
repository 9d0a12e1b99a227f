"""SPSA, finite differences and set-based search: by hand, on the tanker, and on instinct against learning."""

import numpy as np
import pytest
from search.problems import GAINS, side_by_side, tanker

from loopwright.library.search import SPSA, FiniteDifferences, Search, SetBasedSearch, Space, minimize

PLANE = Space([-10, -10], 10)


def first_gradient(kind, seed):
    search = Search(PLANE, kind(gain=1, delay=0, probe=1), start=(2, 2), seed=seed)
    search.tell((search.ask() ** 2).sum(axis=1))
    return tuple(2 - search.current[0])


def test_gradients_by_hand():
    assert {first_gradient(SPSA, seed) for seed in range(20)} == {(8, 8), (0, 0)}
    assert first_gradient(FiniteDifferences, 0) == (4, 4)


def test_gains_and_probes_decay():
    asked, j = [], np.arange(1, 6)
    method = SPSA(iterations=5, gain=0.5, delay=3, probe=2)
    outcome = minimize(lambda x: asked.append(x[0]) or x[0], Space(-10, 10), method, start=0)
    assert outcome.history.path[:5, 0] == pytest.approx(-np.cumsum(0.5 / (3 + j) ** 0.602))
    assert np.abs(np.subtract(asked[:10:2], asked[1::2])) == pytest.approx(4 / j**0.101)
    assert (outcome.iterations, outcome.evaluations, asked[-1]) == (5, 11, outcome.history.path[-1, 0])


def test_a_probe_outside_the_box_is_never_the_answer():
    outcome = minimize(lambda x: x[0], Space(0, 1), SPSA(probe=0.3, clip_probes=False))
    assert outcome.point.tolist() == [0]


def test_spsa_tunes_the_tanker_through_sensor_noise():
    noise = np.random.default_rng(0)
    method = SPSA(iterations=50, gain=(1, 500), delay=1, probe=(0.5, 50), clip_probes=False)
    outcomes = side_by_side(
        lambda x: tanker(x, noise=noise), Space([-5, -500], [-0.5, -100]), method, 200, (-0.5, -300)
    )
    costs = tanker([each.history.path[-1] for each in outcomes])
    assert np.median(costs) == pytest.approx(0.752, abs=0.003)
    assert np.mean(costs < 1.01) > 0.9  # 95% of 50 reference runs.


def test_set_based_search_tunes_the_tanker():
    method = SetBasedSearch(members=4, iterations=40, scatter=(0.5, 50), mutation=1, mutants="one")
    costs = np.array([each.cost for each in side_by_side(tanker, GAINS, method, 100)])
    assert np.median(costs) == pytest.approx(0.751, abs=0.002)
    assert np.mean(costs < 0.84) > 0.94  # The worst of 50 reference runs.


@pytest.mark.parametrize(("mutants", "redrawn"), [("one", 0), ("each", 0.2)])
def test_a_set_scatters_around_its_best(mutants, redrawn):
    method = SetBasedSearch(members=4000, scatter=0.01, mutation=0.2, mutants=mutants)
    search = Search(Space([-1000, -1000], 1000, integer=[False, True]), method, start=(3, 7))
    search.tell(np.arange(4000))
    moves = search.ask() - (3, 7)
    near = np.abs(moves).max(axis=1) <= 1
    assert moves[0].tolist() == [0, 0] and 1 - near.mean() == pytest.approx(redrawn, abs=0.025)
    assert moves[near, 0].std() == pytest.approx(0.01, rel=0.05) and set(moves[near, 1]) == {-1, 0, 1}


def lifetimes(creatures, deviation, rng):
    """The cost of estimating 2 by the mean of the last n noisy values, with the instinct x0 for those before birth."""
    instinct, memory = creatures[:, :1], creatures[:, 1:].astype(int)
    errors = np.hstack([np.tile(instinct - 2, 20), rng.normal(0, deviation, (len(creatures), 200))])
    sums = errors.cumsum(axis=1)
    estimates = (sums[:, 20:] - np.take_along_axis(sums, np.arange(20, 220) - memory, axis=1)) / memory
    return (0.01 * memory + 0.05 * np.exp(-100 * (instinct - 2) ** 2))[:, 0] + (estimates**2).mean(axis=1)


def test_evolution_lengthens_memory_when_the_world_gets_noisier():
    rng, memories = np.random.default_rng(0), []
    for seed in range(5):
        method = SetBasedSearch(members=100, iterations=200, scatter=0.01, mutation=0.1)
        search = Search(Space([0, 1], [4, 20], integer=[False, True]), method, start=np.ones((100, 2)), seed=seed)
        while not search.done:
            search.tell(lifetimes(search.ask(), 0.5 if search.batches < 100 else 0.75, rng))
        memories.append(search.outcome().history.path[:, 1])
    assert np.reshape(memories, (5, 2, 100)).mean(axis=(0, 2)) == pytest.approx([4.4, 6.5], abs=0.4)
