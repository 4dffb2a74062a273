"""Count the words between white space."""

import sys

import howdah


def mapper(offset, line):
    for word in line.split():
        yield word, 1


def reducer(word, counts):
    yield word, sum(counts)


job = howdah.Job(mapper, reducer, combiner=reducer)

if __name__ == "__main__":
    job.run(sys.argv[1], sys.argv[2])
