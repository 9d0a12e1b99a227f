"""The best balance of instinct and learning, in three worlds, over 100 lifetimes. Draws instinct_surface.png."""

import numpy as np
from matplotlib.figure import Figure

import loopwright as lw
from loopwright import library
from loopwright.library.surfaces import Surface

WORLDS = {
    "Cheap memory": {},
    "Dear memory": {"cost.memory_price": 0.1},
    "Cheap instinct, more noise": {"cost.instinct_price": 0.005, "deviation.default": 0.75},
}
design = lw.designs.grid({"instinct": np.linspace(0, 4, 40), "memory": np.arange(1, 21)})
points = np.column_stack(list(design.values()))

surfaces = {}
figure = Figure(figsize=(14, 4.5), layout="constrained")
for panel, (name, world) in zip(figure.subfigures(1, 3), WORLDS.items(), strict=True):
    life = lw.example("instinct_lifetime").with_parameters(world)
    tuner = library.Tuner(diagram=life, bounds={"instinct": (0, 4), "memory": (1, 20)}, cost="cost", seeds=100)
    surfaces[name] = Surface(design, tuner.objective()(points))
    print(name, surfaces[name].optimum())
    surfaces[name].plot(axes=panel.subplots(), log=True)
    panel.suptitle(name)
figure.savefig("instinct_surface.png")
