"""YARN and Spark, on the test cluster. Memory is that of the client alone.

The last rows give the costs that docs/clusters.md reasons from: each runs the same small count as one map task and as
several in turn, so the difference between its two times is what the further tasks cost.
"""

from bench.groups.hdfs import INPUT, OUTPUT, PREPARE, writing
from bench.rows import Group, Row, Run, Target

YARN = "--runner yarn"
SPARK = '--runner spark --master "$HOWDAH_TEST_SPARK_MASTER"'


def count(options: str, label: str = "howdah", before: str = PREPARE) -> Run:
    return writing(label, f"howdah wordcount {INPUT} -o {OUTPUT} {options}", before)


def warm_count(runner: str) -> Run:
    """A user's second job, with howdah's code already in the cluster's cache."""
    return count(runner, before=f"{PREPARE}; echo word | howdah wordcount - {runner}")


def task_cost(name: str, runner: str, in_turn: str, tasks: int) -> Row:
    options = f"{runner} --split-size 64K -D {in_turn}=1 --workers"
    many = count(f"{options} {tasks}", f"{tasks} map tasks, in turn")
    return Row(f"one map task on {name}", "kjv.txt", count(f"{options} 1"), Target(many))


_JAVA = writing("Java WordCount", f'hadoop jar "$HADOOP_EXAMPLES_JAR" wordcount {INPUT} {OUTPUT}')
_SQL = writing("Spark SQL", f'python "$BENCH/peers/spark_sql.py" "$HOWDAH_TEST_SPARK_MASTER" {INPUT} {OUTPUT}')

GROUP = Group(
    "YARN and Spark, all on this machine",
    [
        Row("`wordcount --runner yarn`", "kjv200.txt", warm_count(YARN), Target(_JAVA, must=2, aim=4)),
        Row("`wordcount --runner spark`", "kjv200.txt", warm_count(SPARK), Target(_SQL, must=1.5, aim=3)),
        task_cost("YARN", YARN, "mapreduce.job.running.map.limit", tasks=6),
        task_cost("Spark", SPARK, "spark.cores.max", tasks=41),
    ],
    launcher="python tools/cluster run",
)
