from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import loopwright as lw
from loopwright import library
from loopwright.library import FuzzySystem, Linear, Perceptron, Polynomial, RadialBasis, TakagiSugeno

POINTS = np.random.default_rng(0).uniform(-1, 1, (7, 2))
STRUCTURES = {
    "linear": Linear(inputs=3, outputs=2),
    "polynomial": Polynomial(inputs=2, degree=3, shift=[0.1, 0.2], scale=2),
    "perceptron": Perceptron(inputs=2, hidden=[4, 3], outputs=2),
    "wide perceptron": Perceptron(hidden=[50], activation="logistic", output_activation="tanh"),
    "bumps": RadialBasis.grid(-1, 1, [3, 2], biases=0),
    "scattered bumps": RadialBasis.scattered(POINTS, [0.5, 0.8], normalised=True, outputs=2),
    "grid rules": TakagiSugeno.grid(-1, 1, [3, 3], premise_inputs=[2, 0], consequent_inputs=[1], outputs=2),
    "uneven rules": TakagiSugeno.grid(-1, 1, [4, 1, 2]),
    "scattered rules": TakagiSugeno.scattered(POINTS, 0.7),
    "triangles": FuzzySystem.grid(-1, 1, [3, 4], defuzzification="centre_of_gravity"),
    "trapezoids": FuzzySystem.grid(-1, 1, [3, 3], sets="trapezoidal", conjunction="product", outputs=2),
    "bells": FuzzySystem.grid(-1, 1, [3, 2], sets="gaussian", defuzzification="centre_of_gravity"),
}
every_structure = pytest.mark.parametrize("model", STRUCTURES.values(), ids=STRUCTURES)


def filled(model):
    return model.with_theta(np.random.default_rng(1).normal(size=model.size))


def inputs_for(model, rows=5):
    return np.random.default_rng(2).uniform(-1.2, 1.2, (rows, model.input_count))


@every_structure
def test_compiled_outputs_match_numpy_and_survive_a_file(model, tmp_path):
    model, x = filled(model), inputs_for(model)
    diagram = lw.Diagram()
    diagram.add("u", lw.blocks.Constant(value=x[0])) >> diagram.add("model", model)
    diagram.save(tmp_path / "model.json")
    expected = [model.evaluate(row) for row in x]
    assert_allclose(model.predict(x), expected, atol=1e-13)
    assert_allclose(lw.simulate(lw.load(tmp_path / "model.json"), stop=1).final["model.y"], expected[0], atol=1e-13)


@every_structure
def test_the_regressor_matches_central_differences(model):
    model, u = filled(model).replace(tuned="all"), inputs_for(model)[0]
    theta = model.flatten()

    def output(change):
        return model.evaluate(u, model.unflatten(theta + change))

    differences = [(output(step) - output(-step)) / 2e-6 for step in 1e-6 * np.eye(model.size)]
    assert_allclose(model.regressor(u), np.transpose(differences), atol=1e-7)


@every_structure
def test_a_linear_structure_is_its_regressor_times_theta(model):
    model, u = filled(model), inputs_for(model)[0]
    assert np.allclose(model.regressor(u) @ model.flatten(), model.evaluate(u)) == model.is_linear()


def test_wing_rock_regressor_order():
    x = np.array([0.4, -0.3, 0.7])
    mu = np.array([np.exp(-((x[0] - a) ** 2 + (x[1] - b) ** 2) / 8) for a, b in product([-2, 0, 2], repeat=2)])
    model = TakagiSugeno.grid(-2, 2, [3, 3], spreads=2, inputs=3)
    assert_allclose(model.regressor(x), np.outer([1, *x], mu / mu.sum()).ravel(), rtol=1e-13)


def test_a_grid_of_243_rules_gives_the_critic_study_s_first_control():
    consequents = 0.1 * np.sin(np.arange(2 * 6 * 243) + 1).reshape(2, 6, 243)
    model = TakagiSugeno.grid(-1, 1, [3] * 5, 0.42466090014401, outputs=2, constant="last", consequents=consequents)
    z = [0.3, -0.2, 0.1, 1.5 * np.sin(1), 1.5 * np.cos(2)]
    assert_allclose(model.predict(z)[0], [-0.058905958485, -0.031666811696], rtol=0, atol=1e-12)


def test_scattered_rules_on_a_grid_equal_the_grid():
    grid = filled(TakagiSugeno.grid(-1, 1, [3, 2], spreads=[0.4, 0.9]))
    scattered = TakagiSugeno.scattered(list(product([-1, 0, 1], [-1, 1])), [0.4, 0.9], consequents=grid.consequents)
    assert_allclose(scattered.predict(POINTS), grid.predict(POINTS), atol=1e-14)


def test_closed_forms():
    assert Polynomial(inputs=2).regressor([2, 3]).tolist() == [1, 2, 3, 4, 6, 9]
    assert Polynomial(powers=[[3, 0], [1, 2]]).regressor([2, 3]).tolist() == [8, 18]
    assert Linear(inputs=2, upper=[1, 9], shift=1, scale=[1, 4]).regressor([2, 3]).tolist() == [0, 0.5, 1]
    assert_allclose(RadialBasis(centres=[0, 1], spreads=[1, 2]).regressor(3), np.exp([-4.5, -0.5]))
    layers = {"weights1": 2, "biases1": -1, "weights": 3, "biases": 4}
    x = np.array([-1e4, -3, 0.2, 1e4])
    neuron = Perceptron(hidden=[1], activation="logistic", parameters=layers)
    assert_allclose(neuron.predict(x), 3 * expit(2 * x - 1) + 4)
    assert_allclose(neuron.replace(activation="relu").predict(x), 3 * np.maximum(2 * x - 1, 0) + 4)


