"""Streaming jobs, beside real Hadoop Streaming and the shell."""

from bench.peers import HADOOP_ON_ALL_CORES, hadoop_installation
from bench.rows import Group, Row, Run, Target

MAP, REDUCE = "python $BENCH/jobs/streaming_map.py", "python $BENCH/jobs/streaming_reduce.py"
COUNT = f'-input "$IN" -output "$OUT" -mapper "{MAP}" -reducer "{REDUCE}"'
HADOOP = Run(
    "Hadoop Streaming",
    f'"$HADOOP_HOME/bin/hadoop" jar "$HADOOP_STREAMING_JAR" {HADOOP_ON_ALL_CORES} {COUNT}',
    needs=hadoop_installation,
)

GROUP = Group(
    "Streaming",
    [
        Row(
            "word count by Python scripts",
            "kjv10.txt",
            f"howdah streaming {COUNT}",
            Target(HADOOP, must=2),
            Target(Run("`map | sort | reduce`", f'{MAP} < "$IN" | LC_ALL=C sort -T . | {REDUCE} > "$OUT"'), must=1),
        ),
        Row(
            "`-mapper cat -reducer cat --memory 512M`",
            "tera.txt",
            'howdah streaming -input "$IN" -output "$OUT" -mapper cat -reducer cat --memory 512M',
            Target(Run("`sort -S 512M`", 'LC_ALL=C sort -S 512M --parallel=2 -T . "$IN" > "$OUT"'), must=1, aim=2),
        ),
    ],
)
