"""The errors that a diagram, a file or a run can cause."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any


class LoopwrightError(Exception):
    """Base of every error caused by a diagram, a file or a run."""


class TraceError(LoopwrightError):
    """Equations use something that cannot be compiled."""


class DiagramError(LoopwrightError):
    """A block, a diagram or a file is wrong. `problems` has one message for each fault."""

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        if len(self.problems) == 1:
            return self.problems[0]
        return "\n- ".join([f"{len(self.problems)} problems:", *self.problems])


class SimulationError(LoopwrightError):
    """A run failed at `time` because of `block`. `result` holds the record up to then."""

    def __init__(self, message: str, time: float = 0.0, block: str | None = None, result: Any = None) -> None:
        super().__init__(message)
        self.time = time
        self.block = block
        self.result = result


def suggest(name: object, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to a misspelt name, or else lists some."""
    known = list(choices)
    folded = {choice.casefold(): choice for choice in known}
    text = str(name)[:200].casefold()
    if near := get_close_matches(text, folded, n=4, cutoff=0.6 if len(text) > 2 else 0.5):
        # Swapped letters are the likeliest slip.
        nearest = next((choice for choice in near if sorted(choice) == sorted(text)), near[0])
        return f"Did you mean '{folded[nearest]}'?"
    if not known:
        return "There are none."
    return f"Choose from: {', '.join(known[:12])}{', ...' if len(known) > 12 else '.'}"
