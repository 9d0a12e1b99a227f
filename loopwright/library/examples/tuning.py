"""Design by search, off line and on line. The tanker, the tank and the creatures follow Passino (2005)."""

from typing import Any

import numpy as np

from loopwright import blocks
from loopwright.diagrams import Diagram
from loopwright.library.examples.adaptive import wing_rock_indirect
from loopwright.library.plants import SurgeTank, Tanker
from loopwright.library.search import SPSA, GeneticAlgorithm, SetBasedSearch
from loopwright.library.tuning import Tuner

_PD_BOUNDS = {"kp": (-5, -0.5), "kd": (-500, -100)}
_LIFETIME, _LONGEST_MEMORY = 200, 20


def _search(name: str, **parameters: Any) -> Diagram:
    """A tuner on its own. A run shows the search, with one generation for each unit of time."""
    tuner = Tuner(**parameters)
    diagram = Diagram(name, simulation={"stop": tuner.method.iterations - 1})
    diagram.add("tuner", tuner)
    return diagram


def tanker_pd() -> Diagram:
    """A PD autopilot turns a tanker by 45 degrees. `cost.y` sums its distance from a model's turn, and its effort."""
    loop = Diagram("tanker_pd", {"kp": -5 + 7 * 4.5 / 19, "kd": -500.0}, {"stop": 1200, "solver": "rk4", "step": 1})
    autopilot = blocks.Equations(
        inputs=["reference", "measured"],
        states={"previous": 0},
        parameters={"kp": "$kp", "kd": "$kd", "limit": np.deg2rad(80)},
        outputs={"e": "reference - measured", "y": "clip(kp * e + kd * (e - previous) / 10, -limit, limit)"},
        updates={"previous": "e"},
        sample_time=10,
    )
    score = blocks.Equations(
        inputs=["model", "x", "rudder"],
        states={"total": 0},
        outputs={"y": "total + (x[0] - model) ** 2 + 0.01 * rudder ** 2"},
        updates={"total": "y"},
        sample_time=1,
    )
    reference = loop.add("reference", blocks.Step(at=100, after=np.pi / 4))
    controller, plant = loop.add("controller", autopilot), loop.add("plant", Tanker())
    (reference, plant.y) >> controller >> plant
    # Tustin's form of 1 / (150 s + 1).
    model = reference >> loop.add("model", blocks.TransferFunction(num=[1, 1], den=[31, -29], sample_time=10))
    (model, plant.x, controller.y) >> loop.add("cost", score)
    return loop


def tanker_ga() -> Diagram:
    """A genetic algorithm finds the gains of `tanker_pd`. Try it with `loopwright tune`."""
    # Both gains must change together along the cost's narrow valley, which takes frequent mutation.
    method = GeneticAlgorithm(members=64, iterations=60, mutation=0.15)
    return _search("tanker_ga", diagram=tanker_pd(), bounds=_PD_BOUNDS, cost="cost.y", method=method)


def tanker_spsa() -> Diagram:
    """SPSA finds the gains of `tanker_pd` with two voyages a step, though the compass is noisy."""
    loop, error = tanker_pd(), np.deg2rad(0.01)
    loop.add("compass", blocks.UniformNoise(lower=-error, upper=error, sample_time=10)) >> loop.handle("plant").noise
    return _search(
        "tanker_spsa",
        diagram=loop,
        bounds=_PD_BOUNDS,
        cost="cost.y",
        method=SPSA(iterations=50, gain=(1, 500), delay=1, probe=(0.5, 50), clip_probes=False),
        start={"kp": -0.5, "kd": -300},
        fresh_noise=True,
    )


def wing_rock_gains() -> Diagram:
    """A genetic algorithm tunes an adaptive controller's own gains, for the worse of two starting rolls."""
    loop = wing_rock_indirect()
    loop.simulation = {"stop": 2, "solver": "rk4", "step": 0.002}
    score = blocks.Equations(
        inputs=["roll", "aileron"], states={"y": 0}, derivatives={"y": "roll ** 2 + 0.01 * aileron ** 2"}
    )
    (loop.handle("plant").y, loop.handle("controller").y) >> loop.add("cost", score)
    return _search(
        "wing_rock_gains",
        diagram=loop,
        bounds={"controller.adaptation": (0.01, 20), "controller.gain_adaptation": (0.01, 20)},
        cost="cost.y",
        method=GeneticAlgorithm(members=16, iterations=15),
        scenarios=[{"plant.initial": [0.4, 0, 0]}, {"plant.initial": [-0.2, 1, 0]}],
        combine="worst",
    )


