"""Direct searches against reference paths, and SciPy's methods against SciPy."""

import numpy as np
import pytest
from scipy import optimize
from search.problems import FIELD, LOWEST, LOWEST_POINT, hills

from loopwright.library import search


@pytest.mark.parametrize(
    ("sign", "start", "point", "height"),
    [
        (-1, (15, 19), (14.97182092, 20.02815722), 4.964201625),
        (-1, (25, 9), (25.05647072, 9.94361858), 2.965006076),
        (1, (15, 6), LOWEST_POINT, LOWEST),
    ],
)
@pytest.mark.parametrize("method", [search.NelderMead(step=1, tolerance=1e-7), search.CoordinateSearch(step=1)])
def test_the_extremes_of_the_surface(method, sign, start, point, height):
    outcome = search.minimize(lambda x: sign * hills(x), FIELD, method, start=start)
    assert outcome.point == pytest.approx(point, abs=2e-6)
    assert sign * outcome.cost == pytest.approx(height, abs=1e-9)


@pytest.mark.parametrize(
    ("kind", "after_one", "after_five", "iterations"),
    [
        (search.CoordinateSearch, [13, 8], [15, 6], 41),
        (search.FactorialSearch, [13, 7], [15, 5], 37),
        (search.MultidirectionalSearch, [15, 6], [15, 5], 27),
    ],
)
def test_reference_paths(kind, after_one, after_five, iterations):
    outcome = search.minimize(hills, FIELD, kind(step=1), start=(12, 8))
    path = outcome.history.path[kind.extra_batches :]
    assert (path[0].tolist(), path[4].tolist(), outcome.iterations) == (after_one, after_five, iterations)
    assert outcome.converged and outcome.point == pytest.approx(LOWEST_POINT, abs=2e-6)

    trapped = search.minimize(hills, FIELD, kind(step=1), start=(15, 15))
    assert trapped.point == pytest.approx((19.97672, 15.02313), abs=1e-5)
    assert trapped.cost == pytest.approx(-1.911604497, abs=1e-9)


def test_the_order_that_settles_ties():
    assert search.FactorialSearch().directions(2).tolist() == [[1, 1], [1, -1], [-1, -1], [-1, 1]]
    assert search.CoordinateSearch().directions(2).tolist() == [[1, 0], [0, 1], [-1, 0], [0, -1]]


def test_coordinate_descent_follows_a_valley_one_axis_at_a_time():
    outcome = search.minimize(
        lambda x: (x[0] - 1) ** 2 + (x[0] - x[1]) ** 2, search.Space([-5, -5], 5), "CoordinateDescent", start=(4, -3)
    )
    assert outcome.converged and outcome.point == pytest.approx([1, 1], abs=1e-4)
    assert ((np.diff(outcome.history.path, axis=0) != 0).sum(axis=1) <= 1).all()


@pytest.mark.parametrize("cost", [optimize.rosen, lambda x: np.sin(40 * x).sum() + x @ x])
def test_nelder_mead_asks_for_the_points_that_scipy_does(cost):
    ours, theirs, start = [], [], np.array([-1.0, 1.5, 0.25])
    method = search.NelderMead(step=0.5, iterations=100, tolerance=0)
    search.minimize(lambda x: ours.append(x) or cost(x), search.Space([-2] * 3, 2), method, start=start)
    options = {"initial_simplex": start + 0.5 * np.eye(4, 3, -1), "maxfev": 103, "xatol": 0}
    optimize.minimize(
        lambda x: theirs.append(x) or cost(x), start, method="Nelder-Mead", bounds=[(-2, 2)] * 3, options=options
    )
    np.testing.assert_array_equal(ours, theirs)


def test_differential_evolution_finds_the_global_minimum():
    outcome = search.minimize(hills, FIELD, search.DifferentialEvolution(strategy="rand1bin"), batched=True)
    assert outcome.cost == pytest.approx(LOWEST, abs=1e-8)


def test_a_differential_trial_without_crossover_differs_from_its_own_member_in_one_variable():
    running = search.Search(search.Space(np.zeros(4), 1), search.DifferentialEvolution(crossover=0))
    members = running.ask()
    running.tell(np.arange(40))
    assert ((np.abs(running.ask() - members) > 1e-12).sum(axis=1) == 1).all()
