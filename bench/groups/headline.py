"""The default word count, on the three inputs that the project is judged by."""

from bench.groups import howdah, wordcount
from bench.peers import duckdb, hadoop_job
from bench.rows import Group, Row, Run, Target

PEERS_RULE = wordcount("--tokenizer hadoop")
TARGETS = {"kjv10.txt": (3, 5), "kjv200.txt": (8, 13), "linux.txt": (6, 12)}

GROUP = Group(
    "Word count",
    [
        *(
            Row("`wordcount`", input, wordcount(), Target(duckdb(), must=must, aim=aim), checked_as=PEERS_RULE)
            for input, (must, aim) in TARGETS.items()
        ),
        Row("`wordcount`", "three-lines.txt", wordcount(), Target(hadoop_job(), must=8, aim=20)),
        Row(
            "`charcount`",
            "kjv200.txt",
            'howdah charcount "$IN" > "$OUT"',
            Target(howdah("`wordcount`", wordcount()), must=1, output="different"),
            Target(Run("`wc -l`", 'wc -l "$IN"'), aim=1 / 4, output="different"),
            agrees_with=Run("numpy", 'python "$BENCH/peers/ascii_counts.py" "$IN" > "$OUT"'),
        ),
        Row(
            "`wordcount --memory 256M`",
            "linux.txt",
            wordcount("--memory 256M"),
            Target(duckdb(), must=2, output="different"),
            agrees_with=howdah("default memory", wordcount()),
            max_megabytes=400,
        ),
        Row(
            "`wordcount --top 100`",
            "linux.txt",
            wordcount("--top 100"),
            Target(duckdb("--top 100"), must=2, aim=4),
            checked_as=wordcount("--top 100 --tokenizer hadoop"),
        ),
        # By Amdahl's law, two workers are 1.82 times one when a tenth of the run is serial.
        Row(
            "`wordcount --workers 2`",
            "linux.txt",
            wordcount("--workers 2"),
            Target(howdah("`--workers 1`", wordcount("--workers 1")), must=1.7, aim=1.82),
        ),
        *(
            Row(
                f"`wordcount`, compiled for {cpu}",
                input,
                f"HOWDAH_CPU={cpu} {wordcount()}",
                Target(duckdb(), must=2),
                checked_as=f"HOWDAH_CPU={cpu} {PEERS_RULE}",
            )
            for cpu in ("haswell", "x86-64")
            for input in TARGETS
        ),
    ],
)
