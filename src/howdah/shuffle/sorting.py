"""Partition and sort records into runs, within a memory budget. Records with equal keys keep their order."""

from collections.abc import Iterator

from howdah.kernels import address_of, allocate, native
from howdah.kernels.layout import Sorter
from howdah.shuffle.runs import Host, Run, SpillFile, chunk_size

# The sort addresses records with 32 bits.
LARGEST_BUFFER = 7 << 29
# A prefix and an offset, spares of both, and a partition.
BYTES_PER_ENTRY = 28


class RunMaker:
    """Collects one task's runs, in the order in which they were made."""

    def __init__(self, reducers: int, host: Host) -> None:
        self.runs: list[Run] = []
        self.records = 0
        self.spilled_records = 0
        self.reducers = reducers
        self._host = host
        # The other half of the budget is the reducer's.
        self._room_to_keep = host.memory // 2 if host.keeps_runs else 0

    def sort(self, records: memoryview, count: int, partitions: memoryview | None = None, spill: bool = False) -> None:
        """Add a run for each partition that has records. Without `partitions`, Hadoop's hash of each key decides.

        The runs go to a file if `spill` is set, or if they and the sort would not fit in memory together.
        """
        if not count:
            return
        self.records += count
        sort = _Sort(records, count, partitions, self.reducers, self._host)
        if spill or len(records) + BYTES_PER_ENTRY * count // 2 > self._room_to_keep:
            self._room_to_keep = 0
            self.spilled_records += count
            self._spill(sort)
        else:
            self._room_to_keep -= len(records)
            self._keep(sort, allocate(len(records)))

    def _keep(self, sort: "_Sort", home: memoryview) -> None:
        used = 0
        for partition in sort.partitions():
            self.runs.append(Run(partition, home, [], [used]))
            while chunk := sort.next_chunk(home[used:]):
                self.runs[-1].add_chunk(chunk)
                used += len(chunk)

    def _spill(self, sort: "_Sort") -> None:
        space = allocate(sort.largest_chunk)
        with SpillFile(self._host.spill_path()) as file:
            for partition in sort.partitions():
                self.runs.append(file.start_run(partition))
                while chunk := sort.next_chunk(space):
                    file.append(self.runs[-1], chunk)


class SortBuffer:
    """Gathers records, and makes runs of them whenever `memory` is full."""

    def __init__(self, maker: RunMaker, memory: int) -> None:
        self._maker = maker
        self._memory = min(memory, LARGEST_BUFFER)
        self._records = allocate(self._memory)
        self._partitions = bytearray()
        self._size = self._count = 0

    def add(self, records: memoryview, count: int, partitions: bytes | memoryview | None = None) -> None:
        """Copy in whole records. `partitions` has 32 bits for each; give it in every call or in none."""
        if self._size + len(records) + BYTES_PER_ENTRY * (self._count + count) > self._memory:
            self._flush(spill=True)
        if len(records) > len(self._records):
            self._records = allocate(len(records))
        self._records[self._size : self._size + len(records)] = records
        self._size += len(records)
        self._count += count
        if partitions is not None:
            self._partitions += partitions

    def close(self) -> None:
        self._flush(spill=False)
        self._records = allocate(0)

    def _flush(self, spill: bool) -> None:
        partitions = memoryview(self._partitions) if self._partitions else None
        self._maker.sort(self._records[: self._size], self._count, partitions, spill)
        self._partitions = bytearray()
        self._size = self._count = 0


class _Sort:
    """One call of the sort kernels, taken a chunk at a time so that it can be interrupted."""

    def __init__(
        self, records: memoryview, count: int, partitions: memoryview | None, reducers: int, host: Host
    ) -> None:
        self._host = host
        self._chunk_size = chunk_size(host.memory)
        sizes = {"prefixes": 8, "offsets": 4, "spare_prefixes": 8, "spare_offsets": 4, "pending": 8}
        self._arrays = {name: allocate(size * (count + 4)) for name, size in sizes.items()} | {"records": records}
        self._sorter = Sorter(**{name: address_of(array) for name, array in self._arrays.items()})
        if partitions is None and reducers > 1:
            partitions = self._arrays["spare_offsets"]
            native.hash_partitions(records, count, reducers, partitions)
        self._ends = allocate(8 * reducers)
        native.index_records(self._sorter, count, partitions, reducers, self._ends)
        self.largest_chunk = self._chunk_size + self._sorter.largest_record

    def partitions(self) -> Iterator[int]:
        """Start on each partition that has records."""
        for partition, end in enumerate(self._ends.cast("q")):
            if end > self._sorter.emitted:
                native.start_sorting(self._sorter, end)
                yield partition

    def next_chunk(self, space: memoryview) -> memoryview:
        """The next records of the current partition, or nothing at its end."""
        self._host.advance(0)
        return space[: native.next_sorted_chunk(self._sorter, space, self._chunk_size)]
