"""All that is particular to a coding agent: its history, its CLI, its files and its hooks."""
