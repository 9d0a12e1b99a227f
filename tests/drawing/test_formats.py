import os
import re
import subprocess
import sys
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import pytest
from drawing.inspection import picture_of
from drawing.specimens import adaptive, box, cascade, critic, cruise, tangle, wired

import loopwright as lw
from loopwright import blocks
from loopwright.diagrams import drawing
from loopwright.diagrams.drawing.lettering import polynomial, text_width

SVG = "{http://www.w3.org/2000/svg}"
AWKWARD = ['<b>&"x"', "=1+1", "$\\frac{$", '"];x[', "`a`\\N&lt;", "a\x00\x1b\ud800b"]


def groups(svg, attribute):
    return {g.get(attribute): g for g in ElementTree.fromstring(svg).iter(f"{SVG}g") if g.get(attribute)}


def words(element):
    return [text.text for text in element.iter(f"{SVG}text")]


def test_blocks_have_their_customary_symbols():
    drawn = groups(drawing.to_svg(cascade()), "data-path")
    assert drawn["error"].find(f"{SVG}circle") is not None
    assert sorted(words(drawn["error"])) == ["+", "error", "\N{MINUS SIGN}"]
    assert len(drawn["inner"].find(f"{SVG}polygon").get("points").split()) == 3
    assert words(drawn["inner"]) == ["12.5", "inner"]
    assert words(drawn["motor"]) == ["3", "0.5s + 1", "motor"]
    assert words(drawn["outer"])[1] == "z \N{MINUS SIGN} 1"
    assert words(drawn["plant"]) == ["1", "s", "plant"]


@pytest.mark.parametrize(
    ("coefficients", "text"),
    [
        ([0], "0"),
        ([1], "1"),
        ([-1, 0, 1], "-s² + 1"),
        ([0, 2.5, -1e-7], "2.5s - 1e-7"),
        ([1] * 13, "s¹² + s¹¹ + s¹⁰ + … + 1"),
    ],
)
def test_polynomials(coefficients, text):
    assert polynomial(coefficients, "s") == text.replace("-", "\N{MINUS SIGN}")


def test_text_is_measured_as_matplotlib_sets_it():
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextToPath

    width, _, _ = TextToPath().get_text_width_height_descent(
        "mill θ² mill", FontProperties(family="DejaVu Sans", size=12), False
    )
    assert text_width("mill θ² mill", 12) == pytest.approx(width, rel=0.03)


def test_each_rate_has_a_colour_that_the_legend_names():
    svg = drawing.to_svg(cascade())
    legend = groups(svg, "class")["lw-legend"]
    colours = dict(zip(words(legend), (line.get("stroke") for line in legend.iter(f"{SVG}polyline")), strict=True))
    wires = {name: wire.find(f"{SVG}polyline").get("stroke") for name, wire in groups(svg, "data-signal").items()}
    assert len(set(colours.values())) == 3
    assert [wires["r.y"], wires["limit.y"], wires["outer.y"]] == [
        colours[k] for k in ("continuous", "every 0.01", "every 0.1")
    ]


def test_sizes_port_names_and_parameter_wires_show():
    svg = drawing.to_svg(critic())
    dashed = {
        name for name, wire in groups(svg, "data-signal").items() if wire.find("*[@stroke-dasharray]") is not None
    }
    assert dashed == {"w_actor.theta", "w_critic.theta", "w_model.theta"}
    assert set(words(groups(svg, "data-path")["model"])) == {"Model", "model", "x", "u", "theta", "4"}
    assert set(words(groups(svg, "data-path")["plant"])) == {"Cart", "plant", "4"}


def test_a_diagram_that_fails_its_checks_draws_without_annotations():
    diagram = critic()
    diagram.disconnect("actor.r")
    svg = drawing.to_svg(diagram)
    assert groups(svg, "data-path").keys() == set(diagram)
    assert "lw-legend" not in svg
    assert "4" not in words(ElementTree.fromstring(svg))
    assert "The input 'actor.r' is open" in diagram.describe()


