import numpy as np
import pytest
from approximators.theme import MANY_NEURONS, TWENTY_RULES, TWO_NEURONS, X, Y
from numpy.testing import assert_allclose

import loopwright as lw
from loopwright import blocks, library
from loopwright.library import GradientDescent, Learner, Linear, Parameters, RecursiveLeastSquares
from loopwright.library.examples.learning import theme_function


def played(rows):
    return blocks.Samples(times=np.arange(len(rows)), values=rows, interpolation="hold", sample_time=1)


def teaching(model, x, y, update=None, **options):
    diagram = lw.Diagram(simulation={"stop": len(x)})
    samples = tuple(diagram.add(name, played(rows)) for name, rows in {"x": x, "y": y}.items())
    samples >> diagram.add("learner", Learner(approximator=model, update=update or RecursiveLeastSquares(), **options))
    return diagram


def taught(*args, **options):
    return lw.simulate(teaching(*args, **options)).final["learner.theta"]


def lessons(model, xs, ys, times, update=None):
    """theta at some times, in a run for each row of data."""
    diagram, rows = teaching(model, xs[0], ys[0], update), {"x.values": xs, "y.values": ys}
    return lw.sweep(diagram, rows, times=times, record=["learner.theta"])["learner.theta"]


def random_plane(samples, inputs, outputs=()):
    random = np.random.default_rng(0)
    return random.normal(size=(samples, inputs)), random.normal(size=(samples, *outputs))


def fed(parameters, **updates):
    diagram = lw.Diagram()
    theta = diagram.add("theta", parameters)
    for port, values in updates.items():
        for value in values:
            value >> theta[port]
    return diagram


def test_rates_are_summed_and_bounds_hold():
    diagram = fed(Parameters(initial=[0, 1], upper=[5, 2]), rate=[[1, 2], [0.5, 0]])
    assert_allclose(lw.simulate(diagram, stop=2).final["theta.theta"], [3, 2])


@pytest.mark.parametrize(("port", "expected"), [("rate", 3), ("increment", 30)])
def test_a_subsystem_s_sample_time_keeps_the_speed_of_a_rate(port, expected):
    diagram = lw.Diagram()
    diagram.add("law", fed(Parameters(), **{port: [3]}).as_subsystem(sample_time=0.1))
    assert lw.simulate(diagram, stop=1).final["law/theta.theta"] == pytest.approx(expected)


def test_rates_and_increments_add_up():
    diagram = fed(Parameters(sample_time=0.5), rate=[4], increment=[1, 0.25])
    assert lw.simulate(diagram, stop=1).final["theta.theta"] == 6.5


def test_two_approximators_share_a_group_by_a_wire():
    diagram, model = lw.Diagram(), library.RadialBasis(centres=[0], spreads=1)
    centres = 1 >> diagram.add("centres", Parameters(initial=[[0]])).rate
    for name, weight in {"a": 1, "b": 2}.items():
        centres >> (0 >> diagram.add(name, model.replace(weights=weight))).centres
    final = lw.simulate(diagram, stop=2).final
    assert_allclose([final["a.y"], final["b.y"]], np.exp(-2) * np.array([1, 2]))


@pytest.mark.parametrize(
    ("wires", "words"),
    [
        ([("phi", "model.theta")], "takes parameters, but 'phi.phi' carries regressor"),
        ([("theta", "model.theta"), ("weights", "model.weights")], "also part of 'theta'"),
        ([("theta", "model.weights")], r"takes shape \(1, 2\)"),
    ],
)
def test_wrong_wires_are_refused(wires, words):
    diagram = lw.Diagram()
    1 >> diagram.add("model", Linear())
    1 >> diagram.add("phi", library.Regressor(approximator=Linear()))
    diagram.add("theta", Parameters(initial=[0, 0]))
    diagram.add("weights", Parameters(initial=[[0, 0]]))
    for wire in wires:
        diagram.connect(*wire)
    with pytest.raises(lw.DiagramError, match=words):
        diagram.check()


def test_one_pass_of_recursive_least_squares_over_the_theme_function():
    assert_allclose(taught(TWO_NEURONS, X, Y), [2.58705491, 1.61018333, 0.68470167], rtol=1e-8)


