"""Equations in a module that imports NumPy lazily trace like any others."""

import runpy

import loopwright as lw
from loopwright import blocks

MODULE = """
lazy import numpy as np

def filled(u):
    y = np.zeros(2)
    y[1] = 3 * u
    return y
"""


def test_a_lazily_imported_numpy_accepts_signals(tmp_path):
    (tmp_path / "mine.py").write_text(MODULE)
    diagram = lw.Diagram()
    diagram.add("t", blocks.Clock()) >> diagram.add("f", runpy.run_path(str(tmp_path / "mine.py"))["filled"])
    assert lw.simulate(diagram, 1).final["f"].tolist() == [0, 3]
