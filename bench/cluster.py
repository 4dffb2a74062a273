"""HDFS, YARN and Spark, on the test cluster. Memory is that of the client alone.

The last rows give the costs that docs/clusters.md reasons from: each runs the same small count as one map task and as
several in turn, so the difference between its two times is what the further tasks cost.
"""

from bench.rows import Group, Row, Run, Target

_HOME = "$HOWDAH_TEST_HDFS/tmp/bench"
# A corpus is put on HDFS once, under its own name.
INPUT = f'"{_HOME}/$(basename "$IN")"'
OUTPUT = f'"{_HOME}/out"'
_CLEAR = f'howdah fs -mkdir -p "{_HOME}"; howdah fs -rm -r -f {OUTPUT}'
_PREPARE = f'{_CLEAR}; howdah fs -test -e {INPUT} || howdah fs -put "$IN" {INPUT}'
_FETCH = f'howdah fs -get {OUTPUT} "$OUT"; {_CLEAR}'

YARN = "--runner yarn"
SPARK = '--runner spark --master "$HOWDAH_TEST_SPARK_MASTER"'


def reading(label: str, command: str) -> Run:
    return Run(label, command, before=_PREPARE)


def writing(label: str, command: str, before: str = _PREPARE) -> Run:
    return Run(label, command, before=before, after=_FETCH)


def shell(name: str, input: str, arguments: str, must: float = 1, aim: float = 2) -> Row:
    def run(label: str) -> Run:
        command = f"{label.lower()} fs {arguments}"
        return writing(label, command, _CLEAR) if OUTPUT in arguments else reading(label, command)

    return Row(name, input, run("howdah"), Target(run("Hadoop"), must=must, aim=aim))


def count(options: str, label: str = "howdah", before: str = _PREPARE) -> Run:
    return writing(label, f"howdah wordcount {INPUT} -o {OUTPUT} {options}", before)


def warm_count(runner: str) -> Run:
    """A user's second job, with howdah's code already in the cluster's cache."""
    return count(runner, before=f"{_PREPARE}; echo word | howdah wordcount - {runner}")


def task_cost(name: str, runner: str, in_turn: str, tasks: int) -> Row:
    options = f"{runner} --split-size 64K -D {in_turn}=1 --workers"
    many = count(f"{options} {tasks}", f"{tasks} map tasks, in turn")
    return Row(f"one map task on {name}", "kjv.txt", count(f"{options} 1"), Target(many))


_JAVA = writing("Java WordCount", f'hadoop jar "$HADOOP_EXAMPLES_JAR" wordcount {INPUT} {OUTPUT}')
_SQL = writing("Spark SQL", f'python "$BENCH/peers/spark_sql.py" "$HOWDAH_TEST_SPARK_MASTER" {INPUT} {OUTPUT}')
_FROM_HDFS = reading("howdah", f'howdah wordcount {INPUT} > "$OUT"')
_FROM_DISK = Run("from local disk", 'howdah wordcount "$IN" > "$OUT"')
_ONLY_READ = reading("`fs -cat`", f"howdah fs -cat {INPUT} > /dev/null")

GROUP = Group(
    "HDFS, YARN and Spark, all on this machine",
    [
        shell("`fs -ls`", "shards", f'-ls {INPUT} > "$OUT"', must=8, aim=15),
        shell("`fs -put`", "tera.txt", f'-put "$IN" {OUTPUT}'),
        shell("`fs -get`", "tera.txt", f'-get {INPUT} "$OUT"'),
        shell("`fs -cat`", "tera.txt", f'-cat {INPUT} > "$OUT"'),
        shell("`fs -put` of 5,000 files", "small-files", f'-put "$IN" {OUTPUT}'),
        Row(
            "`wordcount` from HDFS",
            "kjv200.txt",
            _FROM_HDFS,
            Target(_ONLY_READ, _FROM_DISK, must=1 / 1.5, output="different", pick=max),
            agrees_with=_FROM_DISK,
        ),
        Row("`wordcount --runner yarn`", "kjv200.txt", warm_count(YARN), Target(_JAVA, must=2, aim=4)),
        Row("`wordcount --runner spark`", "kjv200.txt", warm_count(SPARK), Target(_SQL, must=1.5, aim=3)),
        task_cost("YARN", YARN, "mapreduce.job.running.map.limit", tasks=6),
        task_cost("Spark", SPARK, "spark.cores.max", tasks=41),
        Row(
            "`wordcount --workers 1` from HDFS",
            "kjv200.txt",
            reading("howdah", f'howdah wordcount {INPUT} --workers 1 > "$OUT"'),
            agrees_with=_FROM_DISK,
        ),
    ],
    launcher="python tools/cluster run",
)
