import howdah


def mapper(offset, line):
    key, _, value = line.partition("\t")
    yield key, value


job = howdah.Job(mapper)
