"""The sandbox's stand-ins for Hadoop's commands: write them, and tell them from the real ones."""

from __future__ import annotations

import os
import sys

from howdah.fs.hadoop_conf import real_hadoop_home
from howdah.fs.local import LocalStore

COMMANDS = ("hadoop", "hdfs", "mapred")
_HEADER = b"#!/bin/sh\n# howdah stand-in\n"


def write_stand_ins(directory: str, file_system: str) -> None:
    """Fill `directory` with the stand-ins and nothing else, since it goes first on PATH."""
    from shlex import quote

    disk = LocalStore()
    if os.path.islink(directory):
        disk.delete(directory)
    disk.make_directories(directory)
    for entry in disk.list(directory):
        if entry.name not in COMMANDS or entry.is_link or entry.is_directory:
            disk.delete(entry.path, recursive=True)
    for command in COMMANDS:
        # The default keeps a script that clears its environment inside the sandbox. With -P, a student's own
        # `re.py` in the working directory cannot take the place of Python's.
        script = (
            f'export HOWDAH_FS="${{HOWDAH_FS:-{file_system}}}"\n'
            f'exec {quote(sys.executable)} -P -m howdah hadoop {command} "$@"\n'
        )
        with disk.create(os.path.join(directory, command), overwrite=True, mode=0o755) as file:
            file.write(_HEADER + os.fsencode(script))


def is_stand_in(path: str) -> bool:
    try:
        with open(path, "rb") as file:
            return file.read(len(_HEADER)) == _HEADER
    except OSError:
        return False


def find_real_command(name: str) -> str | None:
    """Hadoop's own `name` on PATH or in $HADOOP_HOME/bin, passing over stand-ins."""
    homes = [os.path.join(home, "bin")] if (home := real_hadoop_home()) else []
    for directory in (*os.get_exec_path(), *homes):
        path = os.path.join(directory, name)
        if os.path.isfile(path) and os.access(path, os.X_OK) and not is_stand_in(path):
            return path
    return None
