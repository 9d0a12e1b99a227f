import numpy as np
import pytest
from search.problems import FIELD, hills, tanker

from loopwright.errors import LoopwrightError
from loopwright.library import search
from loopwright.library.surfaces import Surface
from loopwright.solver import designs

SQUARE = designs.factorial({"a": (0, 1), "b": (0, 1)})


def rows(design):
    return np.column_stack(list(design.values()))


def test_the_three_tanker_optima():
    design = designs.grid({"kp": np.linspace(-5, -0.5, 20), "kd": np.linspace(-500, -100, 20)})
    ballast, full = tanker(rows(design)), tanker(rows(design), load=(0.83, -2.88, 0.38, 1.07))
    for costs, level, lowest in [(ballast, 7, 0.751491869), (full, 9, 1.499212256), ([ballast, full], 8, 2.508720823)]:
        point, cost = Surface(design, costs).optimum()
        assert point == pytest.approx({"kp": -5 + level * 4.5 / 19, "kd": -500})
        assert cost == pytest.approx(lowest, abs=1e-8)


def test_a_plane_through_the_corners():
    fit = Surface(SQUARE, [1, 0, 3, 4]).fit(order=1)
    assert (fit.constant, *fit.gradient, fit.residual) == pytest.approx((2, 1.5, 0, 0.5))
    point, cost = Surface(SQUARE, 3 + 2 * SQUARE["a"] - SQUARE["b"]).fit(order=1).optimum()
    assert point == {"a": 0, "b": 1} and cost == pytest.approx(2)


@pytest.mark.parametrize("seed", range(24))
def test_a_quadratic_is_recovered_and_nothing_in_the_box_beats_its_optimum(seed):
    rng, scale = np.random.default_rng(seed), np.array([1e-3, 1, 500])
    curvature, slope = rng.normal(size=(3, 3)), rng.normal(size=3)
    curvature = curvature @ curvature.T if seed % 2 else curvature + 0.5 * np.eye(3)

    def cost(points):
        return ((points / scale @ curvature + slope) * points / scale).sum(axis=-1)

    design = designs.grid({name: size * np.linspace(-1, 2, 25) for name, size in zip("abc", scale, strict=True)})
    costs = cost(rows(design))
    point, lowest = Surface(design, np.where(np.arange(len(costs)) % 7, costs, np.nan)).fit().optimum()
    found = np.array(list(point.values()))
    assert lowest == pytest.approx(cost(found)) and lowest <= costs.min() + 1e-9
    assert (np.abs(found / scale - 0.5) <= 1.5 + 1e-12).all()


def test_a_failure_in_one_condition_ranks_last():
    assert Surface(SQUARE, [[-np.inf, 0, 2, 3], [0, np.nan, 2, 3]]).optimum() == ({"a": 1, "b": 0}, 4)


def test_contours_show_the_path_and_keep_names_as_text(tmp_path):
    design = designs.sobol({r"$\nonsense$": (0, 30), "y": (0, 30)}, 256)
    outcome = search.minimize(hills, FIELD, "CoordinateSearch", start=(12, 8))
    axes = Surface(design, hills(rows(design))).plot(tmp_path / "hills.svg", path=outcome)
    np.testing.assert_array_equal(axes.lines[0].get_xydata(), [(12, 8), *outcome.history.path])
    assert axes.get_xlabel() == r"$\nonsense$" and "<svg" in (tmp_path / "hills.svg").read_text()


@pytest.mark.parametrize("costs", [[1] * 9, [1, 2, 3, 4, 5, 6, 7, 8, np.nan]])
@pytest.mark.parametrize("log", [False, True])
def test_flat_and_broken_surfaces_still_plot(costs, log):
    design = designs.grid({"a": range(3), "b": range(3)})
    assert Surface(design, costs).plot(log=log).lines[-1].get_xydata().tolist() == [[0, 0]]


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda: Surface(SQUARE, [1, 2, 3]), "4 rows"),
        (lambda: Surface(SQUARE, [np.nan] * 4), "All 4 candidates diverged"),
        (lambda: Surface(SQUARE, [1, 2, 3, 4]).fit(), "at least 3 levels"),
        (lambda: Surface(SQUARE, [0, 2, 3, 4]).plot(log=True), "positive"),
        (lambda: Surface(SQUARE, [1, 2, 3, 4]).plot("surface.pgn"), "picture format"),
        (lambda: Surface(SQUARE, [1, 2, np.nan, np.nan]).plot(), "So many runs failed"),
        (lambda: Surface({"a": [1, 2]}, [1, 2]).plot(), "two variables"),
        (lambda: Surface({"a": [1, 2, 3], "b": [1, 2, 3]}, [1, 2, 3]).plot(), "one line"),
    ],
)
def test_mistakes_are_explained(mistake, words):
    with pytest.raises(LoopwrightError, match=words):
        mistake()
