"""The commands of `howdah fs`, with the output, messages and exit codes of Hadoop's shell."""
