"""Keys are tuples."""

from itertools import pairwise

import howdah


def mapper(offset, line):
    for pair in pairwise(line.split()):
        yield pair, 1


def combiner(pair, counts):
    yield pair, sum(counts)


def reducer(pair, counts):
    yield " ".join(pair), sum(counts)


job = howdah.Job(mapper, reducer, combiner=combiner)
