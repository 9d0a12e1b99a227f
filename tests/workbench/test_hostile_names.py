"""Text that looks like markup, maths or a formula is refused as a name, and stays text anywhere else."""

from xml.etree import ElementTree

import matplotlib
import pytest
from workbench.test_exports import rows

import loopwright as lw
from loopwright import blocks
from loopwright.cli import main
from loopwright.solver.reporting import exports

HOSTILE = ['<b>&"x"', "=1+1", r"a $\frac{$ b", "[/bold]", "@SUM(A1)"]

pytestmark = pytest.mark.parametrize("text", HOSTILE)


def titled(text):
    diagram = lw.Diagram(text, {"note": text}, {"stop": 1})
    diagram.add("level", blocks.Constant(value=1)) >> diagram.add("out", blocks.Outport(unit=text))
    return diagram


def test_it_is_refused_as_a_name(text):
    for make in (lambda: lw.Diagram().add(text, blocks.Clock()), lambda: blocks.Equations(outputs={text: "t"})):
        with pytest.raises(lw.DiagramError, match="cannot be a name"):
            make()


def test_it_stays_text_in_plots(text, tmp_path):
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        lw.compare(
            {text: lw.simulate(titled(text))} | {"other": lw.simulate(titled(text))},
            title=text,
            file=tmp_path / "p.svg",
        )
    written = list(ElementTree.parse(tmp_path / "p.svg").getroot().itertext())
    assert (written.count(text), written.count(f"({text})")) == (2, 1)


def test_it_stays_text_in_a_table(text, tmp_path):
    exports.save_table(lw.sweep(titled(text), {"note": [text, "plain"]}), tmp_path / "s.csv")
    assert rows(tmp_path / "s.csv")[1][0] == ("'" + text if text[0] in "=@" else text)


def test_it_stays_text_on_the_terminal(text, tmp_path, capsys):
    titled(text + "\x1b[2J").save(tmp_path / "d.json")
    with pytest.raises(SystemExit, match="0"):
        main(["run", str(tmp_path / "d.json")])
    printed = capsys.readouterr().out
    assert printed.count(text) == 2
    assert "\x1b" not in printed
