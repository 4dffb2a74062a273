"""For each word, the files that it occurs in."""

import os

import howdah


def mapper(offset, line):
    name = os.path.basename(howdah.context().input_file)
    for word in line.split():
        yield word, name


def reducer(word, names):
    yield word, ",".join(sorted(set(names)))


job = howdah.Job(mapper, reducer)
