"""Diagrams with exact answers, or with errors that must name their causes."""

import json
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import loopwright as lw

CASES = {path.stem: json.loads(path.read_text()) for path in sorted((Path(__file__).parent / "cases").glob("*.json"))}
ANSWERED = [name for name, case in CASES.items() if "expect" in case]


def load(name, folder, reverse=False):
    data = dict(CASES[name]["diagram"])
    if reverse:
        data |= {"blocks": dict(reversed(data["blocks"].items())), "wires": data.get("wires", [])[::-1]}
    (folder / "case.json").write_text(json.dumps(data))
    return lw.load(folder / "case.json")


@pytest.mark.parametrize("name", ANSWERED)
def test_answer(name, tmp_path):
    for signal, rows in CASES[name]["expect"].items():
        times, values = zip(*rows, strict=True)
        result = lw.simulate(load(name, tmp_path), times=times)
        assert_allclose(result[signal], values, rtol=0, atol=CASES[name]["tolerance"])


@pytest.mark.parametrize("name", ANSWERED)
def test_neither_the_record_nor_the_order_changes_the_answer(name, tmp_path):
    dense = lw.simulate(load(name, tmp_path))
    sparse = lw.simulate(load(name, tmp_path, reverse=True), times=[dense.t[-1] / 3, dense.t[-1]])
    for signal in dense.signals:
        assert (dense[signal][-1] == sparse[signal][-1]).all()


@pytest.mark.parametrize("name", sorted(CASES.keys() - set(ANSWERED)))
def test_error(name, tmp_path):
    with pytest.raises(lw.LoopwrightError) as caught:
        lw.simulate(load(name, tmp_path))
    assert all(word in str(caught.value) for word in CASES[name]["error_names"])
