"""What a job gives back: its pairs, with their types, and its counters."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

from howdah.engine.task import Counters
from howdah.errors import UsageError
from howdah.formats import kept
from howdah.formats.batches import Batch, Pair
from howdah.formats.inputs import Reading
from howdah.formats.listing import InputFile
from howdah.formats.splits import Split

_HELD_IN_MEMORY = 8 << 20


class Result:
    """The pairs that a job wrote, in the order of its part files. It can be read any number of times.

    A large result waits on disk, in the spill directory, until it is closed or no longer referred to.
    """

    def __init__(
        self, counters: Counters, seconds: float, files: Sequence[InputFile] | None, release: Callable[[], None]
    ) -> None:
        #: Hadoop's counters and the job's own, by name. Those of a chain of jobs are added up.
        self.counters = counters
        self.seconds = seconds
        self._files = files
        self._held: list[Batch] | None = None
        self._release: Callable[[], object] = release
        if files is not None and sum(file.size or 0 for file in files) > _HELD_IN_MEMORY:
            import weakref

            self._release = weakref.finalize(self, release)
            return
        if files is not None:
            self._held = list(self.batches())
        release()

    def __iter__(self) -> Iterator[Pair]:
        from itertools import chain

        return chain.from_iterable(batch.pairs() for batch in self.batches())

    def to_dict(self) -> dict[Any, Any]:
        """All pairs. Raises ValueError if a key comes twice, since a dict would lose one of its values."""
        from itertools import islice

        found: dict[Any, Any] = {}
        for batch in self.batches():
            pairs, before = batch.pairs(), len(found)
            found.update(pairs)
            if len(found) < before + len(pairs):
                seen = set(islice(found, before))
                repeated = next(key for key, _ in pairs if key in seen or seen.add(key))  # type: ignore[func-returns-value]
                raise ValueError(f"the key {repeated!r} has more than one value. Iterate over the result instead.")
        return found

    def top(self, count: int = 10) -> list[Pair]:
        """The pairs with the highest values, highest first; a tie goes to the lesser key."""
        from heapq import nlargest, nsmallest

        if count < 0:
            raise UsageError(f"top() needs a count that is not negative, not {count}.")
        best: list[Pair] = []
        for batch in self.batches() if count else ():
            best += batch.at_least(best[-1][1]) if len(best) == count else batch.pairs()
            floor = min(nlargest(count, (value for _, value in best)))
            above = [pair for pair in best if floor < pair[1]]
            best = above + nsmallest(count - len(above), (pair for pair in best if pair[1] == floor), key=_key_order)
        return sorted(sorted(best, key=_key_order), key=lambda pair: pair[1], reverse=True)

    def batches(self) -> Iterator[Batch]:
        """The pairs in the form that the job had them, for exporters."""
        if self._held is not None:
            yield from self._held
            return
        if self._files is None:
            raise ValueError("this result is closed.")
        for file in self._files:
            yield from kept.Reader(Reading()).batches(Split(file, "kept"))

    def close(self) -> None:
        """Free the pairs now. The counters stay."""
        self._files = self._held = None
        self._release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def _key_order(pair: Pair) -> bytes:
    from howdah.shuffle.keys import sort_key

    return sort_key(pair[0])
