"""Corpus work: n-grams, JSON Lines, Parquet, and the options that filter and order a result."""

from bench.groups import counting, wordcount
from bench.peers import duckdb
from bench.rows import Group, Row, Target

GROUP = Group(
    "Corpus work",
    [
        *(counting(input, f"--ngram {size}", aim=4) for input in ("kjv10.txt", "gcide.txt") for size in (2, 3)),
        counting("documents-jsonl-zst", "--field text", aim=4),
        counting("documents-parquet", "--field text", aim=4),
        counting("gcide3.txt", "--stopwords $BENCH/stopwords.txt --min-count 5 --sort count"),
        Row("`wordcount --by-file`", "shards", wordcount("--by-file"), Target(duckdb("--by-file"), must=2)),
    ],
)
