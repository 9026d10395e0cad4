"""Scheduler back ends: which files to write and which commands to run."""
