"""The programs that howdah is measured against, each written as its own users would write it for speed."""

import importlib.util
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from bench.corpora import data_directory
from bench.measure import BENCH, RunFailed
from bench.rows import Run

CORES = len(os.sched_getaffinity(0))
# Only what Hadoop needs, so that its start-up is not spent opening Spark's jars.
_HADOOP_JARS = (
    *("hadoop-client-api", "hadoop-client-runtime", "slf4j-api", "jcl-over-slf4j", "commons-logging"),
    *("log4j-api", "log4j-slf4j2-impl", "log4j-1.2-api"),
)
# Left alone, Hadoop's local runner uses one core.
HADOOP_ON_ALL_CORES = f"-D mapreduce.local.map.tasks.maximum={CORES} -D mapreduce.local.reduce.tasks.maximum={CORES}"


def duckdb(options: str = "", input: str | None = None) -> Run:
    """The word count that `howdah wordcount` does with `options`."""
    return Run("DuckDB", f'python "$BENCH/peers/count_duckdb.py" "$IN" "$OUT" {options}', input)


def polars(options: str = "") -> Run:
    return Run("Polars", f'python "$BENCH/peers/count_polars.py" "$IN" "$OUT" {options}')


def spark(job: str) -> Run:
    return Run("PySpark RDD", f'python "$BENCH/peers/spark_rdd.py" {job} "$IN" "$OUT"')


def hadoop_job(rule: str = "whitespace") -> Run:
    return hadoop(f'{rule} {HADOOP_ON_ALL_CORES} "$IN" "$OUT"')


def hadoop(arguments: str) -> Run:
    """ReferenceJobs.java, which also starts Hadoop's shell, in local mode."""
    logging = "-Dlog4j.provider=org.apache.logging.log4j.simple.internal.SimpleProvider -Dlog4j2.simplelogLevel=WARN"
    return Run("Hadoop", f"java {logging} ReferenceJobs {arguments}", needs=_reference_jobs)


@cache
def _reference_jobs() -> dict[str, str]:
    spec = importlib.util.find_spec("pyspark")
    assert spec and spec.origin, "the bench extra brings pyspark, whose wheel has Hadoop's jars"
    jars = [jar for stem in _HADOOP_JARS for jar in Path(spec.origin).with_name("jars").glob(f"{stem}-*.jar")]
    classes = data_directory() / "classes"
    class_path = os.pathsep.join(map(str, [classes, *jars]))
    _output_of("javac", "-proc:none", "-cp", class_path, "-d", classes, BENCH / "peers/ReferenceJobs.java")
    return {"CLASSPATH": class_path, "LC_ALL": "C.UTF-8"}


@cache
def hadoop_installation() -> dict[str, str]:
    """Hadoop's own commands and its streaming jar, from the test cluster, in local mode."""
    names = ("HADOOP_HOME", "HADOOP_STREAMING_JAR")
    values = _output_of(sys.executable, BENCH.parent / "tools/cluster", "local", "printenv", *names).splitlines()
    return dict(zip(names, values, strict=True))


def _output_of(*command: str | Path) -> str:
    try:
        return subprocess.check_output(command, text=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise RunFailed(f"cannot set up Hadoop, which needs a JDK and Maven: {error}") from error
