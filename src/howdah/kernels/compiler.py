"""Compile every kernel in `source/` for one CPU, and write the library to standard output.

It runs as a process of its own, so that numba's memory and settings never reach the user's.
"""

import gc
import importlib
import marshal
import os
import pkgutil
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import chain
from multiprocessing import get_context
from typing import NamedTuple

from howdah.kernels import elf, source
from howdah.kernels.targets import PORTABLE


class _Kernel(NamedTuple):
    name: str
    arity: int
    symbol: str
    assembly: str  # LLVM's, with every helper that it calls


def compile_library(cpu: str) -> bytes:
    """A marshalled tuple: each kernel's number of arguments, the object file, and its flat image if it has one."""
    # Numba's own optimiser would run again for every caller of a helper; ours runs once, on the whole.
    for name in [name for name in os.environ if name.startswith("NUMBA_")]:
        del os.environ[name]
    os.environ["NUMBA_OPT"] = "0"
    gc.disable()
    # The modules that most others use are compiled before the forks, which share them.
    shared = ["records", "text", "unicode"]
    kernels = [kernel for name in shared for kernel in _compile_module(name)]
    rest = [module.name for module in pkgutil.iter_modules(source.__path__) if module.name not in shared]
    with ProcessPoolExecutor(min(os.cpu_count() or 1, 4), get_context("fork")) as pool:
        kernels += chain.from_iterable(pool.map(_compile_module, reversed(rest)))
    code = _emit_object(kernels, cpu)
    arities = {kernel.name: kernel.arity for kernel in kernels}
    if cpu == PORTABLE:
        return marshal.dumps((arities, code, None))
    return marshal.dumps((arities, None, tuple(elf.flatten(code))))


def _compile_module(name: str) -> list[_Kernel]:
    module = importlib.import_module(f"{source.__name__}.{name}")
    from howdah.kernels.source.language import KERNELS

    return [
        _Kernel(function.__name__, function.__code__.co_argcount, compiled.native_name, compiled.inspect_llvm())
        for function, compiled in KERNELS.items()
        if function.__module__ == module.__name__
    ]


def _emit_object(kernels: list[_Kernel], cpu: str) -> bytes:
    import llvmlite.binding as llvm

    whole, *others = (llvm.parse_assembly(kernel.assembly) for kernel in kernels)
    for other in others:
        whole.link_in(other)
    exported = {kernel.symbol: kernel.name for kernel in kernels}
    # Once the rest is internal, LLVM can drop the wrappers' error paths, which call into numba.
    for symbol in [*whole.functions, *whole.global_variables]:
        if symbol.name in exported:
            symbol.name = exported[symbol.name]
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    machine = llvm.Target.from_default_triple().create_target_machine(
        cpu="" if cpu == PORTABLE else cpu, opt=3, reloc="pic", codemodel="small"
    )
    # The kernels say where they want vectors. LLVM's own attempts only bloat loops that run a few times.
    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    tuning.loop_vectorization = tuning.slp_vectorization = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(whole, passes)
    code: bytes = machine.emit_object(whole)
    return code


if __name__ == "__main__":
    sys.stdout.buffer.write(compile_library(sys.argv[1]))
    sys.stdout.flush()
    os._exit(0)  # Freeing all that numba has made would take a while.