@pytest.mark.parametrize(("inputs", "outputs"), [(1, 1), (3, 2), (60, 1)])
def test_recursive_least_squares_equals_the_weighted_batch_answer(inputs, outputs):
    x, y = random_plane(80, inputs, (outputs,))
    weights = 0.97 ** np.arange(80)[::-1]
    expected = np.linalg.solve(x.T * weights @ x + 0.97**80 / 5 * np.eye(inputs), x.T * weights @ y)
    update = RecursiveLeastSquares(forgetting=0.97, covariance=5)
    theta = taught(Linear(inputs=inputs, outputs=outputs, bias=False), x, y.squeeze(), update)
    assert_allclose(theta, expected.T.ravel(), atol=1e-10)


def test_a_reset_starts_afresh_from_the_present_parameters():
    (x, y), model = random_plane(20, 2), Linear(inputs=2)
    halfway = model.with_theta(taught(model, x[:10], y[:10]))
    assert_allclose(taught(model, x, y, RecursiveLeastSquares(reset_every=10)), taught(halfway, x[10:], y[10:]))
    diagram = teaching(model, x, y)
    inside = diagram["learner"].open()
    inside.add("alarm", blocks.Pulse(at=10, width=1, sample_time=1)) >> inside.handle("update").reset
    wired = lw.simulate(diagram.replace("learner", inside)).final["learner.theta"]
    assert_allclose(wired, taught(halfway, x[10:], y[10:]))


LINE_RESULTS = {
    1: (0.5965, 0.0033, 0.0109, [0.18318634, 0.99965384]),
    0.98: (0.2694, 0.0027, 0.0097, [-0.11496081, 1.00048223]),
    0.95: (0.1197, 0.0010, 0.0064, [-0.37795509, 1.00433312]),
    0.7: (0.0184, 0.0002, 0.0031, [-0.52655020, 1.00566886]),
}


@pytest.mark.parametrize("forgetting", LINE_RESULTS)
def test_the_time_varying_line(forgetting):
    slope_error, deviation, intercept_error, final = LINE_RESULTS[forgetting]
    result = lw.simulate(lw.example("time_varying_line"), parameters={"forgetting": forgetting})
    assert_allclose(result.final["learner.theta"], final, rtol=0, atol=1e-8)

    slope, x = np.sin(0.01 * np.arange(1, 1001)), np.random.default_rng(0).uniform(-1, 1, (60, 1000))
    theta = lessons(Linear(), x, slope * x + 1, np.arange(101, 1001), RecursiveLeastSquares(forgetting=forgetting))
    errors = np.mean(abs(theta - np.column_stack([slope[100:], np.ones(900)])), axis=1)
    # Three standard errors of the difference between two means of 60, and the rounding of the expected value.
    margins = 3 * np.sqrt(2 / 60) * np.array([deviation, np.std(errors, axis=0)[1]]) + 5e-5
    assert np.all(abs(np.mean(errors, axis=0) - [slope_error, intercept_error]) < margins)


@pytest.mark.parametrize(
    ("model", "percentiles"), [(MANY_NEURONS, [0.0202, 0.0209, 0.0226]), (TWENTY_RULES, [0.0059, 0.0065, 0.0115])]
)
def test_learning_the_theme_function_from_noisy_samples(model, percentiles):
    random = np.random.default_rng(0)
    x = random.uniform(-6, 6, (100, 300))
    thetas = lessons(model, x, theme_function(x) + random.uniform(-0.15, 0.15, x.shape), [300])[:, 0]
    errors = np.array([model.with_theta(theta).errors(X, Y).mse for theta in thetas])
    assert np.median(errors) == pytest.approx(percentiles[1], rel=0.06)
    assert np.mean((percentiles[0] < errors) & (errors < percentiles[2])) > 0.75


