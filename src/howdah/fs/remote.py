"""What the stores behind a network share: files that fail with OSError, whatever their client library raises."""

from __future__ import annotations

import io
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, BinaryIO, cast

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer, WriteableBuffer

# Enough for a header, or for finding where a line ends.
_GLANCE_SIZE = 64 << 10


def ranges(start: int, likely_end: int | None, largest: int) -> Iterator[tuple[int, int]]:
    """The endless (offset, size) requests in which to read on from `start`.

    A server sends megabytes ahead of its reader, which is wasted on one that stops. So the stretch that is
    known to be wanted is asked for exactly, and beyond it requests start small and grow.
    """
    while likely_end is not None and start < likely_end:
        size = min(likely_end - start, largest)
        yield start, size
        start += size
    size = _GLANCE_SIZE
    while True:
        yield start, size
        start, size = start + size, min(size * 8, largest)


class ChunkReader(io.RawIOBase):
    """A file whose bytes arrive in chunks of any size. Only at its end is a read short."""

    def __init__(self, chunks: Generator[bytes | memoryview, None, None]) -> None:
        self._chunks = chunks
        self._failure: OSError | None = None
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
        super().close()
        self._chunks.close()

    def _next_chunk(self) -> bytes | memoryview:
        if self._failure is None:
            try:
                return next(self._chunks, b"")
            except OSError as error:
                self._failure = error  # a generator that has failed would pass for one that has ended
        raise self._failure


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
