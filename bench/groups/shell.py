"""`howdah fs` beside Hadoop's own shell, on local disk."""

from bench.peers import hadoop
from bench.rows import Group, Row, Target


def shell(name: str, input: str, arguments: str, must: float = 1, aim: float = 2) -> Row:
    return Row(name, input, f"howdah fs {arguments}", Target(hadoop(f"fs {arguments}"), must=must, aim=aim))


GROUP = Group(
    "The file system shell, on local disk (Hadoop lacks its native library, and starts `chmod` for each file)",
    [
        shell("`fs -ls`", "shards", '-ls "$IN" > "$OUT"', must=8, aim=15),
        shell("`fs -put`", "tera.txt", '-put "$IN" "$OUT"'),
        shell("`fs -get`", "tera.txt", '-get "$IN" "$OUT"'),
        shell("`fs -cat`", "tera.txt", '-cat "$IN" > "$OUT"'),
        shell("`fs -put` of 5,000 files", "small-files", '-put "$IN" "$OUT"'),
    ],
)
