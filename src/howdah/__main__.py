"""`python -m howdah` is the `howdah` command."""

from howdah.cli.main import run

run()
