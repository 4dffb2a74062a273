"""Open the bytes of the lines that a split owns, decompressed and in UTF-8.

As in Hadoop, a split owns the lines that start after its first byte and no later than its end, so every line is read
exactly once wherever the cuts fall.
"""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from typing import Any

from howdah.errors import InputError
from howdah.formats.codecs import codec_for
from howdah.formats.inputs import Reading
from howdah.formats.listing import InputFile
from howdah.formats.splits import Split

_PIECE = 64 << 10
# Never valid in UTF-8. It stands where the user's encoding failed, so that the usual check finds the line.
_UNDECODABLE = "\udcff"
codecs.register_error("howdah.mark", lambda error: (_UNDECODABLE, error.end))


def can_split(file: InputFile, reading: Reading) -> bool:
    return file.location is not None and not codec_for(file.location.name) and reading.encoding in ("utf-8", None)


def open_lines(split: Split, reading: Reading, advance: Callable[[int], object]) -> tuple[io.RawIOBase, int]:
    """A stream of the split's lines, and the offset in the file at which it starts."""
    start = _line_start_after(split, split.start, reading.delimiter, split.end) if split.start else 0
    if start is None:
        start = split.start
        end: int | None = start
    else:
        end = split.end and _line_start_after(split, split.end, reading.delimiter, None)
    stream: io.RawIOBase = _Stretch(split.file, start, end, advance)
    if split.file.location is not None and (codec := codec_for(split.file.location.name)):
        stream = codec.reader(stream)
    if reading.encoding not in ("utf-8", None):
        stream = _Transcoder(stream, str(reading.encoding))
    return stream, start


def stored_bytes(split: Split) -> Iterator[bytes]:
    """The split's whole file, as it is."""
    try:
        with _Stretch(split.file, 0, None, int) as file:
            while piece := file.read(_PIECE):
                yield piece
    except OSError as error:
        raise unreadable(split, error) from error


def _line_start_after(split: Split, position: int, delimiter: bytes | None, before: int | None) -> int | None:
    """The offset just past the first line end from `position` on. None if that does not start `before` an offset."""
    ending, reach = re.compile(rb"\r\n?|\n" if delimiter is None else _certain(delimiter)), len(delimiter or b"\r\n")
    window_start = max(position - reach, 0)
    window, piece_size = b"", 4 << 10
    with _Stretch(split.file, window_start, None, int) as file:
        while before is None or position < before:
            piece = file.read(piece_size)
            window += piece
            match = ending.search(window, position - window_start)
            if match and (match.end() < len(window) or not piece):
                return window_start + match.end() if before is None or window_start + match.start() < before else None
            if not piece:
                return window_start + len(window) if before is None else None
            position = max(position, window_start + len(window) - reach)
            spent = max(len(window) - 2 * reach, 0)
            window, window_start, piece_size = window[spent:], window_start + spent, _PIECE
    return None


def _certain(delimiter: bytes) -> bytes:
    """Matches the delimiter where no earlier one overlaps it. In `a|||b`, only the first `||` ends a record."""
    shifts = [shift for shift in range(1, len(delimiter)) if delimiter[shift:] == delimiter[:-shift]]
    return re.escape(delimiter) + b"".join(b"(?<!%s)" % re.escape(delimiter[:shift] + delimiter) for shift in shifts)


class _Stretch(io.RawIOBase):
    """A file from `start` to `end`, or to its own end. It fails if the file has become shorter than it was listed."""

    def __init__(self, file: InputFile, start: int, end: int | None, advance: Callable[[int], object]) -> None:
        self._position, self._end, self._listed_size, self._advance = start, end, file.size or 0, advance
        self._is_stream = file.size is None
        self._raw: io.RawIOBase = io.RawIOBase()
        if file.location is None:
            self._raw = io.FileIO(0, closefd=False)
        else:
            self._raw = file.location.store.open(file.location.path, start, likely_end=end)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._end is not None:
            buffer = memoryview(buffer)[: self._end - self._position]
        if not len(buffer):
            return 0
        size = None
        while size is None:  # It stays so if another program has left our standard input non-blocking.
            if self._is_stream:
                _wait_for_input(self._raw)
            size = self._raw.readinto(buffer)
        self._position += size
        if not size and self._position < self._listed_size:
            raise OSError(0, f"it had {self._listed_size:,} bytes when the job began, and has since become shorter")
        self._advance(size)
        return size

    def close(self) -> None:
        self._raw.close()
        super().close()


def _wait_for_input(stream: io.RawIOBase) -> None:
    """Wait in short steps: Python would not see a signal that came just before a read until that read had ended."""
    import select

    poll = select.poll()
    poll.register(stream, select.POLLIN)
    while not poll.poll(100):
        pass


class _Transcoder(io.RawIOBase):
    def __init__(self, raw: io.RawIOBase, encoding: str) -> None:
        self._raw = raw
        self._encoding = encoding
        self._decoder = codecs.getincrementaldecoder(encoding)("howdah.mark")
        self._ready = memoryview(b"")
        self._ended = False

    def readinto(self, buffer: Any) -> int:
        while not self._ready and not self._ended:
            piece = self._raw.read(_PIECE)
            self._ended = not piece
            try:
                self._ready = memoryview(self._decoder.decode(piece, self._ended).encode(errors="surrogateescape"))
            except UnicodeError as error:
                raise OSError(0, f"it is not {self._encoding} ({error}). Check --encoding") from error
        size = min(len(buffer), len(self._ready))
        buffer[:size], self._ready = self._ready[:size], self._ready[size:]
        return size

    def close(self) -> None:
        self._raw.close()
        super().close()


def unreadable(split: Split, error: Exception) -> InputError:
    return InputError(f"cannot read {split.name}: {getattr(error, 'strerror', None) or error}")
