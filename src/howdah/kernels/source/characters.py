"""Count characters by code point."""

from howdah.kernels.layout import END
from howdah.kernels.source.language import Bytes, Words, kernel
from howdah.kernels.source.primitives import greater, high_bytes
from howdah.kernels.source.unicode import character_size, code_point


@kernel
def count_characters(text: Bytes, size: int, counts: Words, pair_counts: Words) -> int:
    """Add each character but END to `counts`, or as half of two ASCII bytes to `pair_counts`.

    Counting pairs halves the number of stores, which are what limits this loop. Gives the highest code point that
    went to `counts`.
    """
    read = highest = 0
    while read < size:
        if read + 64 <= size and not high_bytes(text + read):
            for i in range(8):
                word = Words(text + read)[i]
                for pair in range(4):
                    pair_counts[word >> 16 * pair & 0xFFFF] += 1
            read += 64
            continue
        stop = read + 64
        while (read < stop) & (read < size):
            if text[read] != END:
                code = code_point(text + read)
                counts[code] += 1
                highest = greater(highest, code)
            read += character_size(text[read])
    return highest


@kernel
def split_pair_counts(counts: Words, pair_counts: Words) -> None:
    """Move what `pair_counts` holds to the two characters of each pair."""
    for second in range(128):
        for first in range(128):
            pair = pair_counts + (second << 8 | first)
            if pair[0]:
                counts[first] += pair[0]
                counts[second] += pair[0]
                pair[0] = 0
