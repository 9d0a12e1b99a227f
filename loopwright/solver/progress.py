"""A progress bar that appears only on a terminal, and only once the wait has become noticeable."""

import sys
from time import perf_counter
from typing import Any

lazy from rich.console import Console
lazy from rich.progress import Progress as Bar

_PATIENCE = 1.0


class Progress:
    """Call it with the amount done, and close it."""

    def __init__(self, title: str, total: float) -> None:
        self._title, self._total = title, total
        self._began = perf_counter()
        self._bar: Any = None

    def __call__(self, done: float) -> None:
        if self._bar is None and perf_counter() - self._began > _PATIENCE and sys.stderr and sys.stderr.isatty():
            self._bar = Bar(console=Console(stderr=True), transient=True)
            self._bar.add_task(self._title, total=self._total)
            self._bar.start()
        if self._bar is not None:
            self._bar.update(self._bar.task_ids[0], completed=done)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
