import numpy as np
import pytest
from numpy.testing import assert_allclose
from workbench.test_linearize import loop

import loopwright as lw
from loopwright import blocks

FINE = {"stop": 21, "times": np.linspace(0, 21, 21001), "rtol": 1e-10}


def stepped(plant, **step):
    diagram = lw.Diagram()
    diagram.add("r", blocks.Step(at=1, **step)) >> diagram.add("plant", plant)
    return diagram


def test_a_lag():
    measures = lw.simulate(stepped(blocks.TransferFunction()), **FINE).step_measures()
    assert measures[:4] == pytest.approx((np.log(9), np.log(50), 0, 0), abs=1e-6)


@pytest.mark.parametrize("final", [1, -3])
def test_a_ringing_system(final):
    result = lw.simulate(stepped(blocks.TransferFunction(num=[4], den=[1, 2, 4]), after=final), **FINE)
    measures, overshoot = result.step_measures("plant", "r"), np.exp(-np.pi / np.sqrt(3))
    assert (measures.overshoot, measures.peak) == pytest.approx((100 * overshoot, final * (1 + overshoot)), rel=1e-6)
    assert measures.peak_time == pytest.approx(np.pi / np.sqrt(3), abs=1e-3)
    assert abs(np.interp(1 + measures.settling_time, result.t, result["plant.y"]) / final - 1) == pytest.approx(0.02)


def test_a_jump_the_wrong_way_is_undershoot():
    result = lw.simulate(stepped(blocks.TransferFunction(num=[-0.5, 1])), **FINE)
    assert result.step_measures().undershoot == pytest.approx(50)


def test_what_is_never_reached_is_nan():
    measures = lw.simulate(loop(blocks.Gain(k=0.5)), stop=80).step_measures("plant", 1)
    assert np.isnan(measures[:2]).all()
    assert measures.steady_error == pytest.approx(2 / 3, abs=1e-5)


def test_tracking_a_step():
    measures = lw.simulate(stepped(blocks.TransferFunction()), **FINE).tracking_measures("plant", "r", effort="r")
    assert measures == pytest.approx((np.sqrt(0.5 / 21), 1, 1, 0.5, 2, 20, 1), rel=1e-6)


def test_a_sampled_signal_is_integrated_as_it_is_held():
    diagram = lw.Diagram()
    diagram.add("clock", blocks.Clock()) >> diagram.add("plant", blocks.ZeroOrderHold(sample_time=1))
    assert lw.simulate(diagram, stop=4, times=range(5)).tracking_measures(start=1).iae == 1 + 2 + 3


def test_a_sweep_has_a_value_for_each_run():
    runs = lw.sweep(stepped(blocks.TransferFunction()), {"plant.den": [[1, 1], [0.5, 1]]}, **FINE)
    assert_allclose(runs.step_measures().rise_time, np.log(9) * np.array([1, 0.5]), rtol=1e-6)
    assert_allclose(runs.tracking_measures("plant", "r").iae, [1, 0.5], rtol=1e-6)


def test_refusals():
    result = lw.simulate(stepped(blocks.Gain(k=[1, 2])), stop=2)
    with pytest.raises(lw.LoopwrightError, match=r"'plant\.y\[0\]'"):
        result.step_measures()
    with pytest.raises(lw.LoopwrightError, match="fewer than two points"):
        result.tracking_measures(start=5)
