"""Profiler exports and run sheets, read into Arrow tables."""
