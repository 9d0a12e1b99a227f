"""Plants, approximators, update laws, controllers, critics and tuners. Each is imported when it is first used."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

PARTS = ("approximators", "plants", "learning", "adaptive", "schemes", "keeping", "fitting", "critics", "tuning")
"""The modules in which a name is looked for, here and by files. The most used come first, and each after its needs."""

if TYPE_CHECKING:
    from loopwright.library.adaptive import (
        AdaptationLaw,
        AdaptiveController,
        AdaptiveTerm,
        BoundaryLayer,
        BoundingTerm,
        CertaintyEquivalence,
        DirectController,
        GainLimit,
        GradientLaw,
        IdealSign,
        IndirectController,
        LeastSquaresLaw,
        LyapunovMonitor,
        ReferenceModel,
        SlidingTerm,
        SuperTwisting,
        TrackingSurface,
        tracking_loop,
    )
    from loopwright.library.approximators import (
        Approximator,
        FuzzySystem,
        Linear,
        Perceptron,
        Polynomial,
        RadialBasis,
        Regressor,
        TakagiSugeno,
    )
    from loopwright.library.critics import Actor, Critic, Episodes, PlantModel, QuadraticUtility, critic_loop
    from loopwright.library.fitting import fit
    from loopwright.library.keeping import freeze, learned
    from loopwright.library.learning import GradientDescent, Learner, Parameters, RecursiveLeastSquares
    from loopwright.library.plants import (
        AffinePlant,
        AffineSystem,
        BallOnBeam,
        CartPole,
        NarendraMukhopadhyay,
        Plant,
        SurgeTank,
        Tanker,
        WingRock,
    )
    from loopwright.library.schemes import (
        ADRC,
        FMRLC,
        DirectMRAC,
        ExtremumSeeking,
        IndirectMRAC,
        L1Adaptive,
        MITRule,
        PolePlacement,
        Reinforcement,
        ReinforcementController,
        SelfTuningRegulator,
        SinceStart,
    )
    from loopwright.library.tuning import Tuner, tune
else:
    # Hidden from type checkers, which would otherwise accept any name.
    def __getattr__(name: str) -> Any:
        if name in (*PARTS, "search"):
            return import_module(f"{__name__}.{name}")
        if name not in __all__:
            raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
        globals()[name] = next(vars(part)[name] for part in map(__getattr__, PARTS) if name in vars(part))
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *PARTS})


__all__ = [
    "ADRC",
    "FMRLC",
    "Actor",
    "AdaptationLaw",
    "AdaptiveController",
    "AdaptiveTerm",
    "AffinePlant",
    "AffineSystem",
    "Approximator",
    "BallOnBeam",
    "BoundaryLayer",
    "BoundingTerm",
    "CartPole",
    "CertaintyEquivalence",
    "Critic",
    "DirectController",
    "DirectMRAC",
    "Episodes",
    "ExtremumSeeking",
    "FuzzySystem",
    "GainLimit",
    "GradientDescent",
    "GradientLaw",
    "IdealSign",
    "IndirectController",
    "IndirectMRAC",
    "L1Adaptive",
    "Learner",
    "LeastSquaresLaw",
    "Linear",
    "LyapunovMonitor",
    "MITRule",
    "NarendraMukhopadhyay",
    "Parameters",
    "Perceptron",
    "Plant",
    "PlantModel",
    "PolePlacement",
    "Polynomial",
    "QuadraticUtility",
    "RadialBasis",
    "RecursiveLeastSquares",
    "ReferenceModel",
    "Regressor",
    "Reinforcement",
    "ReinforcementController",
    "SelfTuningRegulator",
    "SinceStart",
    "SlidingTerm",
    "SuperTwisting",
    "SurgeTank",
    "TakagiSugeno",
    "Tanker",
    "TrackingSurface",
    "Tuner",
    "WingRock",
    "critic_loop",
    "fit",
    "freeze",
    "learned",
    "tracking_loop",
    "tune",
]
