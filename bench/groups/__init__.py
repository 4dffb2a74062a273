"""The rows, a table to a file, and the shapes of row that several tables share."""

from bench.peers import duckdb, polars
from bench.rows import Row, Run, Target


def wordcount(options: str = "") -> str:
    return f'howdah wordcount "$IN" {options}'.rstrip() + ' > "$OUT"'


def counting(input: str, options: str = "", *, aim: float | None = None, peer_options: str | None = None) -> Row:
    """A count that must be twice as fast as the better of DuckDB and Polars, given the same options.

    Unless those name a tokenizer, ours is timed with its default and the peers keep their cheaper rule, which is
    Hadoop's. The outputs are then compared under that rule.
    """
    theirs = options if peer_options is None else peer_options
    has_rule = "--tokenizer" in options or "--pattern" in options
    target = Target(duckdb(theirs), polars(theirs), must=2, aim=aim)
    checked_as = None if has_rule else wordcount(f"{options} --tokenizer hadoop".lstrip())
    return Row(
        f"`wordcount {options}`".replace(" `", "`").replace("$BENCH/", ""),
        input,
        wordcount(options),
        target,
        checked_as=checked_as,
    )


def howdah(label: str, command: str, input: str | None = None) -> Run:
    """Another of our own commands, as a peer."""
    return Run(f"howdah, {label}", command, input)
