"""Pick the command, run it, and turn what goes wrong into a message and an exit status."""

import importlib
import os
import sys

from howdah.errors import HowdahError

# A command's module has `main(arguments: list[str]) -> int`.
COMMANDS = {
    "wordcount": ("wordcount", "count words"),
    "charcount": ("charcount", "count characters"),
    "run": ("run", "run a Python job"),
    "streaming": ("streaming", "run a Hadoop Streaming command line"),
    "jar": ("jar", "run a packaged Python driver, or Hadoop's streaming or examples jar"),
    "fs": ("fs", "the Hadoop file system shell"),
    "dfs": ("fs", "the same as fs"),
    "sandbox": ("sandbox", "let a folder play HDFS"),
}


def main(arguments: list[str]) -> int:
    module, _ = COMMANDS[arguments[0]]
    try:
        status: int = importlib.import_module(f"howdah.cli.{module}").main(arguments[1:])
    except HowdahError as error:
        print(f"howdah: {error}", file=sys.stderr)
        return error.exit_status
    return status


def run() -> None:
    status = main(sys.argv[1:])
    sys.stdout.flush()
    os._exit(status)
