"""The graph of blocks and wires: building, checking, saving and drawing it."""

from loopwright.diagrams.diagram import Diagram
from loopwright.diagrams.handles import Handle
from loopwright.diagrams.settings import Settings
from loopwright.diagrams.storage import load
from loopwright.diagrams.subsystem import Composite, Subsystem

__all__ = ["Composite", "Diagram", "Handle", "Settings", "Subsystem", "load"]
