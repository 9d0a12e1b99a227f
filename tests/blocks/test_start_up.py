"""The library is imported part by part, and nothing is missed for that."""

import subprocess
import sys
from importlib import import_module

import pytest

from loopwright import library


def printed(code):
    """By a new interpreter, in which none of the library is imported yet."""
    command = [sys.executable, "-c", f"import sys, loopwright as lw\n{code}"]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.parametrize(
    "use", ["lw.example('wing_rock_indirect')", "lw.library.IndirectController", "lw.registry.lookup('GradientLaw')"]
)
def test_only_the_parts_in_use_are_imported(use):
    modules = printed(f"{use}\nprint(*sys.modules)").split()
    assert "loopwright.library.adaptive" in modules
    assert not {f"loopwright.library.{part}" for part in ("critics", "schemes", "search", "tuning")} & set(modules)


def test_slow_libraries_are_not_imported_before_their_use():
    packages = {module.partition(".")[0] for module in printed("print(*sys.modules)").split()}
    assert "networkx" in packages and not packages & {"llvmlite", "matplotlib", "pint", "rich", "scipy"}


def test_the_list_of_block_types_is_complete_from_the_start():
    code = """
import importlib, pkgutil
listed = lw.registry.block_types()
for module in pkgutil.walk_packages(lw.library.__path__, "loopwright.library."):
    importlib.import_module(module.name)
print(*lw.registry.block_types().keys() - listed.keys())
"""
    assert printed(code).split() == []


def test_hints_offer_blocks_that_are_not_imported_yet():
    code = "try: lw.registry.lookup('Tunr')\nexcept lw.DiagramError as error: print(error)"
    assert "Did you mean 'Tuner'" in printed(code)


def test_a_name_means_the_same_in_every_part():
    parts = [import_module(f"loopwright.library.{part}") for part in library.PARTS]
    for name in library.__all__:
        assert {vars(part)[name] for part in parts if name in vars(part)} == {getattr(library, name)}


def test_parts_are_attributes_and_other_names_are_not():
    assert (
        printed("print(lw.library.search.__name__, 'Tuner' in dir(lw.library))") == "loopwright.library.search True\n"
    )
    assert not hasattr(library, "Tunr")
