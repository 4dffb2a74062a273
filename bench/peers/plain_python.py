"""Jobs of bench/jobs as one plain Python process would do them, in memory. usage: plain_python.py JOB INPUT OUTPUT"""

import sys
from collections import Counter, defaultdict
from itertools import pairwise


def word_pairs(lines):
    counts = Counter()
    for line in lines:
        counts.update(pairwise(line.split()))
    return ((" ".join(pair), count) for pair, count in sorted(counts.items()))


def longest_lines(lines):
    records = defaultdict(list)
    for line in lines:
        if words := line.split():
            records[words[0]].append({"words": len(words), "last": words[-1]})
    return ((word, max(found, key=lambda record: record["words"])["last"]) for word, found in sorted(records.items()))


if __name__ == "__main__":
    job, source, target = sys.argv[1:]
    with open(source, encoding="utf-8") as lines, open(target, "w", encoding="utf-8") as output:
        output.writelines(f"{key}\t{value}\n" for key, value in globals()[job](lines))
