"""What a cluster task reads and writes: pairs of byte strings, in Hadoop Streaming's `rawbytes` framing.

A key names a partition, a map task and a place in that task's output. Keys sort in that order as bytes, and Hadoop's
hash of a key is exactly its partition. This module travels to Spark by value, so it imports nothing of howdah's.
"""

from collections.abc import Iterator
from typing import IO

Frame = tuple[bytes, bytes]

# Numbers that no map task has, so these frames reach a reducer after all its chunks.
REPORT = 0xFFFF_FFFD  # a finished task's counters
FAILURE = 0xFFFF_FFFE  # a failed task's error
END = 0xFFFF_FFFF  # proof that the reducer's input was not cut short

# 31 ** 7 is more than 2 ** 32, so seven digits can take the hash anywhere.
_STEERING_DIGITS = 7


def make_key(partition: int, task: int, sequence: int) -> bytes:
    fields = partition.to_bytes(4) + task.to_bytes(4) + sequence.to_bytes(4)
    code = 1
    for byte in memoryview(fields).cast("b"):
        code = 31 * code + byte
    missing = (partition - code * 31**_STEERING_DIGITS) % 2**32
    return fields + bytes(missing // 31**place % 31 for place in reversed(range(_STEERING_DIGITS)))


def partition_of(key: bytes) -> int:
    return int.from_bytes(key[:4])


def task_of(key: bytes) -> int:
    return int.from_bytes(key[4:8])


def write_frame(stream: IO[bytes], key: bytes, value: bytes) -> None:
    stream.write(len(key).to_bytes(4) + key + len(value).to_bytes(4))
    stream.write(value)


def read_frames(stream: IO[bytes]) -> Iterator[Frame]:
    """The frames of a buffered stream. Raises EOFError if it ends inside one."""
    while stream.peek(1):  # type: ignore[attr-defined]
        yield _read_field(stream), _read_field(stream)


def _read_field(stream: IO[bytes]) -> bytes:
    header = stream.read(4)
    field = stream.read(size := int.from_bytes(header))
    if len(header) < 4 or len(field) < size:
        raise EOFError("a task's stream ends in the middle of a frame")
    return field
