"""The tracking problem of Rogers, Shannon and Lendaris (2001): DHP on two fuzzy networks that may share their sets."""

from math import log, sqrt

import numpy as np

from loopwright import blocks
from loopwright.diagrams import Diagram
from loopwright.errors import DiagramError, suggest
from loopwright.library.approximators import TakagiSugeno
from loopwright.library.critics.loops import critic_loop
from loopwright.library.critics.models import PlantModel
from loopwright.library.critics.networks import Actor, Critic
from loopwright.library.critics.task import Divergence, QuadraticUtility, RandomLevels
from loopwright.library.plants import NarendraMukhopadhyay

SETS = {"basic": (1.0, 0.5), "poor": (2.0, 0.004)}
"""For each choice of membership functions, the distance between centres and the height at which neighbours cross."""
CASES = {
    1: "shared, fixed",
    2: "shared, trained by the critic",
    3: "shared, trained by the actor",
    4: "shared, trained by both",
    5: "separate, fixed",
    6: "separate, trained by the critic",
    7: "separate, trained by the actor",
    8: "separate, trained by both",
}
"""What becomes of the antecedents: the centres and spreads of the membership functions."""
STEPS, STEPS_BETWEEN_TESTS = 240_000, 4_000

_ANTECEDENTS = ("centres", "spreads")
_NARROWEST = 0.05
_TEST_STEPS = 300
_TEST_SIGNAL = "0.75 * (sin(2 * pi * (t + 1) / [50, 30]) + sin(2 * pi * (t + 1) / [10, 20]))"


def tracking_design(case: int = 4, sets: str = "basic") -> Diagram:
    """One of the paper's eight cases, ready to train. The utility is half of what the paper prints."""
    if case not in list(CASES):
        raise DiagramError(f"There is no case {case!r:.60}. Choose one from 1 to 8.")
    if sets not in list(SETS):
        raise DiagramError(f"There are no sets {sets!r:.60}. {suggest(sets, SETS)}")
    separate, by_actor, by_critic = case > 4, case in (3, 4, 7, 8), case in (2, 4, 6, 8)
    shared, floor = () if separate else _ANTECEDENTS, {"spreads": _NARROWEST}
    actor = Actor(
        approximator=_fuzzy_network(sets, outputs=2),
        gains={"consequents": 0.002} | dict.fromkeys(_ANTECEDENTS if by_actor else (), 0.0002),
        lower=floor,
        lends=shared,
    )
    critic = Critic(
        approximator=_fuzzy_network(sets, outputs=3),
        gains={"consequents": 0.005} | dict.fromkeys(_ANTECEDENTS if by_critic else (), 0.000005),
        lower=floor if separate else {},
        borrows=shared,
    )
    levels = RandomLevels(hits=40, lower=[-1.5, -1.5], upper=[1.5, 1.5], sample_time=1)
    plant, utility = NarendraMukhopadhyay(sample_time=1), QuadraticUtility(Q=[0.5, 0.5, 0])
    design = critic_loop(plant, actor, critic, utility, reference=levels, timing="next")
    design.name, design.simulation = f"dhp_case_{case}_{sets}", {"stop": STEPS}
    return design


def _fuzzy_network(sets: str, outputs: int) -> TakagiSugeno:
    spacing, crossing = SETS[sets]
    spread = spacing / 2 / sqrt(-2 * log(crossing))
    return TakagiSugeno.grid(-spacing, spacing, [3] * 5, spread, outputs=outputs, constant="last")


def tracking_test(controller: Actor | None = None) -> Diagram:
    """The paper's test: two sums of sines to follow for one common period. `score.y` ends at the mean squared error.

    The errors of the two channels are added. With no controller given, the action is 0.
    """
    test = Diagram("dhp_test", simulation={"stop": _TEST_STEPS})
    signal = blocks.Equations(outputs={"y": _TEST_SIGNAL}, sample_time=1)
    reference, plant = test.add("reference", signal), test.add("plant", NarendraMukhopadhyay(sample_time=1))
    acting = test.add("controller", controller or tracking_design()["controller"])
    (plant.x, reference) >> acting
    acting.u >> plant
    error = test.add("error", QuadraticUtility(Q=np.array([1, 1, 0]) / _TEST_STEPS))
    (plant.x, acting.u) >> test.add("model", PlantModel(plant=NarendraMukhopadhyay())) >> error.x
    reference >> error.reference
    error >> test.add("score", blocks.Integrator(sample_time=1))
    plant.x >> test.add("divergence", Divergence())
    return test