@pytest.mark.parametrize("resting", ["0", "1", "1000"])
def test_forgetting_survives_a_million_samples_without_excitation(resting):
    diagram = lw.Diagram()
    equations = {
        "x": f"where(t < 1e6, {resting} * [1, 0.3, 0], [sin(t), cos(2.1 * t), sin(0.7 * t)])",
        "y": "where(t < 1e6, x @ [1, 1, 1], x @ [2, -3, 0.5])",
    }
    source = diagram.add("source", blocks.Equations(outputs=equations, sample_time=1))
    learner = Learner(approximator=Linear(inputs=3, bias=False), update=RecursiveLeastSquares(forgetting=0.9))
    (source.x, source.y) >> diagram.add("learner", learner)
    result = lw.simulate(diagram, stop=10**6 + 500, times=[10**6 - 1, 10**6 + 500])
    assert abs(result["learner.error"][0]) < 1e-6
    assert_allclose(result["learner.theta"][1], [2, -3, 0.5], atol=1e-6)


@pytest.mark.parametrize(("normalised", "momentum"), [(False, 0), (True, 0), (False, 0.6)])
def test_gradient_descent_follows_its_recursion(normalised, momentum):
    x, y = random_plane(50, 4)
    theta = change = np.zeros(4)
    for phi, target in zip(x, y, strict=True):
        change = 0.05 * (target - phi @ theta) * phi / (1e-6 + phi @ phi if normalised else 1) + momentum * change
        theta = np.clip(theta + change, -0.1, None)
    update = GradientDescent(gain=0.05, normalised=normalised, momentum=momentum)
    assert_allclose(taught(Linear(inputs=4, bias=False), x, y, update, lower=-0.1), theta, atol=1e-13)


def test_centres_and_spreads_can_learn_in_the_loop():
    x = np.random.default_rng(0).uniform(-2, 2, 3000)
    model = library.RadialBasis(centres=[0], spreads=1, weights=1, tuned="all")
    theta = taught(model, x, 2 * np.exp(-2 * (x - 0.4) ** 2), GradientDescent(gain=0.05))
    assert_allclose(theta, [0.4, 0.5, 2], atol=1e-6)


def test_a_plant_is_identified_before_and_after_it_changes():
    theta = lw.simulate(lw.example("plant_identification"), times=[200, 400])["learner.theta"]
    assert_allclose(theta, [[1.5, -0.7, 0.5], [1.5, -0.7, 1]], atol=1e-7)


def test_learning_goes_on_from_where_a_run_ended():
    x, y = random_plane(30, 2)
    first = lw.simulate(teaching(Linear(inputs=2), x[:15], y[:15]))
    kept = library.learned(first)["learner"]
    second = teaching(Linear(inputs=2), x[15:], y[15:]).replace("learner", kept)
    assert_allclose(lw.simulate(second).final["learner.theta"], taught(Linear(inputs=2), x, y), atol=1e-13)


def test_a_frozen_diagram_keeps_what_was_learned_in_a_file(tmp_path):
    result = lw.simulate(lw.example("plant_identification"))
    library.learned(result, frozen=True).save(tmp_path / "kept.json")
    again = lw.simulate(lw.load(tmp_path / "kept.json"))
    assert np.all(again["learner.theta"] == result.final["learner.theta"])
    assert again["plant.y"][0] == 0
    assert lw.simulate(library.learned(result, all_states=True))["plant.y"][0] == result.final["plant.y"] != 0


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: RecursiveLeastSquares(forgetting=1.1), "forgetting"),
        (lambda: RecursiveLeastSquares(covariance=0), "must be positive"),
        (lambda: RecursiveLeastSquares(upper=1), "below 'covariance'"),
        (lambda: GradientDescent(gain=-1), "not be negative"),
        (lambda: taught(Linear(), X, Y, RecursiveLeastSquares(covariance=[1, 2, 3])), r"shape \(2,\)"),
        (lambda: taught(Linear(), X, np.ones((121, 2))), "needs a row of phi"),
        (lambda: taught(Linear(), np.ones((121, 2)), Y), "1 input"),
        (lambda: taught(Linear(), X, Y, lower=1), "within its bounds"),
        (lambda: library.learned(lw.Diagram()), "takes the result of one run"),
        (lambda: library.freeze(Linear()), "takes a diagram"),
        (lambda: fed(Parameters(), increment=[1]).check(), "sample_time"),
    ],
)
def test_bad_learners_are_refused(make, words):
    with pytest.raises(lw.LoopwrightError, match=words):
        make()