def test_centre_of_gravity_matches_integration_of_the_cut_triangles():
    table, widths = np.random.default_rng(3).uniform(0.5, 2, (2, 3, 3))
    model = FuzzySystem.grid(-1, 1, [3, 3], table=table, widths=widths, defuzzification="centre_of_gravity")
    strengths = np.minimum.outer([0, 0.7, 0.3], [0.6, 0.4, 0])
    y = np.linspace(-1, 4, 50_001)
    cut = np.clip(1 - abs(y - table[..., None]) / (widths[..., None] / 2), 0, strengths[..., None])
    assert model.evaluate([0.3, -0.6]) == pytest.approx(np.sum(cut * y) / np.sum(cut), abs=1e-7)


def test_triangles_interpolate_and_trapezoids_have_plateaus():
    x, table = np.linspace(-3, 3, 61), [2, -1, 5]
    assert_allclose(FuzzySystem.grid(-1, 1, 3, table=table).predict(x), np.interp(x, [-1, 0, 1], table), atol=1e-14)
    steps = np.interp(x, [-0.75, -0.25, 0.25, 0.75], [2, -1, -1, 5])
    assert_allclose(FuzzySystem.grid(-1, 1, 3, sets="trapezoidal", table=table).predict(x), steps, atol=1e-14)


@pytest.mark.parametrize("far", [50, 1e5, 1e17, 1e300])
@pytest.mark.parametrize(
    "model",
    [
        TakagiSugeno.grid(-1, 1, 3, consequent_inputs=[]),
        TakagiSugeno.scattered([-1, 0, 1], 0.1, consequent_inputs=[]),
        RadialBasis.grid(-1, 1, 3, normalised=True),
        FuzzySystem.grid(-1, 1, 3, sets="gaussian", shoulders=False, defuzzification="centre_of_gravity"),
    ],
)
def test_far_inputs_give_the_nearest_rule(model, far):
    model = model.with_theta([7, 8, 9])
    assert_allclose(model.predict([-far, far]), [7, 9])
    assert np.isfinite(model.replace(tuned="all").regressor(far)).all()


def test_no_rule_firing_gives_zero():
    assert FuzzySystem.grid(-1, 1, 3, spreads=0.2, table=5).predict([0.5, 0.1]).tolist() == [0, 5]


def test_clipping_holds_only_the_premise_inputs():
    model = filled(TakagiSugeno.grid(-1, 1, 3, clip=True, premise_inputs=[1]))
    assert model.evaluate([5, 4]) == model.evaluate([5, 1]) != model.evaluate([1, 1])


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: TakagiSugeno.grid(-1, 1, [10] * 12), "1,000,000,000,000 rules"),
        (lambda: TakagiSugeno.grid(-1, 1, [10] * 7), "80,000,140 parameters"),
        (lambda: FuzzySystem(centres=np.zeros((40, 3))), "limit is 10,000,000"),
        (lambda: Perceptron(hidden=[10**6, 10**6]), "limit is 10,000,000"),
        (lambda: Polynomial(inputs=30, degree=30), "monomials"),
        (lambda: TakagiSugeno.grid(1, -1, 3), "lower below upper"),
        (lambda: TakagiSugeno.grid([0, 0], [1, 1, 1], 3), "one for each input"),
        (lambda: TakagiSugeno.grid(0, 1, 2.5), "whole numbers"),
        (lambda: TakagiSugeno.grid(0, 1, 3, spreads=0), "spreads must be positive"),
        (lambda: TakagiSugeno.grid(0, 1, 3, spreads=[1, 2]), "2 spreads for 1 input"),
        (lambda: TakagiSugeno.grid(0, 1, 3, consequents=[1, 2, 3]), r"shape \(1, 2, 3\)"),
        (lambda: TakagiSugeno.grid(0, 1, 3, inputs=2, consequent_inputs=[2]), "inputs are 0 to 1"),
        (lambda: TakagiSugeno.grid(0, 1, 3, premise_inputs=[0, 1]), "a row for each input"),
        (lambda: TakagiSugeno(tuned=["centers"]), "Did you mean 'centres'"),
        (lambda: TakagiSugeno.scattered([[0, 1], [2]]), "rows of equal length"),
        (lambda: Perceptron(parameters={"weights2": 0}), "no group 'weights2'"),
        (lambda: Linear(inputs=2).predict(np.zeros((4, 3))), r"shape \(4, 3\)"),
        (lambda: Linear().with_theta([1, 2, 3]), "hold 2 numbers"),
    ],
)
def test_bad_structures_are_refused(make, words):
    with pytest.raises(lw.LoopwrightError, match=words):
        make()


def test_a_curve_shows_the_function_and_its_data(tmp_path):
    model = filled(TakagiSugeno.grid(-1, 1, 3))
    curve, dots = model.plot(tmp_path / "curve.png", data=([0, 2], [1, 3])).lines
    assert_allclose(curve.get_ydata(), model.predict(curve.get_xdata()))
    assert dots.get_xydata().tolist() == [[0, 1], [2, 3]]
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")


def test_a_surface_shows_the_chosen_inputs():
    axes = Linear(inputs=3, weights=[1, 100, 2, 0]).plot(inputs=[2, 0], over=(0, [1, 1, 5]), at=[0, 1, 0])
    assert (axes.get_xlabel(), axes.get_xlim(), axes.get_ylim()) == ("u[2]", (0, 5), (0, 1))
    assert (axes.collections[0].zmin, axes.collections[0].zmax) == (100, 111)


def test_the_plot_of_sets_has_a_line_for_each():
    panels = library.FuzzySystem.grid(-1, 1, [3, 5]).plot_sets().axes
    assert [len(axes.lines) for axes in panels] == [3, 5]
    assert_allclose(sum(line.get_ydata() for line in panels[1].lines), 1)
