"""Sort records stably by key, and copy them out in order, a chunk at a time.

It is a quicksort on seven key bytes at a time, cached beside each record's offset; entries that tie go round again
with the next seven. Branch-free partitioning beats a radix sort here, because a byte of text tells few keys apart.
Ranges are finished from left to right, so a record is copied out while the sort still has it in the cache.
"""

from howdah.kernels.layout import RECORD_HEADER, Sorter
from howdah.kernels.source.language import Bytes, Ints, Words, cold_helper, helper, kernel, stack_space
from howdah.kernels.source.primitives import (
    count_below,
    greater,
    lesser,
    mix,
    move_bytes,
    prefetch,
    shift_right,
    swap_bytes,
    zero_bytes,
)
from howdah.kernels.source.records import common_prefix, compare_keys, copy_bytes, key_size, record_size

_STEP = 7
_GOES_ON = 8  # in a prefix's low four bits, which hold how many key bytes were left
_SMALL_RANGE = 32
_WARM_RANGE = 1024
_LOOK_AHEAD = 24
_LAST_PREFIX = 1 << 62

_small_words = stack_space(8 * _SMALL_RANGE)


@helper
def _prefix(record: Bytes, depth: int) -> int:
    """Seven bytes of the key from `depth` on, as an integer that sorts as they do."""
    left = key_size(record) - depth
    leading = shift_right(swap_bytes(Words(record + RECORD_HEADER + depth)[0]), 8)
    past_end = 8 * (_STEP - lesser(left, _STEP))
    return leading >> past_end << past_end << 4 | lesser(left, _GOES_ON)


@helper
def _push(sorter: Sorter, start: int, end: int, depth: int, is_stale: bool) -> None:
    """Note a range to sort, whose keys agree up to `depth`. Stale prefixes are those of a lesser depth."""
    entry = Ints(sorter.pending) + 4 * sorter.pending_count
    entry[0] = start
    entry[1] = end
    entry[2] = depth
    entry[3] = is_stale
    sorter.pending_count += end - start > 1


@helper
def _push_ties(sorter: Sorter, start: int, end: int, depth: int) -> None:
    if Words(sorter.prefixes)[start] & _GOES_ON:
        _push(sorter, start, end, depth + _STEP, True)


@cold_helper
def _load_prefixes(sorter: Sorter, start: int, end: int, depth: int) -> int:
    """Load prefixes from `depth`, or from where the keys first differ. Gives the depth used."""
    records, prefixes, offsets = Bytes(sorter.records), Words(sorter.prefixes), Ints(sorter.offsets)
    first = records + offsets[start]
    while True:
        first_prefix = _prefix(first, depth)
        differences = 0
        for i in range(start, end):
            ahead = records + offsets[lesser(i + _LOOK_AHEAD, end - 1)]
            prefetch(ahead)
            prefetch(ahead + RECORD_HEADER + depth + _STEP)
            prefixes[i] = _prefix(records + offsets[i], depth)
            differences |= prefixes[i] ^ first_prefix
        if differences or not first_prefix & _GOES_ON:
            return depth
        shared = key_size(first) - depth
        for i in range(start + 1, end):
            prefetch(records + offsets[lesser(i + _LOOK_AHEAD, end - 1)] + RECORD_HEADER + depth)
            other = records + offsets[i]
            limit = lesser(shared, key_size(other) - depth)
            shared = common_prefix(first + RECORD_HEADER + depth, other + RECORD_HEADER + depth, limit)
        depth += shared


@cold_helper
def _sort_small(sorter: Sorter, start: int, end: int, depth: int) -> None:
    """Send each entry straight to its place, which is the number of lesser prefixes: no branch to mispredict."""
    prefixes, offsets = Words(sorter.prefixes) + start, Ints(sorter.offsets) + start
    unsorted, unsorted_offsets, ties = Words(_small_words()), Words(_small_words()), Bytes(_small_words())
    size = end - start
    for i in range(_SMALL_RANGE):
        unsorted[i] = _LAST_PREFIX
    for i in range(size):
        unsorted[i] = prefixes[i]
        unsorted_offsets[i] = offsets[i]
    zero_bytes(ties, _SMALL_RANGE)
    any_ties = 0
    for i in range(size):
        rank = count_below(unsorted, unsorted[i])
        if size > 16:
            rank += count_below(unsorted + 16, unsorted[i])
        offsets[rank + ties[rank]] = unsorted_offsets[i]
        prefixes[rank] = unsorted[i]
        any_ties |= ties[rank]
        ties[rank] += 1
    if any_ties:
        for i in range(size):
            rank = size - 1 - i
            goes_on = prefixes[rank] >> 3 & 1
            _push(sorter, start + rank, start + rank + ties[rank] * goes_on, depth + _STEP, True)


