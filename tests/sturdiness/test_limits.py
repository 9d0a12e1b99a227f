"""Up to the limits of docs/limits.md all works, and past them comes a refusal that needs little memory."""

import json
import re
import subprocess
import sys
from pathlib import Path
from pkgutil import resolve_name

import pytest
from sturdiness import excesses

import loopwright as lw
from loopwright import blocks
from loopwright.blocks.expressions import MAX_DEPTH
from loopwright.diagrams.subsystem import MAX_NESTING


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("excesses")
    script = subprocess.run([sys.executable, excesses.__file__], cwd=folder, capture_output=True, timeout=600)
    assert script.returncode == 0, script.stderr.decode()
    return json.loads(script.stdout)


@pytest.mark.skipif(sys.platform != "linux", reason="The cap on memory needs Linux.")
@pytest.mark.parametrize("name", excesses.EXCESSES)
def test_is_refused_under_a_memory_cap(name, outcomes):
    is_ours, error = outcomes[name]
    assert is_ours, error
    assert excesses.EXCESSES[name][1] in error


def test_the_deepest_nesting_works(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    block = excesses.within(MAX_NESTING, {"type": "Ramp", "before": ["$k", 1]})
    excesses.holding(block, parameters={"k": 3}).save("saved.json")
    path = "/".join(["it"] * (MAX_NESTING + 1))
    result = lw.simulate(lw.load("saved.json"), stop=1, parameters={f"{path}.slope": 2})
    assert result.final[path].tolist() == [5, 3]


def test_the_deepest_equation_works():
    diagram = lw.Diagram()
    diagram.add("it", blocks.Equations(outputs={"y": "t" + " + t" * MAX_DEPTH}))
    assert lw.simulate(diagram, stop=1).final["it"] == MAX_DEPTH + 1


@pytest.mark.parametrize(
    ("row", "constant", "unit"),
    [
        ("A diagram, snapshot", "files.MAX_JSON_BYTES", 1e6),
        ("A CSV data file", "blocks.recordings.MAX_TEXT_BYTES", 1e6),
        ("An NPZ or MAT", "blocks.recordings.MAX_ARRAY_BYTES", 1e6),
        ("Subsystems within", "diagrams.subsystem.MAX_NESTING", 1),
        ("A list with", "blocks.values.MAX_EXPANSION", 1),
        ("A text equation", "blocks.expressions.MAX_LENGTH", 1),
        ("Operations within", "blocks.expressions.MAX_DEPTH", 1),
        ("An array in", "compiler.graph.MAX_ELEMENTS", 1),
        ("The numbered ports", "blocks.arithmetic.MAX_PORTS", 1),
        ("The order of a transfer", "blocks.linear.MAX_ORDER", 1),
        ("The unknowns", "diagrams.linking.MAX_LOOP_UNKNOWNS", 1),
        ("The record of", "solver.running.launch.MAX_RECORD_BYTES", 1e9),
        ("The events of", "solver.running.run.MAX_EVENTS", 1),
        ("The states under", "solver.running.launch.MAX_IMPLICIT_STATES", 1),
    ],
)
def test_the_manual_has_the_limit(row, constant, unit):
    page = (Path(__file__).parents[2] / "docs/limits.md").read_text(encoding="utf-8")
    (stated,) = re.findall(rf"^\| {row}[^|]*\| ([\d,]+)", page, re.MULTILINE)
    assert int(stated.replace(",", "")) * unit == resolve_name(f"loopwright.{constant}")
