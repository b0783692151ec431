"""Batch runs: list the files, reduce the new ones on many cores, and publish one set of tables."""
