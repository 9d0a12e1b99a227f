"""The file from which an interrupted search goes on."""

import json
import os
from hashlib import sha256
from time import monotonic
from typing import Any

import numpy as np

from loopwright.blocks import Samples
from loopwright.blocks.block import Block
from loopwright.blocks.values import plain
from loopwright.errors import DiagramError, LoopwrightError
from loopwright.files import FilePath, checked_path, read_json, write_text
from loopwright.library.search import Search
from loopwright.library.tuning.tuner import Tuner
from loopwright.solver.running.linked import linked

FORMAT = "loopwright-tuning/1"

_SECONDS_BETWEEN_SAVES = 1.0


class Checkpoint:
    """Holds the search of one tuner and seed, and replaces no other file. With no path it does nothing."""

    def __init__(self, path: FilePath | None, tuner: Tuner, seed: int) -> None:
        self._path, self._saved_at = path, monotonic()
        self._owner = "" if path is None else _fingerprint(tuner, seed)

    def resumed(self, new: Search) -> Search:
        """The search in the file, or else the new one."""
        if self._path is None or not os.path.lexists(checked_path(self._path)):
            self.save(new)  # A path that cannot be written shows before any work is spent.
            return new
        saved = read_json(self._path)
        if not isinstance(saved, dict) or saved.get("format") != FORMAT:
            raise LoopwrightError(f"'{self._path}' exists, and is not a tuner's checkpoint. Choose another name.")
        if saved.get("owner") != self._owner:
            raise LoopwrightError(
                f"'{self._path}' is the checkpoint of another tuner or seed, or of other data. "
                "Delete it, or choose another name."
            )
        return Search.from_dict(saved.get("search", {}))

    def save(self, search: Search) -> None:
        if self._path is not None:
            data = {"format": FORMAT, "owner": self._owner, "search": search.to_dict()}
            write_text(self._path, json.dumps(data, allow_nan=False) + "\n")
        self._saved_at = monotonic()

    def save_if_due(self, search: Search) -> None:
        if monotonic() - self._saved_at >= _SECONDS_BETWEEN_SAVES:
            self.save(search)


def _fingerprint(tuner: Tuner, seed: int) -> str:
    """Covers what data files hold, because a block's parameters have only their paths."""
    digest = sha256(json.dumps([_outline(tuner), seed]).encode())
    for diagram in tuner.objective().prepared:
        for part in linked(diagram).flat.parts.values():
            if isinstance(block := part.block, Samples) and block.file:
                digest.update(np.asarray(block.times).tobytes() + np.asarray(block.values).tobytes())
    return digest.hexdigest()


def _outline(value: Any) -> Any:
    """A value as plain data, with the name of any Python code that a file cannot hold."""
    if isinstance(value, Block):
        return [type(value).__name__, _outline(value.given())]
    if isinstance(value, dict):
        return {key: _outline(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_outline(item) for item in value]
    try:
        return value.to_data() if hasattr(value, "to_data") else plain(value)
    except DiagramError:
        return getattr(value, "__qualname__", type(value).__qualname__)
