"""Users' Python jobs: with their functions called for every record, and as the optimizer runs them."""

from bench.groups import howdah, wordcount
from bench.peers import duckdb, hadoop_job, spark
from bench.rows import Group, Row, Run, Target

WORD_COUNT = "$BENCH/jobs/word_count.py"
# The examples that the optimizer should speed up, with the options that give DuckDB the same rule.
TUTORIALS: dict[str, str] = {}


def run(job: str, options: str = "") -> str:
    return f'howdah run "{job}" "$IN" -o "$OUT" {options}'


def ordinary(job: str, options: str = "") -> str:
    return run(f"$BENCH/jobs/{job}.py", f"--no-optimize {options}".rstrip())


def plain_python(job: str) -> Run:
    return Run("a Python loop", f'python "$BENCH/peers/plain_python.py" {job} "$IN" "$OUT"')


def optimized(name: str, job: str, duckdb_options: str, *targets: Target) -> Row:
    unoptimized = Target(howdah("`--no-optimize`", run(job, "--no-optimize")), must=10)
    peer = Target(duckdb(duckdb_options), must=3, output="different" if duckdb_options else "same")
    return Row(f"{name}, optimized", "kjv200.txt", run(job), unoptimized, peer, *targets)


GROUP = Group(
    "Python jobs",
    [
        Row(
            "word count, `--no-optimize`",
            "kjv200.txt",
            ordinary("word_count"),
            Target(hadoop_job(), must=2.5, aim=5),
            Target(spark("word_count"), must=2.5, aim=5),
        ),
        # str.split knows more white space than Hadoop does, and the kernel's sources hold a little of it.
        Row(
            "word count, `--no-optimize`",
            "linux.txt",
            ordinary("word_count"),
            Target(hadoop_job(), must=1.2, aim=2.5, output="different"),
            agrees_with=howdah("optimized", run(WORD_COUNT)),
        ),
        Row(
            "word count, `--no-optimize`",
            "three-lines.txt",
            ordinary("word_count"),
            Target(hadoop_job(), must=8, aim=20),
        ),
        Row("word count", "three-lines.txt", run(WORD_COUNT), Target(hadoop_job(), must=8, aim=20)),
        *(
            Row("inverted index", input, ordinary("inverted_index"), Target(spark("inverted_index"), must=2, aim=4))
            for input in ("gcide.txt", "gcide3.txt")
        ),
        Row(
            "inverted index, which cannot be optimized",
            "gcide.txt",
            run("$BENCH/jobs/inverted_index.py"),
            Target(howdah("`--no-optimize`", ordinary("inverted_index")), must=1 / 1.1),
        ),
        Row(
            "tuple keys",
            "kjv10.txt",
            ordinary("word_pairs"),
            Target(spark("word_pairs")),
            Target(plain_python("word_pairs")),
        ),
        Row("object values", "gcide3.txt", ordinary("longest_lines"), Target(plain_python("longest_lines"))),
        Row(
            "identity, `--memory 256M`",
            "tera.txt",
            ordinary("identity", "--memory 256M"),
            Target(Run("`sort -S 256M`", 'LC_ALL=C sort -S 256M -T . "$IN" > "$OUT"')),
            max_megabytes=450,
        ),
        Row(
            "every record to one key, `--memory 256M`",
            "tera.txt",
            ordinary("one_key", "--memory 256M"),
            agrees_with=Run("wc", r'printf "characters\t%d\n" "$(wc -c < "$IN")" > "$OUT"'),
            max_megabytes=450,
        ),
        optimized("word count", WORD_COUNT, "", Target(howdah("`wordcount`", wordcount()), aim=1 / 1.3)),
        *(optimized(f"`examples/{name}`", f"$ROOT/examples/{name}", options) for name, options in TUTORIALS.items()),
        Row(
            "word count, optimized",
            "linux.txt",
            run(WORD_COUNT),
            Target(duckdb(), must=3, output="different"),
            agrees_with=howdah("`--no-optimize`", ordinary("word_count")),
        ),
    ],
)
