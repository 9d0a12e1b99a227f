"""The cost of a tanker's PD gains in ballast, when full, and in sum, with SPSA's path. Draws tanker_surface.png."""

import numpy as np
from matplotlib.figure import Figure

import loopwright as lw
from loopwright import library
from loopwright.library.surfaces import Surface

design = lw.designs.grid({"kp": np.linspace(-5, -0.5, 20), "kd": np.linspace(-500, -100, 20)})
ballast, full = (
    lw.sweep(lw.example("tanker_pd"), design, times=[], record="cost", parameters={"plant.load": load}).final["cost.y"]
    for load in (0, 1)
)
surfaces = {"Ballast": Surface(design, ballast), "Full": Surface(design, full), "Sum": Surface(design, [ballast, full])}
search = library.tune(lw.example("tanker_spsa"))

figure = Figure(figsize=(14, 4.5), layout="constrained")
for panel, (name, surface) in zip(figure.subfigures(1, 3), surfaces.items(), strict=True):
    print(name, surface.optimum())
    surface.plot(axes=panel.subplots(), log=True, path=search.outcome if name == "Ballast" else None)
    panel.suptitle(name)
figure.savefig("tanker_surface.png")
