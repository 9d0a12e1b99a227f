"""The blocks one by one, and what they say to bad input."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import solve_ivp

import loopwright as lw
from loopwright import blocks, library
from loopwright.library import Actor, Critic, Episodes, Linear, PlantModel, QuadraticUtility, critic_loop
from loopwright.library.critics import RandomLevels, tracking_design

PENDULUM = blocks.Equations(inputs=["u"], states={"a": 0, "w": 0}, derivatives={"a": "w", "w": "u * cos(t) - sin(a)"})
DOUBLING = blocks.Equations(inputs=["u"], states={"x": 0}, updates={"x": "2 * x + u"}, sample_time=1)


def run(block, stop=1, **inputs):
    diagram = lw.Diagram()
    it = diagram.add("it", block)
    for name, value in inputs.items():
        diagram.add(name, blocks.Constant(value=value)) >> it[name]
    return lw.simulate(diagram, stop=stop, engine="numpy" if stop == 1 else "native")


def test_model_of_a_continuous_plant_holds_the_input():
    exact = solve_ivp(lambda t, x: [x[1], 0.4 * np.cos(t) - np.sin(x[0])], (1, 2), [1, -0.5], rtol=1e-12, atol=1e-12)
    errors = [
        run(PlantModel(plant=PENDULUM, substeps=n, sample_time=1), x=[1, -0.5], u=0.4)["it.next"][-1] - exact.y[:, -1]
        for n in (10, 20)
    ]
    assert np.linalg.norm(errors[0]) / np.linalg.norm(errors[1]) == pytest.approx(2**4, rel=0.1)


def test_model_of_a_sampled_plant_makes_the_plants_own_step():
    plant = PENDULUM.replace(sample_time=1, initial=[1, -0.5], lower={"w": -0.7})
    reached = run(plant, u=0.4)
    predicted = run(PlantModel(plant=plant, sample_time=1), x=[1, -0.5], u=0.4)["it.next"][0]
    assert_allclose(predicted, [reached["it.a"][-1], reached["it.w"][-1]], rtol=1e-15)
    assert predicted[1] == -0.7


def test_episodes_end_by_length_or_by_limit():
    result = run(Episodes(plant=DOUBLING, hits=4, lower=0, upper=1, limit=4, initial=0.1, sample_time=1), 4000, u=0)
    x, ongoing = result["it.x"], result["it.ongoing"].astype(bool)
    starts = np.flatnonzero(~ongoing)
    assert x[0] == 0.1
    assert_array_equal(x[ongoing], 2 * x[np.flatnonzero(ongoing) - 1])
    assert_array_equal(np.diff(starts), np.where(x[starts[:-1]] > 0.5, 3, 4))
    assert_allclose(np.quantile(x[starts], [0, 0.5, 1]), [0, 0.5, 1], atol=0.05)


def test_random_levels_are_one_reference_seen_twice():
    rows = run(RandomLevels(hits=5, lower=[-1, 2], upper=[1, 3], sample_time=1), 5000)["it.y"]
    assert_array_equal(rows[:-1, 1], rows[1:, 0])
    assert_array_equal(np.flatnonzero(np.diff(rows[:, 0, 0])) + 2, np.arange(5, 5001, 5))
    assert_allclose([rows.min(axis=(0, 1)), rows.max(axis=(0, 1))], [[-1, 2], [1, 3]], atol=0.02)


@pytest.mark.parametrize(("Q", "expected"), [(2, 20), ([1, 2], 19), ([[1, 0.5], [0.5, 2]], 16)])
def test_utility(Q, expected):
    result = run(QuadraticUtility(Q=Q, R=0.25), x=[1, 3], reference=2, u=[2, 4])
    assert result.final["it.y"] == expected + 5


APPROXIMATORS = {
    "perceptron": lambda outputs: library.Perceptron(inputs=2, outputs=outputs, hidden=[4], tuned="all"),
    "radial basis": lambda outputs: library.RadialBasis.grid(-1, 1, [2, 2], outputs=outputs, tuned="all"),
    "takagi-sugeno": lambda outputs: library.TakagiSugeno.grid(-1, 1, [2, 2], outputs=outputs, tuned="all"),
}


def slope(function, at, step=1e-4):
    return np.array([function(at + step * unit) - function(at - step * unit) for unit in np.eye(len(at))]) / (2 * step)


@pytest.mark.parametrize("method", ["dhp", "hdp", "gdhp"])
@pytest.mark.parametrize("structure", APPROXIMATORS)
def test_one_step_descends_the_losses_by_central_differences(structure, method):
    rng = np.random.default_rng(1)
    policy, value = APPROXIMATORS[structure](1), APPROXIMATORS[structure](2 if method == "dhp" else 1)
    policy, value = (each.with_theta(rng.uniform(0.5, 1, each.size)) for each in (policy, value))
    updates = {"x": "[x[1] * cos(x[0]), tanh(u) - x[0]]"}
    plant = blocks.Equations(inputs=["u"], states={"x": [0.3, -0.4]}, updates=updates, sample_time=1)
    critic = Critic(approximator=value, method=method, gains=1, discount=0.9, balance=0.3)
    loop = critic_loop(plant, Actor(approximator=policy, gains=1), critic, QuadraticUtility(R=0.5))
    x = np.array([0.3, -0.4])

    def step(x, theta):
        u = policy.evaluate(x, policy.unflatten(theta))
        return x @ x + 0.5 * u * u, np.array([x[1] * np.cos(x[0]), np.tanh(u) - x[0]])

    held_slope = value.evaluate(step(x, policy.flatten())[1])

    def cost(x, theta=None):
        utility, reached = step(x, policy.flatten() if theta is None else theta)
        return utility + 0.9 * (held_slope @ reached if method == "dhp" else value.evaluate(reached))

    value_target, slope_target = cost(x), slope(cost, x)

    def loss(theta):
        def estimate(x):
            return value.evaluate(x, value.unflatten(theta))

        if method == "dhp":
            return np.sum((estimate(x) - slope_target) ** 2) / 2
        share = 1 if method == "hdp" else 0.3
        return (
            share * (estimate(x) - value_target) ** 2 + (1 - share) * np.sum((slope(estimate, x) - slope_target) ** 2)
        ) / 2

    result = lw.simulate(loop, stop=1, engine="numpy")
    for name, model, descended in (("controller", policy, lambda theta: cost(x, theta)), ("critic", value, loss)):
        found = model.flatten({group: result[f"{name}/{group}_gradient.y"][0] for group in model.shapes()})
        assert_allclose(found, slope(descended, model.flatten()), rtol=1e-6, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("lender", ["actor", "critic"])
def test_each_network_moves_a_shared_group_only_by_its_own_use_of_it(lender):
    """An HDP critic's `cost` depends on the shared centres directly too, which is no concern of the actor's."""
    fuzzy = library.TakagiSugeno.grid(-1, 1, 3, consequents=[[0.1, 0.5, -0.3], [0.2, -0.1, 0.4]])

    def moves(of_actor, of_critic):
        actor = Actor(approximator=fuzzy, gains={"centres": 0.1}, **of_actor)
        critic = Critic(approximator=fuzzy, method="hdp", gains={"centres": 0.2}, **of_critic)
        loop = critic_loop(DOUBLING.replace(initial=0.3), actor, critic, QuadraticUtility())
        states = lw.simulate(loop, stop=1, engine="numpy").states
        return [value - fuzzy.centres for name, value in states.items() if name.endswith("centres.theta")]

    roles = [{"lends": ["centres"]}, {"borrows": ["centres"]}]
    (together,), apart = moves(*(roles if lender == "actor" else roles[::-1])), moves({}, {})
    assert np.all(np.abs(apart) > 1e-6)
    assert_allclose(together, sum(apart), rtol=1e-12)


def loop_with(plant=DOUBLING, actor=None, critic=None, utility=None, **options):
    actor, critic = Actor(approximator=Linear(), **actor or {}), Critic(**{"approximator": Linear()} | (critic or {}))
    return critic_loop(plant, actor, critic, utility or QuadraticUtility(), **options)


def rewired(target, source):
    loop = loop_with()
    loop.disconnect(target)
    loop.connect(source, target)
    return loop


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: loop_with(actor={"gains": {"weight": 1}}), "Did you mean 'weights'"),
        (lambda: loop_with(actor={"gains": -1}), "not negative"),
        (lambda: loop_with(actor={"lower": {"weights": [1, 2, 3]}}), r"'lower.weights' has shape \(3,\)"),
        (lambda: loop_with(critic={"borrows": ["weights"]}), "'controller' does not lend"),
        (lambda: loop_with(critic={"approximator": Linear(outputs=2)}), "one for each state"),
        (lambda: loop_with(critic={"approximator": Linear(outputs=2), "method": "hdp"}), "one output"),
        (lambda: loop_with(critic={"method": "adhdp"}, model=PlantModel(plant=DOUBLING)), "no use for a model"),
        (lambda: loop_with(utility=QuadraticUtility(Q=[1, 2, 3])), r"'Q' has shape \(3,\)"),
        (lambda: loop_with(library.CartPole()), "sample_time=0.02"),
        (lambda: loop_with(sample_time=2), "another sample_time"),
        (lambda: loop_with(timing="later"), "'now' or 'next'"),
        (lambda: rewired("controller.cost", "utility.y"), "takes cost, but 'utility.y' carries utility"),
        (lambda: rewired("critic.next_x", "controller.u"), "takes state, but 'controller.u' carries action"),
        (lambda: PlantModel(plant=blocks.Gain()), "states of its own"),
        (lambda: tracking_design(case=9), "from 1 to 8"),
        (lambda: tracking_design(sets="pour"), "Did you mean 'poor'"),
        (lambda: run(QuadraticUtility(R=1), x=1), "Wire the action"),
        (lambda: run(QuadraticUtility(), x=1, reference=[1, 2]), "only 1 states"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises(lw.DiagramError, match=message):
        build().check()
