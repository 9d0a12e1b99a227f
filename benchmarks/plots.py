"""The CPU time to plot ten million points and write the PNG, against handing them all to matplotlib."""

import tempfile
from pathlib import Path
from time import process_time

from matplotlib.figure import Figure

import loopwright as lw
from loopwright import blocks

POINTS = 10_000_000


def noisy_oscillator():
    diagram = lw.Diagram("noisy oscillator")
    plant = blocks.StateSpace(A=[[0, 1], [-1, -0.1]], B=[0, 1], C=[1, 0])
    diagram.add("noise", blocks.GaussianNoise(sample_time=0.001)) >> diagram.add("plant", plant)
    return lw.simulate(diagram, stop=POINTS / 1000, solver="rk4", step=0.001, record=["noise.y", "plant.x"])


def plainly(file, *panels):
    figure = Figure(figsize=(8, 4.6))
    for row, data in enumerate(panels, 1):
        figure.add_subplot(len(panels), 1, row).plot(*data)
    figure.savefig(file, dpi=150)


def seconds(work):
    began = process_time()
    work()
    return process_time() - began


def main():
    result = noisy_oscillator()
    t, x, noise = result.t, result["plant.x"], result["noise.y"]
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "plot.png")
        result.plot("plant.x[0]", file=file)  # Loads matplotlib's fonts, which both sides need.
        cases = {
            "three lines": (lambda: result.plot(file=file), lambda: plainly(file, (t, x), (t, noise))),
            "phase plane": (lambda: result.phase(file=file), lambda: plainly(file, x.T)),
        }
        for name, works in cases.items():
            ours, theirs = map(seconds, works)
            print(f"{name}: {ours:.2f} s, plain matplotlib {theirs:.2f} s, ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main()
