"""No combiner: every word of the input crosses the shuffle."""

import howdah


def mapper(offset, line):
    for word in line.split():
        yield word, offset


def reducer(word, offsets):
    yield word, ",".join(map(str, offsets))


job = howdah.Job(mapper, reducer)
