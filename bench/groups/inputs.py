"""The ways in and out: codecs, standard input, many files, many reducers and the Python API."""

from bench.groups import wordcount
from bench.peers import duckdb, polars
from bench.rows import Group, Row, Run, Target

PEERS = (duckdb(), polars())


def compressed(plain: str, suffix: str, must: float | None = None) -> Row:
    count = f'howdah wordcount "$(dirname "$IN")/{plain}" > "$OUT"'
    both = Run("decompressing, then howdah on the text", f'python "$BENCH/peers/decompress.py" "$IN"; {count}')
    name = f"`wordcount` of `.{suffix}` shards"
    return Row(name, f"{plain}-{suffix}", wordcount(), Target(both, must=must), agrees_with=duckdb(input=plain))


def through_the_api(how: str) -> Row:
    command = f'python "$BENCH/jobs/use_result.py" {how} "$IN" "$OUT"'
    peer = Run("DuckDB", f'python "$BENCH/peers/count_duckdb.py" "$IN" "$OUT" --result {how}')
    return Row(f"`howdah.wordcount(...)`, {how}", "gcide3.txt", command, Target(peer, must=2))


GROUP = Group(
    "Inputs and outputs",
    [
        compressed("shards", "gz", must=1 / 1.2),
        compressed("shards", "deflate"),
        compressed("shards", "zst"),
        compressed("small-shards", "bz2"),
        compressed("small-shards", "xz"),
        Row(
            "`wordcount -`, from a pipe",
            "kjv20.txt",
            'cat "$IN" | howdah wordcount - > "$OUT"',
            Target(Run("DuckDB", 'cat "$IN" | python "$BENCH/peers/count_duckdb.py" /dev/stdin "$OUT"'), must=2),
        ),
        Row(
            "`wordcount` of 78,000 files",
            "linux-tree",
            wordcount(),
            Target(duckdb("--whole-files"), must=2),
            checked_as=wordcount("--tokenizer hadoop"),
        ),
        Row(
            "`wordcount -o --reducers 64`",
            "gcide3.txt",
            'howdah wordcount "$IN" --tokenizer hadoop --reducers 64 -o "$OUT"',
            Target(*PEERS, must=2, output="reordered"),
        ),
        *map(through_the_api, ("iterate", "to_dict", "to_arrow")),
    ],
)