@cold_helper
def _partition(sorter: Sorter, start: int, end: int, limit: int) -> int:
    """Move the entries whose prefix is below `limit` to the front, stably. Gives the index of the first other one."""
    prefixes, offsets = Words(sorter.prefixes), Ints(sorter.offsets)
    spare_prefixes, spare_offsets = Words(sorter.spare_prefixes), Ints(sorter.spare_offsets)
    front = start
    for i in range(start, end):
        prefix, offset = prefixes[i], offsets[i]
        prefixes[front] = spare_prefixes[i - front] = prefix
        offsets[front] = spare_offsets[i - front] = offset
        front += prefix < limit
    move_bytes(prefixes + front, spare_prefixes, 8 * (end - front))
    move_bytes(offsets + front, spare_offsets, 4 * (end - front))
    return front


@helper
def _random_prefix(sorter: Sorter, start: int, end: int) -> int:
    sorter.random += 1
    fraction = shift_right(mix(sorter.random * 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D), 33)
    return Words(sorter.prefixes)[start + (fraction * (end - start) >> 31)]


@cold_helper
def _sort_large(sorter: Sorter, start: int, end: int, depth: int) -> None:
    """Split a range at the median of a random sample, so that no order of input is slow."""
    sample = Words(_small_words())
    samples = 15 if end - start > 256 else 5
    for i in range(16):
        sample[i] = _LAST_PREFIX
    for i in range(samples):
        sample[i] = _random_prefix(sorter, start, end)
    pivot = 0
    for i in range(samples):
        pivot = greater(pivot, sample[i] * (count_below(sample, sample[i]) <= samples >> 1))
    is_common = count_below(sample, pivot + 1) - count_below(sample, pivot) > 1
    middle = _partition(sorter, start, end, pivot)
    if is_common or middle == start:
        above = _partition(sorter, middle, end, pivot + 1)
        _push(sorter, above, end, depth, False)
        _push_ties(sorter, middle, above, depth)
    else:
        _push(sorter, middle, end, depth, False)
    _push(sorter, start, middle, depth, False)


@helper
def _sort_top_range(sorter: Sorter) -> None:
    records, offsets = Bytes(sorter.records), Ints(sorter.offsets)
    sorter.pending_count -= 1
    entry = Ints(sorter.pending) + 4 * sorter.pending_count
    start, end, depth = entry[0], entry[1], entry[2]
    if start >= sorter.warmed and end - start <= _WARM_RANGE:
        # Fetched together, the records arrive many times faster than when each small range waits for its own.
        for i in range(start, end):
            prefetch(records + offsets[i])
            prefetch(records + offsets[i] + 56)
        sorter.warmed = end
    if end - start == 2:
        first, second = offsets[start], offsets[start + 1]
        is_reversed = compare_keys(records + first, records + second) > 0
        offsets[start + is_reversed] = first
        offsets[start + 1 - is_reversed] = second
        return
    if entry[3]:
        depth = _load_prefixes(sorter, start, end, depth)
    if end - start <= _SMALL_RANGE:
        _sort_small(sorter, start, end, depth)
    else:
        _sort_large(sorter, start, end, depth)


@kernel
def index_records(sorter: Sorter, count: int, partitions: Ints, reducers: int, ends: Words) -> None:
    """Make an entry for each record, grouped by partition. `ends`, zero on entry, gets where each group ends."""
    records, prefixes, offsets = Bytes(sorter.records), Words(sorter.prefixes), Ints(sorter.offsets)
    if reducers > 1:
        for i in range(count):
            ends[partitions[i]] += 1
        total = 0
        for partition in range(reducers):
            total += ends[partition]
            ends[partition] = total - ends[partition]
    offset = largest = 0
    for i in range(count):
        prefetch(records + offset + 1024)
        partition = partitions[i] if reducers > 1 else 0
        entry = ends[partition]
        ends[partition] = entry + 1
        prefixes[entry] = _prefix(records + offset, 0)
        offsets[entry] = offset
        size = record_size(records + offset)
        largest = greater(largest, size)
        offset += size
    sorter.largest_record = largest


@kernel
def start_sorting(sorter: Sorter, end: int) -> None:
    """Take on the entries from the last one emitted up to `end`: the next partition."""
    sorter.end = end
    _push(sorter, sorter.emitted, end, 0, False)


@kernel
def next_sorted_chunk(sorter: Sorter, target: Bytes, wanted: int) -> int:
    """Copy out records until `wanted` bytes are reached or the partition ends. Gives the size written."""
    records, offsets = Bytes(sorter.records), Ints(sorter.offsets)
    emitted, written = sorter.emitted, 0
    while written < wanted and emitted < sorter.end:
        final = sorter.end
        while sorter.pending_count:
            unsorted = Ints(sorter.pending)[4 * (sorter.pending_count - 1)]
            if unsorted >= emitted + _WARM_RANGE // 4:
                final = unsorted
                break
            _sort_top_range(sorter)
        while written < wanted and emitted < final:
            prefetch(records + offsets[lesser(emitted + _LOOK_AHEAD, final - 1)])
            record = records + offsets[emitted]
            size = record_size(record)
            copy_bytes(target + written, record, size)
            written += size
            emitted += 1
    sorter.emitted = emitted
    return written