def test_levels_can_share_a_page_and_name_their_subsystems():
    levels = drawing.svg_levels(adaptive())
    doors = {
        level: [path for path, g in groups(svg, "data-path").items() if "lw-subsystem" in g.get("class").split()]
        for level, svg in levels.items()
    }
    assert doors == {"": ["controller"], "controller": ["controller/learner"], "controller/learner": []}
    assert not any(re.search(r"\bid=|<style|<script|<\?xml", svg) for svg in levels.values())
    assert levels["controller/learner"] == drawing.to_svg(adaptive(), level="controller/learner")
    assert "2" in words(groups(levels["controller/learner"], "data-path")["controller/learner/x"])


def test_notebooks_show_diagrams_and_subsystems():
    diagram = adaptive()
    assert "plant" in groups(diagram._repr_svg_(), "data-path")
    assert "learner" in groups(diagram["controller"]._repr_svg_(), "data-path")


def test_the_same_diagram_gives_the_same_drawing_in_another_process():
    code = "from drawing.specimens import *; print(ascii(critic()._repr_svg_() + tangle(4)._repr_svg_()))"
    tests = __file__.rsplit("drawing", 1)[0]
    hashing = {"PYTHONHASHSEED": "1"}
    other = subprocess.run([sys.executable, "-c", code], cwd=tests, env=os.environ | hashing, capture_output=True)
    assert other.stdout.decode().strip() == ascii(critic()._repr_svg_() + tangle(4)._repr_svg_())


def test_a_png_has_ink_where_the_geometry_says(tmp_path):
    with matplotlib.rc_context({"savefig.bbox": "tight", "savefig.facecolor": "black", "text.usetex": True}):
        cruise().draw(tmp_path / "loop.PNG")
    picture, image = picture_of(cruise()), matplotlib.image.imread(tmp_path / "loop.PNG")
    zoom = image.shape[1] / picture.box.width
    (x, y), (end, _) = next(
        line.points for wire in picture.wires if wire.source.path == "pid" for line in wire.branches.values()
    )
    assert np.round(255 * image[int(y * zoom), int((x + end) / 2 * zoom), :3]).tolist() == [0x00, 0x72, 0xB2]
    assert image[0, 0].tolist() == [1, 1, 1, 1]


def test_a_pdf_holds_vectors_and_a_real_font(tmp_path):
    cruise().draw(tmp_path / "loop.pdf")
    content = (tmp_path / "loop.pdf").read_bytes()
    assert content.startswith(b"%PDF")
    assert b"/FontFile2" in content
    assert b"/Subtype /Image" not in content


def test_dot_is_read_by_graphviz():
    pygraphviz = pytest.importorskip("pygraphviz")
    graph = pygraphviz.AGraph(string=drawing.to_dot(adaptive(), opened=True))
    picture = picture_of(adaptive(), opened=True)
    assert graph.number_of_nodes() == sum(not figure.is_opened for figure in picture.figures)
    assert graph.number_of_edges() == sum(len(wire.branches) for wire in picture.wires)
    (controller,) = graph.subgraphs()
    assert [inner.graph_attr["label"] for inner in controller.subgraphs()] == ["learner"]


def test_mermaid():
    assert drawing.to_mermaid(cruise()).splitlines() == [
        "flowchart LR",
        '  b0["Step<br>r"]',
        '  b1["PID<br>pid"]',
        '  b2["1 / (s² + 0.6s + 1)<br>plant"]',
        '  b3(("Σ"))',
        "  b3 --> b1",
        "  b1 --> b2",
        '  b0 -->|"+"| b3',
        '  b2 -->|"\N{MINUS SIGN}"| b3',
        "  linkStyle 1 stroke:#0072b2",
    ]


def test_the_text_view_has_ports_types_rates_and_the_order():
    table, order = critic().describe().split("Order of execution")
    assert re.search(r"in  theta +from w_actor.theta\n +out y +float +every 0.05\n", table)
    assert re.search(r"out theta +float\[30\], parameters +continuous", table)
    signals = order.split()[1::2]
    assert len(signals) == 15
    assert signals.index("target.y") < signals.index("error.y")
    loop = wired("", {"c": blocks.Clock(), "s": blocks.Sum(signs="+-"), "k": blocks.Gain()}, "c>s.u1 s>k k>s.u2")
    assert loop.describe().count("algebraic loop") == 2


