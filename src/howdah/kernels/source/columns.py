"""Move text between Arrow's columns (values end to end, and their offsets) and lines or counts."""

from howdah.kernels.layout import COUNT_OVERHEAD, RECORD_HEADER
from howdah.kernels.source.language import Bytes, Ints, Words, kernel
from howdah.kernels.source.primitives import move_bytes
from howdah.kernels.source.records import copy_bytes, key_size

_LF = 0x0A


@kernel
def join_column(values: Bytes, offsets: Bytes, are_wide: int, count: int, target: Bytes) -> int:
    """Write each value and LF. Gives the size written. Offsets have 32 bits, or 64 if they `are_wide`."""
    written = 0
    for i in range(count):
        start = Words(offsets)[i] if are_wide else Ints(offsets)[i]
        size = (Words(offsets)[i + 1] if are_wide else Ints(offsets)[i + 1]) - start
        move_bytes(target + written, values + start, size)  # Arrow's memory has no padding to read into.
        target[written + size] = _LF
        written += size + 1
    return written


@kernel
def gather_keys(counts: Bytes, size: int, part: int, offsets: Ints, values: Bytes) -> int:
    """Make a column of whole keys (part 0), of their labels (1), or of what follows those (2). Gives its size."""
    read = written = 0
    offsets[0] = 0
    while read < size:
        key, start, end = counts + read + RECORD_HEADER, 0, key_size(counts + read)
        read += COUNT_OVERHEAD + end
        if part:
            label_size = 0
            while key[label_size]:
                label_size += 1
            start, end = (0, label_size) if part == 1 else (label_size + 1, end)
        copy_bytes(values + written, key + start, end - start)
        written += end - start
        offsets += 1
        offsets[0] = written
    return written
