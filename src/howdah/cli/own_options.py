"""Pick howdah's own `--options` out of a command line that is otherwise Hadoop's."""

from collections.abc import Callable, Sequence
from typing import Any

from howdah.errors import UsageError

HELP = """\
  --overwrite  --include GLOB  --exclude GLOB  --encoding NAME  --errors strict|replace  --counters FILE  -q
  --reducers N  --workers N  --memory SIZE  --spill-dir DIR  --runner NAME  --queue NAME"""

_SWITCHES = {"--overwrite": "overwrite", "--quiet": "quiet", "-q": "quiet"}
_WITH_VALUE = (
    *("--include", "--exclude", "--encoding", "--errors", "--counters", "--workers", "--memory", "--spill-dir"),
    *("--runner", "--queue", "--container-memory", "--master", "--worker-python", "--reducers"),
)


def is_own_option(word: str) -> bool:
    return word in _SWITCHES or word in _WITH_VALUE


def take_own_options(
    arguments: Sequence[str], takes_a_value: Callable[[str], bool] | None = None
) -> tuple[dict[str, Any], list[str]]:
    """The options as keywords, and the other arguments.

    With `takes_a_value`, which knows Hadoop's options, ours may stand anywhere. Without it, only at the front.
    """
    keywords: dict[str, Any] = {}
    others: list[str] = []
    words = iter(arguments)
    for word in words:
        option, equals, attached = word.partition("=")
        if word in _SWITCHES:
            keywords[_SWITCHES[word]] = True
        elif option in _WITH_VALUE:
            _set(keywords, option, attached if equals else next(words, None))
        elif takes_a_value is None:
            others += [word, *words]
        else:
            others.append(word)
            if takes_a_value(word) and (value := next(words, None)) is not None:
                others.append(value)
    return keywords, others


def _set(keywords: dict[str, Any], option: str, value: str | None) -> None:
    name = option[2:].replace("-", "_")
    if value is None:
        raise UsageError(f"{option} needs a value after it.")
    if name in ("include", "exclude"):
        keywords.setdefault(name, []).append(value)
    else:
        keywords[name] = (
            int(value) if name in ("workers", "reducers") and value.isdecimal() and len(value) < 10 else value
        )
