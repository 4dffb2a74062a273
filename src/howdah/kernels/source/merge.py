"""Merge sorted stretches of records. Equal keys come out in the order of their stretches."""

from howdah.kernels.layout import RECORD_HEADER
from howdah.kernels.source.language import Bytes, Words, helper, kernel
from howdah.kernels.source.primitives import prefetch
from howdah.kernels.source.records import (
    compare_bytes,
    compare_keys,
    copy_bytes,
    count_in,
    key_size,
    record_size,
)


@kernel
def find_key(records: Bytes, size: int, key: Bytes, size_of_key: int, skip_equal: int) -> int:
    """The offset of the first record whose key is not below `key` (or, with `skip_equal`, is above it)."""
    offset = 0
    while offset < size:
        record = records + offset
        if compare_bytes(record + RECORD_HEADER, key_size(record), key, size_of_key) >= skip_equal:
            break
        offset += record_size(record)
    return offset


@helper
def _goes_first(heads: Words, one: int, other: int) -> bool:
    """Whether stretch `one` supplies a record before stretch `other`. A head of 0 marks a finished stretch."""
    if (heads[one] == 0) | (heads[other] == 0):
        return heads[one] != 0
    return compare_keys(Bytes(heads[one]), Bytes(heads[other])) < (one < other)


@helper
def _same_key(one: Bytes, other: Bytes) -> bool:
    """For counts. Neighbours in order start alike, so it is their ends that tell them apart at once."""
    # The eight bytes before a key's end; those of a shorter key include its header.
    if (key_size(one) ^ key_size(other)) | (Words(one + key_size(one))[0] ^ Words(other + key_size(other))[0]):
        return False
    return compare_keys(one, other) == 0


@kernel
def merge_records(heads: Words, ends: Words, stretches: int, losers: Words, add_counts: int, target: Bytes) -> int:
    """Merge the non-empty stretches from address `heads[i]` to `ends[i]`. Gives the size written.

    With `add_counts`, the records are counts and each key comes out once. `losers` has room for a tournament tree:
    node n, whose children are 2n and 2n + 1, holds the stretch that lost there, and stretch i is leaf stretches + i.
    """
    for node in range(stretches):
        losers[node] = -1
    winner = 0
    for entrant in range(stretches):
        winner, node = entrant, (stretches + entrant) >> 1
        while node and losers[node] >= 0:
            if _goes_first(heads, losers[node], winner):
                losers[node], winner = winner, losers[node]
            node >>= 1
        losers[node] = winner
    written = 0
    previous = Bytes(0)
    latest = target
    while heads[winner]:
        record = Bytes(heads[winner])
        size = record_size(record)
        prefetch(record + 512)
        if add_counts and written and _same_key(previous, record):
            count_in(latest)[0] += count_in(record)[0]
        else:
            latest = target + written
            copy_bytes(latest, record, size)
            written += size
        previous = record
        following = heads[winner] + size
        heads[winner] = following if following < ends[winner] else 0
        node = (stretches + winner) >> 1
        while node:
            if _goes_first(heads, losers[node], winner):
                losers[node], winner = winner, losers[node]
            node >>= 1
    return written
