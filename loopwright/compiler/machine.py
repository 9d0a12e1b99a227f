"""From LLVM IR to callable machine code. The only module that imports llvmlite."""

import ctypes
import os
import threading
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, NamedTuple, cast

lazy import llvmlite.binding as llvm

from loopwright.compiler.ir import Module

CPU_VARIABLE = "LOOPWRIGHT_CPU"
"""Set it to `generic` to use no instruction beyond the architecture's baseline."""

ROUTINE = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)
"""The signature of all compiled code. A call through it releases the GIL."""

_HUGE_MODULE = 600_000
"""Past this many characters of IR, LLVM's careful instruction selection takes seconds, so its quick one is used."""

COMPILING = threading.RLock()
"""Held while code is made and cached. If two threads made the same, the loser's would be freed while in use."""


class owned[T](cached_property[T]):
    """A cached property for what holds machine code. A plain one takes no lock."""

    def __get__(self, instance: Any, owner: type | None = None) -> T:  # type: ignore[override]
        with COMPILING:
            return cast(T, super().__get__(instance, owner))


class Target(NamedTuple):
    cpu: str
    features: str
    vector_width: int
    """Doubles in one vector register."""


@cache
def _initialise() -> None:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()


@cache
def target() -> Target:
    if os.environ.get(CPU_VARIABLE) == "generic":
        return Target("generic", "", 2)
    _initialise()
    features = llvm.get_host_cpu_features()
    width = 8 if features.get("avx512f") else 4 if features.get("avx") else 2
    return Target(llvm.get_host_cpu_name(), features.flatten(), width)


class MachineCode:
    """A compiled module. Its code is freed with this object."""

    def __init__(self, module: Module, tidy: bool = False) -> None:
        """`tidy` moves variables into registers and inlines, which code made from a graph does not need."""
        _initialise()
        text = str(module)
        with COMPILING:
            machine = llvm.Target.from_default_triple().create_target_machine(
                target().cpu, target().features, opt=0 if len(text) > _HUGE_MODULE else 1, jit=True
            )
            # LLVM never frees a context's constants, so each module has a context of its own.
            self._context = llvm.create_context()
            parsed = llvm.parse_assembly(text, self._context)
            parsed.triple, parsed.data_layout = machine.triple, str(machine.target_data)
            if tidy:
                passes = llvm.create_new_module_pass_manager()
                passes.add_always_inliner_pass()
                passes.add_sroa_pass()
                passes.add_simplify_cfg_pass()
                passes.run(parsed, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
            self._engine = llvm.create_mcjit_compiler(parsed, machine)
            self._engine.finalize_object()

    def __del__(self) -> None:
        # The engine owns the module, and must go before the context that the module lives in.
        if hasattr(self, "_engine"):
            self._engine.close()

    def address(self, name: str) -> int:
        return int(self._engine.get_function_address(name))

    def function(self, name: str) -> Callable[[int], int]:
        return ROUTINE(self.address(name))
