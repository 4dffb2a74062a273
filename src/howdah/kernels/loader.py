"""Make the compiled kernels callable, on first use."""

import ctypes
import marshal
import mmap
from _thread import allocate_lock
from collections.abc import Callable
from typing import Any

from howdah.kernels.cache import find_library
from howdah.kernels.memory import address_of


class Library:
    """Every kernel as an attribute."""

    def __init__(self) -> None:
        self._lock = allocate_lock()
        self._code: object = None  # owns the memory that the kernels live in
        self._arities: dict[str, int] = {}
        self._addresses: dict[str, int] = {}

    def load(self) -> None:
        """Load now, compiling if need be, so that workers started later find the cache filled."""
        with self._lock:
            if self._code is None:
                self._arities, object_file, image = marshal.loads(find_library())
                self._code, self._addresses = _map_image(*image) if image else _link(object_file, list(self._arities))

    def __getattr__(self, name: str) -> Callable[..., int]:
        if name.startswith("_"):
            raise AttributeError(name)
        self.load()
        prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_void_p] * self._arities[name])
        function: Callable[..., int] = prototype(self._addresses[name])

        def call(*arguments: Any) -> int:
            return function(*[address_of(given) if type(given) is memoryview else given for given in arguments])

        setattr(self, name, call)
        return call


def _map_image(code: bytes, exports: dict[str, int], imports: dict[str, int]) -> tuple[object, dict[str, int]]:
    c_library = ctypes.CDLL(None, use_errno=True)
    pages = mmap.mmap(-1, len(code), flags=mmap.MAP_PRIVATE)
    pages.write(code)
    for name, place in imports.items():
        pages[place : place + 8] = bytes(ctypes.cast(c_library[name], ctypes.c_void_p))
    start = address_of(memoryview(pages))
    if c_library.mprotect(ctypes.c_void_p(start), ctypes.c_size_t(len(code)), mmap.PROT_READ | mmap.PROT_EXEC):
        raise OSError(ctypes.get_errno(), "this system does not let a program run code that it has loaded itself")
    return pages, {name: start + offset for name, offset in exports.items()}


def _link(object_file: bytes, names: list[str]) -> tuple[object, dict[str, int]]:
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    jit = llvm.create_lljit_compiler()
    builder = llvm.JITLibraryBuilder().add_object_img(object_file).add_current_process()
    for name in names:
        builder.export_symbol(name)
    library = builder.link(jit, "kernels")
    return (jit, library), {name: library[name] for name in names}


native = Library()
