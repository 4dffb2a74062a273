"""Arguments in, messages out: a file per command, each imported only when it is called."""
