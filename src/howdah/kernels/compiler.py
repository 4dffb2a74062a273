"""Compile every kernel in `source/` for one CPU, and write the library to standard output.

It runs as a process of its own, so that numba's memory and settings never reach the user's.
"""

import importlib
import marshal
import os
import pkgutil
import sys
from typing import Any

from howdah.kernels import elf, source
from howdah.kernels.targets import PORTABLE


def compile_library(cpu: str) -> bytes:
    """A marshalled tuple: each kernel's number of arguments, the object file, and its flat image if it has one."""
    # Numba's own optimiser would run again for every caller of a helper; ours runs once, on the whole.
    for name in [name for name in os.environ if name.startswith("NUMBA_")]:
        del os.environ[name]
    os.environ["NUMBA_OPT"] = "0"
    for module in pkgutil.iter_modules(source.__path__):
        importlib.import_module(f"{source.__name__}.{module.name}")
    from howdah.kernels.source.language import KERNELS

    code = _emit_object(KERNELS, cpu)
    arities = {name: kernel.__wrapped__.__code__.co_argcount for name, kernel in KERNELS.items()}
    if cpu == PORTABLE:
        return marshal.dumps((arities, code, None))
    return marshal.dumps((arities, None, tuple(elf.flatten(code))))


def _emit_object(kernels: dict[str, Any], cpu: str) -> bytes:
    import llvmlite.binding as llvm

    whole, *others = (llvm.parse_assembly(kernel.inspect_llvm()) for kernel in kernels.values())
    for other in others:
        whole.link_in(other)
    exported = {kernel.native_name: name for name, kernel in kernels.items()}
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
