import json
import os

import numpy as np
import pytest
from blocks.bench import response, wired
from numpy.testing import assert_array_equal
from scipy.io import savemat

import loopwright as lw
from loopwright import blocks
from loopwright.blocks import recordings

TIMES, VALUES = np.array([0, 0.5, 1]), np.array([[1.25, -3], [2, 1200], [0.001, 4]])
CLEAN = "time,motor speed,load\n0,1.25,-3\n0.5,2,1200\n1,1e-3,4\n"
HEADER, BODY = CLEAN.split("\n", 1)
SAVED_AS = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons": "sep=;\n" + CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": CLEAN.replace(",", "\t").replace(".", ","),
    "spaces": "# time motor_speed load\n" + BODY.replace(",", "   "),
    "title": "Bench test, run 7\n\n" + CLEAN,
    "settings": "Time,10:32:00\nRate,2\nRange,0,10\n" + CLEAN,
    "units row": f"{HEADER}\ns,rad/s,N\n{BODY}",
    "units in headings": "Time (s),Motor speed [rad/s],Load (N)\n" + BODY,
    "blank rows": CLEAN.replace("\n", "\n\n,,\n"),
    "remarks": CLEAN.replace("\n0.5", "\n# paused, 1, 2\n0.5"),
    "spacing and case": " TIME , Motor  Speed,LOAD \n" + BODY.replace(",", " , "),
    "quotes and trailing commas": "".join('"' + line.replace(",", '","') + '",\n' for line in CLEAN.splitlines()),
    "index column": ",time,motor speed,load\n0,0,1.25,-3\n1,0.5,2,1200\n2,1,1e-3,4\n",
    "time last": "motor speed,load,time\n1.25,-3,0\n2,1200,0.5\n1e-3,4,1",
}


@pytest.fixture
def log(tmp_path):
    def read(text, encode="utf-8", **options):
        (tmp_path / "log.csv").write_bytes(text.encode(encode))
        return blocks.Samples(file=tmp_path / "log.csv", **options)

    return read


@pytest.mark.parametrize("columns", [None, ["motor speed", "load"]], ids=["all", "named"])
@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_logs_read_like_the_clean_file(log, text, columns):
    samples = log(text, columns=columns)
    assert_array_equal(samples.times, TIMES)
    assert_array_equal(samples.values, VALUES)


def test_choosing_columns(log):
    assert_array_equal(response([0.25], log(CLEAN, columns="load")), [598.5], strict=True)
    assert_array_equal(log(CLEAN, columns=["load"]).values, VALUES[:, 1:])
    assert_array_equal(log(BODY, time=0, columns=[2, 1]).values, VALUES[:, ::-1])
    assert_array_equal(log("note,t,v\nstart,0,1\n,1,2\n", columns="v").values, [1, 2])


def test_stated_decimal_mark_and_encoding(log):
    assert_array_equal(log("t\tv\n0\t1,200\n", decimal=",").values, [1.2])
    assert_array_equal(log("t\tv\n0\t1,200\n", decimal=".").values, [1200])
    assert_array_equal(log("t,°C\n0,20\n", "utf-16", encoding="utf-16", columns="°C").values, [20])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Title\n\nt,v\n0,1\n2,1\n1,1\n", "row 6, column 't': time runs backwards, from 2.0 to 1.0"),
        ("t,v,w\n0,1,2\n1,,2\n", "row 3, column 'v': the cell is empty"),
        ("t,v\n0,\n1,2\n", "row 2, column 'v': the cell is empty"),
        ("0,\n1,2\n", "row 1, column '1': the cell is empty"),
        ("t,v\n0,1\n#N/A,2\n", "row 3, column 't': '#N/A' is not"),
        ("t,v\n0,1\n1,x\ny,2\n", "row 3, column 'v': 'x' is not"),
        ('t,v\n0,1\n1,"2\n3"\n', "row 4, column 'v': '2 3' is not"),
        ("t,v\n0,1.5\n\n1,1.2.3\n", "row 4, column 'v': '1.2.3' is no number with the decimal mark"),
        ("t,v\n0,1\n1,1e999\n", "row 3, column 'v': the value is not finite"),
        ("t,v\n0,1\nt,v\n1,2\n", "row 3, column 't': 't' is not"),
        ("t,v\n0,1\n0,5,1,5\n", "row 3 has 4 cells"),
        ("t\tv\n0\t1,200\n", "decimals or thousands. Set decimal"),
        ("t;v\n0,5;1.5\n", "both points and commas"),
        ('t,v,note\n0,1,"oops\n1,2,x\n', "never closed"),
        ("t,v\n12:00:01,1\n12:00:02,2\n", "clock readings"),
        ("t,T,v\n", "no data"),
        ("Time,time (ms),TIME\n0,1,2\n", "could be any of the columns"),
        ("t,°C\n0,1\n", "row 1 is not utf-8 text"),
    ],
)
def test_faults_are_named(log, text, message):
    with pytest.raises(lw.DiagramError, match=rf"log\.csv.*{message}"):
        log(text, "cp1252")


