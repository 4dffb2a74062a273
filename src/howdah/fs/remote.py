"""What the stores behind a network share: files that fail with OSError, whatever their client library raises."""

from __future__ import annotations

import io
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, BinaryIO, cast

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer


class ChunkReader(io.RawIOBase):
    """A file whose bytes arrive in chunks of the server's choosing. `next_chunk` gives b"" at the end."""

    def __init__(self, next_chunk: Callable[[], bytes], release: Callable[[], object]) -> None:
        self._next_chunk = next_chunk
        self._release = release
        self._unread = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: WriteableBuffer) -> int:
        view = memoryview(buffer).cast("B")
        filled = 0
        while filled < len(view):
            if not self._unread:
                self._unread = memoryview(self._next_chunk())
                if not self._unread:
                    break
            piece = self._unread[: len(view) - filled]
            view[filled : filled + len(piece)] = piece
            filled += len(piece)
            self._unread = self._unread[len(piece) :]
        return filled

    def close(self) -> None:
        if not self.closed:
            super().close()
            self._release()


class _Writer(io.RawIOBase):
    def __init__(
        self, write: Callable[[memoryview], object], translating: Callable[[], AbstractContextManager[object]]
    ) -> None:
        self._write = write
        self._translating = translating
        self._position = 0

    def writable(self) -> bool:
        return True

    def write(self, data: ReadableBuffer) -> int:
        view = memoryview(data)
        if view.nbytes:
            with self._translating():
                self._write(view.cast("B"))
        self._position += view.nbytes
        return view.nbytes

    def tell(self) -> int:
        return self._position


def binary_writer(
    write: Callable[[memoryview], object], translating: Callable[[], AbstractContextManager[object]]
) -> BinaryIO:
    """A file that hands everything to `write`. Closing it does not finish the real file: its store does that."""
    return cast(BinaryIO, _Writer(write, translating))
