"""Paths, globs and stores."""
