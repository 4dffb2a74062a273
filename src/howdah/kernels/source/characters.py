"""Count characters by code point."""

from howdah.kernels.layout import END
from howdah.kernels.source.language import Bytes, Words, kernel
from howdah.kernels.source.primitives import bytes_between, bytes_equal, greater, high_bytes, low_bits, trailing_zeros
from howdah.kernels.source.unicode import code_point


@kernel
def count_characters(text: Bytes, size: int, counts: Words, pair_counts: Words) -> int:
    """Add each character but END to `counts`, or as half of two ASCII bytes to `pair_counts`.

    Counting pairs halves the number of stores, which are what limits this loop. Gives the highest code point that
    went to `counts`.
    """
    highest = 0
    for step in range((size + 63) >> 6):
        here, inside = text + 64 * step, low_bits(size - 64 * step)
        if inside == -1 and not high_bytes(here):
            for i in range(8):
                word = Words(here)[i]
                for pair in range(4):
                    pair_counts[word >> 16 * pair & 0xFFFF] += 1
            continue
        leads = inside & ~(bytes_between(here, 0x80, 0xBF) | bytes_equal(here, END))
        while leads:
            code = code_point(here + trailing_zeros(leads))
            counts[code] += 1
            highest = greater(highest, code)
            leads &= leads - 1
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