def test_misspelt_column_offers_the_nearest(log):
    with pytest.raises(lw.DiagramError, match="Did you mean 'load'"):
        log(CLEAN, columns="laod")


@pytest.mark.parametrize(
    ("name", "save"), [("log.npz", lambda path, data: np.savez(path, **data)), ("log.mat", savemat)]
)
def test_array_files(tmp_path, name, save):
    path = tmp_path / name
    save(path, {"x": VALUES, "t": TIMES, "a": VALUES[:, 0], "b": VALUES[:, 1]})
    for columns in ("x", ["a", "b"]):
        assert_array_equal(response(TIMES, blocks.Samples(file=path, columns=columns)), VALUES)
    with pytest.raises(lw.DiagramError, match="Set 'columns'"):
        blocks.Samples(file=path)
    with pytest.raises(lw.DiagramError, match=r"row 3.*backwards"):
        blocks.Samples(file=path, time="b", columns="a")
    path.write_bytes(path.read_bytes()[:150])
    with pytest.raises(lw.DiagramError, match=name):
        blocks.Samples(file=path)


def test_pickled_arrays_are_refused(tmp_path):
    np.savez(tmp_path / "log.npz", t=[0], v=np.array([{}]))
    with pytest.raises(lw.DiagramError, match="pickle"):
        blocks.Samples(file=tmp_path / "log.npz")


def test_size_limits(tmp_path, monkeypatch):
    monkeypatch.setattr(recordings, "MAX_TEXT_BYTES", 10)
    monkeypatch.setattr(recordings, "MAX_ARRAY_BYTES", 10_000)
    np.savez_compressed(tmp_path / "packed.npz", t=np.zeros(10_000), v=np.zeros(10_000))
    savemat(tmp_path / "packed.mat", {"t": np.zeros(10_000), "v": np.zeros(10_000)}, do_compression=True)
    log_path = tmp_path / "long.csv"
    log_path.write_text(CLEAN)
    for path in (log_path, tmp_path / "packed.npz", tmp_path / "packed.mat"):
        with pytest.raises(lw.DiagramError, match="over the limit"):
            blocks.Samples(file=path)


@pytest.mark.parametrize("file", ["data/log.csv", "$log"])
def test_paths_follow_the_diagram(tmp_path, monkeypatch, file):
    for folder in ("project/data", "project/copies"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "project/data/log.csv").write_text(CLEAN)
    monkeypatch.chdir(tmp_path / "project")
    diagram = lw.Diagram(parameters={"log": "data/log.csv"})
    diagram.add("sub", wired(blocks.Samples(file=file)))
    diagram.save("loop.json")
    monkeypatch.chdir(tmp_path)
    lw.load("project/loop.json").save("project/copies/loop.json")
    os.rename("project", "moved")
    assert json.loads((tmp_path / "moved/loop.json").read_text())["blocks"]["sub"]["blocks"]["it"] == {
        "type": "Samples",
        "file": file,
    }
    for path in ("moved/loop.json", "moved/copies/loop.json"):
        assert_array_equal(lw.load(path)["sub/it"].values, VALUES)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"file": "absent.csv"}, "absent.csv': there is no such file"),
        ({"file": "absent.csv", "times": [0]}, "not both"),
        ({"times": [0, 1]}, "give 'times' and 'values'"),
        ({"times": [0, 1], "values": [1, 2, 3]}, "2 times"),
        ({"times": [1, 0], "values": [1, 2]}, "never fall"),
    ],
)
def test_refusals(parameters, message):
    with pytest.raises(lw.DiagramError, match=message):
        blocks.Samples(**parameters)
