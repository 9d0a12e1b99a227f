"""Stable adaptive control: small blocks, and the direct and indirect controllers that are wired from them."""

from loopwright.library.adaptive.controller import AdaptiveController
from loopwright.library.adaptive.estimates import AdaptiveTerm, CertaintyEquivalence, GainLimit
from loopwright.library.adaptive.laws import AdaptationLaw, GradientLaw, LeastSquaresLaw, LyapunovMonitor
from loopwright.library.adaptive.loop import tracking_loop
from loopwright.library.adaptive.schemes import DirectController, IndirectController
from loopwright.library.adaptive.sliding import BoundaryLayer, BoundingTerm, IdealSign, SlidingTerm, SuperTwisting
from loopwright.library.adaptive.tracking import ReferenceModel, TrackingSurface

__all__ = [
    "AdaptationLaw",
    "AdaptiveController",
    "AdaptiveTerm",
    "BoundaryLayer",
    "BoundingTerm",
    "CertaintyEquivalence",
    "DirectController",
    "GainLimit",
    "GradientLaw",
    "IdealSign",
    "IndirectController",
    "LeastSquaresLaw",
    "LyapunovMonitor",
    "ReferenceModel",
    "SlidingTerm",
    "SuperTwisting",
    "TrackingSurface",
    "tracking_loop",
]
