"""Read, write, compare and hash the records that `layout` describes."""

from howdah.kernels.layout import RECORD_HEADER
from howdah.kernels.source.language import Bytes, Ints, Words, helper, kernel
from howdah.kernels.source.primitives import bytes_differing, choose, copy_32_bytes, lesser, move_bytes, trailing_zeros


@helper
def key_size(record: Bytes) -> int:
    return Ints(record)[0]


@helper
def record_size(record: Bytes) -> int:
    return RECORD_HEADER + Ints(record)[0] + Ints(record)[1]


@helper
def count_in(record: Bytes) -> Words:
    return Words(record + RECORD_HEADER + Ints(record)[0])


@helper
def copy_bytes(target: Bytes, source: Bytes, size: int) -> None:
    """Copy between separate buffers. Up to 64 bytes too many are copied, which spares most records a loop."""
    copy_32_bytes(target, source)
    copy_32_bytes(target + 32, source + 32)
    done = 64
    while done < size:
        copy_32_bytes(target + done, source + done)
        done += 32


@helper
def common_prefix(left: Bytes, right: Bytes, limit: int) -> int:
    """How many bytes two texts start with in common, up to `limit`."""
    same = 0
    while True:
        differing = bytes_differing(left + same, right + same)
        if (differing != 0) | (same + 32 >= limit):
            return lesser(same + trailing_zeros(differing), limit)
        same += 32


@helper
def compare_bytes(left: Bytes, left_size: int, right: Bytes, right_size: int) -> int:
    """Negative, zero or positive as `left` sorts before, with or after `right`."""
    limit = lesser(left_size, right_size)
    same = common_prefix(left, right, limit)
    return choose(same < limit, left[same] - right[same], left_size - right_size)


@helper
def compare_keys(left: Bytes, right: Bytes) -> int:
    return compare_bytes(left + RECORD_HEADER, key_size(left), right + RECORD_HEADER, key_size(right))


@helper
def java_hash(start: int, data: Bytes, size: int) -> int:
    """Continue Hadoop's hash, `31 * hash + byte` over signed bytes, modulo 2 ** 32."""
    value = start
    for i in range(size):
        value = (value * 31 + (data[i] ^ 0x80) - 0x80) & 0xFFFFFFFF
    return value


@kernel
def hash_partitions(records: Bytes, count: int, reducers: int, partitions: Ints) -> None:
    """Give each record the partition of Hadoop's HashPartitioner for a Text key."""
    for i in range(count):
        partitions[i] = (java_hash(1, records + RECORD_HEADER, key_size(records)) & 0x7FFFFFFF) % reducers
        records += record_size(records)


@kernel
def pack_records(keys: Bytes, key_sizes: Ints, values: Bytes, value_sizes: Ints, count: int, target: Bytes) -> None:
    """Make records of keys and values that each lie end to end, and need no padding."""
    for i in range(count):
        Ints(target)[0] = key_sizes[i]
        Ints(target)[1] = value_sizes[i]
        move_bytes(target + RECORD_HEADER, keys, key_sizes[i])
        move_bytes(target + RECORD_HEADER + key_sizes[i], values, value_sizes[i])
        keys += key_sizes[i]
        values += value_sizes[i]
        target += record_size(target)


@kernel
def frame_fields(records: Bytes, size: int, field: int, tag: int, target: Bytes) -> int:
    """Write each key (field 0) or value (field 1) as `tag`, its 32-bit size and its bytes. Gives the size written."""
    read = written = 0
    while read < size:
        record = records + read
        field_size = Ints(record)[field]
        target[written] = tag
        Ints(target + written + 1)[0] = field_size
        copy_bytes(target + written + 5, record + RECORD_HEADER + field * key_size(record), field_size)
        written += 5 + field_size
        read += record_size(record)
    return written


@kernel
def count_records(records: Bytes, size: int) -> int:
    read = count = 0
    while read < size:
        read += record_size(records + read)
        count += 1
    return count


@kernel
def measure_chunk(records: Bytes, size: int, wanted: int) -> int:
    """The size of the fewest leading records that reach `wanted` bytes, or of all."""
    read = 0
    while read < lesser(size, wanted):
        read += record_size(records + read)
    return read


@kernel
def measure_records(records: Bytes, count: int) -> int:
    """The size of the first `count` records."""
    read = 0
    for _ in range(count):
        read += record_size(records + read)
    return read
