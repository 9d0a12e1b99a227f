"""On a linear plant with a quadratic cost, every method must find the solution of the Riccati equation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import solve_discrete_are
from scipy.signal import cont2discrete

import loopwright as lw
from loopwright import blocks, library
from loopwright.library import Actor, Critic, Episodes, Linear, PlantModel, Polynomial, QuadraticUtility, critic_loop

A, B = np.array([[1.05, 0.3], [-0.1, 0.9]]), np.array([[0.1], [0.6]])
Q, R = np.array([[1.0, 0.2], [0.2, 0.5]]), np.array([[0.4]])
PLANT = blocks.StateSpace(A=A, B=B, sample_time=1)


def riccati(a=A, b=B, discount=1.0):
    """P and K, where the least cost is x'Px and the best action is -Kx."""
    P = solve_discrete_are(np.sqrt(discount) * a, np.sqrt(discount) * b, Q, R)
    return P, np.linalg.solve(R + discount * b.T @ P @ b, discount * b.T @ P @ a)


def quadratic_form(size):
    unit = np.eye(size, dtype=int)
    return Polynomial(powers=[(unit[i] + unit[j]).tolist() for i, j in zip(*np.triu_indices(size), strict=True)])


def train(method, plant=PLANT, discount=1.0, utility=None, **options):
    """The matrix of the quadratic form that the critic ends with, and the actor's K."""
    size = 3 if method == "adhdp" else 2
    approximator = Linear(inputs=2, outputs=2, bias=False) if method == "dhp" else quadratic_form(size)
    critic = Critic(approximator=approximator, method=method, gains=0.05, discount=discount)
    actor = Actor(approximator=Linear(inputs=2, bias=False), gains=0.01)
    episodes = Episodes(plant=plant, hits=2, sample_time=1)
    loop = critic_loop(episodes, actor, critic, utility or QuadraticUtility(Q=Q, R=R), **options)
    states = lw.simulate(loop, stop=100_000, record=["plant.ongoing"]).states
    weights, K = states["critic/weights.theta"], -states["controller/weights.theta"]
    if method == "dhp":
        return weights / 2, K
    upper = np.zeros((size, size))
    upper[np.triu_indices(size)] = weights[0]
    return (upper + upper.T) / 2, K


def assert_solves(found, expected):
    for matrix, solution in zip(found, expected, strict=True):
        assert_allclose(matrix, solution, rtol=0, atol=1e-8)


@pytest.mark.parametrize("discount", [1.0, 0.8])
@pytest.mark.parametrize("method", ["dhp", "hdp", "gdhp"])
def test_critic_and_actor_converge(method, discount):
    assert_solves(train(method, discount=discount), riccati(discount=discount))


def test_action_dependent_critic_needs_no_model():
    P, K = riccati()
    both = np.hstack([A, B])
    of_state_and_action = both.T @ P @ both + np.block([[Q, np.zeros((2, 1))], [np.zeros((1, 2)), R]])
    assert_solves(train("adhdp", exploration=blocks.UniformNoise()), (of_state_and_action, K))


@pytest.mark.parametrize("method", ["dhp", "hdp"])
def test_cost_on_the_next_state_leaves_out_the_present_one(method):
    P, K = riccati()
    assert_solves(train(method, timing="next"), (P - Q, K))


def test_continuous_plant_is_learned_as_sampled():
    """Runge-Kutta steps are exact for a double integrator, but an Euler step is not."""
    a, b = np.array([[0.0, 0.5], [0.0, 0.0]]), np.array([[0.0], [0.7]])
    held = cont2discrete((a, b, np.eye(2), np.zeros((2, 1))), 1)[:2]
    assert_solves(train("dhp", blocks.StateSpace(A=a, B=b)), riccati(*held))


def test_model_identified_from_data():
    samples = np.random.default_rng(0).normal(size=(20, 3))
    identified = library.fit(Linear(inputs=3, outputs=2), samples, samples @ np.hstack([A, B]).T)
    assert_solves(train("dhp", model=PlantModel(plant=identified)), riccati())


def test_plant_and_utility_of_ones_own():
    class Mine(lw.Block):
        u = lw.Input()
        first, second = lw.State(), lw.State()

        def updates(self, t, x, u):
            return dict(zip(("first", "second"), A @ np.stack([*x]) + B[:, 0] * u.u, strict=True))

    utility = blocks.Function(function=lambda x, u: x @ Q @ x + R[0, 0] * u**2)
    assert_solves(train("dhp", Mine(), utility=utility), riccati())
