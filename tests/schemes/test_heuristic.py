import numpy as np
import pytest
from numpy.testing import assert_allclose
from schemes.loops import loop
from scipy.signal import bilinear, lfilter

import loopwright as lw
from loopwright import blocks, library
from loopwright.library import FMRLC, FuzzySystem, Linear, ReinforcementController

# The headings at 200, 1000 and 9200 s, and the RMS error from the model in degrees over each 3000 s.
RBF = [0.145287542, 0.813402733, 0.675153413], [5.289, 1.840, 1.232, 2.365, 1.188, 1.127]
LEARNING = [0.198110678, 0.774518067, 0.631852675], [3.607, 1.974, 1.332, 2.144, 1.354, 1.132]
FIXED = [0.174269508, 0.775361118, 0.342153578], [7.292, 7.296, 7.296, 5.774, 5.749, 5.749]
RULES = FuzzySystem.grid(-1, 1, [11, 11])


def voyage(diagram):
    result = lw.simulate(diagram, record=["plant.y", "controller.ym"])
    errors = np.rad2deg(result["plant.y"] - result["controller.ym"])[:18000].reshape(6, 3000)
    return result["plant.y"][[200, 1000, 9200]], np.sqrt(np.mean(errors**2, axis=1))


@pytest.mark.parametrize(
    ("name", "parameters", "expected"),
    [
        ("tanker_rbf", {}, RBF),
        ("tanker_fmrlc", {}, LEARNING),
        ("tanker_fmrlc", {"controller.inverse.table": 0}, FIXED),
        ("tanker_fmrlc", {"controller.frozen": True}, FIXED),
    ],
)
def test_tanker_follows_the_reference_run(name, parameters, expected):
    headings, errors = voyage(lw.example(name).with_parameters(parameters))
    assert_allclose(headings, expected[0], atol=1e-5, rtol=0)
    assert_allclose(errors, expected[1], atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", ["tanker_fmrlc", "tanker_rbf"])
def test_beats_the_frozen_controller(name):
    (_, adaptive), (_, fixed) = voyage(lw.example(name)), voyage(library.freeze(lw.example(name)))
    assert adaptive[-1] < fixed[-1] / 4


def test_frozen_network_does_not_act_on_its_last_reinforcement():
    assert not lw.simulate(library.freeze(lw.example("tanker_rbf")), stop=500)["controller.y"].any()


def test_only_the_rule_at_its_peak_learns():
    """Rounding leaves the sets beside the peak at 1e-16, where they should be 0."""
    controller = FMRLC(rules=RULES, inverse=Linear(inputs=2, weights=[0, 0, 0.5]), sample_time=1)
    result = lw.simulate(loop(controller, blocks.Integrator(upper=0), blocks.Constant(value=0)), stop=4)
    assert_allclose(result.final["controller.theta"], 1.5 * (np.arange(121) == 60), atol=1e-15)


def test_model_in_s_is_sampled_by_tustins_rule():
    model = blocks.TransferFunction(num=[1, 3], den=[1, 2, 4, 3])
    controller = ReinforcementController(network=Linear(inputs=2), model=model, frozen=True, sample_time=0.5)
    result = lw.simulate(loop(controller, blocks.Integrator(), blocks.Constant()), stop=10, times=np.arange(21) / 2)
    assert_allclose(result["controller.ym"], lfilter(*bilinear(model.num, model.den, fs=2), np.ones(21)), atol=1e-12)


@pytest.mark.parametrize(
    ("parameters", "cure"),
    [
        ({"rules": RULES.replace(sets="gaussian")}, "triangles or trapezoids"),
        ({"rules": RULES.replace(tuned="all")}, "Leave out its 'tuned'"),
        ({"inverse": Linear()}, "'inverse' must have two inputs"),
        ({"model": blocks.TransferFunction(den=[1, -1])}, "'model' is not stable"),
        ({"sample_time": None}, "sample_time"),
    ],
)
def test_bad_input_is_refused(parameters, cure):
    with pytest.raises(lw.DiagramError, match=cure):
        FMRLC(**{"rules": RULES, "inverse": RULES, "sample_time": 1} | parameters)
