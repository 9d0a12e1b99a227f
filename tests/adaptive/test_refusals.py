"""Bad input is refused before the run, with the cure."""

import numpy as np
import pytest
from blocks.bench import wired

import loopwright as lw
from loopwright import library
from loopwright.library import AffinePlant, GradientLaw, IndirectController, Linear, ReferenceModel

GOOD = {"approximator": Linear(inputs=3), "gain_bounds": (10, 40)}


@pytest.mark.parametrize("scheme", [IndirectController, library.DirectController])
@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"polynomial": [1, -20, 100]}, "not Hurwitz. Give one whose roots"),
        ({"polynomial": [1, 0, 100]}, "not Hurwitz"),
        ({"polynomial": [1, 1, 1, 2]}, "not Hurwitz"),
        ({"polynomial": [1, 2, 1], "bandwidth": 3}, "not both"),
        ({"polynomial": [1, 2]}, "2 coefficients, but 'measured' has 3"),
        ({"gain_bounds": (-1, 40)}, "one side of zero"),
        ({"gain_bounds": (0, 40)}, "one side of zero"),
        ({"gain_bounds": (-10, -40)}, "the lower one first"),
        ({"gain_bounds": (10, np.inf)}, "finite"),
        ({"sign": -1}, "'sign' is -1, but 'gain_bounds'"),
        ({"parameter_bounds": (1, 2)}, "initial value of 'theta' must lie within its bounds"),
        ({"parameter_bounds": ([0, 0], None)}, r"'lower' has shape \(2,\)"),
        ({"adaptation": GradientLaw(radius=1, centre=3)}, "outside the law's ball. Widen"),
        ({"gain_adaptation": GradientLaw(radius=1e-3)}, "outside the law's ball. Widen"),
        ({"adaptation": GradientLaw(centre=[1, 2])}, r"'centre' has shape \(2,\)"),
        ({"adaptation": -1}, "must not be negative"),
        ({"adaptation": [1, 2]}, r"'gain' has shape \(2,\). Give one number, or an array of shape \(4,\)"),
        ({"adaptation": np.ones((4, 4))}, "positive definite"),
        ({"error_bound": -1}, "'error_bound' must not be negative"),
        ({"error_bound": "abs(x1)"}, "can use only the names t, x, measured"),
        ({"error_bound": "abs(x)"}, "error_bound"),
        ({"bounding": library.BoundingTerm()}, "needs 'drift_bound'"),
        ({"approximator": Linear(inputs=3, outputs=2)}, "one output"),
        ({"approximator": Linear(inputs=2)}, r"takes shape \(2,\), but 'controller/estimate/u.y' gives shape \(3,\)"),
    ],
)
def test_controllers(scheme, change, message):
    with pytest.raises(lw.DiagramError, match=message):
        library.tracking_loop(library.WingRock(), scheme(**GOOD | change)).check()


@pytest.mark.parametrize(
    ("kind", "parameters", "message"),
    [
        (IndirectController, GOOD | {"initial_gain": 5}, "Choose one from 10 to 40"),
        (IndirectController, GOOD | {"initial_gain": 0}, "Choose one from 10 to 40"),
        (IndirectController, GOOD | {"initial_gain": 20, "known_gain": 20}, "not both"),
        (ReferenceModel, {"den": [1, -1, 4]}, "unstable. Give a 'den' whose roots"),
        (ReferenceModel, {"den": [1, 4, 0]}, "unstable"),
        (ReferenceModel, {"den": [1]}, r"such as \[1, 4, 4\]"),
        (ReferenceModel, {"den": [1, 2], "order": 3}, "not both"),
        (GradientLaw, {"gain": [[1, 0.5], [0, 1]]}, "symmetric"),
        (GradientLaw, {"gain": [[1, 0, 0], [0, 1, 0]]}, "square"),
        (library.GainLimit, {"lower": -1}, "one side of zero"),
        (AffinePlant, {"f": ["x2", "u"], "g": [0, 1]}, "Put what multiplies u in g"),
        (AffinePlant, {"f": ["x2", "-masss"], "g": [0, 1], "parameters": {"mass": 1}}, "Did you mean 'mass'"),
        (AffinePlant, {"f": ["x2", "x1^2"], "g": [0, 1]}, r"^AffinePlant: 'f' .* Write a power as \*\*"),
        (AffinePlant, {"f": ["x2", "x[5]"], "g": [0, 1]}, "out of bounds"),
        (AffinePlant, {"f": ["x2", "x1"], "g": [1]}, "'g' has 1 entries for 2 states"),
        (AffinePlant, {"f": "-x", "g": "1", "initial": [1, 2]}, "1 entries for 2 states"),
        (AffinePlant, {"f": "-x", "g": "x"}, "number of states is not known"),
        (AffinePlant, {"f": ["x1"], "g": [1], "parameters": {"x1": 2}}, "two meanings"),
        (AffinePlant, {"f": ["x1", "x2"], "g": [0, 1]}, "u never reaches y"),
        (AffinePlant, {"f": ["x2", "x1"], "g": [0, 1], "h": "x"}, "Give one number"),
        (AffinePlant, {"f": ["x2", "x1"], "g": [1, 1], "relative_degree": 2}, "u already affects derivative 1"),
    ],
)
def test_blocks(kind, parameters, message):
    with pytest.raises(lw.DiagramError, match=message):
        kind(**parameters)


def test_a_model_of_too_low_an_order():
    loop = library.tracking_loop(library.WingRock(), IndirectController(**GOOD), model=ReferenceModel(order=2))
    with pytest.raises(lw.DiagramError, match="ReferenceModel of order 3"):
        loop.check()


def test_a_leak_without_the_parameters():
    with pytest.raises(lw.DiagramError, match=r"'it\.theta' is open"):
        wired(GradientLaw(sigma=0.1), 1.0, 1.0).check()


def test_a_polynomial_can_take_the_place_of_an_examples_bandwidth():
    loop, changes = lw.example("wing_rock_indirect"), {"controller.polynomial": [1, 20, 100]}
    with pytest.raises(lw.DiagramError, match="set it to None"):
        loop.with_parameters(changes)
    rolls = [
        lw.simulate(loop, stop=1, parameters=given).final["plant.y"]
        for given in ({}, changes | {"controller.bandwidth": None})
    ]
    assert rolls[0] == pytest.approx(rolls[1], rel=1e-6)


def test_an_override_is_checked_like_a_constructor():
    with pytest.raises(lw.DiagramError, match=r"'controller'.*one side of zero"):
        lw.example("wing_rock_indirect").set("controller.gain_bounds", [-10, 40])
