"""What the theory promises, on plants that the approximators can represent exactly."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import loopwright as lw
from loopwright import blocks, library
from loopwright.library import (
    AffinePlant,
    DirectController,
    GradientLaw,
    IndirectController,
    LeastSquaresLaw,
    Linear,
    Polynomial,
    ReferenceModel,
    tracking_loop,
)

DRIFT = np.array([1.5, -0.5, 0.8])
TERMS = Polynomial(powers=[(1, 0), (0, 1), (2, 0)])
RICH = blocks.Equations(outputs={"y": "sin(t) + sin(2.3 * t) + 0.5 * sin(0.4 * t)"})
TIGHT = {"rtol": 1e-10, "atol": 1e-12}
DECAY = 2.0
COUPLED = [[3, 1, 0], [1, 2, 0.5], [0, 0.5, 1]]

either_scheme = pytest.mark.parametrize("scheme", [IndirectController, DirectController])
either_sign = pytest.mark.parametrize("gain", [2.0, -2.0])


def exact_loop(scheme, gain, g=None, **tuning):
    parameters = {"a": DRIFT, "b": gain}
    plant = AffinePlant(f=["x2", "a @ [x1, x2, x1**2]"], g=[0, g or "b"], parameters=parameters, initial=[0.5, 0])
    chosen = {"approximator": TERMS, "gain_bounds": sorted([gain / 4, 3 * gain]), "bandwidth": 2, "decay": DECAY}
    return tracking_loop(plant, scheme(**chosen | tuning), RICH, ReferenceModel(bandwidth=3), stop=30)


def ideal(scheme, gain):
    return np.append(DRIFT, gain) if scheme is IndirectController else np.append(-DRIFT, 1) / gain


def watched(loop, best, input_gain=1.0):
    controller = loop.handle("controller")
    (controller.surface, controller.theta) >> loop.add("V", loop["controller"].monitor(best, input_gain))
    controller.surface >> loop.add("spent", blocks.ISE())
    return lw.simulate(loop, times=np.linspace(0, 30, 3001), **TIGHT)


def late_error(loop, **options):
    result = lw.simulate(loop, **options)
    return abs(result["controller.error"][result.t > 0.75 * result.t[-1]]).max()


@either_scheme
@either_sign
@pytest.mark.parametrize("adaptation", [3.0, [1, 2, 3], COUPLED], ids=["scalar", "vector", "matrix"])
def test_v_falls_at_just_the_rate_that_the_proof_gives(scheme, gain, adaptation):
    weight = 1.0 if scheme is IndirectController else gain
    result = watched(exact_loop(scheme, gain, adaptation=adaptation, gain_adaptation=0.1), ideal(scheme, gain), weight)
    v = result["V.y"]
    assert np.diff(v).max() < 1e-9
    assert_allclose(v, v[0] - DECAY / abs(weight) * result["spent.y"], rtol=0, atol=1e-7)
    assert result["spent.y"][-1] > 0.1


@either_scheme
@either_sign
@pytest.mark.parametrize("limit", ["box", "ball"])
def test_v_never_rises_while_projection_holds_the_parameters(scheme, gain, limit):
    best = ideal(scheme, gain)
    reach, radius = 1.01 * abs(best[:3]), 1.06 * np.linalg.norm(best[:3])
    tuning = {"adaptation": 50, "parameter_bounds": (-reach, reach)}
    if limit == "ball":
        tuning = {"adaptation": GradientLaw(gain=20 * np.array(COUPLED), radius=radius)}
    loop = exact_loop(scheme, gain, error_bound=0.1, **tuning)
    result = watched(loop, best, 1.0 if scheme is IndirectController else gain)
    theta = result["controller.theta"][:, :3]
    used = abs(theta / reach).max() if limit == "box" else np.linalg.norm(theta, axis=1).max() / radius
    assert 0.96 < used <= 1 + 1e-9
    assert np.diff(result["V.y"]).max() < 1e-8


@either_sign
@pytest.mark.parametrize("known", [None, "b * (1 + 0.2 * sin(t))"], ids=["guess", "known part"])
def test_v_never_rises_with_a_learned_gain_function_at_its_limit(gain, known):
    part = {"initial_gain": gain} if known is None else {"known_gain": known.replace("b", str(gain))}
    loop = exact_loop(
        IndirectController,
        gain,
        g=f"{known or 'b'} + 0.1 * x1",
        gain_approximator=Linear(inputs=2),
        gain_bounds=sorted([0.65 * gain, 1.35 * gain]),
        gain_adaptation=50,
        **part,
    )
    result = watched(loop, [*DRIFT, 0.1, 0, 0])
    assert abs(result["controller/gain_limit.y"] / gain - 1).max() == pytest.approx(0.35 + 0.065, abs=0.02)
    assert np.diff(result["V.y"]).max() < 1e-8


@either_sign
def test_v_never_rises_in_the_direct_scheme_when_the_gain_varies(gain):
    varying = f"{gain} / (1 + 0.3 * x1)"
    loop = exact_loop(
        DirectController,
        gain,
        g=varying,
        approximator=Polynomial(powers=[(1, 0), (0, 1), (2, 0), (1, 1), (3, 0)]),
        gain_approximator=Linear(inputs=2),
        gain_rate_bound=f"abs({gain} * 0.3 * x[1]) / (1 + 0.3 * x[0])**2",
        sliding=library.BoundaryLayer(width=1e-4),
        nu_weight=0,
    )
    a1, a2, a3 = DRIFT
    best = np.array([-a1, -a2, -a3 - 0.3 * a1, -0.3 * a2, -0.3 * a3, 0.3, 0, 1]) / gain
    true_gain = loop.handle("plant").y >> loop.add("true_gain", blocks.Equations(inputs=["x1"], outputs={"y": varying}))
    controller = loop.handle("controller")
    (controller.surface, controller.theta, true_gain) >> loop.add("V", loop["controller"].monitor(best))
    assert np.diff(lw.simulate(loop, stop=10, **TIGHT)["V.y"]).max() < 1e-8


@either_scheme
@either_sign
def test_parameters_converge_under_persistent_excitation(scheme, gain):
    result = lw.simulate(exact_loop(scheme, gain, adaptation=3, gain_adaptation=3), stop=1000, record=["plant.y"])
    assert_allclose(result.final["controller.theta"], ideal(scheme, gain), rtol=0, atol=1e-4)


def test_without_excitation_the_error_goes_but_the_parameters_stay_wrong():
    result = lw.simulate(exact_loop(IndirectController, 2.0).replace("command", blocks.Constant(value=1)), stop=100)
    assert abs(result.final["controller.error"]) < 1e-6
    assert np.linalg.norm(result.final["controller.theta"] - ideal(IndirectController, 2.0)) > 0.3


@either_scheme
@either_sign
@pytest.mark.parametrize(
    "tuning",
    [
        {},
        {"sample_time": 0.005},
        {"adaptation": GradientLaw(gain=10, normalisation=0.1)},
        {"adaptation": LeastSquaresLaw(gain=10, forgetting=1)},
        {"approximator": library.TakagiSugeno.grid([-2, -3], [2, 3], 3)},
        {"approximator": library.RadialBasis.grid([-2.5, -4], [2.5, 4], 5, spreads=[1.5, 2.5])},
        {"approximator": library.FuzzySystem.grid([-2.5, -4], [2.5, 4], 5, conjunction="product")},
        {"approximator": library.Perceptron(inputs=2, hidden=(8,), tuned="all")},
    ],
    ids=["defaults", "digital", "normalised", "least squares", "Takagi-Sugeno", "radial", "fuzzy", "perceptron"],
)
def test_adaptation_beats_none(scheme, gain, tuning):
    loop = exact_loop(scheme, gain, **{"decay": 5} | tuning)
    run = {"stop": 100, "solver": "rk4", "step": 0.005, "record": ["controller.error"]}
    assert late_error(loop, **run) < late_error(loop, parameters={"controller.frozen": True}, **run) / 4


@either_scheme
def test_default_gains_do_not_depend_on_the_unit_or_sign_of_the_control(scheme):
    plain, scaled = (lw.simulate(exact_loop(scheme, gain), solver="rk4", step=0.01) for gain in (2.0, -2000.0))
    assert_allclose(scaled["plant.y"], plain["plant.y"], rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    ("scheme", "known"),
    [
        (IndirectController, {"known_drift": "1.5 * x[0] - 0.5 * x[1] + 0.8 * x[0]**2", "known_gain": -2}),
        (DirectController, {"known_control": "(nu - 1.5 * x[0] + 0.5 * x[1] - 0.8 * x[0]**2) / -2", "nu_weight": 0}),
    ],
)
def test_with_the_whole_plant_known_the_surface_decays_exponentially(scheme, known):
    result = lw.simulate(exact_loop(scheme, -2.0, frozen=True, **known), stop=5, **TIGHT)
    assert_allclose(result["controller.surface"], -np.exp(-DECAY * result.t), rtol=0, atol=1e-8)


@either_scheme
@either_sign
@pytest.mark.parametrize(
    ("sliding", "largest"),
    [(library.IdealSign(), 1e-6), (library.BoundaryLayer(width=0.01), 0.01), (library.SuperTwisting(), 1e-4)],
)
def test_sliding_terms_reject_a_disturbance(scheme, gain, sliding, largest):
    plant = AffinePlant(f=["x2", "sin(t)"], g=[0, gain], initial=[1, 0])
    controller = scheme(approximator=TERMS, gain_bounds=(gain, gain), sliding=sliding, error_bound=1.5, frozen=True)
    result = lw.simulate(tracking_loop(plant, controller, stop=20))
    assert abs(result["controller.surface"][result.t > 10]).max() < largest


def noisy_estimates(scheme, **tuning):
    """The size of the one parameter halfway through a long regulation with a noisy sensor, and at its end."""
    controller = scheme(approximator=Linear(bias=False), gain_bounds=(1, 1), gain_adaptation=0, **tuning)
    loop = lw.Diagram()
    plant, control = loop.add("plant", AffinePlant(f=["x1"], g=[1], initial=[0.5])), loop.add("controller", controller)
    sensed = plant.y + loop.add("noise", blocks.UniformNoise(lower=-0.1, upper=0.1, sample_time=0.01))
    sensed >> (control.measured, control.x)
    control >> plant
    result = lw.simulate(loop, stop=400, solver="rk4", step=0.01, times=[200, 400], record=["controller.theta"])
    return abs(result["controller.theta"][:, 0])


@either_scheme
def test_noise_makes_a_plain_law_drift(scheme):
    halfway, end = noisy_estimates(scheme, adaptation=10)
    assert end - halfway == pytest.approx(200 * 10 * 0.1**2 / 3, rel=0.1)


@either_scheme
@pytest.mark.parametrize(
    "tuning",
    [
        {"adaptation": GradientLaw(gain=10, sigma=0.01)},
        {"adaptation": GradientLaw(gain=10, e_modification=0.1)},
        {"adaptation": GradientLaw(gain=10, dead_zone=0.15)},
        {"adaptation": GradientLaw(gain=10, radius=1)},
        {"adaptation": 10, "parameter_bounds": (-1, 1)},
    ],
    ids=["sigma", "e", "dead zone", "ball", "box"],
)
def test_a_robust_modification_stops_the_drift(scheme, tuning):
    halfway, end = noisy_estimates(scheme, **tuning)
    assert abs(end - halfway) < 0.05
    assert end <= 1 + 1e-6


@either_scheme
def test_what_was_learned_can_be_kept(scheme):
    loop = exact_loop(scheme, 2.0)
    trained = lw.simulate(loop, stop=100)
    again = lw.simulate(library.learned(trained, frozen=True))
    assert_array_equal(again["controller.theta"][[0, -1]], [trained.final["controller.theta"]] * 2)
