"""The record, the end of a run, overrides, snapshots and the stepper."""

import _thread
import pickle
import threading

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from solver.systems import ball, ode, pid_loop, wired

import loopwright as lw
from loopwright import blocks
from loopwright.compiler.assembly import Assembly

RK4 = {"solver": "rk4", "step": 0.01}


def counter(size=(), **more):
    """`sum` is k at hit k, and `twice` only shows that."""
    return wired(
        ["one sum", "sum twice"],
        one=blocks.Constant(value=np.ones(size)),
        sum=blocks.Integrator(sample_time=1),
        twice=blocks.Gain(k=2),
        **more,
    )


def test_the_hit_at_the_stop_computes_outputs_and_leaves_its_update():
    result = lw.simulate(counter(), 200)
    assert_array_equal(result.t, np.arange(201))
    assert (result["sum"][-1], result.states["sum"]) == (200, 200)


def test_offsets_and_the_output_before_the_first_hit():
    hold = blocks.ZeroOrderHold(sample_time="1/60", offset=0.5, initial=-1)
    result = lw.simulate(wired(["t hold"], t=blocks.Clock(), hold=hold), 1, times=[0, 0.49, 0.5, 0.52, 1])
    assert_allclose(result["hold"], [-1, -1, 0.5, 31 / 60, 1])


@pytest.mark.parametrize("stop", [0, 7, 7.5])
def test_a_wide_signal_has_its_final_value_and_says_how_to_record_it(stop):
    result = lw.simulate(counter(100), stop)
    assert_array_equal(result.final["twice"], np.full(100, 2 * int(stop)))
    with pytest.raises(lw.LoopwrightError, match=r'record=\["twice.y"\]'):
        result["twice"]
    assert lw.simulate(counter(100), stop, record="twice")["twice"].shape[1:] == (100,)


def test_a_wide_signal_has_its_final_value_after_a_stop():
    diagram = counter(100, limit=lambda u: u[0] - 4.5, end=blocks.Stop())
    diagram.connect("sum", "limit")
    diagram.connect("limit", "end")
    result = lw.simulate(diagram, 20)
    assert (result.stopped_by, result.time, result.final["twice"][-1]) == ("end", 5, 10)
    assert_array_equal(result.t, np.arange(6))


def test_names_of_signals():
    result = lw.simulate(counter((2, 3)), 2, record=["tw*", "sum.y"])
    assert result.signals == ["twice.y", "sum.y"]
    assert (result["twice[1]"].shape, result["twice.y[1, 2]"].tolist()) == ((3, 3), [0, 2, 4])
    with pytest.raises(lw.LoopwrightError, match=r"Did you mean 'twice\.y'"):
        result["twise.y"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({}, "stop="),
        ({"stop": -1}, "stop"),
        ({"stop": 1, "times": [0.5, 0.2]}, "never fall"),
        ({"stop": 1, "times": [2]}, "change stop"),
        ({"stop": 1, "solver": "rk5"}, "rk45"),
        ({"stop": 1, "record": ["plan"]}, "plant"),
        ({"stop": 1, "parameters": {"pid.kq": 1}}, "kp"),
        ({"stop": 1e9, **RK4}, "times="),
        ({"stop": 1, "resume": "file.json"}, "Snapshot.load"),
    ],
)
def test_refusals(options, words):
    with pytest.raises(lw.LoopwrightError, match=words):
        lw.simulate(pid_loop(), **options)


def test_other_numbers_need_no_new_machine_code(monkeypatch):
    loop = pid_loop()
    expected = lw.simulate(pid_loop().with_parameters({"pid.kp": 3, "r.at": 0.5}), 2)["plant"]
    first = lw.simulate(loop, 2)["plant"]
    monkeypatch.delattr(Assembly, "__init__")
    assert_array_equal(lw.simulate(loop, 2, parameters={"pid.kp": 3, "r.at": 0.5})["plant"], expected)
    assert_array_equal(lw.simulate(loop, 2)["plant"], first)


def test_every_change_to_a_diagram_is_seen():
    gains, outside = np.array([1.0]), {"factor": 1}
    diagram = wired(["c f"], c=blocks.Constant(value="$k"), f=lambda u: outside["factor"] * u)
    diagram.parameters["k"] = gains

    def answer():
        return lw.simulate(diagram, 1)["f"][0, 0]

    assert answer() == 1
    gains[0] = 2
    assert answer() == 2
    outside["factor"] = 3
    assert answer() == 6
    diagram.graph.nodes["c"]["block"] = blocks.Constant(value=[5])
    assert answer() == 15


def test_a_result_outlives_later_runs_and_can_be_pickled():
    loop = pid_loop()
    result = lw.simulate(loop, 1, record=["plant"])
    lw.simulate(loop, 2, parameters={"pid.kp": 9})
    copy = pickle.loads(pickle.dumps(result))
    assert_array_equal(copy["plant"], result["plant"])
    assert (copy.final["pid"], copy.snapshot.time) == (result.final["pid"], 1)
    assert copy.diagram["pid"].kp == 2


