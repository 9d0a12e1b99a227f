import subprocess
import sys

import control
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal
from workbench.test_linearize import PLANT, W, alone, loop, predator_and_prey

import loopwright as lw
from loopwright import blocks

TIMES = np.linspace(0, 8, 41)


def driven(system):
    diagram = lw.Diagram()
    diagram.add("r", blocks.Step(at=0)) >> diagram.add("plant", system)
    return diagram


def random_stable(seed):
    random = np.random.default_rng(seed)
    pairs = -random.uniform(0.1, 3, seed % 3) + 1j * random.uniform(0.2, 6, seed % 3)
    poles = [*pairs, *pairs.conj(), *-np.geomspace(0.3, random.uniform(1, 60), 1 + seed % 2)]
    zeros = random.normal(0, 2, random.integers(len(poles) + 1))
    return signal.ZerosPolesGain(zeros, poles, random.uniform(0.5, 2))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("rtol", [1e-6, 1e-10])
def test_step_responses_agree_with_scipy(seed, rtol):
    system = random_stable(seed)
    expected = signal.step(system, T=TIMES)[1]
    form = (system, system.to_tf(), system.to_ss(), control.zpk(system.zeros, system.poles, system.gain))[seed % 4]
    found = lw.simulate(driven(form), stop=8, times=TIMES, rtol=rtol, atol=rtol / 1000)["plant.y"]
    # The tolerance bounds each step's error, and a run has some tens of steps.
    assert_allclose(found, expected, rtol=0, atol=10 * rtol * abs(expected).max())


@pytest.mark.parametrize("form", ["to_tf", "to_zpk", "to_ss"])
def test_discrete_systems_keep_their_period(form):
    system = signal.dlti([1, 0.3], [1, -1.2, 0.5], dt=0.2)
    found = lw.simulate(driven(getattr(system, form)()), stop=8, times=TIMES)["plant.y"]
    assert_allclose(found, signal.dstep(system, n=41)[1][0].ravel(), atol=1e-13)


def test_a_table_of_transfer_functions():
    system = control.tf([[[1], [2, 1]], [[0], [3]]], [[[1, 1], [1, 4]], [[1], [1, 2, 5]]])
    model = lw.linearize(alone(system, shape=(2,)))
    assert_allclose(model.response(W), np.moveaxis(system(1j * W), -1, 0), atol=1e-13)


def test_a_system_with_no_state():
    model = lw.linearize(alone(control.ss([], [], [], [[1, 2]]), shape=(2,)))
    assert (model.states, model.D.tolist()) == ((), [[1, 2]])


def test_nonlinear_systems_run_as_in_python_control():
    animals = control.nlsys(predator_and_prey, None, states=2, inputs=1)
    for system, start in ((animals, [25, 20]), (control.series(control.ss(-1, 1, 1, 0), animals), [0, 25, 20])):
        exact = {"rtol": 1e-11, "atol": 1e-11}
        expected = control.input_output_response(system, TIMES, 1, start, solve_ivp_kwargs=exact).outputs.T
        found = lw.simulate(driven(blocks.from_system(system, initial=start)), stop=8, times=TIMES, rtol=1e-9)
        assert_allclose(found["plant.y"], expected, rtol=1e-7)


@pytest.mark.parametrize("period", [None, 0.1])
def test_linearisations_go_out_and_come_back(period):
    model = lw.linearize(loop(blocks.PID(kp=2, ki=1, n=10, sample_time=period)), "r", "plant")
    assert model.to_control().dt == (period or 0)
    assert model.to_control().output_labels == ["plant_y"]
    for system in (model, model.to_block(), model.to_control(), model.to_scipy()):
        again = lw.linearize(alone(system), outputs="plant")
        assert again.sample_time == period
        assert_allclose(again.response(W), model.response(W))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: alone(signal.dlti([1], [1, 0.5])), r"'plant'.*no period.*sample_time="),
        (lambda: blocks.from_system(PLANT, sample_time=0.1), "Discretise it first"),
        (lambda: alone(control.frd(PLANT, W)), "no equations in time"),
        (lambda: blocks.from_system([1, 2]), "Expected a system"),
    ],
)
def test_refusals(make, words):
    with pytest.raises(lw.DiagramError, match=words):
        make()


def test_a_missing_package_is_named(monkeypatch):
    model = lw.linearize(alone(PLANT))
    monkeypatch.setitem(sys.modules, "control", None)
    with pytest.raises(lw.LoopwrightError, match="pip install control"):
        model.to_control()


PLUGIN = '''
import loopwright as lw

class Doubler(lw.Block):
    """Twice its input."""
    u = lw.Input()
    y = lw.Output()
    def outputs(self, t, x, u):
        return {"y": 2 * u.u}
'''

USER = """
import sys
import loopwright as lw
from loopwright.diagrams import schema, storage

assert "doubling" not in sys.modules
blocks = {"c": {"type": "Constant", "value": 4}, "d": {"type": "Doubler"}}
diagram = storage.from_data({"format": "loopwright/1", "blocks": blocks, "wires": [["c", "d"]]})
print(lw.simulate(diagram, stop=1).final["d.y"], "Doubler" in schema.schema()["$defs"])
"""


def test_installed_blocks_are_found_through_entry_points(tmp_path):
    (tmp_path / "doubling.py").write_text(PLUGIN)
    (record := tmp_path / "doubling-1.0.dist-info").mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: doubling\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text("[loopwright.blocks]\ndoubling = doubling\n")
    done = subprocess.run([sys.executable, "-c", USER], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("8.0 True\n", "")
