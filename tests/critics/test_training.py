"""Training with tests at intervals, and the bundled examples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal
from scipy.linalg import solve_discrete_are

import loopwright as lw
from loopwright import blocks, library
from loopwright.library.critics import tracking_test, train, trials

DESIGN, TEST = lw.example("dhp_tracking"), tracking_test()
RASH = DESIGN.with_parameters({"controller.gains.consequents": 0.02})


@pytest.fixture(scope="module")
def training():
    return train(DESIGN, TEST, every=4000, stop=10_000, seed=1)


def test_scores_are_those_of_the_controller_alone_in_a_file(training, tmp_path):
    assert_array_equal(training.t, [0, 4000, 8000, 10_000])
    assert training.diverged_at is None
    assert training.scores[0] == pytest.approx(1.125)
    tracking_test(training.controller).save(tmp_path / "trained.json")
    alone = lw.simulate(lw.load(tmp_path / "trained.json"))
    assert alone.final["score.y"] == pytest.approx(training.scores[-1], rel=1e-12)
    assert_array_equal(alone.states["controller/centres.theta"], training.result.states["controller/centres.theta"])
    training.plot(tmp_path / "curve.png")
    assert (tmp_path / "curve.png").stat().st_size


def test_resumed_training_is_the_same_training(training, tmp_path):
    train(DESIGN, TEST, every=4000, stop=5000, seed=1).result.snapshot.save(tmp_path / "halfway.json")
    rest = train(DESIGN, TEST, every=4000, stop=10_000, resume=lw.Snapshot.load(tmp_path / "halfway.json"))
    assert_array_equal(rest.t, [5000, 8000, 10_000])
    assert_array_equal(rest.scores[1:], training.scores[2:])


def test_divergence_ends_training_with_its_step():
    failed = train(RASH, TEST, every=100, stop=20_000)
    sizes = abs(lw.simulate(RASH, stop=20_000, record=["plant.x"])["plant.x"]).max(axis=1)
    assert failed.diverged_at == np.flatnonzero(sizes > 100)[0] == len(sizes) - 1
    assert failed.t[-1] < failed.diverged_at <= failed.t[-1] + 100
    with pytest.raises(lw.LoopwrightError, match=f"diverged at t = {failed.diverged_at:g}"):
        _ = failed.controller


def test_overflow_counts_as_divergence_too():
    """The utility is x^2 = 10^(20 k), which first overflows at k = 16."""
    plant = blocks.StateSpace(A=1e10, B=1, initial=1, sample_time=1)
    idle = {"approximator": library.Linear(), "gains": 0}
    loop = library.critic_loop(
        plant, library.Actor(**idle), library.Critic(**idle), library.QuadraticUtility(), limit=None
    )
    test = lw.Diagram(simulation={"stop": 1})
    acting = test.add("x", blocks.Constant(value=1)) >> test.add("controller", loop["controller"]).x
    acting.u >> test.add("score", blocks.Gain())
    failed = train(loop, test, every=10, stop=100)
    assert (failed.diverged_at, failed.t.tolist()) == (16, [0, 10])
    assert trials(loop, test, [7], every=10, stop=100).diverged_at == {7: 16}


def test_a_diverged_trial_is_counted_and_spoils_no_other():
    ends = {seed: train(RASH, TEST, every=1000, stop=20_000, seed=seed).diverged_at for seed in (3, 4)}
    early, late = sorted(ends, key=ends.get)
    options = {"every": 100, "stop": ends[late] - 1}
    both = trials(RASH, TEST, [early, late], **options)
    assert both.diverged_at == {early: ends[early]}
    assert_array_equal(np.isnan(both.scores[0]), both.t >= ends[early])
    assert_array_equal(both.stable, [train(RASH, TEST, seed=late, **options).scores])


def test_a_test_that_diverges_scores_infinity_and_training_goes_on():
    strict = TEST.with_parameters({"divergence.limit": 1e-3})
    found = train(DESIGN, strict, every=500, stop=1000)
    assert_allclose(found.scores, [1.125, np.inf, np.inf])
    assert found.diverged_at is None


def test_a_run_that_starts_beyond_the_limit_has_no_scores():
    lost = DESIGN.with_parameters({"plant.initial": [200, 0, 0]})
    assert train(lost, TEST, every=100, stop=200).scores.size == 0
    assert trials(lost, TEST, [5], every=100, stop=200).diverged_at == {5: 0}


def test_training_goes_on_from_a_learned_diagram(training):
    again = train(library.learned(training.result), TEST, every=4000, stop=4000)
    assert again.scores[0] == training.scores[-1] != again.scores[1]


def lending_critic():
    actor = library.Actor(approximator=library.Linear(), borrows=["weights"])
    critic = library.Critic(approximator=library.Linear(), lends=["weights"])
    return library.critic_loop(blocks.StateSpace(A=0.5, B=1, sample_time=1), actor, critic, library.QuadraticUtility())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"every": 0}, "Make it longer"),
        ({"every": -1}, "'every' is -1"),
        ({"stop": 0}, "must be later"),
        ({"resume": "halfway.json"}, "Snapshot.load"),
        ({"test": DESIGN}, "a block 'score'"),
        ({"design": lw.Diagram()}, "nothing to test"),
        ({"design": lending_critic()}, "Let it lend that group"),
    ],
)
def test_mistakes_are_refused_before_training(mistake, message):
    with pytest.raises(lw.LoopwrightError, match=message):
        train(**{"design": DESIGN, "test": TEST, "every": 4000} | mistake)


@pytest.mark.parametrize(("name", "bound"), [("dhp_tracking", 0.11), ("dhp_moving_reference", 0.02)])
def test_examples_learn_to_track(name, bound):
    assert np.median(trials(lw.example(name), TEST, range(2), every=240_000).scores[:, -1]) < bound


def test_moving_reference_is_butterworth_noise_seen_twice():
    design = lw.example("dhp_moving_reference")
    source = lw.Diagram()
    source.add("reference", design["reference"])
    result = lw.simulate(source, stop=50_000, record=["reference.y", "reference/noise.y"])
    smooth = signal.lfilter(*signal.butter(2, 0.1), result["reference/noise.y"], axis=0)
    assert_allclose(result["reference.y"][:, 1], np.clip(smooth, -1.5, 1.5), atol=1e-12)
    assert_array_equal(result["reference.y"][1:, 0], result["reference.y"][:-1, 1])
    assert smooth.std() == pytest.approx(0.75, rel=0.03)


def upright_cart_pole(period):
    """The sampled linearisation, for a total mass of 1.1, and a pole of mass 0.1 and half length 0.5."""
    weight = 9.8 / (0.5 * (4 / 3 - 0.1 / 1.1))
    turn = -weight / 9.8 / 1.1
    a = np.array([[0, 1, 0, 0], [0, 0, -0.05 / 1.1 * weight, 0], [0, 0, 0, 1], [0, 0, weight, 0]])
    b = np.array([[0], [1 / 1.1 - 0.05 / 1.1 * turn], [0], [turn]])
    return signal.cont2discrete((a, b, np.eye(4), np.zeros((4, 1))), period)[:2]


def test_cart_pole_controller_balances_the_continuous_plant_as_well_as_lqr():
    design = lw.example("cart_pole_critic")
    learned = library.learned(lw.simulate(design, times=[0], record=["plant.x"]))["controller"]
    pole, Q, R = library.CartPole(initial=[0.8, 0, 0.25, 0]), np.diag(design["utility"].Q), design["utility"].R
    A, B = upright_cart_pole(period=0.05)
    P = solve_discrete_are(A, B, Q, R)
    lqr = learned.replace(
        approximator=library.Linear(inputs=4, bias=False, weights=-B.T @ P @ A / (R + B.T @ P @ B)), initial=None
    )

    def cost(controller):
        loop = lw.Diagram()
        plant = loop.add("plant", pole)
        action = (plant.x >> loop.add("controller", controller).x).u
        action >> plant
        result = lw.simulate(loop, stop=15, times=np.arange(301) / 20)
        assert abs(result["plant.x"][-1]).max() < 0.05
        return np.sum(result["plant.x"] @ Q * result["plant.x"]) + R * np.sum(result["controller.u"] ** 2)

    assert cost(learned) == pytest.approx(cost(lqr), rel=0.03)