def _tank_identifier() -> Tuner:
    """Evolves the model level[k] = a level[k-1] + b flow[k-1], by its errors over the last 100 steps."""
    model = Diagram(parameters={"a": 2.0, "b": 0.5})
    signals = tuple(model.add(name, blocks.Inport()) for name in ("level", "last_level", "last_flow"))
    error = blocks.Equations(
        inputs=["level", "last_level", "last_flow"],
        states={"y": 0},
        parameters={"a": "$a", "b": "$b"},
        updates={"y": "y + (level - a * last_level - b * last_flow) ** 2"},
    )
    signals >> model.add("error", error)
    return Tuner(
        diagram=model,
        bounds={"a": (-2, 6), "b": (0.25, 0.5)},
        cost="error.y",
        method=GeneticAlgorithm(members=10, selection="roulette", fitness="inverse", crossover=0.9, whole_digits=2),
        start=model.parameters,
        all_at_start=True,
        window=100,
        include_current=True,
        sample_time=0.1,
    )


def surge_tank_genetic() -> Diagram:
    """Genetic adaptive control: models of a tank evolve while it runs, and the fittest one sets the flow."""
    loop = Diagram("surge_tank_genetic", simulation={"stop": 100})
    level = "where((round(10 * t) + {}) % 150 < 75, 0.25, 6.25)"
    wanted = blocks.Equations(outputs={"y": level.format(0), "next": level.format(1)}, sample_time=0.1)
    law = blocks.Equations(
        inputs=["wanted", "level", "a", "b"], outputs={"y": "clip((wanted - a * level) / b, -50, 50)"}
    )
    reference, controller = loop.add("reference", wanted), loop.add("controller", law)
    plant, tuner = loop.add("plant", SurgeTank(sample_time=0.1)), loop.add("tuner", _tank_identifier())
    (reference.next, plant.y, tuner.a, tuner.b) >> controller >> plant
    last_level = plant.y >> loop.add("last_level", blocks.UnitDelay(initial=1))
    (plant.y, last_level, controller >> loop.add("last_flow", blocks.UnitDelay())) >> tuner
    return loop


def instinct_lifetime() -> Diagram:
    """A creature estimates a noisy 2 from its last `memory` sightings, and is born with an `instinct` in their place.

    `cost.y` ends at its mean squared error, plus prices for memory and for an accurate instinct.
    """
    life = Diagram("instinct_lifetime", {"instinct": 1.0, "memory": 1}, {"stop": _LIFETIME})
    sight = blocks.Equations(inputs=["deviation", "noise"], outputs={"y": "2 + deviation * noise"})
    recall = blocks.TappedDelay(taps=_LONGEST_MEMORY - 1, newest_first=True, include_current=True, initial="$instinct")
    mean = blocks.Equations(
        inputs=["u"],
        parameters={"n": "$memory", "age": np.arange(_LONGEST_MEMORY)},
        outputs={"y": "sum(where(age < n, u, 0)) / n"},
    )
    score = blocks.Equations(
        inputs=["estimate"],
        states={"errors": 0},
        parameters={"n": "$memory", "instinct": "$instinct", "memory_price": 0.01, "instinct_price": 0.05},
        outputs={"y": "errors + memory_price * n + instinct_price * exp(-((2 - instinct) / 0.1) ** 2)"},
        updates={"errors": f"errors + (2 - estimate) ** 2 / {_LIFETIME}"},
        sample_time=1,
    )
    world = life.add("deviation", blocks.Inport(default=0.5)), life.add("noise", blocks.GaussianNoise(sample_time=1))
    sightings = world >> life.add("sighting", sight.replace(sample_time=1)) >> life.add("recall", recall)
    sightings >> life.add("estimate", mean) >> life.add("cost", score)
    return life


def instinct_evolution() -> Diagram:
    """Creatures evolve their balance of instinct and learning. When the world gets noisier, their memory grows."""
    world = Diagram("instinct_evolution", simulation={"stop": 199 * _LIFETIME})
    creatures = Tuner(
        diagram=instinct_lifetime(),
        bounds={"instinct": (0, 4), "memory": (1, _LONGEST_MEMORY)},
        integer=["memory"],
        cost="cost.y",
        method=SetBasedSearch(members=100, scatter=0.01, mutation=0.1),
        start={"instinct": 1, "memory": 1},
        all_at_start=True,
        fresh_noise=True,
        window=1,
        include_current=True,
        sample_time=_LIFETIME,
    )
    world.add("deviation", blocks.Step(at=100 * _LIFETIME, before=0.5, after=0.75)) >> world.add("tuner", creatures)
    return world
