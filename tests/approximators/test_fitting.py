"""The expected values are those of Passino's theme examples, computed separately with SciPy."""

import numpy as np
import pytest
from approximators.theme import ELEVEN_RULES, MANY_NEURONS, TWENTY_RULES, TWO_NEURONS, X, Y, neurons
from numpy.exceptions import RankWarning
from numpy.testing import assert_allclose
from scipy.optimize import least_squares

import loopwright as lw
from loopwright.library import Linear, Perceptron, Polynomial, RadialBasis, TakagiSugeno, fit
from loopwright.library.examples.learning import theme_function

BOX = {"centres": (-6, 6), "spreads": (0.1, 1)}
PARABOLA = Linear(bias=False, weights=1), [1], [0]  # Its cost is theta^2.


def test_the_theme_function():
    expected = [0.66234491, 0.67557973, 2.15000908, 3.94799090, 2.62534049, 4.83765509]
    assert_allclose(theme_function(np.array([-6, -1.5, 0, 1, 1.2, 6])), expected, rtol=1e-8)
    assert Y.sum() == pytest.approx(261.94997698, abs=1e-8)


def test_two_neurons_by_plain_and_weighted_least_squares():
    assert_allclose(fit(TWO_NEURONS, X, Y, "least_squares").flatten(), [2.58732207, 1.61251003, 0.68435506], rtol=1e-8)
    weighted = fit(TWO_NEURONS, X, Y, "least_squares", weights=0.98 ** np.arange(121)[::-1])
    assert_allclose(weighted.flatten(), [2.49689097, 1.74455467, 0.71552381], rtol=1e-8)
    assert TWO_NEURONS.with_theta([3, 1, 0.6]).errors(X, Y).mse == pytest.approx(0.0581884560, rel=1e-8)


@pytest.mark.parametrize(
    ("model", "mse"),
    [
        (TWO_NEURONS, 0.0334558430),
        (neurons(1, np.arange(-5, 6)), 0.0141939522),
        (MANY_NEURONS, 0.01045634),
        (TWENTY_RULES, 0.0048054122),
    ],
)
def test_least_squares_errors(model, mse):
    report = fit(model, X, Y, "least_squares").report
    assert report.train.mse == pytest.approx(mse, rel=5e-7)
    assert report.rank == model.size


@pytest.mark.parametrize(("model", "condition"), [(neurons(1, np.arange(-5, 6)), "8e+03"), (MANY_NEURONS, "2e+08")])
def test_condition_numbers(model, condition):
    assert f"{np.linalg.cond([model.regressor(x) for x in X]):.0e}" == condition


def test_too_many_neurons_are_reported_as_rank_deficient():
    with pytest.warns(RankWarning, match="43 of 122"):
        report = fit(neurons(1, X), X, Y, "least_squares").report
    assert report.train.mse == pytest.approx(0.005, abs=1e-3)


def test_a_rank_deficient_fit_has_the_least_norm_whatever_the_start():
    with pytest.warns(RankWarning, match="least-norm"):
        model = fit(Linear(inputs=2, weights=[9, -4, 1]), np.column_stack([X, X]), 4 * X + 1)
    assert_allclose(model.flatten(), [2, 2, 1])
    assert "of rank 2" in str(model.report)


def test_bounded_least_squares_refits_the_other_parameters():
    x = np.array([0.0, 1, 2])
    assert_allclose(fit(Linear(), x, 3 * x, bounds={"weights": (None, [1, np.inf])}).flatten(), [1, 2])
    assert_allclose(fit(Linear(), x, 3 * x, bounds={"weights": ([-9, 1], [9, 1])}).flatten(), [2.4, 1])


def test_frozen_groups_keep_their_values():
    model = fit(RadialBasis(centres=[0], spreads=1, biases=2, tuned=["weights"]), X, 2 + 3 * np.exp(-(X**2) / 2))
    assert (model.report.method, model.biases) == ("least_squares", 2)
    assert_allclose(model.weights, [[3]])


