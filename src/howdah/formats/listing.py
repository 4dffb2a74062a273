"""Turn the paths that a user names into the files that a job reads.

Whatever can be seen to be wrong with an input is refused here, before any work starts. The order is fixed: that of the
paths, and below each the order of names.
"""

import errno
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from howdah.errors import InputError, UsageError
from howdah.fs.globs import compile_name_pattern, expand, has_wildcards, split_comma_list
from howdah.fs.location import Location, locate
from howdah.fs.store import Status, is_within

#: Ends the name of the hidden directory in which a job's output gathers.
STAGING_SUFFIX = ".howdah-staging"
#: What Hadoop, Spark, Hive and Parquet writers put beside their part files.
JOB_MARKERS = frozenset({"_SUCCESS", "_temporary", "_logs", "_metadata", "_common_metadata", "_spark_metadata"})
_OTHER_MARKERS = re.compile(r"_delta_log|_partition\.lst|_(started|committed)_(vacuum)?\d+|.*(\._COPYING_|_\$folder\$)")
# These report a size that is not theirs, or mean another file in each process.
_PSEUDO_FILES = ("/dev/stdin", "/dev/fd/", "/proc/", "/sys/")


class InputFile(NamedTuple):
    location: Location | None  # None for standard input
    size: int | None  # None for a stream, which can be read only once and from its start


def list_inputs(
    paths: Sequence[str],
    *,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
    output: Location | None = None,
    default_fs: str | None = None,
    settings: Mapping[str, str] | None = None,
    hadoop_rules: bool = False,
    subdirectories: Literal["read", "skip", "refuse"] = "read",
) -> list[InputFile]:
    """The files under `paths`, each of which is a file, a directory, a glob, a comma list of those, or `-`.

    `include` and `exclude` are globs for a name or, if they hold a slash, for the last parts of a path; `exclude` also
    prunes directories. `hadoop_rules` hides every name that starts with `_`. As in Hadoop, a file that two paths reach
    is read twice. Directories and globs leave out `output`, unless the path itself names it.
    """
    if list(paths).count("-") > 1:
        raise UsageError("standard input (-) can be read only once")
    lister = _Lister(_Filter(include, exclude), output, default_fs, settings, hadoop_rules, subdirectories)
    files: list[InputFile] = []
    for text in paths:
        try:
            files += [InputFile(None, None)] if text == "-" else lister.files_of(text)
        except OSError as error:
            raise InputError(f"cannot read {text}: {error.strerror or error}") from error
    if not files and lister.filter.has_rejected:
        raise InputError(f"--include and --exclude leave none of the files in {', '.join(paths)}")
    return files


class _Filter:
    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        self._include = [self._compile(pattern) for pattern in include]
        self._exclude = [self._compile(pattern) for pattern in exclude]
        self.has_rejected = False

    def accepts(self, status: Status) -> bool:
        if not self._include and not self._exclude:
            return True
        included = status.is_directory or not self._include or self._matches(self._include, status.path)
        accepted = included and not self._matches(self._exclude, status.path)
        self.has_rejected |= not accepted
        return accepted

    @staticmethod
    def _compile(pattern: str) -> tuple[int, re.Pattern[str]]:
        """How many parts of a path the pattern spans (0 for any number), and its expression."""
        pattern = pattern.removeprefix("./").removeprefix("**/").rstrip("/")
        if "**" in pattern:
            return 0, compile_name_pattern("*/" + pattern.replace("/**/", "{/,/*/}"))
        return pattern.count("/") + 1, compile_name_pattern(pattern)

    @staticmethod
    def _matches(patterns: list[tuple[int, re.Pattern[str]]], path: str) -> bool:
        return any(pattern.fullmatch("/".join(path.split("/")[-parts:])) for parts, pattern in patterns)


