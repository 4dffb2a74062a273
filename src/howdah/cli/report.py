"""Run a job for a command: data to standard output, and on a terminal, progress and a summary to standard error."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stdout
from typing import Any, BinaryIO

from howdah.api.result import Result
from howdah.cli.terminal import escape_controls
from howdah.errors import UsageError


def run_and_report(
    start: Callable[..., Result],
    keywords: dict[str, Any],
    describe: Callable[[Result], str],
    show: Callable[[Result], None] | None = None,
) -> int:
    """Call `start(**keywords)`. `describe` words the summary, and `show` draws the result on a terminal."""
    is_watched = not keywords.get("quiet") and sys.stderr.isatty()
    is_shown = "output" not in keywords and sys.stdout.isatty()
    if is_shown and ("compress" in keywords or keywords.get("format") in ("parquet", "sequence")):
        raise UsageError("this output is binary, and standard output is a terminal. Pass -o, or redirect it.")
    with _progress_bar() if is_watched else nullcontext() as progress, _reserved_output() as stream:
        result = start(**keywords, progress=progress, stream=None if is_shown else stream, keep=is_shown)
    with result:
        if is_shown and show is not None and keywords.keys().isdisjoint({"format", "separator"}):
            show(result)
        elif is_shown:
            _print_escaped(result, keywords)
        sys.stdout.flush()
        if is_watched:
            size = result.counters["BYTES_READ"]
            speed = f"{_in_units(size)} in {result.seconds:.2f} s ({_in_units(size / result.seconds)}/s)"
            place = f", written to {escape_controls(keywords['output'])}" if "output" in keywords else ""
            print(f"{describe(result)}; {speed}{place}", file=sys.stderr)
    return 0


@contextmanager
def _reserved_output() -> Iterator[BinaryIO]:
    """Standard output, for the result alone: meanwhile, whatever else is written to it goes to standard error."""
    sys.stdout.flush()
    try:
        number, errors = sys.stdout.fileno(), sys.stderr.fileno()
    except OSError:  # A caller in this process has replaced them with objects.
        stream = sys.stdout.buffer
        with redirect_stdout(sys.stderr):
            yield stream
        return
    reserved = os.dup(number)
    os.dup2(errors, number)
    try:
        with open(reserved, "wb", closefd=False) as stream, redirect_stdout(sys.stderr):
            yield stream
    finally:
        os.dup2(reserved, number)
        os.close(reserved)


def _progress_bar() -> Any:
    from howdah.cli.progress import progress_bar

    return progress_bar("starting", None)


def _print_escaped(result: Result, keywords: dict[str, Any]) -> None:
    """The lines that a pipe would get, except that no character of the data can act on the terminal."""
    from howdah.api.options import Options, resolve
    from howdah.api.targets import output_format
    from howdah.formats.batches import PairBatch

    options = resolve({name: value for name, value in keywords.items() if name in Options._fields})
    format = output_format(options._replace(compress=None)).named(result.columns)
    for batch in result.batches():
        if options.format == "jsonl":
            lines = bytes(format.encode(batch)).decode().split("\n")
            text = "\n".join(map(escape_controls, lines))
        else:
            text = bytes(format.encode(PairBatch([_escaped(pair) for pair in batch.pairs()]))).decode(errors="replace")
        sys.stdout.buffer.write(text.encode())


def _escaped(item: Any) -> Any:
    if isinstance(item, tuple):
        return tuple(map(_escaped, item))
    if isinstance(item, bytes):
        item = item.decode(errors="surrogateescape")
    return None if item is None else escape_controls(str(item))


def _in_units(size: float) -> str:
    for unit in "bytes", "kB", "MB", "GB":
        if size < 1000:
            return f"{size:.0f} {unit}" if unit == "bytes" else f"{size:.1f} {unit}"
        size /= 1000
    return f"{size:.1f} TB"
