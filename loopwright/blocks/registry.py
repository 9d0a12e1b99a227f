"""The names under which files refer to block types."""

from functools import cache
from importlib import import_module
from typing import Any
lazy from importlib.metadata import entry_points

from loopwright.errors import DiagramError, suggest

ENTRY_POINTS = "loopwright.blocks"

providers: list[str] = []
"""Our own packages of more blocks. The modules in their `PARTS` are imported in turn until a name is known."""

_ours: dict[str, Any] = {}
_theirs: dict[str, Any] = {}
_CLASH_PREFIX = "user."


def register(kind: type) -> None:
    (_ours if kind.__module__.startswith("loopwright.") else _theirs)[kind.__name__] = kind


def name_of(kind: type) -> str:
    """A user's type that shares its name with one of ours is told apart by a prefix."""
    clashes = _ours.get(kind.__name__) is not kind and kind.__name__ in _load_ours()
    return _CLASH_PREFIX * clashes + kind.__name__


def lookup(name: str) -> Any:
    if name in _ours or name in _load_ours(until=name):
        return _ours[name]
    if name.removeprefix(_CLASH_PREFIX) not in _theirs:
        _load_plugins()
    if kind := _theirs.get(name.removeprefix(_CLASH_PREFIX)):
        return kind
    raise DiagramError(
        f"there is no block type '{name:.60}'. {suggest(name, block_types())} If it is your own, import it first."
    )


def block_types() -> dict[str, Any]:
    """Every block type, by its name in files."""
    _load_plugins()
    return dict(sorted((name_of(kind), kind) for kind in [*_load_ours().values(), *_theirs.values()]))


def _load_ours(until: str | None = None) -> dict[str, Any]:
    for module in (f"{package}.{part}" for package in providers for part in import_module(package).PARTS):
        import_module(module)
        if until in _ours:
            break
    return _ours


@cache
def _load_plugins() -> None:
    for entry in entry_points(group=ENTRY_POINTS):
        try:
            entry.load()
        except Exception as error:
            raise DiagramError(f"the installed blocks '{entry.value}' fail to import: {error}") from error
