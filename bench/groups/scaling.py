"""Ten times the input takes at most twelve times as long, within the same memory, whatever the text."""

from bench.corpora import AWKWARD
from bench.groups import howdah, wordcount
from bench.peers import duckdb
from bench.rows import Group, Row, Target

COUNT = wordcount("--memory 256M")


def tenfold(large: str, small: str) -> Row:
    grows_evenly = Target(howdah("a tenth of the input", COUNT, small), must=1 / 12, output="different")
    return Row("`wordcount --memory 256M`", large, COUNT, grows_evenly, Target(duckdb(), must=2), max_megabytes=400)


GROUP = Group(
    "Scaling and awkward texts",
    [tenfold("kjv200.txt", "kjv20.txt"), *(tenfold(f"{name}-200MB.txt", f"{name}-20MB.txt") for name in AWKWARD)],
)