def awkward(text):
    diagram = wired(text, {"end": box(text, "", f"y {text}"), "graph": blocks.Abs()}, "")
    diagram.graph.add_edge("end", "graph", output=text, input="u")
    return diagram


def shown(text):
    return re.sub("[\x00\x1b\ud800]", " ", text)


@pytest.mark.parametrize("text", AWKWARD, ids=ascii)
def test_users_text_stays_text(text, tmp_path):
    with pytest.raises(lw.DiagramError, match="cannot be a name"):
        lw.Diagram().add(text, blocks.Abs())
    for suffix in drawing.SUFFIXES:
        awkward(text).draw(tmp_path / f"a{suffix}")
    svg = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert svg.find(f"{SVG}title").text == shown(text)
    assert words(svg).count(shown(text)) == 2
    assert {element.tag.removeprefix(SVG) for element in svg.iter()} <= {
        "svg",
        "title",
        "g",
        "rect",
        "text",
        "polyline",
        "polygon",
    }
    assert (tmp_path / "a.txt").read_text("utf-8").splitlines()[0] == shown(text)
    label = re.fullmatch(r'  b0\["([^"<>`$\\&]*)<br>end"\]', (tmp_path / "a.mmd").read_text("utf-8").splitlines()[1])[1]
    assert re.sub(r"#(\d+);", lambda entity: chr(int(entity[1])), label) == shown(text)


@pytest.mark.parametrize("text", AWKWARD[:-1])
def test_graphviz_shows_users_text_as_written(text):
    pygraphviz = pytest.importorskip("pygraphviz")
    svg = pygraphviz.AGraph(string=drawing.to_dot(awkward(text))).draw(format="svg", prog="dot")
    assert words(ElementTree.fromstring(svg)).count(text) == 2


def test_bad_requests_are_refused_and_leave_the_old_file(tmp_path):
    old = tmp_path / "loop.png"
    old.write_text("old")
    with pytest.raises(lw.LoopwrightError, match=r"no subsystem 'controler'. Did you mean 'controller'"):
        adaptive().draw(old, opened=["controler"])
    with pytest.raises(lw.LoopwrightError, match="must be True, False or paths"):
        adaptive().draw(old, opened=2)
    with pytest.raises(lw.LoopwrightError, match=r"one of \.png, \.pdf, \.svg"):
        adaptive().draw(tmp_path / "loop.jpg")
    with pytest.raises(lw.LoopwrightError, match="Cannot write"):
        adaptive().draw(tmp_path / "missing" / "loop.pdf")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_equations_are_shown_and_long_ones_are_shortened():
    derivatives = {"h": "u - a * h**2", "v": "u + " + " + ".join(["sin(h * t)"] * 3)}
    tank = blocks.Equations(inputs=["u"], states={"h": 1, "v": 0}, parameters={"a": 2}, derivatives=derivatives)
    drawn = groups(drawing.to_svg(wired("", {"tank": tank, "Kr": blocks.Gain(k=np.eye(3))}, "")), "data-path")
    assert words(drawn["tank"])[:2] == ["h\N{PRIME} = u \N{MINUS SIGN} a·h²", "v\N{PRIME} = f(t, h, u)"]
    assert words(drawn["Kr"]) == ["Kr"]


def test_spare_outputs_are_drawn_only_while_none_is_read():
    diagram = wired("", {"source": box("f", "", "y main spare"), "reader": blocks.Abs()}, "")
    assert "spare" in words(groups(drawing.to_svg(diagram), "data-path")["source"])
    diagram.connect("source.main", "reader")
    assert set(words(groups(drawing.to_svg(diagram), "data-path")["source"])) == {"f", "source", "y", "main"}
    assert "out spare" in diagram.describe()
