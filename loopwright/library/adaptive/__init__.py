"""Stable adaptive control: small blocks, and the direct and indirect controllers that are wired from them."""

from loopwright.library.adaptive.tracking import ReferenceModel, TrackingSurface

__all__ = ["ReferenceModel", "TrackingSurface"]
