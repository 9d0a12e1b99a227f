import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from workbench.test_linearize import loop

import loopwright as lw
from loopwright import blocks
from loopwright.solver.reporting import canvas
from loopwright.solver.reporting.choosing import choose


@pytest.fixture(autouse=True)
def no_windows():
    pyplot.switch_backend("agg")
    yield
    pyplot.close("all")


@pytest.fixture(scope="module")
def cruise():
    return lw.simulate(loop(blocks.PID(kp=2, ki=1, sample_time=0.1)), stop=10)


@pytest.fixture(scope="module")
def wing():
    return lw.simulate(lw.example("wing_rock_indirect"), stop=1, solver="rk4", step=0.001)


def labels(axes):
    return [text.get_text() for text in axes.get_legend().get_texts()]


def test_the_plant_comes_first_with_its_reference_and_then_the_control(cruise):
    assert choose(cruise) == [["plant.y", "r.y"], ["pid.y"]]


def test_an_adaptive_loop_shows_what_it_learns(wing):
    first, *rest = (panel[0] for panel in choose(wing))
    assert first.startswith("plant.")
    assert "controller.y" in rest
    assert any(wing.port(name).kind == "parameters" for name in rest)


def test_sampled_signals_and_steps_are_stairs(cruise):
    top, bottom = cruise.plot().axes
    assert [line.get_drawstyle() for line in [*top.lines, *bottom.lines]] == ["default", "steps-post", "steps-post"]
    assert labels(top) == ["plant.y", "r.y"]
    assert_allclose(top.lines[0].get_xydata(), np.column_stack([cruise.t, cruise["plant.y"]]))


def test_only_a_plot_without_a_file_goes_to_pyplot(cruise, tmp_path):
    cruise.plot(file=tmp_path / "p.png")
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")
    assert not pyplot.get_fignums()
    assert cruise.plot() is pyplot.gcf()


def test_units_and_bounds_are_shown():
    diagram = lw.Diagram()
    level = diagram.add("c", blocks.Constant(value=1)) >> diagram.add("level", blocks.Integrator(lower=-99, upper=1.5))
    level >> diagram.add("out", blocks.Outport(unit="m"))
    top, bottom = lw.simulate(diagram, stop=1).plot("level", "out").axes
    assert [line.get_ydata()[0] for line in top.lines[1:]] == [-99, 1.5]
    assert -1 < top.get_ylim()[0] < 1.5 < top.get_ylim()[1]
    assert bottom.get_ylabel() == "out.y\n(m)"


def test_runs_are_overlaid(cruise):
    (axes,) = lw.compare({"sampled": cruise, "_continuous": lw.simulate(loop(), stop=5)}, "plant").axes
    assert labels(axes) == ["sampled", "_continuous"]
    assert [line.get_xdata()[-1] for line in axes.lines] == [10, 5]


def test_a_comparison_leaves_out_what_differs_in_shape(wing):
    direct = lw.simulate(lw.example("wing_rock_direct"), stop=0.1, solver="rk4", step=0.001)
    shown = [axes.get_ylabel() for axes in lw.compare({"indirect": wing, "direct": direct}).axes]
    assert shown[:3] == ["plant.y", "controller.y", "plant.x"]
    assert wing["controller/gain.theta"].ndim != direct["controller/gain.theta"].ndim
    assert "controller/gain.theta" not in shown


def test_a_reference_lies_under_what_follows_it(cruise):
    (axes,) = cruise.plot(["r", "plant"]).axes
    plant, reference = axes.lines
    assert labels(axes) == ["plant.y", "r.y"]
    assert (reference.get_linestyle(), reference.zorder < plant.zorder) == ("--", True)


def test_a_phase_plane(wing):
    assert_allclose(wing.phase().axes[0].lines[0].get_xydata(), wing["plant.x"][:, :2])
    (axes,) = lw.phase({"a": wing}, "plant.x[2]", "controller").axes
    assert (axes.get_xlabel().split()[0], labels(axes)) == ("plant.x[2]", ["a"])


def test_a_long_line_keeps_its_peaks_and_regains_its_points_on_a_zoom():
    t, y = np.arange(1e6), np.zeros(10**6)
    y[[123_457, 765_431]] = 3, -2
    axes = Figure().add_subplot()
    line = canvas.history(axes, t, y, holds=False)
    assert len(line.get_xdata()) <= 8000
    assert (min(line.get_ydata()), max(line.get_ydata())) == (-2, 3)
    axes.set_xlim(123_450, 123_460)
    assert line.get_xydata().tolist() == [[at, y[at]] for at in range(123_449, 123_461)]


@pytest.mark.parametrize("turns", [1, 3000])
def test_a_long_orbit_stays_on_its_circle(turns):
    angle = np.linspace(0, 2 * np.pi * turns, 500_000)
    line = canvas.path(Figure().add_subplot(), np.cos(angle), np.sin(angle))
    assert 4000 < len(line.get_xdata()) < 10_000
    assert_allclose(np.hypot(*line.get_data()), 1)
    assert (line.get_linestyle() == "None") == (turns > 1)


def test_a_sweep_is_lines_or_an_envelope():
    few, many = (lw.sweep(loop(), {"pid.kp": np.linspace(1, 3, count)}, stop=5) for count in (3, 30))
    assert labels(few.plot("plant").axes[0]) == ["pid.kp = 1", "pid.kp = 2", "pid.kp = 3"]
    assert many.plot("plant", envelope=False).axes[1].get_ylabel() == "pid.kp"
    (axes,) = many.plot("plant").axes
    assert_allclose(axes.lines[0].get_ydata(), np.median(many["plant.y"], axis=0))
    assert axes.collections[0].get_paths()[0].vertices[:, 1].max() == many["plant.y"].max()


def test_a_bode_plot_marks_the_margins():
    model = lw.loop_gain(loop(blocks.TransferFunction(num=[0.3], den=[1, 0])), "plant")
    top, bottom = model.bode(margins=True).axes
    assert top.get_title().startswith("gain margin 6.02 dB")
    assert np.interp(1, *bottom.lines[0].get_data()) == pytest.approx(-180, abs=0.1)


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda result: result.plot("plnt.y"), "Did you mean 'plant.y'"),
        (lambda result: result.plot(file="p.doc"), r"\.png"),
        (lambda result: result.phase("plant"), "needs a vector"),
        (lambda result: result.plot(axes=Figure().add_subplot()), "2 panels"),
        (lambda result: lw.compare([result]), "with their labels"),
    ],
)
def test_refusals(cruise, draw, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(lw.LoopwrightError, match=words):
        draw(cruise)
