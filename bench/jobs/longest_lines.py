"""Values are objects: for each first word, the last word of the longest line that starts with it."""

import howdah


def mapper(offset, line):
    if words := line.split():
        yield words[0], {"words": len(words), "last": words[-1]}


def reducer(word, records):
    yield word, max(records, key=lambda record: record["words"])["last"]


job = howdah.Job(mapper, reducer)
