"""Packages that only some features need."""

from importlib import import_module
from typing import Any

from loopwright.errors import LoopwrightError


def require(package: str) -> Any:
    """The package, or an error that says how to get it."""
    try:
        return import_module(package)
    except ModuleNotFoundError as error:
        if error.name != package:
            raise
        raise LoopwrightError(f"This needs the package '{package}'. Install it: pip install {package}") from None
