"""Count characters, and name the part files as Hadoop's old API does."""

import sys

import howdah


def mapper(offset, line):
    for character in line:
        yield character, 1


def reducer(character, counts):
    yield character, sum(counts)


job = howdah.Job(mapper, reducer, combiner=reducer, old_names=True)

if __name__ == "__main__":
    job.run(sys.argv[1], sys.argv[2])
