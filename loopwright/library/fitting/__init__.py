"""Fitting approximators to data."""

from loopwright.library.fitting.driver import Report, fit

__all__ = ["Report", "fit"]
