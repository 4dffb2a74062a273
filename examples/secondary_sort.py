"""From lines of `station day temperature` in any order, each day's change at each station."""

from itertools import pairwise

import howdah


def mapper(offset, line):
    if line.strip():
        station, day, temperature = line.split()
        yield station, (int(day), int(temperature))


def reducer(station, readings):
    for (_, before), (day, after) in pairwise(readings):
        yield (station, day), after - before


job = howdah.Job(mapper, reducer, sort_values=True)
