"""HDFS, with no other server up: idle ones still take some of the processors. Memory is that of the client alone."""

from bench.rows import Group, Row, Run, Target

_HOME = "$HOWDAH_TEST_HDFS/tmp/bench"
# A corpus is put on HDFS once, under its own name.
INPUT = f'"{_HOME}/$(basename "$IN")"'
OUTPUT = f'"{_HOME}/out"'
_CLEAR = f'howdah fs -mkdir -p "{_HOME}"; howdah fs -rm -r -f {OUTPUT}'
PREPARE = f'{_CLEAR}; howdah fs -test -e {INPUT} || howdah fs -put "$IN" {INPUT}'
_FETCH = f'howdah fs -get {OUTPUT} "$OUT"; {_CLEAR}'


def reading(label: str, command: str) -> Run:
    return Run(label, command, before=PREPARE)


def writing(label: str, command: str, before: str = PREPARE) -> Run:
    return Run(label, command, before=before, after=_FETCH)


def shell(name: str, input: str, arguments: str, must: float = 1, aim: float = 2) -> Row:
    def run(label: str) -> Run:
        command = f"{label.lower()} fs {arguments}"
        return writing(label, command, _CLEAR) if OUTPUT in arguments else reading(label, command)

    return Row(name, input, run("howdah"), Target(run("Hadoop"), must=must, aim=aim))


_FROM_HDFS = reading("howdah", f'howdah wordcount {INPUT} > "$OUT"')
_FROM_DISK = Run("from local disk", 'howdah wordcount "$IN" > "$OUT"')
_ONLY_READ = reading("`fs -cat`", f"howdah fs -cat {INPUT} > /dev/null")

GROUP = Group(
    "HDFS, on this machine",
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
        Row(
            "`wordcount --workers 1` from HDFS",
            "kjv200.txt",
            reading("howdah", f'howdah wordcount {INPUT} --workers 1 > "$OUT"'),
            agrees_with=_FROM_DISK,
        ),
    ],
    launcher="python tools/cluster hdfs",
)
