"""One key has more values than fit in memory."""

import howdah


def mapper(offset, line):
    yield "characters", line


def reducer(key, lines):
    yield key, sum(len(line) + 1 for line in lines)


job = howdah.Job(mapper, reducer)