@pytest.mark.parametrize(
    ("options", "iterates"),
    [
        ({"step": 0.1, "momentum": 0.5}, [0.8, 0.54, 0.302]),
        ({"step": 0.25, "diminishing": True}, [0.5, 0.375, 0.3125]),
        ({"step": 0.25, "bounds": {"weights": (0.2, None)}}, [0.5, 0.25, 0.2]),
    ],
)
def test_steepest_descent_by_hand(options, iterates):
    history = fit(*PARABOLA, "steepest_descent", iterations=3, **options).report.history
    assert_allclose(np.sqrt(history), [1, *iterates], rtol=1e-14)


@pytest.mark.parametrize("batch_size", [1, 8])
def test_mini_batches_reach_an_exact_fit_and_follow_their_seed(batch_size):
    def slope_and_intercept(passes, seed):
        x = X[::6] / 6
        options = {"step": 0.3, "batch_size": batch_size, "iterations": passes, "seed": seed}
        return fit(Linear(), x, 2 * x - 1, "steepest_descent", **options).flatten().tolist()

    assert_allclose(slope_and_intercept(100, 0), [2, -1], atol=1e-7)
    assert slope_and_intercept(1, 0) == slope_and_intercept(1, 0) != slope_and_intercept(1, 1)


@pytest.mark.parametrize(
    ("options", "reason", "iterations"),
    [
        ({"step_tolerance": 1}, "step", 1),
        ({"gradient_tolerance": 1 / 16}, "gradient", 3),
        ({"iterations": 7}, "iterations", 7),
    ],
)
def test_stopping_rules(options, reason, iterations):
    report = fit(*PARABOLA, "steepest_descent", step=0.25, **options).report
    assert (report.stopped_by, report.iterations) == (reason, iterations)


def test_a_rising_validation_error_stops_the_fit_at_its_best():
    model = fit(*PARABOLA, "steepest_descent", step=0.25, validation=([1], [0.25]), patience=3, test=([2], [0]))
    assert (model.report.stopped_by, model.report.iterations, model.flatten()[0]) == ("validation", 5, 0.25)
    assert (model.report.validation, model.report.test) == ((0, 0), (0.25, 0.5))


def test_levenberg_marquardt_with_fixed_damping():
    history = fit(ELEVEN_RULES, X, Y, "levenberg_marquardt", damping=0.5, bounds=BOX, iterations=15).report.history
    expected = [6.627768184, 0.01765605375, 0.01182297676, 0.008574645722, 0.02814129204, 0.01061986192]
    assert_allclose(history[[0, 1, 2, 5, 12, 15]], expected, rtol=5e-7)
    assert list(1 + np.flatnonzero(np.diff(history[:13]) > 0)) == [7, 8, 10, 11, 12]


def test_thirteen_points_are_overfitted():
    options = {"damping": 0.5, "bounds": BOX, "iterations": 12, "test": (X, Y)}
    report = fit(ELEVEN_RULES, X[::10], Y[::10], "levenberg_marquardt", **options).report
    assert report.train.mse == pytest.approx(3.5e-5, abs=5e-7)
    assert report.test.mse == pytest.approx(0.1177, abs=5e-5)


def test_the_default_damping_never_raises_the_cost_and_keeps_to_the_bounds():
    model = fit(ELEVEN_RULES, X, Y, "levenberg_marquardt", bounds=BOX)
    assert np.all(np.diff(model.report.history) < 0)
    assert model.report.train.mse < 0.1 * 0.008574645722
    assert 0.1 <= model.spreads.min() <= model.spreads.max() <= 1


@pytest.mark.parametrize("method", ["gauss_newton", "levenberg_marquardt"])
def test_nonlinear_fits_agree_with_scipy(method):
    y = 2 * np.exp(-0.5 * ((X - 0.7) / 1.3) ** 2) + np.random.default_rng(0).normal(0, 0.05, len(X))
    expected = least_squares(lambda p: p[2] * np.exp(-0.5 * ((X - p[0]) / p[1]) ** 2) - y, [0, 1, 1], ftol=1e-15).x
    model = fit(RadialBasis(centres=[0], spreads=1, weights=1), X, y, method)
    assert_allclose(model.replace(tuned="all").flatten(), expected, rtol=1e-6)


