"""Reading and writing users' files without losing any."""

import json
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from loopwright.errors import LoopwrightError

FilePath = str | os.PathLike[str]

MAX_JSON_BYTES = 200_000_000


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Yield a temporary path with the same suffix, which takes the place of `path` once it is fully written."""
    target = checked_path(path)
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            # A rename would do away with a pipe or a device, and get round a file's protection.
            yield target
        else:
            yield from _drafting(Path(os.path.realpath(target)))
    except OSError as error:
        raise LoopwrightError(f"Cannot write '{path}': {error.strerror or error}.") from error


def _drafting(target: Path) -> Iterator[Path]:
    draft = target.with_name(f".{secrets.token_hex(6)}{target.suffix}")
    try:
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # Or else a power cut could keep the new name and lose the contents.
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def checked_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise LoopwrightError(f"{path!r:.60} is not the path of a file.")
    return Path(path)


def write_text(path: FilePath, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as draft:
        draft.write_text(text, encoding="utf-8", errors="backslashreplace", newline="\n")


def read_json(path: FilePath) -> Any:
    """Read strict JSON: no NaN, no Infinity and no key twice in one object."""
    try:
        with checked_path(path).open("rb") as file:
            if os.fstat(file.fileno()).st_size > MAX_JSON_BYTES:
                raise ValueError(f"it is over the limit of {MAX_JSON_BYTES // 10**6} MB. Keep data in data files")
            return json.loads(file.read(MAX_JSON_BYTES), parse_constant=_refuse_constant, object_pairs_hook=_unique)
    except OSError as error:
        raise LoopwrightError(f"Cannot read '{path}': {error.strerror}.") from error
    except json.JSONDecodeError as error:
        raise LoopwrightError(f"'{path}', line {error.lineno}, column {error.colno}: {error.msg}.") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise LoopwrightError(f"'{path}', line {line}: this is not UTF-8 text. Save the file as UTF-8.") from None
    except RecursionError:
        raise LoopwrightError(f"Cannot read '{path}': it is nested too deeply.") from None
    except MemoryError:
        raise LoopwrightError(f"Cannot read '{path}': it does not fit in memory. Keep data in data files.") from None
    except ValueError as error:
        raise LoopwrightError(f"Cannot read '{path}': {error}.") from None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a JSON number. For an open bound write null")


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries:
            raise ValueError(f"the key '{key}' appears twice in one object. Rename or remove one")
        entries[key] = value
    return entries
