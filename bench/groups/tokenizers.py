"""Every tokenizer, on texts of several scripts. Each must also stay within twice the default's time."""

from bench.groups import counting, howdah, wordcount
from bench.peers import duckdb, hadoop_job, polars
from bench.rows import Group, Row, Target

TEXTS = ("kjv20.txt", "cyrillic.txt", "cjk.txt", "accented.txt", "packages.txt")
NEAR_THE_DEFAULT = Target(howdah("default tokenizer", wordcount()), must=1 / 2, output="different")


def tokenizing(input: str, options: str) -> Row:
    row = counting(input, options, peer_options=f"{options} --normalize nfc" if "words" in options else None)
    row.targets += (NEAR_THE_DEFAULT,)
    return row


def characters(input: str) -> Row:
    peers = Target(duckdb("--characters"), polars("--characters"), must=2)
    command = 'howdah charcount "$IN" {} > "$OUT"'
    return Row("`charcount`", input, command.format(""), peers, checked_as=command.format("--normalize none"))


GROUP = Group(
    "Tokenizers and scripts",
    [
        *(counting(input) for input in (*TEXTS, "world.txt")),
        *(tokenizing(input, options) for input in TEXTS for options in ("--lower", "--tokenizer words --lower")),
        *(
            tokenizing(input, f"--tokenizer {options}")
            for input in TEXTS[:2]
            for options in ("words", "hadoop", "space", "nonword", "nonword --lower", "alnum")
        ),
        Row(
            "`wordcount --tokenizer boundary`",
            "kjv.txt",
            wordcount("--tokenizer boundary"),
            Target(hadoop_job("boundary"), must=2),
        ),
        counting("kjv20.txt", "--pattern '[A-Za-z]+'"),
        counting("packages.txt", "--pattern '[0-9a-f]{32,}'"),
        *(characters(input) for input in ("kjv10.txt", "cjk.txt")),
    ],
)