@pytest.mark.parametrize("options", [{"solver": "rk4", "step": 1e-3}, {"step": 1e-3}])
def test_an_endless_run_can_be_interrupted(options):
    loop = pid_loop()
    lw.simulate(loop, 1, times=[], **options)
    threading.Timer(0.1, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        lw.simulate(loop, 1e9, times=[], **options)


def busy():
    """Two rates, noise, a delay and a relay."""
    return wired(
        ["noise e.u1", "late e.u2", "e pid", "pid plant", "plant late", "plant relay", "relay area"],
        noise=blocks.GaussianNoise(mean=1, sample_time=0.07),
        e=blocks.Sum(signs="+-"),
        pid=blocks.PID(kp=2, ki=1, sample_time=0.03, offset=0.01),
        plant=blocks.TransferFunction(num=[1], den=[1, 1, 1]),
        late=blocks.TransportDelay(delay=0.2),
        relay=blocks.Relay(on_above=0.9, off_below=0.8),
        area=blocks.Integrator(),
    )


@pytest.mark.parametrize("build", [busy, ball, pid_loop, lambda: counter(100)])
@pytest.mark.parametrize("pause", [0, 2.1, 3])
@pytest.mark.parametrize(("options", "tolerance"), [(RK4, 0), ({"rtol": 1e-8}, 1e-6)])
def test_a_resumed_run_equals_an_uninterrupted_one(build, pause, options, tolerance, tmp_path):
    whole = lw.simulate(build(), 6, seed=3, **options)
    lw.simulate(build(), pause, seed=3, **options).snapshot.save(tmp_path / "half.json")
    rest = lw.simulate(build(), 6, resume=lw.Snapshot.load(tmp_path / "half.json"), **options)
    assert rest.t[0] == pause
    for name, value in whole.final.items():
        assert_allclose(rest.final[name], value, rtol=0, atol=tolerance)


def test_an_event_at_the_pause_fires_once():
    saw = ode(
        x=(0, "1"), n=(0, "0"), events=[{"when": "x - 1", "direction": "rising", "set": {"x": "0", "n": "n + 1"}}]
    )
    assert lw.simulate(saw, 2.5, resume=lw.simulate(saw, 1).snapshot).final["p.n_"] == 2


def test_a_snapshot_of_another_diagram_is_refused(tmp_path):
    with pytest.raises(lw.LoopwrightError, match=r"lacks 'p\.h'"):
        lw.simulate(ball(), 2, resume=lw.simulate(pid_loop(), 1).snapshot)
    (tmp_path / "bad.json").write_text('{"format": "loopwright-snapshot/1", "time": 1}')
    with pytest.raises(lw.LoopwrightError, match="damaged"):
        lw.Snapshot.load(tmp_path / "bad.json")


def between_ports(block):
    return wired(["u inner", "inner y"], u=blocks.Inport(), inner=block, y=blocks.Outport())


@pytest.mark.parametrize("options", [{}, RK4])
def test_a_stepper_holds_its_input_on_a_plant(options):
    stepper, y = lw.Stepper(between_ports(blocks.TransferFunction(num=[1], den=[1, 1])), 0.1, **options), 0.0
    for u in np.sin(np.arange(30)):
        y = u + (y - u) * np.exp(-0.1)
        assert stepper.step(u=u)["y"] == pytest.approx(y, abs=1e-7)
    assert stepper.t == 3


def test_a_stepper_returns_the_answer_of_a_sampled_controller_at_once():
    stepper = lw.Stepper(between_ports(blocks.PID(kp=2, ki=1, sample_time=0.5)))
    assert [stepper.step({"u": u})["y"] for u in (1, 1, 0)] == [2, 2.5, 1]
    resumed = lw.Stepper(between_ports(blocks.PID(kp=2, ki=1, sample_time=0.5)), resume=stepper.snapshot)
    assert (resumed.step(u=1)["y"], resumed.t) == (3, 2)
    stepper.reset()
    assert (stepper.step(u=1)["y"], stepper.outputs["y"]) == (2, 2.5)


@pytest.mark.parametrize(
    ("inputs", "words"), [({"v": 1}, "no Inport"), ({"u": np.nan}, "finite"), ({"u": [1, 2]}, "shape")]
)
def test_a_stepper_refuses_a_bad_input_and_goes_on(inputs, words):
    stepper = lw.Stepper(between_ports(blocks.Gain(k=2)), 1)
    with pytest.raises(lw.LoopwrightError, match=words):
        stepper.step(inputs)
    assert (stepper.step(u=3)["y"], stepper.t) == (6, 1)


def test_a_run_needs_its_inports_driven():
    with pytest.raises(lw.LoopwrightError, match="Nothing drives the Inport 'u'"):
        lw.simulate(between_ports(blocks.Gain(k=2)), 1)
