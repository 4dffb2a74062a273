"""Users' Python jobs: with their functions called for every record, and as the optimizer runs them."""

from bench.groups import howdah, wordcount
from bench.peers import duckdb, hadoop_job, spark
from bench.rows import Group, Row, Run, Target

WORD_COUNT = "$ROOT/examples/wordcount.py"
# The tutorials' jobs, and the options that give DuckDB the same rule.
TUTORIALS = {
    "nonword_count.py": "--tokenizer nonword",
    "space_count.py": "--tokenizer space",
    "alnum_count.py": "--tokenizer alnum",
    "char_count.py": "--characters",
}


def run(job: str, options: str = "") -> str:
    return f'howdah run "{job}" "$IN" -o "$OUT" {options}'.rstrip()


def ordinary(job: str, options: str = "") -> str:
    return run(f"$BENCH/jobs/{job}.py", f"--no-optimize {options}".rstrip())


def plain_python(job: str) -> Run:
    return Run("a Python loop", f'python "$BENCH/peers/plain_python.py" {job} "$IN" "$OUT"')


def beats_the_ordinary_path(job: str) -> Target:
    return Target(howdah("`--no-optimize`", run(job, "--no-optimize")), must=10)


def tutorial(name: str, duckdb_options: str) -> list[Row]:
    """Unoptimized, these take minutes on kjv200.txt. On a tenth of it, start-up weighs against us."""
    job, title = f"$ROOT/examples/{name}", f"`examples/{name}`, optimized"
    return [
        Row(title, "kjv200.txt", run(job), Target(duckdb(duckdb_options), must=3)),
        Row(title, "kjv20.txt", run(job), beats_the_ordinary_path(job)),
    ]


GROUP = Group(
    "Python jobs",
    [
        Row(
            "word count, `--no-optimize`",
            "kjv200.txt",
            run(WORD_COUNT, "--no-optimize"),
            Target(hadoop_job(), must=2.5, aim=5),
            Target(spark("word_count"), must=2.5, aim=5),
        ),
        # str.split knows more white space than Hadoop does, and the kernel's sources hold a little of it.
        Row(
            "word count, `--no-optimize`",
            "linux.txt",
            run(WORD_COUNT, "--no-optimize"),
            Target(hadoop_job(), must=1.2, aim=2.5, output="different"),
            agrees_with=howdah("optimized", run(WORD_COUNT)),
        ),
        Row(
            "word count, `--no-optimize`",
            "three-lines.txt",
            run(WORD_COUNT, "--no-optimize"),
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
        Row(
            "word count, optimized",
            "kjv200.txt",
            run(WORD_COUNT),
            beats_the_ordinary_path(WORD_COUNT),
            Target(duckdb(), must=3),
            Target(howdah("`wordcount`", wordcount()), aim=1 / 1.3),
        ),
        *(row for name, options in TUTORIALS.items() for row in tutorial(name, options)),
        Row(
            "word count, optimized",
            "linux.txt",
            run(WORD_COUNT),
            Target(duckdb(), must=3, output="different"),
            agrees_with=howdah("`--no-optimize`", run(WORD_COUNT, "--no-optimize")),
        ),
    ],
)
