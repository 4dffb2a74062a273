"""Partition, sort, spill and merge records by their key bytes."""
