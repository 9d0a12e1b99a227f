import json
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from workbench.test_exports import rows
from workbench.test_linearize import loop

import loopwright as lw
from loopwright import blocks
from loopwright.blocks import registry
from loopwright.cli import main, options, reference
from loopwright.library.examples import MODULES

ROOT = Path(__file__).parents[2]


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    diagram = loop()
    diagram.simulation = {"stop": 2}
    diagram.save("loop.json")

    def call(line, status=0):
        with pytest.raises(SystemExit) as ending:
            main(line.split())
        printed = capsys.readouterr()
        assert ending.value.code == status, printed.err
        return printed.err if status else printed.out

    return call


def test_run_gives_what_simulate_gives(shell):
    printed = shell("run loop.json --set pid.kp=3 --set plant.den=1,2,1 --stop 3 --solver rk4 --step 1/100 --out r.npz")
    overrides = {"pid.kp": 3, "plant.den": [1, 2, 1]}
    expected = lw.simulate(loop(), stop=3, solver="rk4", step=0.01, parameters=overrides)["plant.y"]
    np.testing.assert_array_equal(np.load("r.npz")["plant.y"], expected)
    assert f"{expected[-1]:.6g}" in printed
    assert len(printed.splitlines()) < 10


def test_run_writes_the_recorded_signals_to_each_file(shell):
    shell("run time_varying_line --stop 9 --record line.y,learner.theta --out r.csv --plot r.pdf --report r.html")
    assert rows("r.csv")[0] == ["t", "line.y", "learner.theta[0]", "learner.theta[1]"]
    assert Path("r.pdf").read_bytes().startswith(b"%PDF")
    assert 'alt="line.y, learner.theta against time"' in Path("r.html").read_text(encoding="utf-8")


def test_a_pattern_chooses_what_is_recorded_and_shown(shell):
    printed = shell("run loop.json --record p* --plot r.png")
    assert sorted(line.split()[0] for line in printed.splitlines()[2:-1]) == ["pid.y", "plant.y"]
    assert "final pid.y" in shell("sweep loop.json --vary pid.kp=1,2 --record p* --plot s.png")
    assert options.split_names(["a.y[0,1], b"]) == ["a.y[0,1]", "b"]


def test_the_seed_decides_the_noise(shell):
    diagram = lw.Diagram(simulation={"stop": 1})
    diagram.add("noise", blocks.GaussianNoise(sample_time=1))
    diagram.save("noise.json")
    first, second, again = (shell(f"run noise.json --seed {seed}").splitlines()[-1] for seed in (1, 2, 1))
    assert first == again != second


def test_a_failed_run_leaves_its_record_beside_the_old_one(shell):
    Path("r.csv").write_text("old")
    assert "plant" in shell("run loop.json --set plant.den=1,-900 --stop 9 --out r.csv", 1)
    assert Path("r.csv").read_text() == "old"
    assert 1 < float(rows("r.partial.csv")[-1][0]) < 9


def test_sweep(shell):
    assert "6 runs" in shell("sweep loop.json --vary pid.kp=1:2:3 --vary pid.ki=0,1 --out s.csv --plot s.png")
    header, *body = rows("s.csv")
    assert [[float(cell) for cell in row[:2]] for row in body] == [[kp, ki] for kp in (1, 1.5, 2) for ki in (0, 1)]
    alone = lw.simulate(loop(), stop=2).final["plant.y"]
    assert float(body[-1][header.index("plant.y")]) == pytest.approx(alone, rel=1e-5)
    assert "2 runs" in shell("sweep loop.json --vary pid.kp=1,2 --vary seed=0,1 --together")
    assert "1 of 2 runs failed" in shell("sweep loop.json --vary plant.den=[1,1],[1,-900] --stop 9", 1)


def test_check_and_draw(shell):
    assert "no problems (4 blocks, 4 continuous states" in shell("check loop.json")
    assert "Order of execution" in shell("draw loop.json")
    shell("draw time_varying_line --out d.svg --open learner")
    assert 'data-path="learner/update"' in Path("d.svg").read_text(encoding="utf-8")


def test_examples_are_listed_and_copied_without_loss(shell):
    assert {line.split()[0] for line in shell("examples").splitlines()[1:]} == set(MODULES)
    shell("examples time_varying_line")
    assert lw.load("time_varying_line.json").blocks == lw.example("time_varying_line").blocks
    assert "--force" in shell("examples time_varying_line --out loop.json", 1)
    assert "pid" in lw.load("loop.json")
    shell("examples time_varying_line --out loop.json --force")
    assert "learner" in lw.load("loop.json")


def test_blocks_and_schema(shell):
    assert "A parallel PID controller" in shell("blocks")
    assert "The proportional gain." in shell("blocks PID")
    shell("schema --out s.json")
    assert json.loads(shell("schema")) == json.loads(Path("s.json").read_text())


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("run lop.json", "Cannot read 'lop.json'"),
        ("run loop", "Did you mean 'loop.json'?"),
        ("run time_varying_lin", "Did you mean 'time_varying_line'?"),
        ("run .", "Cannot read '.'"),
        ("run loop.json --set pid.kpp=3", "Did you mean 'kp'?"),
        ("run loop.json --set pid.kp=high", "'kp' is 'high'"),
        ("run loop.json --set pid.kp", "as in pid.kp=3"),
        ("run loop.json --stop -1", "'stop' is -1"),
        ("run loop.json --solver rk5", "'rk45'"),
        ("run loop.json --record plnt.y", "Did you mean 'plant.y'?"),
        ("run loop.json --out loop.json", ".csv or .npz or .mat"),
        ("run loop.json --plot none/r.png", "there is no folder 'none'"),
        ("sweep loop.json --vary pid.kp=1:2:0", "FIRST:LAST:COUNT"),
        ("sweep loop.json --vary pid.kpp=1,2", "Did you mean 'kp'?"),
        ("draw loop.json --out d.doc", ".svg"),
        ("blocks pid", "Did you mean 'PID'?"),
        ("examples nothing", "There is no example"),
    ],
)
def test_errors_are_a_few_clear_lines(shell, line, words):
    printed = shell(line, 1)
    assert words in printed
    assert len(printed.splitlines()) <= 3


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [('"PID",', '"PID"', "line 5"), ("PID", "PDI", "'PID'"), ("plant.u", "plant.uu", "Did you mean 'u'?")],
)
def test_slips_in_a_file(shell, old, new, words):
    Path("loop.json").write_text(Path("loop.json").read_text().replace(old, new))
    assert words in shell("check loop.json", 1)


def test_a_wrong_command_line_exits_with_2(shell):
    assert "--stop" in shell("run loop.json --stpo 3", 2)


@pytest.mark.parametrize(
    ("text", "value"),
    [("3", 3), (".5", 0.5), ("1,2", [1, 2]), ("-inf", -np.inf), ("null", None), ("1/60", "1/60"), ("+-", "+-")],
)
def test_values(text, value):
    assert options.parse_value(text) == value


def test_the_module_starts_without_the_slow_packages():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "loopwright", "-h"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "Simulate block diagrams" in done.stdout
    assert imported & {"typer", "scipy", "matplotlib", "pandas", "pint", "rich", "loopwright.library"} == {"typer"}


def test_every_block_can_be_described():
    for kind in registry.block_types().values():
        assert {row[0] for row in reference.parameters(kind, common=True)} == set(kind.parameter_names())


def test_the_block_reference_is_current():
    script = runpy.run_path(str(ROOT / "docs" / "make_blocks.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "Run: python docs/make_blocks.py"