def test_several_outputs_are_fitted_together():
    x = np.random.default_rng(0).normal(size=(30, 2))
    y = np.column_stack([x[:, 0] * x[:, 1], 1 - x[:, 1] ** 2])
    assert_allclose(fit(Polynomial(inputs=2, outputs=2), x, y).predict(x), y, atol=1e-12)


def test_scaling_makes_a_fit_independent_of_units():
    far = 1e6 + 1e3 * X
    fits = [fit(Perceptron(hidden=[4]), x, Y, scale=True, iterations=10).predict(x) for x in (X, far)]
    assert_allclose(*fits, atol=1e-7)
    assert np.mean((fits[1] - Y) ** 2) < 0.05


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_levenberg_marquardt_does_not_depend_on_the_unit_of_y(unit):
    plain, scaled = (fit(ELEVEN_RULES, X, k * Y, iterations=10).predict(X) / k for k in (1, unit))
    assert_allclose(scaled, plain, atol=1e-8)


def test_scaling_leaves_sets_where_they_were_laid():
    plain, scaled = (fit(ELEVEN_RULES, X + 1, Y, "least_squares", scale=scale) for scale in (False, True))
    assert_allclose(scaled.predict(X), plain.predict(X), atol=1e-6)
    assert_allclose(scaled.centres, (plain.centres - 1) / 6, atol=1e-15)


def test_the_short_form_drops_into_a_diagram():
    x = np.linspace(-2, 3, 60)
    model = fit(TakagiSugeno.grid(lower=[-2], upper=[3], counts=[6]), x, np.sin(x), method="levenberg_marquardt")
    diagram = lw.Diagram()
    diagram.add("t", lw.blocks.Clock()) >> diagram.add("model", model)
    result = lw.simulate(diagram, stop=3, times=np.linspace(0, 3, 7))
    assert_allclose(result["model.y"], np.sin(result.t), atol=1e-4)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"y": np.where(X[17] == X, np.nan, Y)}, "Row 17 of 'y'"),
        ({"x": np.where(X[3] == X, np.inf, X)}, "Row 3 of 'x'"),
        ({"y": Y[1:]}, r"\(121,\) and 'y' has shape \(120,\)"),
        ({"x": np.zeros((121, 2))}, r"shape \(121, 2\).*change the approximator's 'inputs'"),
        ({"x": [], "y": []}, "at least one"),
        ({"x": ["a"] * 121}, "real numbers"),
        ({"weights": X}, "Row 0 of 'weights'"),
        ({"weights": [1, 2]}, "one for each sample"),
        ({"validation": (X, Y[1:])}, "'validation y' has shape"),
        ({"test": X}, "must be a pair"),
        ({"method": "levenberg"}, "Did you mean 'levenberg_marquardt'"),
        ({"dampng": 1}, "Did you mean 'damping'"),
        ({"bounds": {"spread": (0, 1)}}, "Did you mean 'spreads'"),
        ({"bounds": {"spreads": (1, 0.5)}}, "above its upper"),
        ({"bounds": {"spreads": ([1, 2], None)}}, r"shape \(1, 11\)"),
        ({"model": ELEVEN_RULES.replace(tuned="all"), "method": "least_squares"}, "linear in the tuned groups"),
        ({"model": Linear(), "method": "steepest_descent", "step": 10}, "smaller step"),
        ({"model": Perceptron(hidden=[200, 200])}, "batch_size"),
        ({"model": TakagiSugeno}, "takes an approximator"),
    ],
)
def test_bad_fits_are_refused(changes, words):
    with pytest.raises(lw.LoopwrightError, match=words):
        fit(**{"model": ELEVEN_RULES, "x": X, "y": Y} | changes)