class _Lister:
    def __init__(
        self,
        filter: _Filter,
        output: Location | None,
        default_fs: str | None,
        settings: Mapping[str, str] | None,
        hadoop_rules: bool,
        subdirectories: str,
    ) -> None:
        self.filter = filter
        self._output = output
        self._real_output = real_name(output) if output else None
        self._default_fs = default_fs
        self._settings = settings
        self._hadoop_rules = hadoop_rules
        self._subdirectories = subdirectories

    def files_of(self, text: str) -> Iterator[InputFile]:
        items = split_comma_list(text)
        for item in [text] if len(items) == 1 or self._exists(text) else items:
            for location, status in self._matches(item.strip() if item != text else item):
                if status.is_directory:
                    yield from self._walk(location)
                elif status.is_stream or (location.is_local and location.path.startswith(_PSEUDO_FILES)):
                    yield _checked(location, status)._replace(size=None)
                elif self.filter.accepts(status):
                    yield _checked(location, status)

    def _exists(self, text: str) -> bool:
        try:
            location = locate(text, self._default_fs, self._settings)
            return location.store.find(location.path) is not None
        except OSError as error:
            if error.errno in (errno.ENAMETOOLONG, errno.EINVAL):  # A list need not be a legal name.
                return False
            raise

    def _matches(self, item: str) -> list[tuple[Location, Status]]:
        literal = locate(item, self._default_fs, self._settings)
        matches = expand(item, self._default_fs, self._settings)
        if [location for location, _ in matches] == [literal]:
            return matches
        if not has_wildcards(item):
            is_link = literal.local_path is not None and os.path.islink(literal.local_path)
            cause = "it is a link to a path that does not exist" if is_link else "it does not exist"
            raise InputError(f"cannot read {item}: {cause}")
        # If the pattern spells the output out, it is meant as an input, and the commit will refuse to replace it.
        may_skip_output = self._output is not None and self._output.name not in re.split("[/{,}]", item)
        wanted = [
            (location, status)
            for location, status in matches
            if not self._is_hidden(location.name)
            and f"{STAGING_SUFFIX}/" not in location.path
            and not (may_skip_output and self._is_in_output(location))
        ]
        if not wanted:
            only = ", other than hidden files and the job's own output" if matches else ""
            raise InputError(f"no input matches {item}{only}")
        return [
            (location, status) for location, status in wanted if not status.is_directory or self.filter.accepts(status)
        ]

    def _walk(self, root: Location) -> Iterator[InputFile]:
        """Each directory is read once, under its own name if it has one here, so links neither loop nor repeat."""
        seen: set[str] = set()
        linked = [root]
        for start in linked:
            pending: list[tuple[Location, Status | None]] = [(start, None)]
            while pending:
                location, status = pending.pop()
                if status and not status.is_directory:
                    if status.name != (self._output and self._output.name) or not self._is_in_output(location):
                        yield _checked(location, status)
                elif status and status.is_link:
                    linked.append(location)
                elif (real := real_name(location)) not in seen and (location is root or real != self._real_output):
                    if start is not root and is_within(real_name(root), real):
                        continue  # A link back up the tree would bring in the input's neighbours.
                    seen.add(real)
                    pending += reversed(self._children(location))

    def _children(self, directory: Location) -> list[tuple[Location, Status]]:
        try:
            entries = directory.store.list(directory.path)
        except OSError as error:
            raise InputError(f"cannot read {directory}: {error.strerror or error}") from error
        children = []
        for status in entries:
            # A FIFO that nobody named has no writer, and reading it would wait for ever.
            if self._is_hidden(status.name) or status.is_stream or not self.filter.accepts(status):
                continue
            location = directory / status.name
            if status.is_directory and self._subdirectories != "read":
                if self._subdirectories == "skip" or self._is_in_output(location):
                    continue
                raise InputError(
                    f"the input {directory} holds the directory {status.name}. "
                    "Pass -D mapreduce.input.fileinputformat.input.dir.recursive=true to read it too"
                )
            children.append((location, status))
        return children

    def _is_hidden(self, name: str) -> bool:
        if name.startswith("."):
            return True
        if name.startswith("_") and (self._hadoop_rules or name in JOB_MARKERS):
            return True
        return (name[0] == "_" or name[-1] in "_$") and _OTHER_MARKERS.fullmatch(name) is not None

    def _is_in_output(self, location: Location) -> bool:
        return self._real_output is not None and is_within(real_name(location), self._real_output)


def real_name(location: Location) -> str:
    """One spelling for a path, whatever links lead to it."""
    return location.uri if location.local_path is None else os.path.realpath(location.local_path)


def _checked(location: Location, status: Status) -> InputFile:
    path = location.local_path
    if path is not None and not os.access(path, os.R_OK):
        cause = "permission denied" if os.path.exists(path) else "it is a link that leads nowhere"
        raise InputError(f"cannot read {location}: {cause}. Mend it, or leave it out with --exclude")
    return InputFile(location, status.size)
