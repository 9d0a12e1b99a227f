"""`loopwright tune`."""

import csv
from pathlib import Path

import pytest
from tuning.loops import bowl

import loopwright as lw
from loopwright.cli import main
from loopwright.library import tune


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    two = lw.Diagram()
    two.add("first", bowl())
    two.add("second", bowl(bounds={"a": (2, 3)}, method="CoordinateSearch"))
    two.save("two.json")

    def call(line, status=0):
        with pytest.raises(SystemExit) as ending:
            main(["tune", *line.split()])
        printed = capsys.readouterr()
        assert ending.value.code == status, printed.err
        return printed.err if status else printed.out

    return call


def test_it_writes_the_tuned_diagram_ready_to_run(shell):
    printed = shell("tanker_ga --seed 3 --out tuned.json --history history.csv")
    tuned, expected = lw.load("tuned.json"), tune(lw.example("tanker_ga"), seed=3)
    assert tuned.parameters == expected.parameters and f"cost.y = {expected.cost:.6g}" in printed
    assert lw.simulate(tuned)["cost.y"][-1] == pytest.approx(expected.cost, rel=1e-12)
    rows = list(csv.DictReader(Path("history.csv").read_text().splitlines()))
    assert [float(row["kp"]) for row in rows] == expected.history.path[:, 0].tolist()
    assert float(rows[-1]["best cost"]) == expected.cost


def test_a_diagram_without_a_tuner(shell):
    shell("tanker_pd --bounds kp=-5,-0.5 --cost cost.y --method NelderMead --set plant.load=1 --out tuned.json")
    assert lw.load("tuned.json").parameters["kp"] == pytest.approx(-2.86827, abs=1e-4)


def test_a_setting_of_the_method(shell):
    assert "60 iterations, 240 candidates" in shell("tanker_ga --set tuner.method.members=4")


@pytest.mark.parametrize("source", ["tanker_ga", "tanker_pd --bounds kp=-5,-1 --cost cost.y"])
def test_another_stop_time(shell, source):
    printed = shell(f"{source} --stop 300 --out tuned.json")
    result = lw.simulate(lw.load("tuned.json"))
    assert result.time == 300 and f"cost.y = {result.final['cost.y']:.6g}" in printed


def test_whole_numbers(shell):
    shell("tanker_pd --bounds kp=-5,-1 --integer kp --cost cost.y --method CoordinateSearch --out tuned.json")
    assert lw.load("tuned.json").parameters["kp"] == -3


def test_one_of_several_tuners_with_a_checkpoint(shell):
    assert "cost = 6 " in shell("two.json --block second --checkpoint search.json")
    assert "another tuner" in shell("two.json --block first --checkpoint search.json", 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tanker_pd", "--bounds and --cost"),
        ("tanker_pd --bounds kp=-5,-1", "together"),
        ("tanker_pd --bounds kpp=-5,-1 --cost cost", "Did you mean 'kp'"),
        ("tanker_pd --bounds kp=-1,-5 --cost cost", "are empty"),
        ("tanker_pd --block plant", "not a Tuner"),
        ("tanker_pd --bounds kp=1 --cost cost", "as in --bounds kp=0,10"),
        ("two.json --block first --bounds a=0,1 --cost cost", "one of the two"),
        ("tanker_ga --method SPSA --set tuner.method.iterations=3", "Use --set tuner.method=SPSA"),
        ("two.json", "first, second"),
        ("surge_tank_genetic", "on line"),
        ("tanker_ga --seed -1", "seed"),
        ("tanker_ga --out missing/tuned.json", "no folder"),
        ("tanker_ga --out a.json --checkpoint a.json", "a file of its own"),
        ("two.json --block first --out two.json", "would replace"),
    ],
)
def test_refusals(shell, line, message):
    assert message in shell(line, 1)
