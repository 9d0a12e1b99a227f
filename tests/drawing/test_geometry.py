import pytest
from drawing.inspection import crossings, faults, picture_of, segments
from drawing.specimens import TYPICAL, adaptive, box, cascade, cruise, oscillator, tangle, wired

import loopwright as lw
from loopwright import blocks
from loopwright.diagrams.drawing.geometry import Circle, Line, Text
from loopwright.diagrams.drawing.layout import lay_out
from loopwright.diagrams.drawing.outline import Outline
from loopwright.library import Tuner
from loopwright.library.examples import MODULES


def holder(block):
    return block.diagram if isinstance(block, Tuner) else block


def declared_wires(diagram, opened, prefix=""):
    wires = {(f"{prefix}{start}", f"{prefix}{end}") for start, end in diagram.wires}
    for name in diagram:
        if prefix + name in opened:
            wires |= declared_wires(holder(diagram[name]).open(), opened, f"{prefix}{name}/")
    return wires


def check(diagram):
    outline = Outline(diagram)
    for opened in (False, True) if outline.subsystems else (False,):
        picture = lay_out(outline, opened=opened)
        assert faults(picture) == []
        drawn = {(str(wire.source), str(pin)) for wire in picture.wires for pin in wire.branches if pin.port}
        assert drawn == declared_wires(diagram, {figure.path for figure in picture.figures if figure.is_opened})
        assert {figure.path for figure in picture.figures} >= set(diagram)
    return outline


@pytest.mark.parametrize("name", MODULES)
def test_bundled_examples_have_no_faults(name):
    outline = check(lw.example(name))
    assert outline.system
    for path in (path for path in outline.subsystems if "/" not in path):
        assert faults(lay_out(outline, path)) == []


def test_a_tuner_opens_on_the_diagram_that_it_wraps():
    picture = picture_of(lw.example("tanker_ga"), "tuner")
    assert {"tuner/plant", "tuner/controller"} < {figure.path for figure in picture.figures}
    assert "every 10" in [mark.text for mark in picture.legend if isinstance(mark, Text)]


@pytest.mark.parametrize("build", TYPICAL)
def test_typical_diagrams_have_no_faults(build):
    check(build())


@pytest.mark.parametrize("seed", range(30))
def test_random_diagrams_have_no_faults(seed):
    check(tangle(seed, count=2 + seed // 2))


def test_a_large_diagram_has_no_faults():
    check(tangle(1, count=120, depth=0))


@pytest.mark.parametrize(
    "diagram",
    [
        wired("nothing", {}, ""),
        wired("alone", {"k": blocks.Gain()}, ""),
        wired("fed by itself", {"k": blocks.Gain()}, "k>k"),
        wired("summing itself", {"s": blocks.Sum()}, "s>s.u1 s>s.u2"),
        wired("empty subsystem", {"inner": lw.Diagram()}, ""),
        wired("swapped", {"a": box("f", "", "y1 y2"), "b": box("g", "u1 u2")}, "a.y1>b.u2 a.y2>b.u1"),
        wired("read Outport", {"c": blocks.Clock(), "out": blocks.Outport(), "k": blocks.Gain()}, "c>out out>k"),
        wired("unresolved", {"k": blocks.Gain(k="$k"), "f": blocks.TransferFunction(den="$den")}, "k>f"),
    ],
    ids=lambda diagram: diagram.name,
)
def test_odd_diagrams_have_no_faults(diagram):
    check(diagram)


def test_the_inspection_finds_each_kind_of_fault():
    picture = picture_of(cruise())
    figures = {figure.path: figure for figure in picture.figures}
    plant, pid = figures["plant"], figures["pid"]
    onto_pid = plant.moved(pid.body.left - plant.body.left, 8)
    found = " ".join(faults(picture._replace(figures=[onto_pid if f is plant else f for f in picture.figures])))
    for fault in (
        "pid overlaps plant",
        "runs through plant",
        "misses it",
        "starts nowhere",
        "the label",
        "strikes out",
    ):
        assert fault in found
    twin = picture.wires[0]._replace(source=picture.wires[1].source)
    assert any("touches" in fault for fault in faults(picture._replace(wires=[*picture.wires, twin])))


def middles(picture):
    return {f.path: ((f.body.left + f.body.right) / 2, (f.body.top + f.body.bottom) / 2) for f in picture.figures}


def test_the_main_path_is_straight_and_runs_left_to_right():
    at = middles(picture_of(cascade()))
    xs, ys = zip(
        *(at[name] for name in ("r", "error", "outer", "sum1", "inner", "limit", "motor", "plant")), strict=True
    )
    assert list(xs) == sorted(set(xs))
    assert len(set(ys)) == 1


def test_the_order_of_declaration_does_not_move_the_plant():
    original, backwards = cruise(), lw.Diagram()
    for name in reversed(list(original)):
        backwards.add(name, original[name])
    for start, end in original.wires:
        backwards.connect(str(start), str(end))
    at = middles(picture_of(backwards))
    assert sorted(at, key=at.get) == ["r", "sum1", "pid", "plant"]


def test_feedback_returns_underneath_and_enters_the_sum_from_below():
    picture = picture_of(cruise())
    wire = next(wire for wire in picture.wires if wire.source.path == "plant")
    assert max(piece.bottom for piece in segments(wire)) > max(figure.box.bottom for figure in picture.figures)
    *_, before, end = next(line for pin, line in wire.branches.items() if pin.path == "sum1").points
    assert before[0] == end[0] == middles(picture)["sum1"][0]
    assert before[1] > end[1]


def test_blocks_on_a_feedback_wire_lie_below_and_face_left():
    picture = picture_of(cascade())
    at = middles(picture)
    assert at["plant"][1] < at["tacho"][1] < at["sensor"][1]
    for figure in (f for f in picture.figures if f.path in ("tacho", "sensor")):
        assert [pin.port for pin in sorted(figure.pins, key=figure.pins.get)] == ["y", "u"]


def test_a_controller_with_one_input_still_comes_before_the_plant():
    at = middles(
        picture_of(wired("seeking", {"plant": box("f"), "controller": box("g")}, "plant>controller controller>plant"))
    )
    assert at["controller"][0] < at["plant"][0]
    assert at["controller"][1] == at["plant"][1]


@pytest.mark.parametrize("build", [cruise, cascade, oscillator, adaptive])
def test_wires_do_not_cross_where_they_need_not(build):
    assert crossings(picture_of(build())) == 0


def test_each_reader_gets_an_arrowhead_and_each_branch_a_dot():
    fan = wired("fan", {"c": blocks.Clock()} | {name: blocks.Abs() for name in "xyz"}, "c>x c>y c>z")
    (wire,) = picture_of(fan).wires
    tips = [mark.points[0] for mark in wire.marks if isinstance(mark, Line) and mark.fill]
    assert tips == [line.points[-1] for line in wire.branches.values()]
    assert sum(isinstance(mark, Circle) for mark in wire.marks) == 2


def test_only_the_named_subsystems_open():
    def opened(paths):
        return [figure.path for figure in picture_of(adaptive(), paths).figures if figure.is_opened]

    assert opened(False) == opened([]) == []
    assert opened("controller") == ["controller"]
    assert opened(["controller/learner"]) == opened(True) == ["controller", "controller/learner"]
