"""The tracking design against values from programs with hand-written Jacobians."""

import numpy as np
import pytest
from critics.golden import CASES, FIRST_STEP_OF_B, GOLDEN
from numpy.linalg import norm
from numpy.testing import assert_allclose, assert_array_equal

import loopwright as lw
from loopwright import blocks
from loopwright.library.critics import tracking_design, tracking_test, train

EXACT = {"rtol": 0, "atol": 1e-10}
TEST = tracking_test()


def golden_design(vector, case):
    design = lw.example("dhp_tracking") if case == 4 else tracking_design(case)
    level = np.arange(203) // 40
    r = 1.5 * np.column_stack([np.sin(2 * level + 1), np.cos(3 * level + 2)])
    rows = np.stack([r[1:-1], r[2:]], axis=1)
    design.replace("reference", blocks.Samples(times=np.arange(len(rows)), values=rows, sample_time=1))
    if vector == "B":
        design.set("plant.initial", [0.3, -0.2, 0.1])
        for name, wave, outputs in (("controller", np.sin, 2), ("critic", np.cos, 3)):
            consequents = 0.1 * wave(np.arange(outputs * 6 * 243) + 1).reshape(outputs, 6, 243)
            design.set(f"{name}.initial", {"consequents": consequents})
    return design


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("vector", GOLDEN)
def test_after_200_steps(vector, case):
    design = golden_design(vector, case)
    training = train(design, TEST, every=200, stop=200)
    result = training.result
    found = dict(zip(("x1", "x2", "x3"), result.states["plant.x"], strict=True)) | {"test MSE": training.scores[-1]}
    start = design["controller"].approximator.groups()
    for letter, network in (("a", "controller"), ("c", "critic")):
        found[f"W{letter}"] = norm(result.states[f"{network}/consequents.theta"])
        for symbol, group in (("c", "centres"), ("s", "spreads")):
            values = result.states[f"{network if case == 8 else 'controller'}/{group}.theta"]
            found |= {f"{symbol}{letter}": norm(values), f"{symbol}{letter}-{symbol}0": norm(values - start[group])}
    assert found == pytest.approx(
        {name: row[CASES.index(case)] for name, row in GOLDEN[vector].items()}, abs=1e-10, rel=0
    )


def test_signals_of_the_first_step():
    design = golden_design("B", 4)
    for name, by in (("g", "model.next"), ("v", "controller.u")):
        design.handle("critic").cost >> design.add(name, blocks.Gradient())
        design.connect(by, f"{name}.by")
    signals = {"u": "controller.u", "x_next": "model.next", "lam": "critic.estimate", "target": "critic/target.y"}
    result = lw.simulate(design, stop=1, engine="numpy")
    for name, expected in FIRST_STEP_OF_B.items():
        assert_allclose(result[signals.get(name, f"{name}.y")][0], expected, err_msg=name, **EXACT)


def test_doing_nothing_scores_the_power_of_the_test_signal():
    assert lw.simulate(TEST).final["score.y"] == pytest.approx(4 * 0.75**2 / 2, abs=1e-12)


def test_step_k_is_row_k():
    assert_array_equal(lw.simulate(lw.example("dhp_tracking"), stop=3, engine="numpy").t, [0, 1, 2, 3])


@pytest.mark.parametrize(
    ("case", "moving"),
    [(1, []), (2, ["controller"]), (3, ["controller"]), (5, []), (6, ["critic"]), (7, ["controller"])],
)
def test_only_the_trained_antecedents_move(case, moving):
    design = tracking_design(case)
    states, start = lw.simulate(design, stop=10, engine="numpy").states, design["critic"].approximator.centres
    assert [
        name for name in ("controller", "critic") if np.any(states.get(f"{name}/centres.theta", start) != start)
    ] == moving


def test_shared_increments_add_before_the_floor():
    design = golden_design("B", 4).with_parameters({"controller.gains.spreads": 50, "critic.gains.spreads": 50})
    result = lw.simulate(design, stop=1, engine="numpy")
    free = (
        result["controller/spreads.theta"][0]
        + result["controller/spreads_step.y"][0]
        + result["critic.spreads_increment"][0]
    )
    assert free.min() < 0.05 < free.max()
    assert_allclose(result.states["controller/spreads.theta"], np.maximum(free, 0.05), **EXACT)
